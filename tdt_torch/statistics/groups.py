"""Do groups of sessions differ? Permutation tests of the leading rates and the topics' shares."""

import numpy as np
import pandas as pd
import torch
from scipy.sparse import csr_array, vstack
from torch import Tensor

from tdt_torch.compute.sums import SparseRows
from tdt_torch.errors import require
from tdt_torch.statistics.corrections import corrected
from tdt_torch.statistics.leading import Rate, widen
from tdt_torch.statistics.measures import ALL_TOPICS
from tdt_torch.statistics.resampling import MIN_CHANCES, Bootstrap, metadata_column
from tdt_torch.tracking.tracks import Tracks
from tdt_torch.transcripts.tables import ROLES

MAX_GROUPS = 30


def session_groups(metadata: pd.DataFrame, column: str) -> pd.Categorical:
    groups = metadata_column(metadata, column, "compare_by")
    require(
        2 <= len(groups.categories) <= MAX_GROUPS,
        f"compare_by={column} gives {len(groups.categories)} groups; it takes 2 to {MAX_GROUPS}.",
    )
    return groups


def compare_groups(
    groups: pd.Categorical, rates: list[Rate], tracks: Tracks, bootstrap: Bootstrap, seed: int
) -> pd.DataFrame:
    """`measure, role, topic, group, sessions, estimate, low, high, p, q`, and any corrections.

    `q` is adjusted by the largest statistic over all measures in each permutation.
    """
    # The counselor's lead is one less the patient's.
    rates = [rate for rate in rates if (rate.measure, rate.role) != ("lead", ROLES[1])]
    topics, tables = [ALL_TOPICS, *tracks.names[:-1]], []
    tested: list[list[csr_array]] = []
    for rate in rates:
        counts = rate.tested()
        occurs = (rate.part.sum(axis=1) > 0) | (counts[0].sum(axis=1) > 0)
        rows = np.flatnonzero(occurs) if rate.measure == "share" else np.array([0])
        for code, group in enumerate(groups.categories):
            members = groups.codes == code
            table = pd.DataFrame({"measure": rate.measure, "role": rate.role, "topic": topics})
            table = table.assign(group=group, sessions=members.sum())
            table = table.join(_estimates(rate, members, bootstrap)).iloc[rows]
            before = sum(parts.shape[0] for parts, _ in tested)
            tables.append(table.set_axis(before + np.arange(len(rows))))
        tested.append([half[rows] for half in counts])
    table = pd.concat(tables).sort_index(kind="stable")

    parts, wholes = (vstack(halves, format="csr") for halves in zip(*tested, strict=True))
    arrangements = permutations(groups.codes, bootstrap.units, bootstrap.weights.shape[1], seed)
    p, q = permutation_test(
        parts, wholes, torch.from_numpy(arrangements).to(bootstrap.weights.device)
    )
    table = table.assign(p=p[table.index], q=q[table.index])
    compared = table["corrected" if "corrected" in table else "estimate"]
    table.loc[compared.groupby(level=0).transform("count") < 2, ["p", "q"]] = np.nan
    return table.reset_index(drop=True)


def _estimates(rate: Rate, members: np.ndarray, bootstrap: Bootstrap) -> pd.DataFrame:
    part, whole = (counts.multiply(members).tocsr() for counts in (rate.part, rate.whole))
    with np.errstate(invalid="ignore"):
        pooled, ratio = (
            a.sum(axis=1) / b.sum(axis=1) for a, b in ((rate.part, rate.whole), (part, whole))
        )
    limits = bootstrap.interval(part, whole, clarity=rate.clarity)
    figures = widen(np.vstack([ratio, limits]), pooled, rate.clarity)
    figures[:, whole.sum(axis=1) < MIN_CHANCES] = np.nan
    table = pd.DataFrame(figures.T, columns=["estimate", "low", "high"])
    if rate.correction:
        return table.join(corrected(rate.correction, members, bootstrap.level))
    return table


def permutations(groups: np.ndarray, units: np.ndarray, number: int, seed: int) -> np.ndarray:
    """[num_sessions, 1 + number]: the groups as they are, then shuffled. -1 stays no group.

    Units that lie in one group swap groups whole. In a unit that spans groups, such as a client
    before and after a change, sessions swap among themselves.
    """
    random = np.random.default_rng(seed)
    arrangements = np.repeat(groups[:, None], 1 + number, axis=1)
    grouped = pd.DataFrame({"unit": units, "group": groups})[groups >= 0]
    spans = grouped.groupby("unit")["group"].transform("nunique") > 1
    for members in grouped[spans].groupby("unit").groups.values():
        arrangements[members, 1:] = random.permuted(arrangements[members, 1:], axis=0)
    whole = grouped.index[~spans].to_numpy()
    _, first, unit = np.unique(units[whole], return_index=True, return_inverse=True)
    arrangements[whole, 1:] = random.permuted(arrangements[whole[first], 1:], axis=0)[unit]
    return arrangements


def permutation_test(
    parts: csr_array, wholes: csr_array, arrangements: Tensor
) -> tuple[np.ndarray, np.ndarray]:
    """Plain and adjusted p-values for each ratio, from the spread of the groups' ratios."""
    part, whole = (SparseRows.of(m.astype(float), arrangements.device) for m in (parts, wholes))

    def sums(member: Tensor) -> tuple[Tensor, Tensor]:
        return part.times(member.double()), whole.times(member.double())

    pooled = torch.div(*sums(arrangements[:, :1] >= 0))
    spread = pooled.new_zeros(len(pooled), arrangements.shape[1])
    for group in range(int(arrangements.max()) + 1):
        top, bottom = sums(arrangements == group)
        spread += torch.where(bottom >= MIN_CHANCES, (top - pooled * bottom) ** 2 / bottom, 0)

    varies = spread.amax(dim=1) > 1e-12
    spread = torch.where(varies[:, None], spread / spread.mean(dim=1, keepdim=True), 0)
    observed = spread[:, :1] - 1e-9  # ties count, whatever the rounding
    p, q = ((null >= observed).double().mean(dim=1) for null in (spread, spread.amax(dim=0)))
    return p.where(varies, torch.nan).cpu().numpy(), q.where(varies, torch.nan).cpu().numpy()

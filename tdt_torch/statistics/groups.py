"""Do groups of sessions differ? Permutation tests of the leading rates and the topics' shares."""

import numpy as np
import pandas as pd
import torch
from scipy.sparse import csr_array, vstack
from torch import Tensor

from tdt_torch.compute.sums import SparseRows
from tdt_torch.errors import require
from tdt_torch.statistics.leading import ALL_TOPICS, Rate, widen
from tdt_torch.statistics.resampling import Bootstrap, metadata_column
from tdt_torch.tracking.tracks import Tracks
from tdt_torch.transcripts.tables import ROLES

MAX_GROUPS = 30
MIN_CHANCES = 5  # a group's rate out of fewer is not compared


def session_groups(metadata: pd.DataFrame, column: str) -> pd.Categorical:
    groups = metadata_column(metadata, column, "compare_by")
    require(
        2 <= len(groups.categories) <= MAX_GROUPS,
        f"compare_by={column} gives {len(groups.categories)} groups; it takes 2 to {MAX_GROUPS}.",
    )
    return groups


def compare_groups(
    groups: pd.Categorical,
    rates: list[Rate],
    tracks: Tracks,
    sessions: np.ndarray,
    bootstrap: Bootstrap,
    seed: int,
) -> pd.DataFrame:
    """`measure, role, topic, group, sessions, estimate, low, high, p, q`.

    `q` is adjusted by the largest statistic over all measures in each permutation.
    """
    # The counselor's lead is one less the patient's.
    rates = [rate for rate in rates if (rate.measure, rate.role) != ("lead", ROLES[1])]
    topics, spoken = tracks.names[:-1], np.flatnonzero(tracks.contentful)
    shape = (len(topics), len(groups))
    on_topic = csr_array((np.ones(len(spoken)), (tracks.topic[spoken], sessions[spoken])), shape)
    measures = pd.DataFrame(
        [(rate.measure, rate.role, ALL_TOPICS) for rate in rates]
        + [("share", "both", topic) for topic in topics],
        columns=["measure", "role", "topic"],
    )
    parts = vstack([*(rate.part[[0]] for rate in rates), on_topic], format="csr")
    wholes = vstack([*(rate.whole[[0]] for rate in rates), csr_array(on_topic.sum(axis=0)[None])])
    wholes = wholes.tocsr()
    whole_of = np.minimum(np.arange(len(measures)), len(rates))
    clarity, doubt = np.transpose([(r.clarity, r.doubt) for r in rates] + [(1, 0)] * len(topics))

    device = bootstrap.weights.device
    arrangements = permutations(groups.codes, bootstrap.units, bootstrap.weights.shape[1], seed)
    p, q = permutation_test(parts, wholes, whole_of, torch.from_numpy(arrangements).to(device))
    tables = []
    with np.errstate(invalid="ignore"):
        pooled = parts.sum(axis=1) / wholes.sum(axis=1)[whole_of]
        for code, group in enumerate(groups.categories):
            member = groups.codes == code
            part, whole = parts.multiply(member).tocsr(), wholes.multiply(member).tocsr()
            ratio = part.sum(axis=1) / whole.sum(axis=1)[whole_of]
            ratio[whole.sum(axis=1)[whole_of] < MIN_CHANCES] = np.nan
            estimate = np.clip(pooled + (ratio - pooled) / clarity, 0, 1)
            low, high = widen(
                bootstrap.interval(part, whole, whole_of, clarity), pooled, clarity, doubt
            )
            table = measures.assign(group=group, sessions=member.sum(), estimate=estimate)
            tables.append(table.assign(low=low, high=high, p=p, q=q))
    table = pd.concat(tables).sort_index(kind="stable")
    table.loc[table["estimate"].isna(), ["low", "high"]] = np.nan
    table.loc[table["estimate"].groupby(level=0).transform("count") < 2, ["p", "q"]] = np.nan
    return table[(table["measure"] != "share") | (pooled[table.index] > 0)].reset_index(drop=True)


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
    parts: csr_array, wholes: csr_array, whole_of: np.ndarray, arrangements: Tensor
) -> tuple[np.ndarray, np.ndarray]:
    """Plain and adjusted p-values for each ratio, from the spread of the groups' ratios."""
    part, whole = (SparseRows.of(m.astype(float), arrangements.device) for m in (parts, wholes))

    def sums(member: Tensor) -> tuple[Tensor, Tensor]:
        return part.times(member.double()), whole.times(member.double())[whole_of]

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

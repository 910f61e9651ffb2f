"""Do groups of sessions differ? Permutation tests of the leading rates and the topics' shares."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from scipy.sparse import csr_array
from scipy.special import ndtri
from torch import Tensor

from tdt_torch.compute.sums import SparseRows
from tdt_torch.statistics.design import Design
from tdt_torch.statistics.rates import Rates
from tdt_torch.statistics.resampling import MIN_CHANCES
from tdt_torch.statistics.verdicts import POWER, Rules

KEYS = ["measure", "role", "topic"]


class Spreads(NamedTuple):
    """How far the groups' ratios lie apart, as they are and then in each permutation."""

    relative: np.ndarray  # [num_measures, 1 + num_permutations], as a multiple of the mean
    mean: np.ndarray  # [num_measures]

    def p(self, null: np.ndarray) -> np.ndarray:
        """The share of `null` that is at least as large as each measure's own spread."""
        # The margin makes ties count, whatever the rounding.
        p = (null >= self.relative[:, :1] - 1e-9).mean(axis=1)
        return np.where(self.mean > 1e-12, p, np.nan)


def compare_groups(
    groups: pd.Categorical,
    rates: Rates,
    design: Design,
    rules: Rules,
    seed: int,
    device: torch.device,
) -> pd.DataFrame:
    """A row for each measure and group: `Rates.estimates`, and `sessions, p, q, detectable`.

    `q` is adjusted by the largest statistic over all measures in each permutation. `detectable` is
    a difference between the two groups with the most chances.
    """
    compared, members = rates.compared(), groups.codes == np.arange(len(groups.categories))[:, None]
    tables = []
    for group, own in zip(groups.categories, members, strict=True):
        table = pd.concat(rates.estimates(own, design.independent.units, rules.level))[compared]
        tables.append(table.reset_index(drop=True).assign(group=group, sessions=own.sum()))
    table = pd.concat(tables).sort_index(kind="stable")
    measures = tables[0][KEYS]

    tested = [rate.tested() for rate in rates.rates]
    counts = np.concatenate([counts for counts, _ in tested], axis=1)[:, compared]
    inflation = np.repeat([inflation for _, inflation in tested], len(rates.topics))[compared]
    levels = [level.units for level in design.levels]
    arrangements = permutations(groups.codes, levels, design.options.resamples, seed)
    spreads = permutation_test(counts[0], counts[1], torch.from_numpy(arrangements).to(device))
    estimates = table["corrected" if "corrected" in table else "estimate"]
    testable = (estimates.groupby(level=0).count() >= 2).to_numpy()
    primary = rules.is_primary(measures).to_numpy()
    largest = spreads.relative[testable & ~primary].max(axis=0, initial=0)
    tests = measures.assign(p=spreads.p(spreads.relative), q=spreads.p(largest))

    needed = np.full(len(tests), _critical(largest, rules.threshold))
    levels = rules.alone(tests)[primary]
    needed[primary] = list(map(_critical, spreads.relative[primary], levels))
    chances = np.sort(counts[1] @ members.T)[:, -2:].clip(min=1e-9)
    # Between two groups, the spread is their squared difference over the sum of 1 / chances.
    scale = inflation * np.sqrt(spreads.mean * (1 / chances).sum(axis=1))
    tests["detectable"] = scale * (np.sqrt(needed) + ndtri(POWER) / np.sqrt(len(members) - 1))
    tests.loc[~testable | tests["p"].isna(), ["p", "q", "detectable"]] = np.nan
    columns = [*KEYS, "group", "sessions"]
    table = table[[*columns, *table.columns.drop(columns)]]
    return table.join(rules.judged(tests).drop(columns=KEYS)).reset_index(drop=True)


def permutations(
    groups: np.ndarray, levels: list[np.ndarray], number: int, seed: int
) -> np.ndarray:
    """[num_sessions, 1 + number]: the groups as they are, then shuffled. -1 stays no group.

    `levels` are nested units, down to the sessions. Units that lie in one group swap groups whole.
    In a unit that spans groups, such as a therapist with clients in both, the units of the next
    level swap among themselves.
    """
    random = np.random.default_rng(seed)
    arrangements = np.repeat(groups[:, None], 1 + number, axis=1)
    left = pd.DataFrame({"group": groups, "within": 0})[groups >= 0]
    for units in levels:
        left = left.assign(unit=units[left.index])
        spans = left.groupby("unit")["group"].transform("nunique") > 1
        for index in left[~spans].groupby("within").groups.values():
            whole = index.to_numpy()
            _, first, unit = np.unique(units[whole], return_index=True, return_inverse=True)
            arrangements[whole, 1:] = random.permuted(arrangements[whole[first], 1:], axis=0)[unit]
        left = left.assign(within=left["unit"])[spans]
    return arrangements


def permutation_test(parts: np.ndarray, wholes: np.ndarray, arrangements: Tensor) -> Spreads:
    """The spread of the groups' ratios, for counts of [num_measures, num_sessions]."""
    part, whole = (SparseRows.of(csr_array(m), arrangements.device) for m in (parts, wholes))

    def sums(member: Tensor) -> tuple[Tensor, Tensor]:
        return part.times(member.double()), whole.times(member.double())

    pooled = torch.div(*sums(arrangements[:, :1] >= 0))
    spread = pooled.new_zeros(len(pooled), arrangements.shape[1])
    for group in range(int(arrangements.max()) + 1):
        top, bottom = sums(arrangements == group)
        spread += torch.where(bottom >= MIN_CHANCES, (top - pooled * bottom) ** 2 / bottom, 0)
    mean = spread.mean(dim=1, keepdim=True)
    relative = torch.where(mean > 1e-12, spread / mean, 0)
    return Spreads(relative.cpu().numpy(), mean[:, 0].cpu().numpy())


def _critical(null: np.ndarray, level: float) -> float:
    """The spread that a finding must pass, or infinity if so few units allow none."""
    critical = np.quantile(null, 1 - level, method="higher")
    return float(critical) if null.max() > critical + 1e-9 else np.inf

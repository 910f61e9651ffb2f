"""Resampling whole sessions, or whole therapists or clients, and adjusting p-values."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from scipy.sparse import csr_array
from scipy.special import ndtr, ndtri, stdtrit
from torch import Tensor

from tdt_torch.compute.sums import SparseRows
from tdt_torch.errors import InputError
from tdt_torch.statistics.options import StatisticsOptions
from tdt_torch.transcripts.spelling import each, fold

RESAMPLED_CELLS = 4_000_000  # at once
MIN_UNITS = 5  # that inform a figure, for it to be tested
MIN_CHANCES = 5  # a rate out of fewer is neither compared nor corrected


def metadata_column(metadata: pd.DataFrame, name: str, key: str) -> pd.Categorical:
    """The column that a setting names, in any letter case. Empty cells are missing."""
    columns = {fold(column): column for column in metadata.columns}
    if fold(name) not in columns:
        raise InputError(
            f"{key}={name} names no column that is constant within each session. "
            f"There are: {', '.join(metadata.columns) or 'none'}."
        )
    values = metadata[columns[fold(name)]].to_numpy(object)
    spellings = {fold(value): value for value in values[::-1] if value}
    return pd.Categorical(each(values, lambda value: spellings.get(fold(value))))


def resampling_units(metadata: pd.DataFrame, column: str | None) -> np.ndarray:
    """Each session's unit, numbered from 0. A session with an empty cell is a unit alone."""
    alone = np.arange(len(metadata))
    if column is None:
        return alone
    codes = metadata_column(metadata, column, "statistics.unit").codes
    return pd.factorize(np.where(codes < 0, -1 - alone, codes))[0]


@dataclass(frozen=True)
class Bootstrap:
    units: np.ndarray  # [num_sessions]
    weights: Tensor  # [num_units, num_resamples], how often each unit was drawn
    level: float

    @classmethod
    def draw(
        cls, units: np.ndarray, options: StatisticsOptions, seed: int, device: torch.device
    ) -> "Bootstrap":
        shape = (int(units.max()) + 1, options.resamples)
        drawn = torch.randint(shape[0], shape, generator=torch.Generator().manual_seed(seed))
        weights = torch.zeros(shape).scatter_add_(0, drawn, torch.ones(()).expand(shape))
        return cls(units, weights.to(device), options.level)

    def by_unit(self, by_session: csr_array) -> csr_array:
        """[num_rows, num_sessions] to [num_rows, num_units]."""
        ones = np.ones(len(self.units), np.float32)
        return by_session.astype(np.float32) @ csr_array((ones, (np.arange(len(ones)), self.units)))

    def interval(
        self,
        parts: csr_array,
        wholes: csr_array,
        whole_of: np.ndarray | None = None,
        clarity: np.ndarray | float = 1.0,
    ) -> np.ndarray:
        """[2, num_rows]: limits for Σ parts / Σ wholes, both [num_rows, num_sessions].

        Percentiles are too narrow with few units, so they are moved out as far as Student's t
        asks (Hesterberg's expanded percentiles). Few events can all agree by chance, so the
        limits are never inside Wilson's. A ratio that rests on one unit has no interval.

        Means over draws vary less than counts do, by their `clarity`.
        """
        parts, wholes = self.by_unit(parts), self.by_unit(wholes)
        whole_of = np.arange(parts.shape[0]) if whole_of is None else whole_of
        informing = (wholes > 0).sum(axis=1)[whole_of]
        with np.errstate(divide="ignore", invalid="ignore"):
            spread = np.sqrt(informing / (informing - 1)) * stdtrit(informing - 1, self.level / 2)
        tails = self.weights.new_tensor(np.nan_to_num(ndtr(spread)))[:, None]

        limits, step = [], max(1, RESAMPLED_CELLS // self.weights.shape[1])
        for rows in (slice(start, start + step) for start in range(0, len(whole_of), step)):
            needed, position = np.unique(whole_of[rows], return_inverse=True)
            ratios = self._totals(parts[rows]) / self._totals(wholes[needed])[position]
            last = (~ratios.isnan()).sum(dim=1, keepdim=True).clamp(min=1) - 1  # NaN sorts last
            lower = (tails[rows] * last).floor().long()
            limits.append(ratios.sort(dim=1).values.gather(1, torch.cat([lower, last - lower], 1)))
        low, high = torch.cat(limits).T.double().cpu().numpy()
        total = wholes.sum(axis=1)[whole_of].astype(float)
        rate = parts.sum(axis=1) / total.clip(min=1e-9)
        floor, ceiling = wilson(rate, total / clarity, ndtri(self.level / 2))
        return np.where(informing > 1, [np.minimum(low, floor), np.maximum(high, ceiling)], np.nan)

    def _totals(self, by_unit: csr_array) -> Tensor:
        return SparseRows.of(by_unit, self.weights.device).times(self.weights)


def wilson(rate: np.ndarray, size: np.ndarray, z: np.ndarray | float) -> np.ndarray:
    """[2, ...]: Wilson's limits for a rate out of `size` independent chances, at the quantile z."""
    reach = np.abs(z) * np.sqrt((size * rate * (1 - rate)).clip(min=0) + z**2 / 4)
    limits = (rate * size + z**2 / 2 + np.array([-reach, reach])) / (size + z**2)
    return limits.round(12)  # A rate of exactly 0 or 1 must lie inside its own limits.


def benjamini_hochberg(p: np.ndarray) -> np.ndarray:
    """Adjusted p-values. Missing ones were not tested, and stay missing."""
    from scipy.stats import false_discovery_control  # slow to import

    q, tested = np.full(len(p), np.nan), ~np.isnan(p)
    q[tested] = false_discovery_control(p[tested])
    return q

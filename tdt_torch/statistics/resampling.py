"""Intervals of rates, by resampling whole units or by formula, and adjusted p-values."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.sparse import csr_array
from scipy.special import ndtr, ndtri, stdtrit
from torch import Tensor

from tdt_torch.compute.sums import SparseRows
from tdt_torch.statistics.options import StatisticsOptions

RESAMPLED_CELLS = 4_000_000  # at once
MIN_UNITS = 5  # that inform a figure, for it to be tested
MIN_CHANCES = 5  # a rate out of fewer is neither compared nor corrected


@dataclass(frozen=True)
class Bootstrap:
    units: np.ndarray  # [num_sessions]
    weights: Tensor  # [num_units, num_resamples], how often each unit was drawn
    level: float

    @classmethod
    def draw(
        cls, units: np.ndarray, options: StatisticsOptions, seed: int, device: torch.device
    ) -> "Bootstrap":
        """Resamples of `units`, which gives each session's."""
        shape = (int(units.max()) + 1, options.resamples)
        drawn = torch.randint(shape[0], shape, generator=torch.Generator().manual_seed(seed))
        weights = torch.zeros(shape).scatter_add_(0, drawn, torch.ones(()).expand(shape))
        return cls(units, weights.to(device), options.level)

    def by_unit(self, by_session: csr_array) -> csr_array:
        """[num_rows, num_sessions] to [num_rows, num_units]."""
        ones = np.ones(len(self.units), np.float32)
        return by_session.astype(np.float32) @ csr_array((ones, (np.arange(len(ones)), self.units)))

    def interval(
        self, parts: csr_array, wholes: csr_array, whole_of: np.ndarray | None = None
    ) -> np.ndarray:
        """[2, num_rows]: limits for Σ parts / Σ wholes, both [num_rows, num_sessions].

        Percentiles are too narrow with few units, so they are moved out as far as Student's t
        asks (Hesterberg's expanded percentiles). Few events can all agree by chance, so the
        limits are never inside Wilson's. A ratio that rests on one unit has no interval.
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
        floor, ceiling = wilson(rate, total, ndtri(self.level / 2))
        return np.where(informing > 1, [np.minimum(low, floor), np.maximum(high, ceiling)], np.nan)

    def _totals(self, by_unit: csr_array) -> Tensor:
        return SparseRows.of(by_unit, self.weights.device).times(self.weights)


def wilson(rate: np.ndarray, size: np.ndarray, z: np.ndarray | float) -> np.ndarray:
    """[2, ...]: Wilson's limits for a rate out of `size` independent chances, at the quantile z."""
    reach = np.abs(z) * np.sqrt((size * rate * (1 - rate)).clip(min=0) + z**2 / 4)
    limits = (rate * size + z**2 / 2 + np.array([-reach, reach])) / (size + z**2)
    return limits.round(12)  # A rate of exactly 0 or 1 must lie inside its own limits.


def limits(
    rate: np.ndarray, variance: np.ndarray, event: np.ndarray, t: np.ndarray | float
) -> np.ndarray:
    """Wilson's limits, at the number of independent chances that would give this variance.

    A rare event can be missed, and its rate then seems not to vary. So half an event is added, as
    in Jeffreys' prior. `event` is how far one moves the rate.
    """
    # A rate within a standard error of 0 or 1 says no more than one that is that far off.
    from_end = np.maximum(np.minimum(rate, 1 - rate), np.sqrt(variance).clip(max=0.5))
    smoothed = (from_end + event / 2) / (1 + event)
    return wilson(rate, smoothed * (1 - smoothed) / (variance + event**2 / 2), t)


def lump(counts: np.ndarray) -> float:
    """How many events come together. A topic, for one, fills many turns wherever it comes up."""
    return max(1.0, (counts**2).sum() / max(counts.sum(), 1e-9))


def sums_by(columns: np.ndarray, units: np.ndarray, size: int | None = None) -> np.ndarray:
    """[num_rows, num_units]: the sums of the columns that belong to each unit."""
    shape = len(units), size or int(units.max(initial=0)) + 1
    return columns @ csr_array((np.ones(len(units)), (np.arange(len(units)), units)), shape)


def benjamini_hochberg(p: np.ndarray) -> np.ndarray:
    """Adjusted p-values. Missing ones were not tested, and stay missing."""
    from scipy.stats import false_discovery_control  # slow to import

    q, tested = np.full(len(p), np.nan), ~np.isnan(p)
    q[tested] = false_discovery_control(p[tested])
    return q

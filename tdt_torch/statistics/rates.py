"""Every measure's counts in each session, and estimates with intervals for any set of sessions."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from tdt_torch.statistics.corrections import Correction, by_session, corrected
from tdt_torch.statistics.measures import ALL_TOPICS, mark, posterior_paths, tally
from tdt_torch.statistics.moves import Moves
from tdt_torch.statistics.resampling import MIN_CHANCES, limits, lump, sums_by, wilson
from tdt_torch.statistics.reweighting import Stretches
from tdt_torch.tracking.tracks import Tracks


class Rate(NamedTuple):
    """One role's Σ part / Σ whole. Rows are as in `tally`, and columns are sessions."""

    role: str
    measure: str
    counted: np.ndarray  # [2, num_rows, num_sessions]: the part and whole in the likeliest topics
    expected: np.ndarray  # the same, as means over the tracker's draws
    influence: np.ndarray  # [num_sessions], each session's pull on the rate over all topics
    inflation: float  # how much wider the tracker's doubt makes an interval of `expected`
    correction: Correction | None

    def tested(self) -> tuple[np.ndarray, float]:
        """The counts that tests rest on, the coder's wherever there is one, and their inflation."""
        if self.correction:
            return by_session(self.correction), 1.0
        return self.expected, self.inflation

    def residuals(self, counts: np.ndarray) -> np.ndarray:
        """[num_rows, num_sessions]: each session's pull on each row's ratio of these counts."""
        part, whole = counts.sum(axis=2, keepdims=True)
        return self.inflation * (counts[0] - counts[1] * part / whole.clip(min=1e-9))


@dataclass(frozen=True)
class Rates:
    rates: list[Rate]  # in the order of `mark`, so the shares are last
    topics: list[str]  # the rows' names
    stretches: Stretches

    @classmethod
    def of(
        cls,
        moves: Moves,
        tracks: Tracks,
        sessions: np.ndarray,
        corrections: list[Correction] | None = None,
    ) -> "Rates":
        """The measures of these moves. `sessions` gives each turn's session."""
        shape, paths = (len(tracks.labels) + 1, int(sessions.max()) + 1), posterior_paths(tracks)
        *drawn, _ = mark(moves, paths)
        stretches = Stretches.of(moves, paths, drawn)
        influences = stretches.reweighted(np.ones(shape[1], bool)).influence
        rates = []
        for at, likeliest in enumerate(mark(moves, tracks.topic[None])):
            counted, is_share = tally(likeliest, sessions, shape), at == len(drawn)
            expected = counted if is_share else tally(drawn[at], sessions, shape)
            influence = np.zeros(shape[1]) if is_share else influences[at]
            correction = corrections[at] if corrections else None
            rate = Rate(*likeliest[:2], counted, expected, influence, 1.0, correction)
            plain = math.hypot(*rate.residuals(expected[:, :1])[0])
            inflation = max(1.0, math.hypot(*influence) / plain) if plain > 1e-6 else 1.0
            rates.append(rate._replace(inflation=inflation))
        return cls(rates, [ALL_TOPICS, *tracks.names[:-1]], stretches)

    def compared(self) -> np.ndarray:
        """Which of all the rates' rows are compared between sessions, as one flat mask.

        They are each role's rates over all topics, and the shares of the topics that occur.
        """
        rows = np.zeros((len(self.rates), len(self.topics)), bool)
        # The counselor's lead is one less the patient's.
        rows[:-1, 0] = [rate[:2] != ("counselor", "lead") for rate in self.rates[:-1]]
        shares = self.rates[-1]
        rows[-1] = shares.counted[0].any(axis=1) | shares.tested()[0][0].any(axis=1)
        return rows.ravel()

    def estimates(self, members: np.ndarray, units: np.ndarray, level: float) -> list[pd.DataFrame]:
        """For each rate, a table of its rows over the sessions that `members` marks.

        The columns are `topic, role, measure, count, out_of, estimate, low, high`, and any
        corrections. `units` are the sessions' independent units.
        """
        reweighted, tables = self.stretches.reweighted(members), []
        for at, rate in enumerate(self.rates):
            counts = rate.expected[..., members]
            residuals = rate.residuals(counts)
            if rate.measure != "share":
                counts[0, 0], counts[1, 0], residuals[0] = (one[at, members] for one in reweighted)
            count, out_of = (rate.counted @ members).astype(int)
            table = pd.DataFrame({"topic": self.topics, "role": rate.role, "measure": rate.measure})
            figures = _interval(rate, counts, residuals, units[members], level)
            table = table.assign(count=count, out_of=out_of, **figures)
            if rate.correction:
                table = table.join(corrected(rate.correction, members, level))
            tables.append(table)
        return tables


def between_units(
    whole: np.ndarray, residuals: np.ndarray, units: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's variance of a ratio, its degrees of freedom, and how many units inform it.

    This is the cluster-robust variance, with Bell and McCaffrey's allowance for few units.
    """
    whole, residuals = sums_by(whole, units), sums_by(residuals, units)
    total = whole.sum(axis=1).clip(min=1e-9)
    weights = whole / total[:, None]
    variance = (residuals**2 / (1 - weights).clip(min=1e-9)).sum(axis=1) / total**2
    freedom = (1 / (weights**2).sum(axis=1).clip(min=1e-9) - 1).clip(min=1)
    return variance, freedom, (whole > 0).sum(axis=1)


def _interval(
    rate: Rate, counts: np.ndarray, residuals: np.ndarray, units: np.ndarray, level: float
) -> dict[str, np.ndarray]:
    part, whole = counts.sum(axis=2)
    variance, freedom, informing = between_units(counts[1], residuals, units)
    # Doubt makes each chance worth less, and with too few left the figure would be the prior's.
    chances = whole / rate.inflation
    with np.errstate(divide="ignore", invalid="ignore"):
        estimate = np.where(chances >= MIN_CHANCES, part / whole, np.nan)
        event = (lump(counts[0]) if rate.measure == "share" else 1) / whole
        low, high = limits(estimate, variance, event, stdtrit(freedom, level / 2))
        # Few units can all agree by chance, so the limits are never inside those of a fair count.
        floor, ceiling = wilson(estimate, whole, ndtri(level / 2))
    low, high = np.where(informing > 1, [np.minimum(low, floor), np.maximum(high, ceiling)], np.nan)
    return {"estimate": estimate, "low": low, "high": high}

"""Who leads: how often each role stays, switches and is followed, and each topic's share.

Counting the likeliest topics misses the switches that the words leave in doubt. So each rate is
averaged over paths drawn from the tracker's posterior. Those lean on the corpus's pooled rates
wherever a session's words say little, which makes sessions look more alike than they are. The part
of a rate's variance that lies between draws measures this, and intervals and tests allow for it.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import stdtr

from tdt_torch.statistics.corrections import Correction, by_session, corrected, corrections
from tdt_torch.statistics.excerpts import Coding
from tdt_torch.statistics.measures import ALL_TOPICS, Marks, mark, posterior_paths, tally
from tdt_torch.statistics.moves import Moves
from tdt_torch.statistics.resampling import MIN_UNITS, Bootstrap, benjamini_hochberg
from tdt_torch.tracking.tracks import Tracks

MIN_CLARITY = 0.1


class Rate(NamedTuple):
    """One role's Σ part / Σ whole. Row 0 is all topics, and row 1 + k is topic k."""

    role: str
    measure: str
    part: csr_array  # [1 + num_topics, num_sessions], the mean over draws
    whole: csr_array
    counted: tuple[csr_array, csr_array]  # the part and the whole in the likeliest topics
    clarity: float  # the share of the rate's variance that the words settle
    correction: Correction | None

    def tested(self) -> tuple[csr_array, csr_array]:
        """The part and the whole that tests rest on: the coder's, wherever there is one."""
        return by_session(self.correction) if self.correction else (self.part, self.whole)


def leading_rates(
    moves: Moves, tracks: Tracks, sessions: np.ndarray, coding: Coding | None
) -> list[Rate]:
    """Every measure's counts. `sessions` gives each turn's session."""
    shape, rates = (len(tracks.labels) + 1, int(sessions.max()) + 1), []
    coded = iter(corrections(moves, tracks, sessions, coding) if coding else [])
    for likeliest, drawn in zip(
        mark(moves, tracks.topic[None]), mark(moves, posterior_paths(tracks)), strict=True
    ):
        counted = tally(likeliest, sessions, shape)
        part, whole = counted if drawn.measure == "share" else tally(drawn, sessions, shape)
        clarity = _clarity(drawn, sessions)
        rates.append(
            Rate(drawn.role, drawn.measure, part, whole, counted, clarity, next(coded, None))
        )
    return rates


def leading_table(rates: list[Rate], tracks: Tracks, bootstrap: Bootstrap) -> pd.DataFrame:
    """`topic, role, measure, count, out_of, estimate, low, high, p, q`, and any corrections."""
    topics, tables = [ALL_TOPICS, *tracks.names[:-1]], []
    for rate in rates:
        with np.errstate(invalid="ignore"):
            estimate = rate.part.sum(axis=1) / rate.whole.sum(axis=1)
        limits = bootstrap.interval(rate.part, rate.whole, clarity=rate.clarity)
        low, high = widen(limits, estimate, rate.clarity)
        count, out_of = (counts.sum(axis=1).astype(int) for counts in rate.counted)
        table = pd.DataFrame({"topic": topics, "role": rate.role, "measure": rate.measure})
        table = table.assign(count=count, out_of=out_of, estimate=estimate, low=low, high=high)
        table = table.assign(p=np.nan, q=np.nan)
        if rate.correction:
            everyone = np.ones(rate.part.shape[1], bool)
            table = table.join(corrected(rate.correction, everyone, bootstrap.level))
        if rate.measure == "switch":
            tables.append(_staying(table))
        if rate.measure == "lead":
            p = _against_half(rate, bootstrap)
            table = table.assign(p=p, q=np.append(p[0], benjamini_hochberg(p[1:])))
        tables.append(table)
    table = pd.concat(tables).sort_index(kind="stable")
    share = table["measure"] == "share"
    seen = np.where(share, *(table.filter(like=name).sum(axis=1) for name in ("count", "out_of")))
    return table[(seen > 0) | ((table.index == 0) & ~share)].reset_index(drop=True)


def widen(limits: np.ndarray, centre: np.ndarray, clarity: np.ndarray | float) -> np.ndarray:
    """Undo the pooled rates' pull toward `centre`."""
    return np.clip(centre + (limits - centre) / clarity, 0, 1)


def _staying(switching: pd.DataFrame) -> pd.DataFrame:
    """The same rows for the turns that keep the topic."""
    table = switching.assign(measure="stay")
    for count, out_of, estimate, low, high in (
        ("count", "out_of", "estimate", "low", "high"),
        ("coded_count", "coded_out_of", "corrected", "corrected_low", "corrected_high"),
    ):
        if count in table:
            table[count] = table[out_of] - table[count]
            table[[estimate, low, high]] = 1 - table[[estimate, high, low]].to_numpy()
    return table


def _clarity(drawn: Marks, sessions: np.ndarray) -> float:
    if len(drawn.part) == 1 or not 0 < drawn.part.sum() < drawn.whole.sum():
        return 1.0
    by_mark = drawn.part - drawn.whole * (drawn.part.sum() / drawn.whole.sum())
    residuals = np.array([np.bincount(sessions[drawn.turn], row) for row in by_mark])
    unsettled = residuals.var(axis=0, ddof=1).sum()
    return max(MIN_CLARITY, 1 - unsettled / max((residuals**2).mean(axis=0).sum(), 1e-9))


def _against_half(rate: Rate, bootstrap: Bootstrap) -> np.ndarray:
    """p-values of a t-test over the units. Its variance is never taken below a fair coin's."""
    part, whole = (bootstrap.by_unit(counts).astype(float) for counts in rate.tested())
    clarity = 1.0 if rate.correction else rate.clarity
    informing, total = (whole > 0).sum(axis=1), whole.sum(axis=1).clip(min=1e-9)
    share = part.sum(axis=1) / total
    squares = (part - whole.multiply(share[:, None])).power(2).sum(axis=1)
    variance = np.maximum(squares * informing / (informing - 1).clip(min=1), clarity * total / 4)
    t = clarity * (share - 0.5) * total / np.sqrt(variance)
    return np.where(informing >= MIN_UNITS, 2 * stdtr(informing - 1, -np.abs(t)), np.nan)

"""Who leads: how often each role stays, switches and is followed.

Counting the likeliest topics misses the switches that the words leave in doubt. So each rate is
averaged over paths drawn from the tracker's posterior. Those lean on the corpus's pooled rates
wherever a session's words say little, which makes sessions look more alike than they are. The part
of a rate's variance that lies between draws measures this, and intervals and tests allow for it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, vstack
from scipy.special import stdtr

from tdt_torch.statistics.moves import PARTIES, Moves
from tdt_torch.statistics.resampling import Bootstrap, benjamini_hochberg
from tdt_torch.statistics.switches import MIN_UNITS
from tdt_torch.tracking.tracks import Tracks
from tdt_torch.transcripts.tables import ROLES

ALL_TOPICS = "All topics"
MIN_CLARITY = 0.1


class Rate(NamedTuple):
    """One role's Σ part / Σ whole. Row 0 is all topics, and row 1 + k is topic k."""

    role: str
    measure: str
    part: csr_array  # [1 + num_topics, num_sessions], the mean over draws
    whole: csr_array
    counted: np.ndarray  # [2, 1 + num_topics]: part and whole in the likeliest topics
    clarity: float  # the share of the rate's variance that the words settle
    doubt: float  # how the rate over all topics would change if doubtful asides were errors


def leading_rates(moves: Moves, tracks: Tracks, num_sessions: int) -> list[Rate]:
    likeliest = tracks.topic[None]
    drawn, cautious = (likeliest, likeliest) if tracks.draws is None else tracks.draws
    shape, rates = (len(tracks.labels) + 1, num_sessions), []
    for (role, measure, topics, *marks), (*_, part, whole) in zip(
        _marked_moves(moves, np.vstack([likeliest, drawn], dtype=np.int32)),
        _marked_moves(moves, cautious),
        strict=True,
    ):
        tallies = [_tally(marked, topics, moves.session, shape) for marked in marks]
        counted, (parts, wholes), by_draw = zip(*tallies, strict=True)
        doubt = _share(part, whole) - _share(*by_draw)
        rates.append(
            Rate(role, measure, parts, wholes, np.array(counted), _clarity(*by_draw), doubt)
        )
    return rates


def leading_table(rates: list[Rate], tracks: Tracks, bootstrap: Bootstrap) -> pd.DataFrame:
    """`topic, role, measure, count, out_of, estimate, low, high, p, q`."""
    topics, tables = [ALL_TOPICS, *tracks.names[:-1]], []
    for rate in rates:
        with np.errstate(invalid="ignore"):
            estimate = rate.part.sum(axis=1) / rate.whole.sum(axis=1)
        limits = bootstrap.interval(rate.part, rate.whole, clarity=rate.clarity)
        low, high = widen(limits, estimate, rate.clarity, rate.doubt)
        count, out_of = rate.counted
        table = pd.DataFrame({"topic": topics, "role": rate.role, "measure": rate.measure})
        table = table.assign(count=count, out_of=out_of, estimate=estimate, low=low, high=high)
        if rate.measure == "switch":
            stay = {
                "count": out_of - count,
                "estimate": 1 - estimate,
                "low": 1 - high,
                "high": 1 - low,
            }
            tables.append(table.assign(measure="stay", **stay))
        if rate.measure == "lead":
            p = _against_half(rate, bootstrap)
            table = table.assign(p=p, q=np.append(p[0], benjamini_hochberg(p[1:])))
        tables.append(table)
    table = pd.concat(tables).sort_index(kind="stable")
    return table[(table["out_of"] > 0) | (table.index == 0)].reset_index(drop=True)


def widen(
    limits: np.ndarray, centre: np.ndarray, clarity: np.ndarray | float, doubt: np.ndarray | float
) -> np.ndarray:
    """Undo the pooled rates' pull toward `centre`, and take in the rate less doubtful asides."""
    low, high = centre + (limits - centre) / clarity
    return np.clip([low + np.minimum(doubt, 0), high + np.maximum(doubt, 0)], 0, 1)


def _marked_moves(
    moves: Moves, paths: np.ndarray
) -> Iterator[tuple[str, str, np.ndarray, np.ndarray, np.ndarray]]:
    """Role, measure, and for each path and move: its topic, if it is part, and if it is counted.

    `switch` goes by the topic left; `followed` and `lead` go by the topic brought in.
    """
    earlier, now, reply = (paths[:, turns] for turns in (moves.earlier, moves.turn, moves.reply))
    switched = now != earlier
    answered = switched & (moves.reply >= 0)
    followed = answered & (reply == now)
    for role in PARTIES:
        own = np.broadcast_to(moves.role == role, now.shape)
        yield ROLES[role], "switch", earlier, switched & own, own
        yield ROLES[role], "followed", now, followed & own, answered & own
        yield ROLES[role], "lead", now, followed & own, followed


def _share(part: np.ndarray, whole: np.ndarray) -> float:
    return part.sum() / max(whole.sum(), 1)


def _tally(
    marks: np.ndarray, topics: np.ndarray, sessions: np.ndarray, shape: tuple[int, int]
) -> tuple[np.ndarray, csr_array, np.ndarray]:
    """Marked moves: by topic on the first path; by topic and session, and by draw and session."""
    counted = np.bincount(topics[0][marks[0]], minlength=shape[0])
    by_draw, mean = [], csr_array(shape)
    for marked, path in zip(marks[1:], topics[1:], strict=True):
        chosen = np.flatnonzero(marked)
        weights = np.full(len(chosen), 1 / (len(marks) - 1))
        mean = mean + csr_array((weights, (path[chosen], sessions[chosen])), shape=shape)
        by_draw.append(np.bincount(sessions[chosen], minlength=shape[1]))
    with_all = vstack([csr_array(mean.sum(axis=0)[None]), mean], format="csr")
    return np.append(counted.sum(), counted), with_all, np.array(by_draw)


def _clarity(part: np.ndarray, whole: np.ndarray) -> float:
    """From each draw's counts, [num_draws, num_sessions]."""
    if len(part) == 1 or not 0 < part.sum() < whole.sum():
        return 1.0
    residuals = part - whole * _share(part, whole)
    unsettled = residuals.var(axis=0, ddof=1).sum()
    return max(MIN_CLARITY, 1 - unsettled / max((residuals**2).mean(axis=0).sum(), 1e-9))


def _against_half(rate: Rate, bootstrap: Bootstrap) -> np.ndarray:
    """p-values of a t-test over the units. Its variance is never taken below a fair coin's."""
    part, whole = (bootstrap.by_unit(counts).astype(float) for counts in (rate.part, rate.whole))
    informing, total = (whole > 0).sum(axis=1), whole.sum(axis=1).clip(min=1e-9)
    share = part.sum(axis=1) / total
    squares = (part - whole.multiply(share[:, None])).power(2).sum(axis=1)
    variance = np.maximum(
        squares * informing / (informing - 1).clip(min=1), rate.clarity * total / 4
    )
    t = rate.clarity * (share - 0.5) * total / np.sqrt(variance)
    return np.where(informing >= MIN_UNITS, 2 * stdtr(informing - 1, -np.abs(t)), np.nan)

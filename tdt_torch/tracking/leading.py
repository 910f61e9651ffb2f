"""Who leads: how often each role stays, switches and is followed.

Counting the likeliest topics misses the switches that the words leave in doubt. So each rate is
averaged over paths drawn from the tracker's posterior. Those lean on the corpus's pooled rates
wherever a session's words say little, which makes sessions look more alike than they are. The part
of a rate's variance that lies between draws measures this, and intervals and tests allow for it.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, vstack

from tdt_torch.tracking.moves import PARTIES, Moves
from tdt_torch.tracking.resampling import Bootstrap, benjamini_hochberg, two_sided_p
from tdt_torch.tracking.switches import MIN_UNITS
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


def leading_rates(moves: Moves, tracks: Tracks, num_sessions: int) -> list[Rate]:
    """`switch` is by the topic left; `followed` and `lead` are by the topic brought in."""
    paths = np.vstack([tracks.topic, tracks.topic if tracks.draws is None else tracks.draws])
    earlier, now, reply = (paths[:, turns] for turns in (moves.earlier, moves.turn, moves.reply))
    switched = now != earlier
    answered = switched & (moves.reply >= 0)
    followed = answered & (reply == now)
    shape = (len(tracks.labels) + 1, num_sessions)
    rates = []
    for role in PARTIES:
        own = np.broadcast_to(moves.role == role, now.shape)
        for measure, topics, part, whole in (
            ("switch", earlier, switched & own, own),
            ("followed", now, followed & own, answered & own),
            ("lead", now, followed & own, followed),
        ):
            tallies = [_tally(marks, topics, moves.session, shape) for marks in (part, whole)]
            counted, means, by_draw = zip(*tallies, strict=True)
            rates.append(Rate(ROLES[role], measure, *means, np.array(counted), _clarity(*by_draw)))
    return rates


def leading_table(rates: list[Rate], tracks: Tracks, bootstrap: Bootstrap) -> pd.DataFrame:
    """`topic, role, measure, count, out_of, estimate, low, high, p, q`."""
    topics, tables = [ALL_TOPICS, *tracks.names[:-1]], []
    for rate in rates:
        with np.errstate(invalid="ignore"):
            estimate = rate.part.sum(axis=1) / rate.whole.sum(axis=1)
        low, high = widen(bootstrap.interval(rate.part, rate.whole), estimate, rate.clarity)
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


def widen(values: np.ndarray, centre: np.ndarray | float, clarity: float) -> np.ndarray:
    """Undo the pull of the pooled rates toward `centre`."""
    return np.clip(centre + (values - centre) / clarity, 0, 1)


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
    residuals = part - whole * part.sum() / whole.sum()
    unsettled = residuals.var(axis=0, ddof=1).sum()
    return max(MIN_CLARITY, 1 - unsettled / max((residuals**2).mean(axis=0).sum(), 1e-9))


def _against_half(rate: Rate, bootstrap: Bootstrap) -> np.ndarray:
    """p-values from each unit's surplus of followed switches over the partner's."""
    surplus = bootstrap.by_unit(2 * rate.part - rate.whole)
    z = rate.clarity * surplus.sum(axis=1) / np.sqrt(surplus.power(2).sum(axis=1) + 1e-12)
    informing = (bootstrap.by_unit(rate.whole) > 0).sum(axis=1)
    return np.where(informing >= MIN_UNITS, two_sided_p(z.astype(float)), np.nan)

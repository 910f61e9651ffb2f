"""What a coder would have found in every turn, estimated from the excerpts that were coded.

This is prediction-powered inference (Angelopoulos et al., 2023) for a ratio. With y the coder's
counts, x the tracker's, and r the tracker's ratio over all turns, u = x_part − r x_whole sums to
zero over all turns. Its sum over the excerpts says how unusual the draw was, so

    θ = (Σ y_part − λ Σ u) / Σ y_whole,   with sums over the excerpts.

That is right on average for any tracker. The weight λ is the slope that leaves the least variance,
and falls to zero where the tracker knows nothing.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from tdt_torch.statistics.excerpts import Coding
from tdt_torch.statistics.measures import Marks, mark, posterior_paths, tally
from tdt_torch.statistics.moves import Moves
from tdt_torch.statistics.resampling import MIN_CHANCES, MIN_UNITS, limits, lump, sums_by
from tdt_torch.tracking.tracks import Tracks


class Correction(NamedTuple):
    """One measure's counts. The first axis is part and whole, and rows are as in `tally`."""

    coder: np.ndarray  # [2, num_rows, num_clusters]
    tracker: np.ndarray  # [2, num_rows, num_clusters], on the same turns
    everywhere: np.ndarray  # [2, num_rows, num_sessions], by the tracker
    coded_marks: np.ndarray  # [num_clusters]
    all_marks: np.ndarray  # [num_sessions]
    session: np.ndarray  # [num_clusters]
    bunched: bool


def corrections(
    moves: Moves, tracks: Tracks, sessions: np.ndarray, coding: Coding
) -> list[Correction]:
    """A correction for each measure, in the order of `mark`. `sessions` is each turn's."""
    codes, cluster, num_topics = coding.topic, coding.cluster, len(tracks.labels) + 1
    num_sessions, session = int(sessions.max()) + 1, np.zeros(coding.num_clusters, int)
    session[cluster[cluster >= 0]] = sessions[cluster >= 0]

    def counts(marks: Marks, cells: np.ndarray, size: int) -> np.ndarray:
        return tally(marks, cells, (num_topics, size))

    found = []
    by_tracker = mark(moves, posterior_paths(tracks))
    for coder, tracker in zip(mark(moves, codes[None]), by_tracker, strict=True):
        coded = (cluster[coder.turn] >= 0) & (codes[np.array(coder.deciding)] >= 0).all(axis=0)
        found.append(
            Correction(
                counts(coder.only(coded), cluster, len(session)),
                counts(tracker.only(coded), cluster, len(session)),
                counts(tracker, sessions, num_sessions),
                np.bincount(cluster[coder.turn[coded]], minlength=len(session)),
                np.bincount(sessions[coder.turn], minlength=num_sessions),
                session,
                coding.bunched,
            )
        )
    return found


def corrected(correction: Correction, members: np.ndarray, level: float) -> pd.DataFrame:
    """Each row's coded counts, estimate and interval, over the sessions that `members` marks.

    The interval is for these very sessions, so it closes as more of their turns are coded.
    """
    coded = members[correction.session] & (correction.coded_marks > 0)
    (part, whole), num_clusters = correction.coder[..., coded], coded.sum()
    explained = _weights(correction) * _centred(correction.tracker[..., coded], correction, members)
    count, out_of = part.sum(axis=1), whole.sum(axis=1)
    uncoded = 1.0 if correction.bunched else 1 - _share_coded(correction, members)
    with np.errstate(divide="ignore", invalid="ignore"):
        estimate = (count - explained.sum(axis=1)) / out_of
        squares = ((part - explained - estimate[:, None] * whole) ** 2).sum(axis=1)
        freedom = num_clusters - 2  # the ratio and the weight were both fitted
        variance = uncoded * squares * num_clusters / freedom / out_of**2
        event = uncoded * lump(correction.coder[0, 1:]) / out_of
        estimate = estimate.clip(0, 1)
        ends = limits(estimate, variance, event, stdtrit(freedom, level / 2))
    # What the coder never saw may not occur at all, however often the tracker finds it.
    ends = np.where([count == 0, count == out_of], [[0], [1]], ends)
    usable = (out_of >= MIN_CHANCES) & ((whole > 0).sum(axis=1) >= MIN_UNITS)
    estimate, low, high = np.where(
        usable, [estimate, *(ends if uncoded else [estimate] * 2)], np.nan
    )
    table = pd.DataFrame({"coded_count": count, "coded_out_of": out_of}).astype(int)
    return table.assign(corrected=estimate, corrected_low=low, corrected_high=high)


def by_session(correction: Correction) -> np.ndarray:
    """The corrected part and whole of each row and session, for tests that go over sessions.

    They are on the scale of the coded counts, and vary both with the sessions and with the draw.
    """
    everyone = np.ones(len(correction.all_marks), bool)
    part, whole, drawn = (
        sums_by(counts, correction.session, len(everyone))
        for counts in (*correction.coder, _centred(correction.tracker, correction, everyone))
    )
    whole_corpus = _centred(correction.everywhere, correction, everyone)
    missed = _share_coded(correction, everyone) * whole_corpus - drawn
    return np.array([part + _weights(correction) * missed, whole])


def _share_coded(correction: Correction, members: np.ndarray) -> float:
    coded = correction.coded_marks[members[correction.session]].sum()
    return coded / max(correction.all_marks[members].sum(), 1)


def _centred(counts: np.ndarray, correction: Correction, members: np.ndarray) -> np.ndarray:
    """The tracker's part, less what its ratio over all the members' turns would give."""
    return counts[0] - _ratio(correction.everywhere[..., members]) * counts[1]


def _ratio(counts: np.ndarray) -> np.ndarray:
    part, whole = counts.sum(axis=2, keepdims=True)
    return part / np.where(whole > 0, whole, 1)


def _weights(correction: Correction) -> np.ndarray:
    """λ, [num_rows, 1]. The single topics share one, since each has too few events for its own."""
    coder, tracker = (c[0] - _ratio(c) * c[1] for c in (correction.coder, correction.tracker))
    weights = np.zeros((len(coder), 1))
    for rows in (slice(0, 1), slice(1, None)):
        weights[rows] = (coder[rows] * tracker[rows]).sum() / ((tracker[rows] ** 2).sum() + 1e-9)
    return weights.clip(0, 1)

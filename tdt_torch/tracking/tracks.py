"""A topic for each turn, by whichever method."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

OTHER, MEANINGLESS = "Other", "Meaningless talk"


@dataclass(frozen=True)
class Tracks:
    """Labels and topics are positions in `names`."""

    labels: list[str]
    label: np.ndarray  # [num_turns], the likeliest label
    probability: np.ndarray  # [num_turns], of that label
    off_label: np.ndarray  # [num_turns], whether the talk is outside the session's labels
    contentful: np.ndarray  # [num_turns]
    session_shares: csr_array  # [num_sessions, num_labels], each label's mean share of the turns
    # [num_draws, num_turns]: topics drawn from the tracker's posterior, where there is one.
    draws: np.ndarray | None = None

    @property
    def names(self) -> list[str]:
        return [*self.labels, OTHER, MEANINGLESS]

    @property
    def topic(self) -> np.ndarray:
        other = len(self.labels)
        return np.where(self.contentful, np.where(self.off_label, other, self.label), other + 1)


def discovered_topics(
    tracks: Tracks, sessions: np.ndarray, latent_shares: csr_array, lengths: np.ndarray
) -> np.ndarray:
    """For each Other turn, the latent topic with most words in its stretch of Other; else -1."""
    turns = np.flatnonzero(tracks.off_label)
    stretch = np.cumsum(
        (np.diff(turns, prepend=-2) > 1) | (np.diff(sessions[turns], prepend=-1) > 0)
    )
    shape = (stretch.max(initial=0) + 1, len(sessions))
    words = csr_array((lengths[turns], (stretch, turns)), shape=shape) @ latent_shares
    leading = np.full(len(sessions), -1)
    leading[turns] = largest_in_rows(words)[0][stretch]
    return np.where(tracks.contentful, leading, -1)


def largest_in_rows(matrix: csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Each row's largest entry: its column, or -1 in an empty row, and its value."""
    matrix = matrix if matrix.has_sorted_indices else matrix.sorted_indices()
    sizes = np.diff(matrix.indptr)
    columns, values = np.full(len(sizes), -1), np.zeros(len(sizes))
    starts = matrix.indptr[:-1][sizes > 0]
    values[sizes > 0] = largest = np.maximum.reduceat(matrix.data, starts)
    best = np.flatnonzero(matrix.data == np.repeat(largest, sizes[sizes > 0]))
    columns[sizes > 0] = matrix.indices[best[np.searchsorted(best, starts)]]
    return columns, values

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
    # [num_draws, num_turns]: topics drawn from the tracker's posterior, where there is one
    draws: np.ndarray | None = None

    @property
    def names(self) -> list[str]:
        return [*self.labels, OTHER, MEANINGLESS]

    @property
    def topic(self) -> np.ndarray:
        other = len(self.labels)
        return np.where(self.contentful, np.where(self.off_label, other, self.label), other + 1)

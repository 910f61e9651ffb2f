"""The topics of a model, and which of them each session may use."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Topics:
    """Topics are numbered with the latent ones first, then each label's in turn."""

    num_latent: int
    labels: tuple[str, ...]
    per_label: int = 1
    # Without labels, the tracker may find fewer subjects than there are latent topics. The first
    # topics are then those subjects, and the rest hold the words that are common to them.
    num_discovered: int | None = None

    def __len__(self) -> int:
        return self.num_latent + len(self.labels) * self.per_label

    @property
    def latent_names(self) -> list[str]:
        """The names of the latent topics, which are their numbers from 1."""
        return [f"Topic {number}" for number in range(1, self.num_latent + 1)]

    @property
    def names(self) -> list[str]:
        """Each topic's name. Where a label has several topics, they are numbered."""
        if self.per_label == 1:
            return [*self.latent_names, *self.labels]
        numbers = range(1, self.per_label + 1)
        return self.latent_names + [f"{label} #{n}" for label in self.labels for n in numbers]

    @property
    def tracked(self) -> list[str]:
        """What a turn's `label` can be: the labels or, in plain LDA, the latent topics."""
        return list(self.labels) or self.latent_names[: self.num_discovered]

    @property
    def tracked_of_topic(self) -> np.ndarray:
        """Each topic's position in `tracked`, or -1 for a latent topic that is not tracked."""
        if not self.labels:
            numbers = np.arange(self.num_latent)
            return np.where(numbers < len(self.tracked), numbers, -1)
        of_labels = np.repeat(np.arange(len(self.labels)), self.per_label)
        return np.concatenate([np.full(self.num_latent, -1), of_labels])

    def label_slots(self, session_labels: Iterable[Sequence[str]]) -> np.ndarray:
        """Given each session's labels, return their positions in `labels`, padded with -1.

        The result is [num_sessions, most labels]. A label that the model lacks is left out.
        """
        position = {label: at for at, label in enumerate(self.labels)}
        rows = [sorted(position[one] for one in row if one in position) for row in session_labels]
        slots = np.full((len(rows), max(map(len, rows), default=0)), -1)
        for slot, row in zip(slots, rows, strict=True):
            slot[: len(row)] = row
        return slots

    def topic_slots(self, label_slots: np.ndarray) -> np.ndarray:
        """Given `label_slots`' result, return the topics of those labels, padded with -1."""
        first = self.num_latent + label_slots[..., None] * self.per_label
        slots = np.where(label_slots[..., None] < 0, -1, first + np.arange(self.per_label))
        return slots.reshape(len(label_slots), label_slots.shape[1] * self.per_label)

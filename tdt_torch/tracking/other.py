"""Other: the state for talk that is about none of a session's themes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from tdt_torch.tracking.batches import Batch
from tdt_torch.tracking.evidence import Lesson

# Other stands for many subjects at once, and so fits any one of them worse than its own theme
# would. It is credited with a part of what the themes gain on their own turns, which grows from
# the first of these to the second as Other comes to hold all of the talk.
ALLOWANCE, FULL_ALLOWANCE = 0.1, 0.3
# Early in EM the themes still hold off-label talk. To free it, Other gets all of their gain on top,
# and at least this much, since themes that are full of such talk gain next to nothing.
FIRST_GAIN = 2.5
CHOICE = 0.1  # Other gets this much more where all themes are open, since one may fit by chance
FULL_ROOM = 1 / 3  # the share of sessions without a label that fully shows what talk is like then


@dataclass(frozen=True)
class Other:
    """What the chain needs, beside the evidence, to judge Other."""

    # Only sessions without a label show which talk is outside it. With none, all talk is the label.
    room: Tensor  # [num_states], from 0 to 1
    gain: float = 0.0  # the log-likelihood of a full turn under its own theme
    share: float = 0.0  # of the talk, that Other holds

    @classmethod
    def among(cls, label_slots: np.ndarray, num_states: int) -> Self:
        """For training sessions with these labels."""
        carried = np.bincount(label_slots[label_slots >= 0], minlength=num_states)
        lacking = 1 - carried / len(label_slots)
        return cls(torch.from_numpy(np.minimum(lacking / FULL_ROOM, 1)).float())

    def room_in(self, batch: Batch) -> Tensor:
        """[num_sessions, 1]: how far each session's talk can be told to be outside its labels."""
        room = self.room[batch.states].amin(dim=1, keepdim=True)
        return room if batch.labelled else torch.ones_like(room)

    def judged(self, batch: Batch, scores: Tensor, early: float = 0) -> Tensor:
        """The evidence's scores with Other's completed. `early` falls from 1 to 0 during EM."""
        themes, other = scores[..., :-1], scores[..., -1:]
        # Greetings and goodbyes fit no state, and must not push the thread out of Other either.
        excused = torch.maximum(other, themes.amax(dim=2, keepdim=True).clamp_(max=0))
        other = torch.lerp(other, excused, (2 * batch.edges).clamp_(max=1))
        credit = self.gain * (ALLOWANCE + self.share * (FULL_ALLOWANCE - ALLOWANCE))
        credit += early * max(self.gain, FIRST_GAIN) if batch.labelled else self.gain * CHOICE
        due = batch.weights**2 * (1 - batch.edges) * batch.by_tile(self.room_in(batch))
        return torch.cat([themes, other.add_(due, alpha=credit)], dim=2)

    def improved(self, measured: list[Tensor]) -> Self:
        """With the gain and the share that `measure` found in each batch."""
        gained, taught, in_other, in_all = torch.stack(measured).sum(dim=0).tolist()
        return replace(self, gain=max(gained, 0) / (taught + 1), share=in_other / (in_all + 1))


def measure(batch: Batch, scores: Tensor, lesson: Lesson, about: Tensor) -> Tensor:
    """What the themes gain on a batch and on how many full turns, and its talk in Other and all."""
    own, talk = lesson.about[..., :-1], batch.weights
    parts = own * scores[..., :-1], own * talk**2, about[..., -1:] * talk, talk
    return torch.stack([part.sum() for part in parts])

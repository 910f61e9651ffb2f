"""Other: the state for talk that is about none of a session's themes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from tdt_torch.tracking.batches import Batch
from tdt_torch.tracking.evidence import Lesson

# Other stands for many subjects at once, and so fits any one of them worse than its own theme
# would. It is credited with this part of what the themes gain on their own turns.
ALLOWANCE = 0.25
# Early in EM the themes still hold off-label talk. To free it, Other gets all of their gain on top,
# and at least this much, since themes that are full of such talk gain next to nothing.
FIRST_GAIN = 2.5
# Talk on any theme holds remarks such as "Anything else?" that fit Other best. So no theme scores
# more than this below Other in one turn, or at all at a session's ends, where people greet.
CHAT = 4.0
FULL_ROOM = 1 / 3  # the share of sessions without a label that fully shows what talk is like then


@dataclass(frozen=True)
class Other:
    """What the chain needs, beside the evidence, to judge Other."""

    # Only sessions without a label show which talk is outside it. With none, all talk is the label.
    room: Tensor  # [num_states], from 0 to 1
    gain: float = 0.0  # the log-likelihood of a full turn under its own theme
    chat: float | None = CHAT  # None lets a theme fall any distance below Other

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
        credit = ALLOWANCE * self.gain + early * batch.labelled * max(self.gain, FIRST_GAIN)
        due = batch.weights**2 * (1 - batch.edges) * batch.by_tile(self.room_in(batch))
        other = other.add(due, alpha=credit)
        if self.chat is not None:
            themes = torch.logaddexp(themes, other - self.chat * (1 - batch.edges))
        return torch.cat([themes, other], dim=2)

    def improved(self, measured: list[Tensor]) -> Self:
        """With the gain that `measure` found in each batch."""
        gained, full_turns = torch.stack(measured).sum(dim=0).tolist()
        return replace(self, gain=max(gained, 0) / (full_turns + 1))


def measure(batch: Batch, scores: Tensor, lesson: Lesson) -> Tensor:
    """What the themes gain on their own turns of a batch, and how many full turns those make."""
    own = lesson.about[..., :-1]
    return torch.stack([(own * scores[..., :-1]).sum(), (own * batch.weights**2).sum()])

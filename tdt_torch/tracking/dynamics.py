"""How the chain moves, learned by EM: who stays on a topic, asides, and the weight of Other."""

from typing import NamedTuple

import numpy as np
import torch
from scipy.special import expit, logit
from torch import Tensor

from tdt_torch.tracking.chain import Chain, forward_backward
from tdt_torch.tracking.dialogue import NUM_KINDS, Batch

STRIDE_GROWTH, MAX_STRIDE = 1.5, 6.0
MAX_STEP, MAX_LOGIT = 1.0, 9.0  # on the logit scale; every move stays possible


class Dynamics(NamedTuple):
    """The defaults are only where EM starts."""

    stay: tuple[float, ...] = (0.7,) * NUM_KINDS
    aside: float = 0.05
    other: float = 0.3  # the weight of Other in a jump; 0 leaves Other out for good

    def even_weights(self, batch: Batch) -> Tensor:
        """π, [num_sessions, num_states]."""
        weights = (1 - self.other) * batch.is_label / batch.is_label.sum(dim=1, keepdim=True)
        weights[:, -1] = self.other
        return weights

    def chain(self, batch: Batch, scores: Tensor, weights: Tensor) -> Chain:
        stay = scores.new_tensor(self.stay)[batch.kinds]
        stay[: batch.steps[0]] = 0
        return Chain(batch.steps, scores, weights[batch.turn_sessions], stay, self.aside)


class Learner:
    """EM with longer strides for a parameter that keeps moving one way.

    Where the words leave in doubt which turn changed the topic, plain EM needs some fifty rounds to
    tell the roles apart, and until then it understates who leads.
    """

    def __init__(self, start: Dynamics) -> None:
        self.dynamics = start
        self._strides, self._steps = np.ones(NUM_KINDS + 2), np.zeros(NUM_KINDS + 2)

    def improve(self, batches: list[Batch], scores: list[Tensor]) -> list[Tensor]:
        """One round. Returns what each turn is about, under the dynamics as they were."""
        old, abouts, tallies = self.dynamics, [], []
        for batch, score in zip(batches, scores, strict=True):
            about, jumps, asides = forward_backward(
                old.chain(batch, score, old.even_weights(batch))
            )
            abouts.append(about)
            tallies.append(_tally(batch, jumps, asides))
        events, chances = torch.stack(tallies).sum(dim=0).double().cpu().numpy()

        now = logit([*(1 - np.array(old.stay)), old.aside, old.other or 0.5])
        steps = logit((events + 0.1) / (chances + 1)) - now
        onward = steps * self._steps > 0
        self._strides = np.where(onward, np.minimum(self._strides * STRIDE_GROWTH, MAX_STRIDE), 1)
        self._steps = steps
        extra = ((self._strides - 1) * steps).clip(-MAX_STEP, MAX_STEP)
        *jump, aside, other = expit((now + steps + extra).clip(-MAX_LOGIT, MAX_LOGIT)).tolist()
        self.dynamics = Dynamics(
            tuple(1 - rate for rate in jump), aside, other if old.other else 0.0
        )
        return abouts


def _tally(batch: Batch, jumps: Tensor, asides: Tensor) -> Tensor:
    """Expected events and their chances, [2, NUM_KINDS + 2]: jumps by kind, asides, and Other."""
    jumped, later, worded = jumps.sum(dim=1), slice(batch.steps[0], None), batch.lengths > 0
    of_kind = batch.kinds[later] == torch.arange(NUM_KINDS, device=jumps.device)[:, None]
    events = [*(of_kind * jumped[later]).sum(dim=1), (asides * worded).sum(), jumps[:, -1].sum()]
    chances = [*of_kind.sum(dim=1), worded.sum(), jumped.sum()]
    return torch.stack([torch.stack(events), torch.stack(chances)])

"""How the chain moves, learned by EM: which turns change the topic, and to what."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import torch
from scipy.special import expit, logit
from torch import Tensor

from tdt_torch.compute.sums import add_at
from tdt_torch.tracking.batches import Batch
from tdt_torch.tracking.chain import Chain, Posterior
from tdt_torch.tracking.dialogue import NUM_KINDS, PADDING
from tdt_torch.transcripts.tables import ROLES

# These are the chances of a jump before any is seen, for statements and then questions of each
# size. They are alike for all roles, so that only the transcripts can say who leads.
USUAL_JUMPS = np.tile([0.01, 0.03, 0.1, 0.25, 0.065, 0.1, 0.2, 0.39], len(ROLES))
USUAL_ASIDE, USUAL_OTHER = 0.02, 0.2
PRIOR_TURNS = 40.0  # the usual chances count as this many turns
PRIOR_JUMPS = 1.5  # the corpus's mix of themes counts as this many of a session's own jumps
PRIOR_EDGE_TURNS = 2.0  # a theme is taken to be no commoner at the edges until more turns show it
STRIDE_GROWTH, MAX_STRIDE = 1.5, 6.0
MAX_STEP, MAX_LOGIT = 1.0, 9.0  # on the logit scale; every move stays possible


class Tally(NamedTuple):
    """Expected counts from one round."""

    events: Tensor  # [NUM_KINDS + 2]: jumps by kind of turn, asides, and jumps to Other
    chances: Tensor  # [NUM_KINDS + 2], how often each of those could have happened
    by_state: Tensor  # [num_states, 3]: jumps in sessions without labels, turns, and edge turns

    @classmethod
    def of(cls, batch: Batch, found: Posterior) -> "Tally":
        """From the chain's posterior on one batch."""
        jumped, worded = found.jumps.sum(dim=2), batch.weights[..., 0] > 0
        events, chances = (
            add_at(jumped.new_zeros(NUM_KINDS + 2), batch.kinds, counted)
            for counted in (jumped, torch.ones_like(jumped))
        )
        events[-2:] = torch.stack([(found.asides * worded).sum(), found.jumps[..., -1].sum()])
        chances[-2:] = torch.stack([worded.sum(), jumped.sum()])
        real = (batch.kinds != PADDING)[..., None]
        counted = found.jumps * (not batch.labelled), found.about * real, found.about * batch.edges
        by_slot = torch.stack([batch.by_session(x).flatten() for x in counted], dim=1)
        return cls(events, chances, batch.state_by_slot.times(by_slot))


@dataclass(frozen=True)
class Dynamics:
    """States are the themes, then Other."""

    jump: Tensor  # [NUM_KINDS], the chance that the thread draws a state anew
    aside: float
    other: float  # the weight of Other in a draw; 0 leaves Other out for good
    popularity: Tensor  # [num_states], of each theme in a draw, where a session has no labels
    at_edges: Tensor  # [num_states], what each gains in log-likelihood at a session's ends
    prior_jumps: float = PRIOR_JUMPS

    @classmethod
    def usual(cls, num_states: int, with_other: bool) -> Self:
        """The dynamics that EM starts from."""
        jump, even = torch.tensor(USUAL_JUMPS).float(), torch.ones(num_states)
        return cls(jump, USUAL_ASIDE, USUAL_OTHER * with_other, even, 0 * even)

    def weights(self, batch: Batch, room: Tensor, jumps: Tensor | None = None) -> Tensor:
        """π, [num_sessions, num_states], given each session's `room` for Other.

        A session without labels learns its own from the `jumps` that it has made to each state.
        """
        weights = batch.is_theme * (1.0 if batch.labelled else self.popularity)
        weights *= (1 - self.other * room) / weights.sum(dim=1, keepdim=True)
        weights[:, -1:] = self.other * room
        if batch.labelled or jumps is None:
            return weights
        weights = jumps + self.prior_jumps * weights
        return weights / weights.sum(dim=1, keepdim=True)

    def chain(self, batch: Batch, scores: Tensor, weights: Tensor) -> Chain:
        """The chain over a batch, given its evidence and its sessions' weights π."""
        stay = torch.cat([1 - self.jump, self.jump.new_tensor([0, 1])])[batch.kinds]
        scores = torch.addcmul(scores, batch.edges, batch.by_tile(self.at_edges[batch.states]))
        return Chain(batch.levels, scores, batch.by_tile(weights), stay, self.aside)


class Learner:
    """EM with longer strides for a chance that keeps moving one way.

    Where the words leave in doubt which turn changed the topic, plain EM needs some fifty rounds to
    tell the roles apart, and until then it understates who leads.
    """

    def __init__(self) -> None:
        self._strides, self._steps = np.ones(NUM_KINDS + 2), np.zeros(NUM_KINDS + 2)

    def improve(self, old: Dynamics, tallies: list[Tally]) -> Dynamics:
        """The next round's dynamics, from what the batches showed under the old ones."""
        total = Tally(*(torch.stack(part).sum(dim=0) for part in zip(*tallies, strict=True)))
        events, chances = (part.double().cpu().numpy() for part in (total.events, total.chances))
        usual = np.array([*USUAL_JUMPS, USUAL_ASIDE, USUAL_OTHER])
        now = logit([*old.jump.tolist(), old.aside, old.other or 0.5])
        steps = logit((events + PRIOR_TURNS * usual) / (chances + PRIOR_TURNS)) - now
        onward = steps * self._steps > 0
        self._strides = np.where(onward, np.minimum(self._strides * STRIDE_GROWTH, MAX_STRIDE), 1)
        self._steps = steps
        extra = ((self._strides - 1) * steps).clip(-MAX_STEP, MAX_STEP)
        *jump, aside, other = expit((now + steps + extra).clip(-MAX_LOGIT, MAX_LOGIT)).tolist()

        jumps, turns, edge_turns = total.by_state.T
        expected = turns * edge_turns.sum() / turns.sum()
        # An edge spans a few turns, and each of them gets half, so that together they get it once.
        at_edges = ((edge_turns + PRIOR_EDGE_TURNS) / (expected + PRIOR_EDGE_TURNS)).log() / 2
        at_edges[-1] = 0
        return replace(
            old,
            jump=old.jump.new_tensor(jump),
            aside=aside,
            other=other if old.other else 0.0,
            popularity=jumps + 1,
            at_edges=at_edges,
        )

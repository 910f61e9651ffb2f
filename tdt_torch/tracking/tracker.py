"""The default tracker: a hidden Markov chain over each session's turns, and what it has learned."""

from dataclasses import dataclass, fields, replace
from typing import Any

import torch
from torch import Tensor

from tdt_torch.tracking.batches import Batch
from tdt_torch.tracking.blend import VECTORS, Blend, blended
from tdt_torch.tracking.chain import Chain
from tdt_torch.tracking.dynamics import Dynamics
from tdt_torch.tracking.evidence import Evidence, Lesson
from tdt_torch.tracking.memory import Memory
from tdt_torch.tracking.other import Other
from tdt_torch.tracking.twins import Twins

OFF_LABEL_SAY = 0.5  # how much a turn that is surely Other still says about the nearest label
# An encoder errs alike on neighbouring turns, which the chain takes for separate witnesses. This
# part of the log-odds that rest on vectors is therefore left out of `probability`.
ECHO = 0.4


@dataclass(frozen=True)
class Tracker:
    """The states are the named themes, then any unnamed ones, then Other.

    An unnamed theme is a subject that a codebook lacks. Its talk is reported as Other.
    """

    num_named: int
    evidence: dict[str, Evidence]
    blend: Blend
    dynamics: Dynamics
    other: Other
    twins: Twins
    memory: Memory

    @property
    def num_themes(self) -> int:
        """How many states there are beside Other."""
        return len(self.other.room) - 1

    def to(self, device: torch.device) -> "Tracker":
        """The same tracker with its tensors on that device."""
        parts = {
            name: moved(getattr(self, name), device) for name in ("dynamics", "other", "twins")
        }
        evidence = {name: moved(kind, device) for name, kind in self.evidence.items()}
        return replace(self, evidence=evidence, **parts)

    def scores(self, batch: Batch, own: Lesson | None) -> Tensor:
        """[tile_length, num_tiles, num_states]: all the evidence, less what the batch taught."""
        scores = {}
        for name, kind in self.evidence.items():
            turns = kind.read(batch)
            scores[name] = kind.scores(turns, own and kind.count(turns, own))
        return self.other.judged(batch, blended(scores, self.blend))

    def chain(self, batch: Batch, scores: Tensor, jumps: Tensor | None) -> Chain:
        """The chain over a batch, given the `jumps` that its sessions are seen to make."""
        weights = self.dynamics.weights(batch, self.other.room_in(batch), jumps)
        return self.dynamics.chain(batch, scores, weights)

    def label_chain(self, batch: Batch, chain: Chain, about: Tensor) -> tuple[Chain, Tensor]:
        """The chain over the named themes alone, and each turn's chance of being outside them.

        `about` is what the whole chain found. Off-label turns get a label from their neighbours.
        """
        named = batch.by_tile(batch.states < self.num_named)
        outside = (about * ~named).sum(dim=2, keepdim=True)
        weights = chain.weights * named
        scores = chain.log_likelihood * (1 - (1 - OFF_LABEL_SAY) * outside)
        weights = weights / weights.sum(dim=1, keepdim=True)
        return chain._replace(log_likelihood=scores, weights=weights), outside[..., 0]

    def likeliest(self, batch: Batch, about: Tensor) -> tuple[Tensor, Tensor]:
        """Each turn's label and its probability, given what the label chain found."""
        about = about ** (1 - self.blend.get(VECTORS, 0) * ECHO)
        about /= about.sum(dim=2, keepdim=True)
        slots = about.argmax(dim=2, keepdim=True)
        label = batch.by_tile(batch.states).expand_as(about).gather(2, slots)
        return label[..., 0], self.twins.probability(batch, about, slots)[..., 0]


def moved(part: Any, device: torch.device) -> Any:
    """A dataclass with its tensors on that device."""
    values = {field.name: getattr(part, field.name) for field in fields(part)}
    return replace(part, **{name: x.to(device) for name, x in values.items() if torch.is_tensor(x)})

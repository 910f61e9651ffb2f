"""The default tracker: a hidden Markov chain over each session's turns, and what it has learned."""

from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import torch
from torch import Tensor

from tdt_torch.tracking.batches import Batch
from tdt_torch.tracking.blend import VECTORS, Blend, blended
from tdt_torch.tracking.chain import Chain
from tdt_torch.tracking.dynamics import Dynamics
from tdt_torch.tracking.evidence import Evidence, Lesson
from tdt_torch.tracking.memory import Memory
from tdt_torch.tracking.mentions import Mentions
from tdt_torch.tracking.other import Other
from tdt_torch.tracking.twins import Twins

OFF_LABEL_SAY = 0.5  # how much a turn that is surely Other still says about the nearest label
# An encoder errs alike on neighbouring turns, which the chain takes for separate witnesses. This
# part of the log-odds that rest on vectors is therefore left out of `probability`.
ECHO = 0.35
# Dataclasses of tensors and numbers, which are all moved and saved alike.
PARTS = {"dynamics": Dynamics, "other": Other, "twins": Twins, "mentions": Mentions}


class Judged(NamedTuple):
    """Each is [tile_length, num_tiles]."""

    label: Tensor
    probability: Tensor  # of that label
    off_label: Tensor  # whether the turn is reported as Other


@dataclass(frozen=True)
class Tracker:
    """The states are the themes, then Other."""

    evidence: dict[str, Evidence]
    blend: Blend
    dynamics: Dynamics
    other: Other
    twins: Twins
    memory: Memory
    mentions: Mentions | None = None  # of a codebook's themes

    @property
    def num_themes(self) -> int:
        """How many states there are beside Other."""
        return len(self.other.room) - 1

    def to(self, device: torch.device) -> "Tracker":
        """The same tracker with its tensors on that device."""
        parts = {name: _moved(getattr(self, name), device) for name in PARTS}
        evidence = {name: _moved(kind, device) for name, kind in self.evidence.items()}
        return replace(self, evidence=evidence, **parts)

    def reportable(self, batch: Batch) -> Tensor:
        """[num_sessions, num_states]: the states whose talk is not reported as Other."""
        if batch.labelled or not self.mentions:
            return batch.is_theme
        return torch.nn.functional.pad(self.mentions.among(batch), (0, 1))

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

    def label_chain(self, batch: Batch, chain: Chain, about: Tensor) -> Chain:
        """The chain without Other, in which off-label turns get a label from their neighbours.

        `about` is what the whole chain found.
        """
        weights = chain.weights * batch.by_tile(batch.is_theme)
        scores = chain.log_likelihood * (1 - (1 - OFF_LABEL_SAY) * about[..., -1:])
        return chain._replace(log_likelihood=scores, weights=weights / weights.sum(1, keepdim=True))

    def judged(self, batch: Batch, about: Tensor, of_labels: Tensor, reportable: Tensor) -> Judged:
        """The turns' labels, from what the whole chain and the label chain found them `about`."""
        other = about[..., -1:]
        about = of_labels ** (1 - self.blend.get(VECTORS, 0) * ECHO)
        about /= about.sum(dim=2, keepdim=True)
        slots = about.argmax(dim=2, keepdim=True)
        label, reported = (
            batch.by_tile(x).expand_as(about).gather(2, slots) for x in (batch.states, reportable)
        )
        found = label, self.twins.probability(batch, about, slots), (other > 0.5) | ~reported
        return Judged(*(part[..., 0] for part in found))


def _moved(part: Any, device: torch.device) -> Any:
    """A dataclass with its tensors on that device."""
    if part is None:
        return None
    values = {field.name: getattr(part, field.name) for field in fields(part)}
    return replace(part, **{key: x.to(device) for key, x in values.items() if torch.is_tensor(x)})

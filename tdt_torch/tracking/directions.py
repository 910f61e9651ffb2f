"""Evidence from vectors: how far a turn points the way of each theme.

An encoder knows beforehand that beer and wine belong together, which a small corpus cannot teach.
A theme's direction is the mean of its turns in the other sessions, plus that of its description.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn.functional import normalize

from tdt_torch.tracking.batches import Batch
from tdt_torch.tracking.evidence import Lesson
from tdt_torch.tracking.space import Space

SHARPNESS = 10.0  # the log-likelihood of a full turn for each unit of its cosine
DOUBT = 3.0  # turns whose vectors add up to this length show half of a direction; less is noise
# Unrelated talk comes within FAINT of a description by chance. So all of a cosine counts FAINT_SAY,
# and the part above FAINT counts once more.
FAINT, FAINT_SAY = 0.07, 0.55
# Part of what all of a session's turns have in common is its speakers' manner and not its topic.
MANNER = 0.1


class Tiles(NamedTuple):
    """A batch's turns as vectors."""

    batch: Batch
    vectors: Tensor  # [num_tiles, tile_length, num_dimensions], in half precision to save memory


@dataclass(frozen=True)
class Directions:
    """An `Evidence`. Other has no direction, and so always scores 0."""

    centre: Tensor  # this and the next are the `Space`
    turning: Tensor
    described: Tensor  # [num_states, num_dimensions], as long as the description is trusted
    sums: Tensor  # [num_states, num_dimensions], of the turns
    has_descriptions: bool

    @classmethod
    def first(cls, space: Space, described: Tensor) -> Self:
        """Directions that know only the themes' descriptions, [num_themes, num_dimensions]."""
        described = torch.nn.functional.pad(described, (0, 0, 0, 1))
        return cls(*space, described, torch.zeros_like(described), bool(described.any()))

    def read(self, batch: Batch) -> Tiles:
        placed = Space(self.centre, self.turning).place(batch.vectors(), batch.weights)
        return Tiles(batch, placed.half().transpose(0, 1))

    def count(self, turns: Tiles, lesson: Lesson) -> Tensor:
        by_tile = torch.bmm(lesson.about.permute(1, 2, 0), turns.vectors.float())
        by_session = turns.batch.session_by_tile.times(by_tile.flatten(1))
        return by_session.unflatten(1, by_tile.shape[1:])

    def refit(self, turns: list[Tiles], counted: list[Tensor]) -> Self:
        sums = torch.zeros_like(self.sums)
        for tiles, own in zip(turns, counted, strict=True):
            sums += tiles.batch.state_by_slot.times(own.flatten(0, 1))
        return replace(self, sums=sums)

    def scores(self, turns: Tiles, counted: Tensor | None) -> Tensor:
        batch = turns.batch
        sums = self.sums[batch.states] - (0 if counted is None else counted)
        learned = sums / (sums.norm(dim=2, keepdim=True) + DOUBT)
        directions = normalize(learned + self.described[batch.states], dim=2, eps=1e-3)
        cosines = torch.bmm(turns.vectors.float(), batch.by_tile(directions).mT)
        cosines = cosines.transpose(0, 1).contiguous()
        if self.has_descriptions:
            cosines = FAINT_SAY * cosines + (cosines - FAINT * batch.weights).relu_()
        usual = batch.by_session(cosines * batch.weights) / (batch.by_session(batch.weights**2) + 1)
        cosines.addcmul_(batch.by_tile(usual), batch.weights, value=-MANNER)
        cosines[..., -1] = 0
        return cosines.mul_(SHARPNESS)

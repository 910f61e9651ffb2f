"""Themes that the transcripts cannot tell apart, so that only their names say which is which."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import normalize

from tdt_torch.tracking.batches import Batch
from tdt_torch.tracking.directions import Directions

CHANCE_COSINE = 0.15  # a name and talk that have nothing to do with each other come this close
NAME_SHARPNESS = 20.0  # the log-odds for each unit of cosine beyond that
SURE_ENOUGH = 0.9
ALIKE = 0.8  # the cosine from which two descriptions say the same


@dataclass(frozen=True)
class Twins:
    """Labels on exactly the same sessions form a group, as do themes that are described alike."""

    groups: Tensor  # [num_states], one state of each one's group stands for it
    sure: Tensor  # [num_states], the chance that a state's talk bears the right name of its group

    @classmethod
    def none(cls, num_states: int) -> Self:
        """Every state on its own."""
        return cls(torch.arange(num_states), torch.ones(num_states))

    @classmethod
    def among(cls, groups: np.ndarray, directions: Directions | None) -> Self:
        """Given each state's group, judge how well the twins' names fit the talk that they got."""
        twins = cls(torch.from_numpy(groups), torch.ones(len(groups)))
        for group in np.flatnonzero(np.bincount(groups) > 1):
            states = np.flatnonzero(groups == group)
            fit = torch.zeros(len(states), len(states))
            if directions:
                names, talk = (
                    normalize(x[states]) for x in (directions.described, directions.sums)
                )
                fit = NAME_SHARPNESS * (names @ talk.T - CHANCE_COSINE).relu()
            if_swapped = fit + fit.T - fit.diag() - fit.diag()[:, None]
            twins.sure[states] = if_swapped.softmax(dim=1).diag()
        return twins

    def in_doubt(self) -> list[list[int]]:
        """The groups whose names may be swapped."""
        doubtful = self.groups[self.sure < SURE_ENOUGH].unique()
        return [(self.groups == group).nonzero()[:, 0].tolist() for group in doubtful]

    def probability(self, batch: Batch, about: Tensor, slots: Tensor) -> Tensor:
        """The chance that the states in `slots` are the turns' true labels, given `about`."""
        groups, sure = (
            batch.by_tile(x[batch.states]).expand_as(about) for x in vars(self).values()
        )
        is_twin = (groups == groups.gather(2, slots)) & batch.by_tile(batch.is_theme)
        own, sure = about.gather(2, slots), sure.gather(2, slots)
        of_twins = (about * is_twin).sum(dim=2, keepdim=True) - own
        return torch.lerp(of_twins / (is_twin.sum(dim=2, keepdim=True) - 1).clamp(min=1), own, sure)


def always_together(label_slots: np.ndarray, num_states: int) -> np.ndarray:
    """[num_states]: the first label that is on exactly the same sessions as each."""
    sessions, slots = (label_slots >= 0).nonzero()
    cells = np.ones(len(slots)), (label_slots[sessions, slots], sessions)
    carriers = csr_array(cells, shape=(num_states, len(label_slots)))
    firsts: dict[bytes, int] = {}
    rows = enumerate(np.split(carriers.indices, carriers.indptr[1:-1]))
    return np.array([firsts.setdefault(row.tobytes(), at) if len(row) else at for at, row in rows])


def described_alike(descriptions: np.ndarray, num_states: int) -> np.ndarray:
    """[num_states]: the first theme whose description's vector is much the same as each one's."""
    groups, vectors = np.arange(num_states), descriptions.astype(np.float32)
    for later, earlier in np.argwhere(np.tril(vectors @ vectors.T, -1) > ALIKE):
        groups[groups == groups[later]] = groups[earlier]
    return groups

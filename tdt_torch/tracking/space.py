"""Turning an encoder's vectors so that they show a corpus's topics and not its manner of speech."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from tdt_torch.tracking.dialogue import Dialogue

SAMPLED_TURNS = 20_000
DAMPING = 0.2  # in units of the average dimension's noise, below which noise is left as it is


class Space(NamedTuple):
    """A vector z becomes (z − centre) @ turning, at unit length."""

    centre: Tensor  # [num_dimensions]
    turning: Tensor  # [num_dimensions, num_dimensions]

    @classmethod
    def of(cls, dialogue: Dialogue) -> "Space":
        """Neighbouring turns mostly share a topic, so the ways in which they differ are damped."""
        vectors = dialogue.meanings.vectors
        assert vectors is not None
        worded = np.flatnonzero(dialogue.weights)
        pairs = np.arange(0, len(worded), 1 + len(worded) // SAMPLED_TURNS)
        (first, first_weights), (second, second_weights) = (
            (torch.from_numpy(vectors[at]).float(), torch.from_numpy(dialogue.weights[at]))
            for at in (worded[pairs - 1], worded[pairs])
        )
        centre = second_weights @ second / second_weights.sum()
        steps = normalize(second - centre) - normalize(first - centre)
        steps *= (first_weights * second_weights)[:, None]
        noise, axes = torch.linalg.eigh((steps.T @ steps).double())
        scales = (1 + DAMPING * noise / noise.mean().clamp(min=1e-12)).rsqrt()
        return cls(centre, (axes * scales @ axes.T).float())

    def place(self, vectors: Tensor, weights: Tensor) -> Tensor:
        """The vectors [..., num_dimensions] in this space, at the lengths `weights` [..., 1]."""
        placed = (vectors.float() - self.centre) @ self.turning
        return placed.mul_(weights / placed.norm(dim=-1, keepdim=True).clamp_(min=1e-6))

    def place_descriptions(self, vectors: np.ndarray) -> Tensor:
        """Themes' descriptions in this space, at unit length, or 0 where they have no meaning.

        Descriptions are written in a manner of their own, so they are centred on their own mean.
        """
        described = torch.from_numpy(vectors).float()
        meant = described.any(dim=1, keepdim=True)
        centre = described.sum(dim=0) / meant.sum() if meant.sum() > 1 else self.centre
        return normalize((described - centre) * meant @ self.turning, eps=1e-3)

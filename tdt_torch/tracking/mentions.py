"""Whether a session plainly speaks of a codebook's theme at all.

The chain gives all talk to the nearest theme, however far that is. Talk about a dog's asthma would
be Suicide, for want of anything nearer. So in a session where no turn comes close to a theme's
description, the talk that the theme gets is reported as Other.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from tdt_torch.tracking.batches import Batch
from tdt_torch.tracking.space import Space

PLAIN = 0.27  # from this cosine a full turn plainly speaks of a theme; a short one needs more


@dataclass(frozen=True)
class Mentions:
    """A codebook's descriptions, placed as if they were turns."""

    centre: Tensor  # this and the next are the `Space`
    turning: Tensor
    described: Tensor  # [num_themes, num_dimensions]

    @classmethod
    def of(cls, space: Space, descriptions: np.ndarray) -> Self:
        """For themes whose descriptions have these vectors."""
        vectors = torch.from_numpy(descriptions)
        return cls(*space, space.place(vectors, vectors.any(dim=1, keepdim=True)))

    def among(self, batch: Batch) -> Tensor:
        """[num_sessions, num_themes]: the themes that each of a batch's sessions speaks of."""
        turns = Space(self.centre, self.turning).place(batch.vectors(), batch.weights.sqrt())
        return batch.by_session((turns @ self.described.T >= PLAIN).float()) > 0

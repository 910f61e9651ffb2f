"""Whether a session plainly speaks of a codebook's theme at all.

The chain gives talk to the nearest theme, even if that is far. Talk about teeth could be
Grief, for want of anything nearer. So in a session where no turn comes close to a theme's
description, the talk that the theme gets is reported as Other.
"""

from dataclasses import dataclass

from torch import Tensor

from tdt_torch.tracking.batches import Batch

PLAIN = 0.35  # from this cosine a full turn plainly speaks of a theme; a short one needs more


@dataclass(frozen=True)
class Mentions:
    """The encoder's own vectors are compared, so that the rest of the study changes nothing."""

    described: Tensor  # [num_themes, num_dimensions]

    def among(self, batch: Batch) -> Tensor:
        """[num_sessions, num_themes]: the themes that each of a batch's sessions speaks of."""
        cosines = batch.vectors().float() @ self.described.T
        return batch.by_session((cosines * batch.weights.sqrt() >= PLAIN).float()) > 0

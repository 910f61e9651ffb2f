"""What the chain asks of a kind of evidence. It adds up their scores and knows none of them."""

from typing import Any, NamedTuple, Protocol, Self

import torch
from torch import Tensor

from tdt_torch.tracking.batches import Batch

# However long a session dwells on a theme, it teaches no more than this many full turns would.
# Its turns repeat each other, and one odd session must not take a theme over.
SESSION_WORTH = 10.0
NEGLIGIBLE = 1e-3  # a smaller part of a turn teaches nothing, which keeps a saved lesson sparse


class Lesson(NamedTuple):
    """What a batch's turns teach about the states."""

    about: Tensor  # [tile_length, num_tiles, num_states], how much each turn counts toward each

    @classmethod
    def of(cls, batch: Batch, about: Tensor, reportable: Tensor) -> "Lesson":
        """From the chance that each turn is about each state. See `Tracker.reportable`."""
        about = torch.nn.functional.threshold(about, NEGLIGIBLE, 0) * (batch.weights > 0)
        about[..., :-1] *= batch.by_tile(reportable[:, :-1])
        worth = 1 / (1 + batch.by_session(about * batch.weights) / SESSION_WORTH)
        return cls(about.mul_(batch.by_tile(worth)))


class Evidence(Protocol):
    """One way to tell what a turn is about.

    It is a frozen dataclass of tensors and numbers, which is all that saving and moving it need.
    """

    def read(self, batch: Batch) -> Any:
        """The batch's turns in the form that the methods below take."""

    def count(self, turns: Any, lesson: Lesson) -> Any:
        """What each of these sessions adds to the evidence."""

    def refit(self, turns: list[Any], counted: list[Any]) -> Self:
        """The evidence made anew from all batches, and what each adds."""

    def scores(self, turns: Any, counted: Any | None) -> Tensor:
        """[tile_length, num_tiles, num_states]: log-likelihoods, up to a constant for each turn.

        What a session itself added is left out. Else it would confirm whatever it was first given.
        """

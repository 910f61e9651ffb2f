"""Turns packed into dense tensors that hold only the topics each turn may use.

A *slot* is a place for one topic. A turn's first slots hold the topics that all turns share, and
the rest hold its session's own. An *entry* is one distinct word of one turn, and a *cell* is one
slot of one entry. Turns run along a block's last axis, so every step of the update, sums included,
is a long contiguous vector operation however few topics or words a turn has.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from tdt_torch.plda.layout import Documents


class Block(NamedTuple):
    """What the update needs of some turns. Word w occurs x times, with topic distribution g."""

    shares: Tensor  # x·g, [num_slots, num_words, num_turns]
    counts: Tensor  # x, [num_words, num_turns]; 0 in padding
    per_token: Tensor  # 1 / x, [num_words, num_turns]

    def select(self, turns: Tensor) -> "Block":
        """A copy that holds only the turns at those positions."""
        return Block(*(select_turns(values, turns) for values in self))


@dataclass(frozen=True)
class Slab:
    """Blocks laid end to end. The shares are a fit's only state, and are changed in place."""

    shapes: list[tuple[int, int]]  # each block's (num_words, num_turns)
    own_topics: Tensor  # [num_own_slots, num_turns]; padding is one past the last topic
    words: Tensor  # [num_entries]
    counts: Tensor  # [num_entries]
    per_token: Tensor  # [num_entries]
    shares: Tensor  # [num_slots, num_entries]

    @property
    def num_shared(self) -> int:
        """The number of slots, at the start, that hold the same topic for every turn."""
        return len(self.shares) - len(self.own_topics)

    @property
    def nbytes(self) -> int:
        """The memory that the slab takes once it is started."""
        return sum(tensor.nbytes for tensor in self._tensors().values())

    @cached_property
    def blocks(self) -> list[Block]:
        """The blocks, which are views of the slab's memory."""
        parts = map(self.by_block, (self.shares, self.counts, self.per_token))
        return [Block(*views) for views in zip(*parts, strict=True)]

    def by_block(self, values: Tensor) -> list[Tensor]:
        """Cut [..., num_entries] into a view for each block, [..., num_words, num_turns]."""
        parts = values.split([words * turns for words, turns in self.shapes], dim=-1)
        return [part.unflatten(-1, shape) for part, shape in zip(parts, self.shapes, strict=True)]

    def by_slot(self, values: Tensor) -> Sequence[Tensor]:
        """Given a value for each topic, return each block's: [num_slots, 1, num_turns]."""
        table = values.new_empty(len(self.shares), self.own_topics.shape[1])
        shared, own = table.tensor_split([self.num_shared])
        shared.copy_(values[: self.num_shared, None])
        torch.index_select(values, 0, self.own_topics.view(-1), out=own.view(-1))
        return self._by_turns(table)

    def own_cells(self, num_words: int, memory: Tensor) -> Tensor:
        """The flat position in a word table of each own slot's cell, in the start of `memory`.

        Each sweep works these out anew, because keeping them would take a fifth more memory.
        """
        cells = memory[: len(self.own_topics) * len(self.words)]
        parts = self.by_block(cells.view(len(self.own_topics), len(self.words)))
        rows = self._by_turns(self.own_topics.long() * num_words)
        for row, words, part in zip(rows, self.by_block(self.words), parts, strict=True):
            torch.add(row, words, out=part)
        return cells

    def started(self, device: torch.device) -> Self:
        """The packed slab on that device, with memory for its shares, which are all 0."""
        shares = torch.zeros(self.shares.shape, dtype=self.shares.dtype, device=device)
        return replace(self, shares=shares).moved(lambda tensor: tensor.to(device))

    def moved(self, move: Callable[[Tensor], Tensor]) -> Self:
        """The slab with `move` applied to each of its tensors."""
        return replace(self, **{name: move(one) for name, one in self._tensors().items()})  # type: ignore[arg-type]

    def _by_turns(self, values: Tensor) -> Sequence[Tensor]:
        return values[:, None].split([turns for _, turns in self.shapes], dim=2)

    def _tensors(self) -> dict[str, Tensor]:
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name != "shapes"}


def select_turns(values: Tensor, turns: Tensor) -> Tensor:
    """The values at those positions of the last axis, copied."""
    # This is several times as fast as index_select on the last axis.
    return values.gather(-1, turns.expand(*values.shape[:-1], -1))


def pack(
    plan: list[np.ndarray],
    documents: Documents,
    num_topics: int,
    dtype: torch.dtype = torch.float32,
) -> Slab:
    """The slab of the plan's blocks of turns. Its shares get memory only from `Slab.started`."""
    bags, turns = documents.bags, np.concatenate(plan)
    width = int(documents.widths[turns].max())
    own = documents.own_topics[documents.sessions[turns], : width - documents.num_shared].T
    words, counts = [], []
    for block in plan:
        places = np.arange(documents.lengths[block].max())[:, None]
        real = places < documents.lengths[block]
        entries = documents.starts[block] + places * real  # Padding repeats a word, 0 times.
        words.append(bags.indices[entries])
        counts.append(bags.data[entries] * real)

    flat_counts = torch.from_numpy(np.concatenate(counts, axis=None)).to(dtype)
    return Slab(
        shapes=[block.shape for block in words],
        own_topics=torch.from_numpy(np.where(own < 0, num_topics, own).astype(np.int32, order="C")),
        words=torch.from_numpy(np.concatenate(words, axis=None)).long(),
        counts=flat_counts,
        per_token=1 / flat_counts.clamp(min=1),
        shares=torch.zeros((), dtype=dtype).expand(width, len(flat_counts)),
    )

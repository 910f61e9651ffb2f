"""Turns packed into dense blocks that hold only the topics each turn may use.

A block is [num_slots, num_words, num_turns]. Its first slots are the topics that all turns share;
the rest are each turn's own. Turns run along the last axis, so every step of the update, sums
included, is a long contiguous vector operation however few topics or words a turn has.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from tdt_torch.compute.shards import in_own_shard, num_shards


class Tuning(NamedTuple):
    block_cells: int  # the most in one block
    overhead_cells: int  # the padding that costs as much time as one more block
    fixed_point: bool  # add counts as integers, whose sum does not depend on the order


def tuning_for(device: torch.device) -> Tuning:
    if device.type == "cpu":  # temporaries must stay in the cache
        return Tuning(300_000, 60_000, fixed_point=False)
    return Tuning(64_000_000, 1_000_000, fixed_point=True)  # few, large launches; atomic adds


@dataclass(frozen=True)
class Documents:
    """What a fit or an inference works on."""

    bags: csr_array  # [num_turns, num_words]
    sessions: np.ndarray  # [num_turns]
    own_topics: np.ndarray  # [num_sessions, most topics], padded with -1
    num_shared: int  # topics below this number are open to every turn

    def select(self, turns: np.ndarray) -> "Documents":
        return Documents(self.bags[turns], self.sessions[turns], self.own_topics, self.num_shared)

    def shard(self) -> "Documents":
        """The turns that this process fits, where several share the work."""
        if num_shards() == 1:
            return self
        own = in_own_shard(np.bincount(self.sessions, self.cells))
        return self.select(np.flatnonzero(own[self.sessions]))

    @cached_property
    def widths(self) -> np.ndarray:
        return self.num_shared + (self.own_topics >= 0).sum(axis=1)[self.sessions]

    @property
    def cells(self) -> np.ndarray:
        return self.widths * np.diff(self.bags.indptr)


@dataclass(frozen=True)
class Block:
    turns: Tensor  # [num_turns], rows of the documents
    own_topics: Tensor  # [num_own_slots, 1, num_turns]; padding names one past the last topic
    own_cells: Tensor  # [num_own_slots, num_words, num_turns], flat positions in a word table
    words: Tensor  # [num_words, num_turns]
    counts: Tensor  # [num_words, num_turns], x; 0 in padding
    per_token: Tensor  # [num_words, num_turns], 1 / x
    shares: Tensor  # [num_slots, num_words, num_turns], x·g: the only state, changed in place

    @property
    def nbytes(self) -> int:
        return sum(getattr(self, f.name).nbytes for f in fields(self))

    @cached_property
    def num_shared(self) -> int:
        return len(self.shares) - len(self.own_topics)

    @cached_property
    def shared_words(self) -> Tensor:
        return self.words.view(1, -1).expand(self.num_shared, -1)

    @cached_property
    def parts(self) -> "Parts":
        return Parts.of(self.shares, self.num_shared)

    def started(self, device: torch.device) -> Self:
        """On the device, with g = 0."""
        fixed = (getattr(self, f.name).to(device) for f in fields(self) if f.name != "shares")
        shares = torch.zeros(self.shares.shape, dtype=self.shares.dtype, device=device)
        return type(self)(*fixed, shares=shares)  # type: ignore[misc]

    def select(self, turns: Tensor) -> Self:
        return type(self)(*(select_turns(getattr(self, f.name), turns) for f in fields(self)))

    def to(self, device: torch.device) -> Self:
        if self.shares.device == device:
            return self
        return type(self)(*(getattr(self, f.name).to(device) for f in fields(self)))


class Parts(NamedTuple):
    """Views of a block-shaped tensor. Making them anew would be a tenth of a sweep's time."""

    whole: Tensor
    shared: Tensor
    own: Tensor
    shared_rows: Tensor  # a row for each topic
    own_flat: Tensor

    @classmethod
    def of(cls, whole: Tensor, num_shared: int) -> "Parts":
        shared, own = whole.tensor_split([num_shared])
        return cls(whole, shared, own, shared.flatten(1), own.view(-1))


def select_turns(values: Tensor, turns: Tensor) -> Tensor:
    # Several times as fast as index_select on the last axis.
    return values.gather(-1, turns.expand(*values.shape[:-1], -1))


def plan_blocks(documents: Documents, tuning: Tuning) -> Iterator[np.ndarray]:
    """Each block's turns, alike in length and in number of topics. Empty turns are in none."""
    lengths, widths = np.diff(documents.bags.indptr), documents.widths
    usable = np.flatnonzero((lengths > 0) & (widths > 0))
    # A turn's last word is its rarest. In that order, the table's cold end is read in sequence.
    rarest = documents.bags.indices[documents.bags.indptr[usable + 1] - 1]
    usable = usable[np.argsort(rarest, kind="stable")]
    # Cutting by width multiplies the cuts by length, so it has to save more.
    for band in _bands(usable, widths, lengths, 8 * tuning.overhead_cells):
        for turns in _bands(band, lengths, widths, tuning.overhead_cells):
            cells = int(widths[turns].max()) * int(lengths[turns[0]]) * len(turns)
            yield from np.array_split(turns, min(len(turns), -(-cells // tuning.block_cells)))


def _bands(
    turns: np.ndarray, sizes: np.ndarray, weights: np.ndarray, overhead: int
) -> list[np.ndarray]:
    """Turns by falling size, cut wherever padding to the largest would waste over `overhead`."""
    if not len(turns):
        return []
    turns = turns[np.argsort(-sizes[turns], kind="stable")]
    starts = np.flatnonzero(np.diff(sizes[turns], prepend=-1))
    totals = np.add.reduceat(weights[turns].astype(np.int64), starts)
    cuts, largest, waste = [], sizes[turns[0]], 0
    for start, total in zip(starts, totals, strict=True):
        size = sizes[turns[start]]
        waste += (largest - size) * total
        if waste > overhead:
            cuts.append(start)
            largest, waste = size, 0
    return np.split(turns, cuts)


def pack(
    turns: np.ndarray, documents: Documents, num_topics: int, dtype: torch.dtype = torch.float32
) -> Block:
    """A block whose shares have no memory yet; see `Block.started`."""
    width = int(documents.widths[turns].max())
    bags = documents.bags
    starts, ends = bags.indptr[turns], bags.indptr[turns + 1]
    entries = starts + np.arange((ends - starts).max())[:, None]
    real = entries < ends
    entries = np.where(real, entries, starts)
    counts = torch.from_numpy(bags.data[entries] * real).to(dtype)
    own = documents.own_topics[documents.sessions[turns], : width - documents.num_shared].T
    # Half the size where it is enough, and the sweep is bound by memory.
    index = torch.int32 if (num_topics + 1) * bags.shape[1] < 2**31 else torch.int64
    own_topics = (
        torch.from_numpy(np.where(own < 0, num_topics, own))[:, None].contiguous().to(index)
    )
    words = torch.from_numpy(bags.indices[entries])
    return Block(
        turns=torch.from_numpy(turns),
        own_topics=own_topics,
        own_cells=own_topics * bags.shape[1] + words.to(index),
        words=words.long(),
        counts=counts,
        per_token=1 / counts.clamp(min=1),
        shares=torch.zeros((), dtype=dtype).expand(width, *entries.shape),
    )

"""Which turns are packed together, so that little is padded and the work suits the caches.

A *block* holds turns of about the same length, and is small enough that the update's many steps
over it stay in a core's cache. A *slab* is a run of blocks whose turns have about the same number
of topics. The word table is read and counted a whole slab at a time, because those steps jump about
in the table. Each part of it is then fetched from memory once for a slab, and not for every block.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array

from tdt_torch.compute.shards import in_own_shard, num_shards

MIN_SLABS = 16  # A corpus is cut into about this many at least, so that cores can share it evenly.
VECTOR = 32  # torch's loops take this many floats at a time, and the rest of a row one by one.


class Tuning(NamedTuple):
    """The sizes and the arithmetic that suit a device."""

    block_cells: int  # A block has at most about this many cells.
    slab_cells: int  # A slab takes further blocks until it has this many cells.
    overhead_cells: int  # This much padding costs as much time as one more block does.
    fixed_point: bool  # Counts are added as integers, whose sum does not depend on the order.


def tuning_for(device: torch.device) -> Tuning:
    """The tuning for that device."""
    if device.type == "cpu":
        return Tuning(300_000, 4_000_000, 60_000, fixed_point=False)
    # A GPU needs few and large operations, and its threads add to the table in no fixed order.
    return Tuning(64_000_000, 1, 1_000_000, fixed_point=True)


@dataclass(frozen=True)
class Documents:
    """Each turn is one of PLDA's documents. It may use the shared topics and its session's own."""

    bags: csr_array  # [num_rows, num_words]
    sessions: np.ndarray  # [num_turns]
    own_topics: np.ndarray  # [num_sessions, most topics], padded with -1
    num_shared: int  # The topics below this number are open to every turn.
    rows: np.ndarray | None = None  # These rows of the bags are the turns, or else all of them are.

    def select(self, turns: np.ndarray) -> "Documents":
        """The documents at those positions. They share the bags, which are too large to copy."""
        rows = turns if self.rows is None else self.rows[turns]
        return replace(self, sessions=self.sessions[turns], rows=rows)

    def shard(self) -> "Documents":
        """The turns that this process fits, where several processes share the work."""
        if num_shards() == 1:
            return self
        own = in_own_shard(np.bincount(self.sessions, self.cells))
        return self.select(np.flatnonzero(own[self.sessions]))

    @cached_property
    def starts(self) -> np.ndarray:
        """Where each turn's words begin among the entries of the bags."""
        return self.bags.indptr[:-1] if self.rows is None else self.bags.indptr[self.rows]

    @cached_property
    def lengths(self) -> np.ndarray:
        """The number of distinct words in each turn."""
        lengths = np.diff(self.bags.indptr)
        return lengths if self.rows is None else lengths[self.rows]

    @cached_property
    def widths(self) -> np.ndarray:
        """The number of topics that each turn may use."""
        return self.num_shared + (self.own_topics >= 0).sum(axis=1)[self.sessions]

    @property
    def cells(self) -> np.ndarray:
        """Each turn's distinct words times its topics, which measures its time and memory."""
        return self.widths * self.lengths


def plan_slabs(documents: Documents, tuning: Tuning) -> Iterator[list[np.ndarray]]:
    """Yield each slab as a list of its blocks' turns. A turn with no word or topic is in none."""
    lengths, widths = documents.lengths, documents.widths
    usable = np.flatnonzero((lengths > 0) & (widths > 0))
    slab_cells = min(tuning.slab_cells, documents.cells.sum() // MIN_SLABS)
    # Each cut by width brings a new set of cuts by length, so it has to save more padding.
    for band in _bands(usable, widths, lengths, 8 * tuning.overhead_cells):
        width, slab, cells = int(widths[band[0]]), [], 0
        for turns in _bands(band, lengths, widths, tuning.overhead_cells):
            for block in _blocks(turns, width * int(lengths[turns[0]]), tuning.block_cells):
                slab.append(block)
                cells += width * int(lengths[block[0]]) * len(block)
                if cells >= slab_cells:
                    yield slab
                    slab, cells = [], 0
        if slab:
            yield slab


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


def _blocks(turns: np.ndarray, cells_each: int, block_cells: int) -> list[np.ndarray]:
    """The turns in about equal parts of up to `block_cells`, in whole vectors where they can be."""
    size = math.ceil(len(turns) / math.ceil(len(turns) * cells_each / block_cells))
    if size > VECTOR:
        size += -size % VECTOR
    return np.split(turns, range(size, len(turns), size))

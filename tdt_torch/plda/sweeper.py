"""Whole sweeps over the blocks of a corpus."""

from collections.abc import Sequence

import torch
from torch import Tensor

from tdt_torch.devices import FIXED_POINT
from tdt_torch.plda import cvb0
from tdt_torch.plda.layout import Block
from tdt_torch.plda.shards import sum_over_shards


class Sweeper:
    """A fit under way. No method but `sweep_unsettled` waits for the device.

    Blocks that are not on the table's device visit it one at a time.
    """

    def __init__(
        self, blocks: list[Block], word_topic: Tensor, alpha: float, eta: float, fixed_point: bool
    ) -> None:
        self.blocks, self.alpha = blocks, alpha
        self.prior = word_topic.new_full((len(word_topic) + 1, 1), eta)
        self.prior[-1:].zero_()
        self.table = torch.nn.functional.pad(word_topic, (0, 0, 0, 1)) + self.prior  # W + η
        self._counts = torch.zeros_like(self.table, dtype=torch.int64 if fixed_point else None)
        self._unit = 1 / FIXED_POINT if fixed_point else 1.0
        self._graph: torch.cuda.CUDAGraph | None = None

    @property
    def word_topic(self) -> Tensor:
        return (self.table - self.prior)[:-1].clamp_(min=0)

    def sweep_and_measure(self) -> list[Tensor]:
        """One exact sweep. Returns how far each turn of each block moved."""
        return self._sweep(self.blocks, self.prior, measure=True)

    def sweep(self, times: int) -> None:
        """Exact sweeps. Replaying a CUDA graph spares them the cost of launching each kernel."""
        on_card = self.table.is_cuda and all(block.shares.is_cuda for block in self.blocks)
        if times and on_card and self._graph is None and not torch.distributed.is_initialized():
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.device(self.table.device), torch.cuda.graph(self._graph):
                self._sweep(self.blocks, self.prior)  # recorded, not run
        for _ in range(times):
            if self._graph is None:
                self._sweep(self.blocks, self.prior)
            else:
                self._graph.replay()

    def sweep_unsettled(self, unsettled: Sequence[Tensor], times: int) -> None:
        """Sweep only the marked turns of each block. The others' counts act as part of the prior."""
        chosen = [
            (block, marks.nonzero()[:, 0])
            for block, marks in zip(self.blocks, unsettled, strict=True)
            if marks.any()
        ]
        parts = [block.select(turns) for block, turns in chosen]
        self._counts.zero_()
        for part in parts:
            cvb0.add_counts(part, self._counts)
        resting = torch.sub(self.table, sum_over_shards(self._counts), alpha=self._unit)
        resting.clamp_(min=self.prior)  # against rounding
        for _ in range(times):
            self._sweep(parts, resting)
        for (block, turns), part in zip(chosen, parts, strict=True):
            block.shares.scatter_(-1, turns.expand_as(part.shares), part.shares)

    def _sweep(self, blocks: list[Block], prior: Tensor, measure: bool = False) -> list[Tensor]:
        totals = self.table.sum(dim=1)
        totals[-1:].fill_(1)  # padding has no counts, and must not give 0 / 0
        self._counts.zero_()
        movements = []
        for home in blocks:
            block = home.to(self.table.device)
            word_given_topic = cvb0.collapsed_word_given_topic(block, self.table, totals)
            before = cvb0.update(block, word_given_topic, self.alpha)
            cvb0.add_counts(block, self._counts)
            if measure:
                movements.append(cvb0.movement(block, before))
            if block is not home:
                home.shares.copy_(block.shares)
        torch.add(prior, sum_over_shards(self._counts), alpha=self._unit, out=self.table)
        return movements

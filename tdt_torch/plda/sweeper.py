"""Whole sweeps over the slabs of a corpus.

Most of a sweep's time goes on reading and rebuilding the word-topic counts W. Once a fit is under
way they change slowly and steadily, so a *group* of sweeps reads and rebuilds them only once: every
turn is updated three or four times against a forecast of W,

    forecast' = W' + MOMENTUM (W' − W) + CORRECTION (W' − forecast)

W' is the newly counted table. The momentum expects the counts to go on drifting as they did, and
the correction makes up at once for what the last forecast got wrong.
"""

from functools import partial

import torch
from torch import Tensor

from tdt_torch.compute.lanes import ONE_LANE, Lanes, share_out
from tdt_torch.compute.shards import num_shards, sum_over_shards
from tdt_torch.compute.sums import FIXED_POINT
from tdt_torch.plda import cvb0
from tdt_torch.plda.slabs import Block, Slab

# Groups take these sizes in turn, which make up one round. Larger ones stray from the exact fit.
GROUPS = (3, 3, 4)
# A slow drift keeps its pace if (1 + CORRECTION) / (1 − MOMENTUM) is about the size of a group.
# A correction of 1 or more would swing back and forth without end.
MOMENTUM, CORRECTION = 0.32, 0.95


class Sweeper:
    """A fit under way: the slabs' shares, and the word-topic table that they add up to.

    A sweep only queues work on a GPU and never waits for it. The exception is a corpus too large
    for the card: its remaining slabs stay on the host, and are copied over and back one by one.
    Only a sweeper made with `grouping` keeps the forecast that grouped sweeps need.
    """

    def __init__(
        self,
        slabs: list[Slab],
        word_topic: Tensor,
        alpha: float,
        eta: float,
        fixed_point: bool,
        lanes: Lanes = ONE_LANE,
        grouping: bool = False,
    ) -> None:
        self.slabs, self._alpha, self._eta, self._lanes = slabs, alpha, eta, lanes
        self._prior = word_topic.new_full((len(word_topic) + 1, 1), eta)
        self._prior[-1:].zero_()
        self.table = torch.nn.functional.pad(word_topic, (0, 0, 0, 1)) + self._prior  # W + η
        self.forecast = self.table.clone() if grouping else None
        # This adds up how far each turn's topic proportions moved in the last sweep measured.
        self.movement = self.table.new_zeros(())
        dtype = torch.int64 if fixed_point else self.table.dtype
        # Each lane counts into a table of its own, so that no two threads write to one place.
        self._counts = [torch.zeros_like(self.table, dtype=dtype) for _ in range(lanes.size)]
        self._unit = 1 / FIXED_POINT if fixed_point else 1.0
        sizes = [slab.shares.numel() for slab in slabs]
        self._work = [[slabs[at] for at in lane] for lane in share_out(sizes, lanes.size)]
        # A lane's slabs take turns in the same memory, since fresh memory is slow to touch.
        most_own = max((len(slab.own_topics) * len(slab.words) for slab in slabs), default=0)
        self._cells = [self.table.new_empty(most_own, dtype=torch.int64) for _ in range(lanes.size)]
        self._looked_up = [self.table.new_empty(max(sizes, default=0)) for _ in range(lanes.size)]
        resident = all(slab.shares.is_cuda for slab in slabs)
        recordable = self.table.is_cuda and resident and num_shards() == 1
        # torch's default stream for recording belongs to whichever GPU was used first.
        self._stream = torch.cuda.Stream(self.table.device) if recordable else None
        self._graphs: dict[tuple[int, bool], torch.cuda.CUDAGraph] = {}

    @property
    def word_topic(self) -> Tensor:
        """The counts W, [num_topics, num_words]."""
        return (self.table - self._prior)[:-1].clamp_(min=0)

    @property
    def state(self) -> dict[str, Tensor]:
        """The tensors that the next sweep depends on, by name, for a checkpoint."""
        shares = {f"shares.{at}": slab.shares for at, slab in enumerate(self.slabs)}
        forecast = {} if self.forecast is None else {"forecast": self.forecast}
        return shares | forecast | {"table": self.table}

    def advance(self, sweeps: int, grouped: bool) -> None:
        """Run that many sweeps, exact or grouped. The last step also measures the movement."""
        cycles = sweeps // sum(GROUPS) if grouped else 0
        steps = GROUPS * cycles + (1,) * (sweeps - cycles * sum(GROUPS))
        for number, updates in enumerate(steps, 1):
            measure = number == len(steps)
            if graph := self._graphs.get((updates, measure)):
                graph.replay()
            else:
                self.step(updates, measure)
                self._record(updates, measure)

    def step(self, updates: int = 1, measure: bool = False) -> None:
        """Run one exact sweep, or a group of `updates`, and with `measure` record the movement.

        Every result is written in place, so that a GPU can replay the step as a CUDA graph.
        """
        table = self.forecast if updates > 1 else self.table
        assert table is not None, "Grouped sweeps need a sweeper made with `grouping`."
        totals = table.sum(dim=1)
        if updates > 1:
            # The forecast of a shrinking topic can fall below zero.
            totals.clamp_(min=self._eta * table.shape[1])
        totals[-1:].fill_(torch.inf)  # Dividing by this leaves the padding slots no share.
        lane = partial(self._lane, table=table, totals=totals, updates=updates, measure=measure)
        movements = list(self._lanes.map(lane, range(self._lanes.size)))
        if measure:
            self.movement.copy_(sum_over_shards(torch.stack(movements).sum()))

        counts, *others = self._counts
        for other in others:
            counts += other
        # The two lerps give the forecast at the top of this file, without keeping the old table.
        if self.forecast is not None:
            torch.lerp(table, self.table, MOMENTUM / (MOMENTUM + CORRECTION), out=self.forecast)
        torch.add(self._prior, sum_over_shards(counts), alpha=self._unit, out=self.table)
        if self.forecast is not None:
            self.forecast.lerp_(self.table, 1 + MOMENTUM + CORRECTION)

    @torch.inference_mode()
    def _lane(
        self, lane: int, table: Tensor, totals: Tensor, updates: int, measure: bool
    ) -> Tensor:
        """Update the lane's slabs and count them anew. Returns their movement, if measured."""
        counts, movement = self._counts[lane].zero_(), table.new_zeros(())
        for home in self._work[lane]:
            slab = home
            if home.shares.device != table.device:
                slab = home.moved(lambda tensor: tensor.to(table.device, non_blocking=True))
            looked_up = self._looked_up[lane][: slab.shares.numel()].view_as(slab.shares)
            own_cells = slab.own_cells(table.shape[1], self._cells[lane])
            cvb0.look_up(slab, own_cells, table, out=looked_up)
            parts = slab.by_block(looked_up), slab.by_slot(totals)
            for block, word_counts, topic_counts in zip(slab.blocks, *parts, strict=True):
                before = self._update(block, word_counts, topic_counts, updates)
                if measure:
                    movement += cvb0.movement(block, before, self._alpha).sum()
            cvb0.add_counts(slab, own_cells, counts)
            if slab is not home:
                home.shares.copy_(slab.shares, non_blocking=True)
        return movement

    def _update(self, block: Block, looked_up: Tensor, totals: Tensor, updates: int) -> Tensor:
        factor = cvb0.numerator(block, looked_up)
        if updates == 1:
            return cvb0.update(block, factor, self._alpha, totals)
        # A forecast can overshoot, so W − g + η is kept at η or more. A forecast is also too rough
        # for one token to matter in N, so the whole first factor serves for the whole group.
        factor.clamp_(min=self._eta).div_(totals)
        for _ in range(updates):
            before = cvb0.update(block, factor, self._alpha)
        return before

    def _record(self, updates: int, measure: bool) -> None:
        """Replaying a step as a CUDA graph spares it the cost of launching each kernel."""
        if self._stream is not None:
            pool = next((graph.pool() for graph in self._graphs.values()), None)
            graph = self._graphs[updates, measure] = torch.cuda.CUDAGraph()
            with torch.cuda.device(self.table.device), torch.cuda.graph(graph, pool, self._stream):
                self.step(updates, measure)  # Here the step is only recorded, and not run.

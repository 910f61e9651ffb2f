"""The CVB0 update of Partially Labeled LDA, for training and inference on any device.

Word w occurs x times in turn d, and has one distribution g over the topics that d may use:

    D_dk = Σ_w x g      W_kw = Σ_d x g      N_k = Σ_w W_kw

    g' ∝ (W_kw − g + η) / (N_k − g + Vη) · (D_dk − g + α)

Inference puts a frozen φ_kw in place of the first factor. A sweep is synchronous: every g' comes
from the last sweep's counts. It costs O(distinct words in turns × allowed topics).

A `table` here is [num_topics + 1, num_words]. Its last row is zero and serves the padding slots.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from tdt_torch.compute.sums import pick, to_fixed_point
from tdt_torch.plda.layout import Block, Parts


class Scratch(NamedTuple):
    """A block's temporaries. Blocks take turns in the same memory, which stays in the cache."""

    factor: Parts  # the first factor of the update
    spare: Parts

    @classmethod
    def within(cls, memory: Tensor, block: Block) -> "Scratch":
        halves = memory[: 2 * block.shares.numel()].view(2, *block.shares.shape)
        return cls(*(Parts.of(half, block.num_shared) for half in halves))


def update(block: Block, factor: Tensor, alpha: float) -> Tensor:
    """Move the block's shares one step, in place. Returns D + α as it was before."""
    turn_topic = block.shares.sum(dim=1, keepdim=True).add_(alpha)
    weights = _less_own_token(turn_topic, block.shares, block, out=block.shares).mul_(factor)
    weights.mul_(block.counts / weights.sum(dim=0))
    return turn_topic


def collapsed_factor(
    block: Block, table: Tensor, totals: Tensor, scratch: Scratch, floor: float | None = None
) -> Tensor:
    """The first factor in training, from `table` = W + η and `totals` = N + Vη.

    A `floor` says that the counts are a forecast. That can overshoot, so W − g + η is held up,
    and it is too rough for one token to matter in N.
    """
    factor, shares, spare = scratch.factor, block.parts, scratch.spare
    _less_own_token(look_up(block, table, factor), block.shares, block, out=factor.whole)
    shared = totals[: block.num_shared, None, None]
    own = pick(totals, block.own_topics)
    if floor is None:
        shared = _less_own_token(shared, shares.shared, block, out=spare.shared)
        own = _less_own_token(own, shares.own, block, out=spare.own)
    else:
        factor.whole.clamp_(min=floor)
    factor.shared.div_(shared)
    factor.own.div_(own)
    return factor.whole


def look_up(block: Block, table: Tensor, out: Parts) -> Tensor:
    """The table's entry for each cell of the block."""
    torch.gather(table, 1, block.shared_words, out=out.shared_rows)
    torch.index_select(table.view(-1), 0, block.own_cells.view(-1), out=out.own_flat)
    return out.whole


def add_counts(block: Block, table: Tensor) -> None:
    """Add the block's part of W to the table, in fixed point if that holds integers."""
    shares = block.parts
    if not table.is_floating_point():
        shares = Parts.of(to_fixed_point(block.shares), block.num_shared)
    table.scatter_add_(1, block.shared_words, shares.shared_rows)
    table.view(-1).scatter_add_(0, block.own_cells.view(-1), shares.own_flat)


def movement(block: Block, before: Tensor, alpha: float) -> Tensor:
    """The largest change in each turn's topic proportions since `update` returned `before`."""
    change = block.shares.sum(dim=1).add_(alpha).sub_(before[:, 0])
    return change.abs_().amax(dim=0) / block.counts.sum(dim=0)


def _less_own_token(total: Tensor, shares: Tensor, block: Block, out: Tensor) -> Tensor:
    return torch.addcmul(total, shares, block.per_token, value=-1, out=out)

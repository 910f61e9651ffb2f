"""The CVB0 update of Partially Labeled LDA, for training and inference on any device.

Word w occurs x times in turn d, and has one distribution g over the topics k that d may use. D is
a turn's count of each topic, W a topic's count of each word, and N a topic's size:

    D_dk = Σ_w x g      W_kw = Σ_d x g      N_k = Σ_w W_kw

    g' ∝ (W_kw − g + η) / (N_k − g + Vη) · (D_dk − g + α)

α and η are the priors, and V is the number of words. Inference puts the model's frozen word
probabilities φ_kw in place of the first factor. A *sweep* updates every g once, all from the last
sweep's counts. It costs O(distinct words in turns × allowed topics).

A `table` here is [num_topics + 1, num_words]. Its last row is zero and serves the padding slots.
"""

import torch
from torch import Tensor

from tdt_torch.compute.sums import prefetch, to_fixed_point
from tdt_torch.plda.slabs import Block, Slab


def update(block: Block, factor: Tensor, alpha: float, totals: Tensor | None = None) -> Tensor:
    """Move the block's shares one step, in place, and return D + α as it was before the step.

    `factor` is each cell's first factor. If `totals`, each slot's N + Vη, is given, then `factor`
    is only the numerator, W − g + η. Both `totals` and the result are [num_slots, 1, num_turns].
    """
    turn_topic = block.shares.sum(dim=1, keepdim=True).add_(alpha)
    weights = _less_own_token(turn_topic, block, out=block.shares)
    if totals is None:
        weights.mul_(factor)
    else:
        # (N − g) / (D − g) = 1 + (N − D) / (D − g), which takes one step and no further memory.
        torch.addcdiv(weights.new_ones(()), totals - turn_topic, weights, out=weights)
        torch.div(factor, weights, out=weights)
    weights.mul_(block.counts / weights.sum(dim=0))
    return turn_topic


def numerator(block: Block, looked_up: Tensor) -> Tensor:
    """Turn each cell's W + η into W − g + η, in place, and return it."""
    return _less_own_token(looked_up, block, out=looked_up)


def look_up(slab: Slab, own_cells: Tensor, table: Tensor, out: Tensor) -> Tensor:
    """Fill `out`, which has the shape of the slab's shares, with each cell's value in the table."""
    shared, own = out.tensor_split([slab.num_shared])
    torch.index_select(table[: slab.num_shared], 1, slab.words, out=shared)
    prefetch(table[slab.num_shared :], visits=len(own_cells))
    torch.index_select(table.view(-1), 0, own_cells, out=own.view(-1))
    return out


def add_counts(slab: Slab, own_cells: Tensor, table: Tensor) -> None:
    """Add the slab's part of W to the table, in fixed point if the table holds integers."""
    shares = slab.shares if table.is_floating_point() else to_fixed_point(slab.shares)
    shared, own = shares.tensor_split([slab.num_shared])
    table.scatter_add_(1, slab.words.expand_as(shared), shared)
    prefetch(table[slab.num_shared :], visits=len(own_cells))
    table.view(-1).scatter_add_(0, own_cells, own.view(-1))


def movement(block: Block, before: Tensor, alpha: float) -> Tensor:
    """The largest change in each turn's topic proportions since `update` returned `before`."""
    change = block.shares.sum(dim=1).add_(alpha).sub_(before[:, 0])
    return change.abs_().amax(dim=0) / block.counts.sum(dim=0)


def _less_own_token(total: Tensor, block: Block, out: Tensor) -> Tensor:
    return torch.addcmul(total, block.shares, block.per_token, value=-1, out=out)

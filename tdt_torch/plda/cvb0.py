"""The CVB0 update of Partially Labeled LDA, for training and inference on any device.

Word w occurs x times in turn d, and has one distribution g over the topics that d may use:

    D_dk = Σ_w x g      W_kw = Σ_d x g      N_k = Σ_w W_kw

    g' ∝ (W_kw − g + η) / (N_k − g + Vη) · (D_dk − g + α)

Inference puts a frozen φ_kw in place of the first factor. A sweep is synchronous: every g' comes
from the last sweep's counts. It costs O(distinct words in turns × allowed topics).

A `table` here is [num_topics + 1, num_words]. Its last row is zero and serves the padding slots.
"""

import torch
from torch import Tensor

from tdt_torch.devices import to_fixed_point
from tdt_torch.plda.layout import Block


def update(block: Block, word_given_topic: Tensor, alpha: float) -> Tensor:
    """Move the block's shares one step, in place. Returns D as it was, [num_slots, num_turns]."""
    turn_topic = block.shares.sum(dim=1, keepdim=True)
    weights = _without_own_token(turn_topic + alpha, block).mul_(word_given_topic)
    torch.mul(weights, block.counts / weights.sum(dim=0), out=block.shares)
    return turn_topic[:, 0]


def collapsed_word_given_topic(block: Block, table: Tensor, totals: Tensor) -> Tensor:
    """The first factor, from `table` = W + η and `totals` = N + Vη."""
    shared = totals[: block.num_shared, None].expand(-1, len(block.turns))
    slot_totals = torch.cat([shared, totals.take(block.own_topics)])[:, None]
    word_topic = look_up(block, table).addcmul_(block.shares, block.per_token, value=-1)
    return word_topic.div_(_without_own_token(slot_totals, block))


def movement(block: Block, before: Tensor) -> Tensor:
    """The largest change in each turn's topic proportions since `update` returned `before`."""
    return (block.shares.sum(dim=1) - before).abs_().amax(dim=0) / block.counts.sum(dim=0)


def look_up(block: Block, table: Tensor) -> Tensor:
    """The table's entry for each cell of the block."""
    values = torch.empty_like(block.shares)
    shared, own = values.flatten(1).tensor_split([block.num_shared])
    torch.gather(table[: len(shared)], 1, block.words.view(1, -1).expand_as(shared), out=shared)
    torch.gather(table.view(1, -1).expand(len(own), -1), 1, _own_cells(block, table), out=own)
    return values


def add_counts(block: Block, table: Tensor) -> None:
    """Add the block's part of W to the table, in fixed point if that holds integers."""
    shares = block.shares if table.is_floating_point() else to_fixed_point(block.shares)
    shared, own = shares.flatten(1).tensor_split([block.num_shared])
    table[: len(shared)].scatter_add_(1, block.words.view(1, -1).expand_as(shared), shared)
    table.view(-1).scatter_add_(0, _own_cells(block, table).view(-1), own.view(-1))


def _own_cells(block: Block, table: Tensor) -> Tensor:
    return torch.add(block.words, block.own_topics[:, None], alpha=table.shape[1]).flatten(1)


def _without_own_token(total: Tensor, block: Block) -> Tensor:
    return torch.addcmul(total, block.shares, block.per_token, value=-1)

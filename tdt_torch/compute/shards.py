"""Sharing one fit among several processes, each with a shard of the sessions.

In a lone process there is one shard, and these functions change nothing.
"""

import numpy as np
import torch.distributed as dist
from torch import Tensor


def num_shards() -> int:
    """How many processes share the fit."""
    return dist.get_world_size() if dist.is_initialized() else 1


def own_shard() -> int:
    """The number of this process's shard, from 0."""
    return dist.get_rank() if dist.is_initialized() else 0


def in_own_shard(work: np.ndarray) -> np.ndarray:
    """Given the work of each session, mark this process's: a run of them with an even share."""
    return (work.cumsum() - work) * num_shards() // (work.sum() + 1) == own_shard()


def sum_over_shards(values: Tensor) -> Tensor:
    """Replace the values, in place, by their sum over all processes, and return them."""
    if num_shards() > 1:
        dist.all_reduce(values)
    return values

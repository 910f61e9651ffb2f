"""Sharing one fit among several processes, each with a shard of the sessions.

In a lone process there is one shard, and these functions change nothing.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch.distributed as dist
from torch import Tensor

from tdt_torch.compute.devices import is_out_of_memory
from tdt_torch.errors import require


def num_shards() -> int:
    """How many processes share the fit."""
    return dist.get_world_size() if dist.is_initialized() else 1


def own_shard() -> int:
    """The number of this process's shard, from 0."""
    return dist.get_rank() if dist.is_initialized() else 0


def in_own_shard(work: np.ndarray) -> np.ndarray:
    """Given how much work each session is, return a mask of the sessions that this process takes.

    Each process takes consecutive sessions that add up to about an equal part of the work.
    """
    return (work.cumsum() - work) * num_shards() // (work.sum() + 1) == own_shard()


def sum_over_shards(values: Tensor) -> Tensor:
    """Replace the values, in place, by their sum over all processes, and return them."""
    if num_shards() > 1:
        dist.all_reduce(values)
    return values


@contextmanager
def in_step() -> Iterator[None]:
    """Enclose work that the processes do together, and which one of them cannot redo by itself."""
    try:
        yield
    except RuntimeError as error:
        require(
            num_shards() == 1 or not is_out_of_memory(error),
            "A GPU ran out of memory. Free it, give torchrun more GPUs, or use device=cpu.",
        )
        raise

"""Sharing one fit among the processes that `torchrun` starts. Alone, these change nothing."""

import numpy as np
import torch.distributed as dist
from torch import Tensor

from tdt_torch.plda.layout import Documents


def rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def world_size() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def own_shard(documents: Documents) -> Documents:
    """This process's sessions: a run of them with an even share of the work."""
    if world_size() == 1:
        return documents
    work = np.bincount(documents.sessions, documents.cells)
    owners = (work.cumsum() - work) * world_size() // (work.sum() + 1)
    return documents.select(np.flatnonzero(owners[documents.sessions] == rank()))


def sum_over_shards(values: Tensor) -> Tensor:
    """Sum in place."""
    if world_size() > 1:
        dist.all_reduce(values)
    return values

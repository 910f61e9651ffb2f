"""Sharing one fit among the processes that `torchrun` starts. Alone, these change nothing."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor

from tdt_torch.devices import choose_device
from tdt_torch.errors import require
from tdt_torch.plda.layout import Documents

PATIENCE = timedelta(hours=12)  # the others wait while the first process tracks and scores


def rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def world_size() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


@contextmanager
def take_device(name: str, job: int | None) -> Iterator[torch.device]:
    """A sweep's jobs take the GPUs in turn, and so do the processes that torchrun starts."""
    if choose_device(name).type == "cuda":
        turn = int(os.environ.get("LOCAL_RANK", job or 0)) % torch.cuda.device_count()
        torch.cuda.set_device(name if ":" in name else turn)
    device = choose_device(name)
    sharded = dist.is_torchelastic_launched() and int(os.environ["WORLD_SIZE"]) > 1
    if sharded:
        require(job is None, "A sweep cannot run under torchrun. Use sweep=joblib or sweep=slurm.")
        gpus = 1 if ":" in name else torch.cuda.device_count()
        require(
            device.type != "cuda" or int(os.environ["LOCAL_WORLD_SIZE"]) <= gpus,
            f"Each process needs a GPU of its own, and device={name} gives {gpus}. "
            "Lower --nproc-per-node, or use device=cpu.",
        )
        dist.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=PATIENCE)
        logging.getLogger("tdt_torch").setLevel(logging.ERROR if rank() else logging.INFO)
    yield device
    if sharded:
        dist.destroy_process_group()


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

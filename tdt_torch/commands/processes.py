"""The processes of one command: which GPU each takes, and which of torchrun's writes the run."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import torch
import torch.distributed as dist

from tdt_torch.compute.devices import choose_device
from tdt_torch.compute.shards import own_shard, sum_over_shards
from tdt_torch.errors import require

PATIENCE = timedelta(hours=12)  # the others wait while the first process tracks and scores


def is_first() -> bool:
    """Whether this process writes the run. The others only help it to fit PLDA."""
    return own_shard() == 0


def any_process(seen: bool, device: torch.device) -> bool:
    """Whether `seen` is true in any process. Every process must ask at the same point."""
    return bool(sum_over_shards(torch.tensor(int(seen), device=device)))


@contextmanager
def take_device(name: str, job: int | None) -> Iterator[torch.device]:
    """Yield this process's device. A multirun's jobs, or torchrun's, take the GPUs in turn."""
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
        logging.getLogger("tdt_torch").setLevel(logging.INFO if is_first() else logging.ERROR)
    yield device
    if sharded:
        dist.destroy_process_group()

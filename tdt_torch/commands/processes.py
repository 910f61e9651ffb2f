"""The processes of one command: which GPU each takes, and which of torchrun's writes the run."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

import torch
import torch.distributed as dist

from tdt_torch.compute.devices import choose_device
from tdt_torch.compute.shards import own_shard, sum_over_shards
from tdt_torch.errors import require

# The other processes may wait this long, while the first one analyses and writes the run.
PATIENCE = timedelta(hours=12)


def is_first() -> bool:
    """Whether this process writes the run. The others only help it to fit PLDA."""
    return own_shard() == 0


def any_process(seen: bool) -> bool:
    """Whether `seen` is true in any process. Every process must ask at the same point."""
    return bool(sum_over_shards(torch.tensor(int(seen))))


@contextmanager
def take_device(name: str, job: int | None) -> Iterator[torch.device]:
    """Yield the device that `name` gives this process, and under torchrun join the others.

    `job` is a job's number in a multirun. The jobs, or torchrun's processes, take the GPUs in turn.
    """
    sees_gpu = name != "cpu" and torch.cuda.is_available()
    if sees_gpu:
        turn = int(os.environ.get("LOCAL_RANK", job or 0)) % torch.cuda.device_count()
        with suppress(RuntimeError):  # `choose_device` says what is wrong with a busy or old card.
            torch.cuda.set_device(name if ":" in name else turn)
    device = choose_device(name)
    if not (dist.is_torchelastic_launched() and int(os.environ["WORLD_SIZE"]) > 1):
        yield device
        return

    require(job is None, "A sweep cannot run under torchrun. Use sweep=joblib or sweep=slurm.")
    on_gpu, gpus = device.type == "cuda", 1 if ":" in name else torch.cuda.device_count()
    require(
        not on_gpu or int(os.environ["LOCAL_WORLD_SIZE"]) <= gpus,
        f"Each process needs a GPU of its own, and device={name} gives {gpus}. "
        "Lower --nproc-per-node, or use device=cpu.",
    )
    dist.init_process_group("cpu:gloo,cuda:nccl" if sees_gpu else "cpu:gloo", timeout=PATIENCE)
    logging.getLogger("tdt_torch").setLevel(logging.INFO if is_first() else logging.ERROR)
    require(
        not (any_process(on_gpu) and any_process(not on_gpu)),
        "Only some of the processes have a GPU that works. Free the others, or use device=cpu.",
    )
    yield device
    # torchrun kills the first process five minutes after the others exit, so they wait for it.
    # The wait breaks if the first process fails, and that process has then said why.
    with suppress(RuntimeError):
        any_process(False)
    dist.destroy_process_group()

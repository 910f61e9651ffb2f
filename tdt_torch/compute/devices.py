"""Choosing a device, falling back to the CPU, and how much memory each has."""

import logging
import os
import re
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache, wraps
from pathlib import Path
from typing import ParamSpec, TypeVar

import psutil
import torch

from tdt_torch.errors import InputError, require

log = logging.getLogger(__name__)

CPU = torch.device("cpu")
CGROUP_LIMIT = Path("/sys/fs/cgroup/memory.max")
# torch's allocator, the CUDA driver and cuBLAS each have their own way to say this.
OUT_OF_MEMORY = re.compile(r"CUDA (error: )?out of memory|_STATUS_ALLOC_FAILED")

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
_last_asked: ContextVar[str] = ContextVar("the name last given to choose_device", default="auto")
_card_is_full: ContextVar[bool] = ContextVar("whether a stage is being redone", default=False)


def choose_device(name: str | torch.device = "auto") -> torch.device:
    """The device that the `device` setting names. `auto` is a CUDA GPU if one works here."""
    _last_asked.set(str(name))
    if name == "auto":
        card = None if _card_is_full.get() else _find_card(None)
        return card if card and _works(card) else CPU
    device = torch.device(name)
    if device.type != "cuda":
        return device
    card = _find_card(device.index)
    if not (card and _works(card)):
        fault = "cannot use that GPU" if card else "finds no such CUDA GPU here"
        raise InputError(f"device={name}, but torch {fault}. Use device=auto or device=cpu.")
    return card


def on_cpu_if_card_is_full(stage: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Wrap a stage so that it is redone on the CPU if the GPU runs out of memory.

    The stage must call `choose_device` itself, and leave its arguments as they were. A user who
    asked for a GPU by name gets one line of error instead, since the CPU could take far longer.
    """

    @wraps(stage)
    def guarded(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        try:
            return stage(*arguments, **options)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
        # The error held on to the stage's tensors, so their memory is free only from here on.
        torch.cuda.empty_cache()
        require(
            _last_asked.get() == "auto",
            f"device={_last_asked.get()} ran out of memory. Free the GPU, or use device=auto, "
            "which then goes on with the CPU.",
        )
        log.warning("The GPU ran out of memory, so this stage starts again on the CPU.")
        before = _card_is_full.set(True)
        try:
            return stage(*arguments, **options)
        finally:
            _card_is_full.reset(before)

    return guarded


def is_out_of_memory(error: RuntimeError) -> bool:
    """Whether the error says that a GPU's memory is full."""
    return isinstance(error, torch.OutOfMemoryError) or bool(OUT_OF_MEMORY.search(str(error)))


def free_on_host() -> int:
    """The bytes of main memory that this process may still take, within a container's limit."""
    free = psutil.virtual_memory().available
    if CGROUP_LIMIT.exists() and (limit := CGROUP_LIMIT.read_text().strip()).isdigit():
        free = min(free, int(limit) - psutil.Process().memory_info().rss)
    return free // int(os.environ.get("LOCAL_WORLD_SIZE", 1))


def free_on_card(device: torch.device) -> int:
    """The bytes free on a GPU, counting what torch holds in reserve; 0 for the CPU."""
    if device.type != "cuda":
        return 0
    cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + cached


def _find_card(index: int | None) -> torch.device | None:
    if not torch.cuda.is_available() or (index or 0) >= torch.cuda.device_count():
        return None
    return torch.device("cuda", torch.cuda.current_device() if index is None else index)


@cache
def _works(card: torch.device) -> bool:
    """Run a little work, because torch also lists cards that it was built with no kernels for."""
    try:
        ones = torch.ones(2, 2, device=card)
        (ones @ ones).sum().item()
    except RuntimeError as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        log.warning("The GPU failed a trial (%s), so device=auto uses the CPU.", reason)
        return False
    return True

"""Choosing a device, and how much memory it has."""

import os
from pathlib import Path

import psutil
import torch

from tdt_torch.errors import require

CGROUP_LIMIT = Path("/sys/fs/cgroup/memory.max")


def choose_device(name: str | torch.device = "auto") -> torch.device:
    """The device that the `device` setting names. `auto` is a CUDA GPU if there is one."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    device = torch.device(name)
    if device.type == "cuda":
        require(
            (device.index or 0) < torch.cuda.device_count() and torch.cuda.is_available(),
            f"device={name}, but torch finds no such CUDA GPU here. Use device=auto or device=cpu.",
        )
        return torch.device("cuda", torch.cuda.current_device()) if device.index is None else device
    return device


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

"""Where the blocks live: on the card while they fit, and else on the host."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import torch

from tdt_torch.errors import require
from tdt_torch.plda.layout import Block, Documents, Tuning

# Bytes for each cell of a block, word of a turn and cell of the word table, with their copies.
CELL_BYTES, ENTRY_BYTES, TABLE_BYTES = 6, 28, 40
# The update's temporaries for one cell, once for eager sweeps and once for the CUDA graph.
SCRATCH_BYTES = 48
CGROUP_LIMIT = Path("/sys/fs/cgroup/memory.max")


def check_memory(documents: Documents, num_topics: int, device: torch.device) -> None:
    needed = (
        CELL_BYTES * int(documents.cells.sum())
        + ENTRY_BYTES * documents.bags.nnz
        + TABLE_BYTES * num_topics * documents.bags.shape[1]
    )
    available = _free_on_host() + free_on_card(device)
    require(
        needed <= available,
        f"This fit needs about {needed / 1e9:,.1f} GB of memory and {available / 1e9:,.1f} GB is "
        "free. Lower model.latent_topics, or spread the fit over machines with torchrun.",
    )


def _free_on_host() -> int:
    """This process's part of it, within a container's limit."""
    free = psutil.virtual_memory().available
    if CGROUP_LIMIT.exists() and (limit := CGROUP_LIMIT.read_text().strip()).isdigit():
        free = min(free, int(limit) - psutil.Process().memory_info().rss)
    return free // int(os.environ.get("LOCAL_WORLD_SIZE", 1))


def free_on_card(device: torch.device) -> int:
    if device.type != "cuda":
        return 0
    cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + cached


def place(
    blocks: list[Block], device: torch.device, tuning: Tuning, table_cells: int
) -> list[Block]:
    """Give the blocks' shares their memory."""
    room = free_on_card(device) - SCRATCH_BYTES * tuning.block_cells - TABLE_BYTES * table_cells
    on_card = int((np.cumsum([block.nbytes for block in blocks]) <= room).sum())
    # In one piece, which goes back to the system when the fit ends.
    sizes = [block.shares.numel() for block in blocks[on_card:]]
    pieces = np.split(np.zeros(sum(sizes), np.float32), np.cumsum(sizes, dtype=int))
    return [block.started(device) for block in blocks[:on_card]] + [
        replace(block, shares=torch.from_numpy(piece).view(block.shares.shape))
        for block, piece in zip(blocks[on_card:], pieces, strict=False)
    ]

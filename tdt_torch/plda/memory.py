"""Where the blocks live: on the card while they fit, and else on the host."""

from dataclasses import replace

import numpy as np
import torch

from tdt_torch.compute.devices import free_on_card, free_on_host
from tdt_torch.errors import require
from tdt_torch.plda.layout import Block, Documents, Tuning

# Bytes for each cell of a block, word of a turn and cell of the word table, with their copies.
CELL_BYTES, ENTRY_BYTES, TABLE_BYTES = 6, 28, 40
# The update's temporaries for one cell, once for eager sweeps and once for the CUDA graph.
SCRATCH_BYTES = 48


def check_memory(documents: Documents, num_topics: int, device: torch.device) -> None:
    needed = (
        CELL_BYTES * int(documents.cells.sum())
        + ENTRY_BYTES * documents.bags.nnz
        + TABLE_BYTES * num_topics * documents.bags.shape[1]
    )
    available = free_on_host() + free_on_card(device)
    require(
        needed <= available,
        f"This fit needs about {needed / 1e9:,.1f} GB of memory and {available / 1e9:,.1f} GB is "
        "free. Lower model.latent_topics, or spread the fit over machines with torchrun.",
    )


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

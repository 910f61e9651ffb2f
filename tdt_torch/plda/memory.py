"""Where the slabs live: on the card while they fit, and else on the host."""

from dataclasses import replace

import numpy as np
import torch

from tdt_torch.compute.devices import CPU, free_on_card, free_on_host
from tdt_torch.errors import require
from tdt_torch.plda.layout import Documents
from tdt_torch.plda.slabs import Slab

# A fit takes about this many bytes for each cell, each entry and each value of the word table.
CELL_BYTES, ENTRY_BYTES, TABLE_BYTES = 5, 28, 40
# A card needs this many bytes of temporary values for each cell of the slab that it is updating.
# That covers ordinary sweeps and the CUDA graph, which keeps its own.
SCRATCH_BYTES = 48


def check_memory(documents: Documents, num_topics: int, device: torch.device) -> None:
    """Refuse a fit of these documents that the host and the device together cannot hold."""
    needed = (
        CELL_BYTES * int(documents.cells.sum())
        + ENTRY_BYTES * int(documents.lengths.sum())
        + TABLE_BYTES * num_topics * documents.bags.shape[1]
    )
    available = free_on_host() + free_on_card(device)
    require(
        needed <= available,
        f"This fit needs about {needed / 1e9:,.1f} GB of memory and {available / 1e9:,.1f} GB is "
        "free. Lower model.latent_topics, or spread the fit over machines with torchrun.",
    )


def place(slabs: list[Slab], device: torch.device, table_cells: int) -> list[Slab]:
    """Start the packed slabs, on the device as far as they fit beside a word table of that size."""
    largest = max((slab.shares.numel() for slab in slabs), default=0)
    room = free_on_card(device) - SCRATCH_BYTES * largest - TABLE_BYTES * table_cells
    on_card = int((np.cumsum([slab.nbytes for slab in slabs]) <= room).sum())
    started = [slab.started(device) for slab in slabs[:on_card]]
    # The host's shares are one allocation, so that all of it returns to the system after the fit.
    sizes = [slab.shares.numel() for slab in slabs[on_card:]]
    pieces = np.split(np.zeros(sum(sizes), np.float32), np.cumsum(sizes, dtype=int))
    on_host = [
        replace(slab, shares=torch.from_numpy(piece).view_as(slab.shares))
        for slab, piece in zip(slabs[on_card:], pieces, strict=False)
    ]
    # A copy to or from the card makes the host wait unless its memory is pinned. torch rounds
    # pinned memory up to a power of two, so there must be room for twice the size.
    if device != CPU and 2 * sum(slab.nbytes for slab in on_host) < free_on_host():
        on_host = [slab.moved(lambda tensor: tensor.pin_memory()) for slab in on_host]
    return started + on_host

"""Using a CPU's cores as *lanes*: threads that each work through whole slabs of their own.

Left to itself torch splits every operation among the cores, each in its own way, and the data then
crosses between their caches at each step. Its operations release the GIL, so threads are enough.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch

# More lanes than this would queue for the GIL, so further cores share each lane's operations.
MAX_LANES = 8
# A lane needs this many cells, or its operations are too short to overlap with another's.
MIN_CELLS = 1_000_000


class Lanes(NamedTuple):
    """How many lanes there are, and a `map` that spreads calls over them."""

    size: int
    map: Callable[..., Iterator[Any]]


ONE_LANE = Lanes(1, map)


@contextmanager
def lanes_for(device: torch.device, cells: int = MAX_LANES * MIN_CELLS) -> Iterator[Lanes]:
    """Yield the lanes for work on that many cells, if known. They share torch's threads."""
    threads = torch.get_num_threads()
    size = min(threads, MAX_LANES, cells // MIN_CELLS) if device.type == "cpu" else 1
    if size <= 1:
        yield ONE_LANE
        return
    torch.set_num_threads(threads // size)
    try:
        with ThreadPoolExecutor(size) as pool:
            yield Lanes(size, pool.map)
    finally:
        torch.set_num_threads(threads)


def share_out(sizes: list[int], num_lanes: int) -> list[list[int]]:
    """Given the size of each piece of work, return each lane's pieces, about equal in sum.

    The pieces are dealt beforehand so that sums are taken in the same order on every run.
    """
    lanes: list[list[int]] = [[] for _ in range(num_lanes)]
    loads = [0] * num_lanes
    for piece in sorted(range(len(sizes)), key=lambda at: -sizes[at]):
        lightest = loads.index(min(loads))
        lanes[lightest].append(piece)
        loads[lightest] += sizes[piece]
    return lanes

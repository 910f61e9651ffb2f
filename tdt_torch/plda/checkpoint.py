"""The state of a long fit on disk, from which it goes on to the same result."""

import hashlib
import time
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from tdt_torch.atomic import atomically
from tdt_torch.compute.shards import num_shards, own_shard, sum_over_shards
from tdt_torch.plda.layout import Documents
from tdt_torch.plda.sweeper import Sweeper


class Checkpoint:
    """One file for each process. Its name holds a digest of the fit, so no other fit finds it."""

    def __init__(
        self, folder: Path, seconds: float, documents: Documents, settings: object
    ) -> None:
        bags = documents.bags
        digest = hashlib.sha256(repr((settings, num_shards())).encode())
        for array in (
            bags.indptr,
            bags.indices,
            bags.data,
            documents.sessions,
            documents.own_topics,
        ):
            digest.update(array.tobytes())
        self.path = folder / f"{digest.hexdigest()[:32]}-{own_shard()}.safetensors"
        self.seconds = seconds
        self._last = time.monotonic()

    def save_if_due(self, sweeper: Sweeper, changes: list[float]) -> None:
        due = float(time.monotonic() - self._last >= self.seconds)
        if sum_over_shards(sweeper.table.new_tensor(due)) == 0:
            return
        state = sweeper.state | {"changes": torch.tensor(changes, dtype=torch.float64)}
        began = time.monotonic()
        with atomically(self.path) as draft:
            save_file(state, draft)
        self._last = time.monotonic()
        if self.seconds:  # a huge fit should not spend its time on saving
            self.seconds = max(self.seconds, 10 * (self._last - began))

    def restore(self, sweeper: Sweeper) -> list[float]:
        """Load the state into the sweeper. Returns the change in each round done, if any was."""
        try:
            with safe_open(self.path, "pt") as state:
                changes = state.get_tensor("changes").tolist()
        except (FileNotFoundError, SafetensorError):
            changes = []
        # A kill can fall between two processes' saves. Then all start again.
        rounds = sweeper.table.new_zeros(num_shards())
        rounds[own_shard()] = len(changes)
        if not (sum_over_shards(rounds) == len(changes)).all() or not changes:
            return []
        with safe_open(self.path, "pt") as state:
            for name, tensor in sweeper.state.items():
                tensor.copy_(state.get_tensor(name))
        return changes

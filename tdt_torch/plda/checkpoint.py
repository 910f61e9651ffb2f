"""The state of a long fit on disk, from which it goes on to the same result."""

import hashlib
import logging
import time
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from tdt_torch.atomic import atomically
from tdt_torch.compute.shards import num_shards, own_shard, sum_over_shards
from tdt_torch.plda.layout import Documents
from tdt_torch.plda.sweeper import Sweeper

log = logging.getLogger(__name__)


class Checkpoint:
    """A file in `folder` for each process of a fit, saved about every `seconds`.

    Its name is a digest of the documents and the settings, so that no other fit can find it.
    """

    def __init__(
        self, folder: Path, seconds: float, documents: Documents, settings: object
    ) -> None:
        bags = documents.bags
        digest = hashlib.sha256(repr((settings, num_shards())).encode())
        for array in (
            documents.starts,
            documents.lengths,
            bags.indices,
            bags.data,
            documents.sessions,
            documents.own_topics,
        ):
            digest.update(np.ascontiguousarray(array).data)
        self.path = folder / f"{digest.hexdigest()[:32]}-{own_shard()}.safetensors"
        self.seconds = seconds
        self._last, self._warned = time.monotonic(), False

    def save_if_due(self, sweeper: Sweeper, changes: list[float]) -> None:
        """Save the sweeper's state and each round's change, if enough time has passed."""
        # All processes save at the same round, as soon as any one's clock says so.
        due = float(time.monotonic() - self._last >= self.seconds)
        if sum_over_shards(sweeper.table.new_tensor(due)) == 0:
            return
        state = sweeper.state | {"changes": torch.tensor(changes, dtype=torch.float64)}
        began = time.monotonic()
        try:
            with atomically(self.path) as draft:
                save_file(state, draft, {"checksum": _checksum(state.values())})
        except (OSError, SafetensorError):
            # The fit does not need its checkpoint, so a full disk is no reason to lose the fit.
            if not self._warned:
                log.warning("%s: cannot hold a checkpoint. The fit goes on.", self.path.parent)
            self._warned = True
        self._last = time.monotonic()
        if self.seconds:  # A huge fit should spend at most a tenth of its time on saving.
            self.seconds = max(self.seconds, 10 * (self._last - began))

    def restore(self, sweeper: Sweeper) -> list[float]:
        """Load the saved state into the sweeper, and return the change in each round that is done.

        Without a sound checkpoint the sweeper stays as it is, and the list is empty.
        """
        changes = self._saved_changes(list(sweeper.state))
        # A kill can fall between two processes' saves, and then all of them start again.
        rounds = sweeper.table.new_zeros(num_shards())
        rounds[own_shard()] = len(changes)
        if not (sum_over_shards(rounds) == len(changes)).all() or not changes:
            return []
        with safe_open(self.path, "pt") as state:
            for name, tensor in sweeper.state.items():
                tensor.copy_(state.get_tensor(name))
        return changes

    def _saved_changes(self, names: list[str]) -> list[float]:
        if not self.path.is_file():
            return []
        with suppress(OSError, SafetensorError), safe_open(self.path, "pt") as state:
            checksum = _checksum(map(state.get_tensor, [*names, "changes"]))
            if state.metadata() == {"checksum": checksum}:
                return state.get_tensor("changes").tolist()
        log.warning("The checkpoint is damaged, so the fit starts again.")
        return []


def _checksum(tensors: Iterable[Tensor]) -> str:
    checksum = 0
    for tensor in tensors:
        checksum = zlib.crc32(tensor.cpu().numpy().data, checksum)
    return str(checksum)

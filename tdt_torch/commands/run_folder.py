"""A run's folder belongs to one run, which can be taken up again until it is finished."""

import hashlib
import json
import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from tdt_torch.atomic import atomically, clear_scratch
from tdt_torch.errors import InputError, require
from tdt_torch.pipeline.model import Model
from tdt_torch.pipeline.model_files import load_model
from tdt_torch.reporting.write import METRICS

log = logging.getLogger(__name__)

IDENTITY, LOCK, CHECKSUMS = ".run", ".lock", ".finished"
RESULTS = ("model", METRICS, "*.csv")
OVERWRITTEN = ("settings.json", "report.html", "figures", "tensorboard")


def finished_metrics(folder: Path, identity: str) -> dict[str, Any] | None:
    """The metrics of the run with that identity, if it has finished in the folder and is intact.

    Returns None if there is work to do, and refuses a folder that holds other work.
    """
    marker = folder / IDENTITY
    if marker.exists() and marker.read_bytes() == identity.encode():
        return json.loads((folder / METRICS).read_bytes()) if _intact(folder) else None
    # Another run that stopped before it had results has left nothing worth keeping.
    at_stake = RESULTS if marker.exists() else RESULTS + OVERWRITTEN
    require(
        not any(next(folder.glob(name), None) for name in at_stake),
        f"{folder}: holds another run, or files that this one could overwrite. Name a new folder.",
    )
    return None


@contextmanager
def claimed(folder: Path, identity: str, read_back: tuple[str, ...] = ()) -> Iterator[None]:
    """Hold the folder for the run with that identity, and mark it finished if no error stops it.

    `read_back` names the results, besides the metrics, that a later command will read. Their
    checksums are saved, so that the run is made again if one of them is damaged.
    """
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"{folder}: another run is writing here. Name a new folder.") from None
    try:
        finished_metrics(folder, identity)  # Another run may have written here before the lock.
        clear_scratch(folder)
        with atomically(folder / IDENTITY) as draft:
            draft.write_text(identity)
        if (folder / METRICS).exists():
            log.warning("%s: a file of this run is damaged, so it is made again.", folder)
            (folder / METRICS).unlink()
        (folder / "tensorboard").mkdir(exist_ok=True)
        yield
        checksums = {name: _checksum(folder / name) for name in (METRICS, *read_back)}
        with atomically(folder / CHECKSUMS) as draft:
            draft.write_text(json.dumps(checksums))
    finally:
        lock.release()


def earlier_model(folder: Path) -> Model | None:
    """The model that an earlier attempt saved in this claimed folder. A damaged one is removed."""
    if (folder / "model").exists():
        with suppress(InputError):
            return load_model(folder)
        shutil.rmtree(folder / "model")
    return None


def _intact(folder: Path) -> bool:
    try:
        checksums = json.loads((folder / CHECKSUMS).read_bytes())
        # The model has a checksum of its own. Users may delete it before they share a run.
        if (folder / "model").exists():
            load_model(folder)
        return METRICS in checksums and all(
            _checksum(folder / name) == checksums[name] for name in checksums
        )
    except (FileNotFoundError, ValueError):
        return False


def _checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()

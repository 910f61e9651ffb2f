"""A run's folder belongs to one run, which can be taken up again until it is finished."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from tdt_torch.atomic import atomically, clear_scratch
from tdt_torch.errors import InputError, require
from tdt_torch.reporting.write import METRICS

IDENTITY, LOCK = ".run", ".lock"
RESULTS = ("model", METRICS, "*.csv")
OVERWRITTEN = ("settings.json", "report.html", "figures", "tensorboard")


def finished_metrics(folder: Path, identity: str) -> dict[str, Any] | None:
    """The metrics, if this same run has finished here. Refuses a folder with other work in it."""
    marker = folder / IDENTITY
    if marker.exists() and marker.read_text() == identity:
        return json.loads((folder / METRICS).read_text()) if (folder / METRICS).exists() else None
    # A run that stopped before it had results leaves nothing to lose.
    at_stake = RESULTS if marker.exists() else RESULTS + OVERWRITTEN
    require(
        not any(next(folder.glob(name), None) for name in at_stake),
        f"{folder}: holds another run, or files that this one could overwrite. Name a new folder.",
    )
    return None


@contextmanager
def claimed(folder: Path, identity: str) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"{folder}: another run is writing here. Name a new folder.") from None
    try:
        finished_metrics(folder, identity)  # again, now that nobody can get in between
        clear_scratch(folder)
        with atomically(folder / IDENTITY) as draft:
            draft.write_text(identity)
        (folder / "tensorboard").mkdir(exist_ok=True)
        yield
    finally:
        lock.release()

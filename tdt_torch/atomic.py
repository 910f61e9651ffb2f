"""Writing so that a kill or a full disk leaves the old file or the new one, never half of one."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SCRATCH = ".partial"


@contextmanager
def atomically(target: Path) -> Iterator[Path]:
    """Yield a path at which to make a file or a folder; it becomes `target` once it is whole."""
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(SCRATCH, f".{target.name}.", dir=target.parent))
    try:
        draft = scratch / "draft"
        yield draft
        for file in draft.iterdir() if draft.is_dir() else [draft]:
            with file.open("rb+") as written:
                os.fsync(written.fileno())
        draft.replace(target)
    finally:
        shutil.rmtree(scratch)


def clear_scratch(folder: Path) -> None:
    """Remove what a killed writer left."""
    for scratch in folder.glob(f".*{SCRATCH}"):
        shutil.rmtree(scratch)

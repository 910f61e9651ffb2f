"""The files that a multirun needs while it runs, and which must not stay in a shared folder."""

import json
import shutil
from pathlib import Path
from typing import Any

import yaml

from tdt_torch.atomic import atomically
from tdt_torch.pipeline.settings import PRIVATE_KEYS

RECORDS = ".jobs"
# The values of these settings are paths or words that can name a person.
UNSHARED_KEYS = (*PRIVATE_KEYS, "run", "cache")


def record_job(folder: Path, number: int, record: dict[str, Any]) -> None:
    """Note what became of job `number` of the multirun in `folder`, for its owner's eyes only."""
    (folder / RECORDS).mkdir(mode=0o700, exist_ok=True)
    with atomically(folder / RECORDS / f"{number}.json") as draft:
        draft.write_text(json.dumps({"job": number, "error": None} | record))


def job_records(folder: Path) -> list[dict[str, Any]]:
    """The records of the jobs that have ended in the multirun's folder, in the jobs' order."""
    records = (json.loads(file.read_bytes()) for file in (folder / RECORDS).glob("*.json"))
    return sorted(records, key=lambda record: record["job"])


def remove_hydras_copy(folder: Path) -> None:
    """Delete the copy of the config, paths included, that Hydra always writes into the folder."""
    (folder / "multirun.yaml").unlink(missing_ok=True)


def remove_records(folder: Path) -> None:
    """Delete the jobs' records from the multirun's folder, since they hold paths."""
    shutil.rmtree(folder / RECORDS, ignore_errors=True)


def mask_search_results(folder: Path) -> None:
    """Take paths and names out of the best settings that Optuna has just written to the folder."""
    path = folder / "optimization_results.yaml"
    found = yaml.safe_load(path.read_bytes())
    for key in found["best_params"].keys() & UNSHARED_KEYS:
        found["best_params"][key] = "(set)"
    path.write_text(yaml.safe_dump(found, sort_keys=False))

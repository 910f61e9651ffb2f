"""Running `train` and `evaluate` through Hydra, once or as a multirun."""

import argparse
import logging
import math
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig, read_write

from tdt_torch.commands import multirun_files
from tdt_torch.commands.config import (
    CONFIGS,
    checked,
    config_errors,
    lower_is_better,
)
from tdt_torch.commands.messages import exiting_on_mistakes, one_line, start_logging
from tdt_torch.errors import InputError, require

log = logging.getLogger("tdt_torch")


def launch(command: str, arguments: list[str]) -> None:
    """Run `train` or `evaluate` with Hydra's flags and overrides, and sum up a multirun."""

    def task(composed: DictConfig) -> float | None:
        return _task(composed, command)

    MultirunWatcher.folders.clear()
    try:
        with config_errors(), _for_hydra([f"tdt {command}", *arguments]):
            hydra.main(str(CONFIGS), command, version_base="1.3")(task)()
        for folder in MultirunWatcher.folders:
            from tdt_torch.commands.multirun import finish_multirun

            finish_multirun(folder)
    finally:
        for folder in MultirunWatcher.folders:
            multirun_files.remove_hydras_copy(folder)
            multirun_files.remove_records(folder)


@contextmanager
def _for_hydra(arguments: list[str]) -> Iterator[None]:
    """Set the global state that `hydra.main` reads, and put it back afterwards."""
    parser: Any = argparse.ArgumentParser
    before = sys.argv, getattr(parser, "_check_help", None)
    sys.argv = arguments
    parser._check_help = lambda *_: None  # Hydra's lazy help strings fail Python 3.14's check.
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises errors, so that we can word them.
    try:
        yield
    finally:
        sys.argv, parser._check_help = before


def _task(composed: DictConfig, command: str) -> float | None:
    """Run one job with the composed config. Returns its objective, which Optuna searches by."""
    start_logging()  # A launcher's worker process begins here, and not in `main`.
    runtime = HydraConfig.get()
    folder = Path(runtime.runtime.output_dir)
    overrides = {
        o.partition("=")[0].lstrip("+"): o.partition("=")[2] for o in runtime.overrides.task
    }

    def run(job: int | None) -> float | None:
        try:
            with config_errors():
                config = checked(composed)
            require(
                command != "train" or not config.run, "run= is for evaluate; use hydra.run.dir=."
            )
            require(command == "train" or bool(config.run), "Name the run to evaluate: run=FOLDER.")
            from tdt_torch.commands.job import run_job

            return run_job(config, folder, job, overrides).get(config.objective)
        finally:
            with suppress(OSError):
                folder.rmdir()  # Hydra made the folder, and a refused job leaves it empty.

    if runtime.mode != RunMode.MULTIRUN:
        # If the error reached Hydra, it would print the whole command, paths included.
        with exiting_on_mistakes():
            return run(None)

    multirun_files.remove_hydras_copy(Path(runtime.sweep.dir))  # A kill must not leave it there.
    job, objective = int(runtime.job.num), str(composed.objective)
    record = {"folder": str(folder), "overrides": overrides, "objective": objective}
    try:
        score = run(job)
        require(score is not None, f"objective={objective} cannot be measured on these sessions.")
    except Exception as error:
        record["error"] = one_line(error)
        # Optuna needs a score even for a failed job, and this one ranks below every other.
        score = math.inf if lower_is_better(objective) else -math.inf
        unforeseen = not isinstance(error, InputError | OSError)
        log.error("Job %s failed: %s", job, record["error"], exc_info=unforeseen)
    multirun_files.record_job(Path(runtime.sweep.dir), job, record | {"cache": composed.cache})
    return score


class MultirunWatcher(Callback):
    """Checks and steers a multirun, and tells `launch` which folder Hydra chose for it."""

    folders: ClassVar[list[Path]] = []

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        """Refuse an unsuitable folder, and make a search go the way its objective improves."""
        folder = Path(config.hydra.sweep.dir).absolute()
        with exiting_on_mistakes():  # Hydra would turn an error here into a mere warning.
            require(
                not (folder / "tensorboard").exists(), f"{folder}: holds a run. Name a new folder."
            )
            require(
                not any(key.startswith("hydra.run.dir=") for key in config.hydra.overrides.hydra),
                "A sweep is written to hydra.sweep.dir, and not to hydra.run.dir.",
            )
        multirun_files.remove_records(folder)
        self.folders[:] = [folder]
        if "direction" in (sweeper := config.hydra.sweeper):
            with read_write(sweeper):
                sweeper.direction = "minimize" if lower_is_better(config.objective) else "maximize"

    def on_multirun_end(self, config: DictConfig, **kwargs: Any) -> None:
        """Make a search's results safe to share."""
        if "optuna" in config.hydra.sweeper._target_:
            multirun_files.mask_search_results(self.folders[0])

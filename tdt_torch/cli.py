"""The commands `tdt train`, `tdt evaluate` and `tdt check`. Heavy imports wait until needed."""

import argparse
import gc
import logging
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar
from unittest.mock import patch

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig

from tdt_torch.config import (
    CONFIGS,
    Config,
    checked,
    config_errors,
    load_config,
    path_override,
    quote_paths,
)
from tdt_torch.errors import InputError, require

log = logging.getLogger("tdt_torch")

PLAIN_ARGUMENTS = {"train": ["data.path"], "evaluate": ["run", "data.path"], "check": ["data.path"]}
# Hydra's flags that take a value.
VALUED_FLAGS = re.compile(r"--config-(dir|name|path)|--(cfg|package|info)|-(cd|cn|cp|c|p|i)")
FAILURES = "failures"  # in a sweep's folder: a file for each job that failed


def main(arguments: list[str] | None = None) -> None:
    command, *arguments = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if command in ("-h", "--help") or (command == "check" and {"-h", "--help"} & set(arguments)):
        command, arguments = "train", ["--help"]
    _start_logging()
    gc.set_threshold(200_000)  # else the imports' objects are searched for cycles again and again
    try:
        require(command in PLAIN_ARGUMENTS, "Use tdt train, tdt evaluate or tdt check; see --help.")
        flags, overrides = _sort_arguments(arguments, PLAIN_ARGUMENTS[command])
        if command == "check":
            require(not flags, "tdt check takes a path and key=value settings, and no flags.")
            _check(load_config(*overrides))
        else:
            _launch(command, [*flags, *overrides])
    except (InputError, OSError) as error:
        log.error("error: %s", _one_line(error))
        sys.exit(2)
    except KeyboardInterrupt:
        log.error("Interrupted. The same command goes on from the last checkpoint.")
        sys.exit(130)
    gc.freeze()  # and once more on the way out


class SweepWatcher(Callback):
    """Tells `main` where a sweep is written, so that it can sum the sweep up afterwards."""

    folders: ClassVar[list[Path]] = []

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        self.folders.append(Path(config.hydra.sweep.dir).absolute())
        for failure in (self.folders[-1] / FAILURES).glob("*.txt"):
            failure.unlink()


def _sort_arguments(arguments: list[str], plain_keys: list[str]) -> tuple[list[str], list[str]]:
    """Hydra's flags, and its overrides with plain paths among them."""
    sweep = bool({"-m", "--multirun", "hydra.mode=MULTIRUN"} & set(arguments))
    flags, overrides = [], []
    keys = [key for key in plain_keys if not any(a.startswith(f"{key}=") for a in arguments)]
    for before, argument in zip(["", *arguments], arguments, strict=False):
        if argument.startswith("-") or VALUED_FLAGS.fullmatch(before):
            flags.append(argument)
        elif ("=" in argument and not os.path.lexists(argument)) or (argument[:2] == "~h"):
            overrides.append(quote_paths(argument, sweep))
        else:
            require(bool(keys), f"`{argument}` is one path too many. Quote a path with spaces.")
            overrides.append(path_override(keys.pop(0), argument))
    return flags, overrides


def _launch(command: str, arguments: list[str]) -> None:
    task: Callable[[DictConfig], float | None] = _train if command == "train" else _evaluate
    with (
        config_errors(),
        patch.object(sys, "argv", [f"tdt {command}", *arguments]),
        patch.dict(os.environ, HYDRA_FULL_ERROR="1"),  # raise errors, for `main` to print
        # Python 3.14 checks help strings in a way that Hydra's lazy ones fail.
        patch.object(argparse.ArgumentParser, "_check_help", lambda *_: None, create=True),
    ):
        hydra.main(str(CONFIGS), command, version_base="1.3")(task)()
    if SweepWatcher.folders:
        from tdt_torch.experiment import finish_sweep

        folder = SweepWatcher.folders.pop()
        finish_sweep(folder, folder / FAILURES)


def _train(composed: DictConfig) -> float | None:
    return _job(composed, evaluating=False)


def _evaluate(composed: DictConfig) -> float | None:
    return _job(composed, evaluating=True)


def _job(composed: DictConfig, evaluating: bool) -> float | None:
    """One run. Returns its objective, for a sweeper that searches."""
    _start_logging()  # a launcher's worker starts here
    runtime = HydraConfig.get()
    folder = Path(runtime.runtime.output_dir)
    job = runtime.job.num if runtime.mode == RunMode.MULTIRUN else None
    try:
        with config_errors():
            config = checked(composed)
        require(evaluating or not config.run, "run= belongs to evaluate; use hydra.run.dir=FOLDER.")
        require(not evaluating or bool(config.run), "Name the run to evaluate: run=FOLDER.")
        from tdt_torch.experiment import run_job

        return run_job(config, folder, job, list(runtime.overrides.task))
    except Exception as error:
        if job is None:
            raise
        from tdt_torch.sweeps import worst

        reason = _one_line(error)
        log.error(
            "Job %s failed: %s", job, reason, exc_info=not isinstance(error, InputError | OSError)
        )
        failures = Path(runtime.sweep.dir) / FAILURES
        failures.mkdir(exist_ok=True)
        (failures / f"{job}.txt").write_text(f"{reason}\n", "utf-8")
        return worst(str(composed.objective))
    finally:
        with suppress(OSError):
            folder.rmdir()  # if nothing was written


def _check(config: Config) -> None:
    from tdt_torch.transcripts.check import check

    findings = check(config.data, config.labels)
    print(findings.text)
    if findings.roles_needed:
        raise findings.roles_needed
    if not findings.ok:
        sys.exit(2)


def _one_line(error: Exception) -> str:
    if isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        return f"{place}{error.strerror or error}. Mend that, and run the same command again."
    if not isinstance(error, InputError):
        return type(error).__name__  # its message could quote a transcript
    if hasattr(error, "table"):
        from tdt_torch.transcripts.roles import write_roles_request

        try:
            path = write_roles_request(error)  # type: ignore[arg-type]
        except InputError as unwritable:
            return str(unwritable)
        return f"{error} Fill in {path}, then add data.roles={path.name}"
    return " ".join(str(error).splitlines())


def _start_logging() -> None:
    log.handlers = [logging.StreamHandler()]
    log.setLevel(logging.INFO)
    log.propagate = False

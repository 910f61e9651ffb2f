"""The commands of `tdt`. Heavy imports wait until they are needed."""

import argparse
import gc
import io
import logging
import math
import os
import re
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
    Config,
    checked,
    config_errors,
    load_config,
    lower_is_better,
    path_override,
    quote_paths,
)
from tdt_torch.errors import InputError, require

log = logging.getLogger("tdt_torch")

PLAIN_ARGUMENTS = {
    "train": ["data.path"],
    "evaluate": ["run", "data.path"],
    "check": ["data.path"],
    "sample": ["run", "sheet", "data.path"],
    "follow": ["run"],
    "codebook": [],
}
# Hydra's flags that take a value.
VALUED_FLAGS = re.compile(r"--config-(dir|name|path)|--(cfg|package|info)|-(cd|cn|cp|c|p|i)")


def main(arguments: list[str] | None = None) -> None:
    """Run the command in `arguments`, or in the program's own. A user's mistake exits with 2."""
    command, *arguments = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if command in ("-h", "--help") or (
        command not in ("train", "evaluate") and {"-h", "--help"} & set(arguments)
    ):
        command, arguments = "train", ["--help"]
    _start_logging()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Redirected output on Windows has an encoding that lacks most of the world's letters.
        sys.stdout.reconfigure(errors="backslashreplace")
    gc.set_threshold(200_000)  # else the imports' objects are searched for cycles again and again
    with _exiting_on_mistakes():
        require(
            command in PLAIN_ARGUMENTS,
            "Use tdt train, evaluate, check, sample, follow or codebook; see --help.",
        )
        if command == "codebook":
            _print_codebook(arguments)
            return
        flags, overrides, paths = _sort_arguments(arguments, PLAIN_ARGUMENTS[command])
        sheet = paths.pop("sheet", None)
        overrides = [*(path_override(key, path) for key, path in paths.items()), *overrides]
        if command == "check":
            require(not flags, "tdt check takes a path and key=value settings, and no flags.")
            _check(load_config(*overrides))
        elif command == "follow":
            require(not flags, "tdt follow takes a run and key=value settings, and no flags.")
            _follow(overrides)
        elif command == "sample":
            require(
                not flags, "tdt sample takes a run, a sheet and key=value settings, and no flags."
            )
            _sample(sheet, overrides)
        else:
            _launch(command, [*flags, *overrides])
    gc.freeze()  # and once more on the way out


@contextmanager
def _exiting_on_mistakes() -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        log.error("error: %s", _one_line(error))
        sys.exit(2)
    except KeyboardInterrupt:
        log.error("Interrupted. The same command goes on from the last checkpoint.")
        sys.exit(130)


class MultirunWatcher(Callback):
    """Checks and steers a multirun, and tells `main` its folder, to sum the jobs up afterwards."""

    folders: ClassVar[list[Path]] = []

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        folder = Path(config.hydra.sweep.dir).absolute()
        with _exiting_on_mistakes():  # Hydra would turn an error here into a warning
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
        if "optuna" in config.hydra.sweeper._target_:
            multirun_files.mask_search_results(self.folders[0])


def _sort_arguments(
    arguments: list[str], plain_keys: list[str]
) -> tuple[list[str], list[str], dict[str, str]]:
    """Hydra's flags, its overrides, and the plain paths by their keys."""
    multirun = bool({"-m", "--multirun", "hydra.mode=MULTIRUN"} & set(arguments))
    flags, overrides, paths = [], [], {}
    keys = [key for key in plain_keys if not any(a.startswith(f"{key}=") for a in arguments)]
    for before, argument in zip(["", *arguments], arguments, strict=False):
        if argument.startswith("-") or VALUED_FLAGS.fullmatch(before):
            flags.append(argument)
        elif ("=" in argument and not os.path.lexists(argument)) or (argument[:2] == "~h"):
            overrides.append(quote_paths(argument, multirun))
        else:
            require(bool(keys), f"`{argument}` is one path too many. Quote a path with spaces.")
            paths[keys.pop(0)] = argument
    return flags, overrides, paths


def _launch(command: str, arguments: list[str]) -> None:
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
    parser._check_help = lambda *_: None  # Hydra's lazy help strings fail Python 3.14's check
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises errors, for `main` to print
    try:
        yield
    finally:
        sys.argv, parser._check_help = before


def _task(composed: DictConfig, command: str) -> float | None:
    """One run. Returns its objective, for a sweeper that searches."""
    _start_logging()  # a launcher's worker starts here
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
                folder.rmdir()  # if nothing was written

    if runtime.mode != RunMode.MULTIRUN:
        with _exiting_on_mistakes():  # here, or Hydra would first print the whole command
            return run(None)

    multirun_files.remove_hydras_copy(Path(runtime.sweep.dir))  # A kill must not leave it there.
    job, objective = int(runtime.job.num), str(composed.objective)
    record = {"folder": str(folder), "overrides": overrides, "objective": objective}
    try:
        score = run(job)
        require(score is not None, f"objective={objective} cannot be measured on these sessions.")
    except Exception as error:
        # A sweeper that searches needs a score, and this one ranks below every other.
        record["error"], score = (
            _one_line(error),
            math.inf if lower_is_better(objective) else -math.inf,
        )
        unforeseen = not isinstance(error, InputError | OSError)
        log.error("Job %s failed: %s", job, record["error"], exc_info=unforeseen)
    multirun_files.record_job(Path(runtime.sweep.dir), job, record | {"cache": composed.cache})
    return score


def _check(config: Config) -> None:
    from tdt_torch.transcripts.check import check

    findings = check(config.data, config.labels)
    print(findings.text)
    if findings.roles_needed:
        raise findings.roles_needed
    if not findings.ok:
        sys.exit(2)


def _sample(sheet: str | None, overrides: list[str]) -> None:
    config = load_config(*overrides)
    if not (config.run and sheet):
        raise InputError("Name a run and a new sheet: tdt sample RUN sheet.xlsx.")
    from tdt_torch.commands.job import draw_sheet

    keys = [override.partition("=")[0].lstrip("+") for override in overrides]
    draw_sheet(config, Path(sheet), keys)


def _follow(overrides: list[str]) -> None:
    given = [one.removeprefix("labels=") for one in overrides if one.startswith("labels=")]
    others = [one for one in overrides if not one.startswith("labels=")]
    require(
        all(one.startswith(("run=", "data.roles=")) for one in others),
        'tdt follow takes only a run, labels="Sleep; Work" and data.roles=TABLE.',
    )
    config = load_config(*others)
    if not config.run:
        raise InputError("Name the run whose model to use: tdt follow RUN.")
    from tdt_torch.commands.follow import follow_lines

    labels = [label.strip() for one in given for label in one.split(";") if label.strip()]
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")  # One odd byte must not end a live session.
    if not follow_lines(sys.stdin, config.run, labels, config.data.roles):
        sys.exit(2)


def _print_codebook(arguments: list[str]) -> None:
    from tdt_torch.transcripts.codebook import THERAPY

    require(
        arguments in ([], ["therapy"]),
        "tdt codebook prints the bundled codebook. To keep it, run tdt codebook > themes.csv.",
    )
    print(THERAPY.read_text("utf-8"), end="")
    log.info("These themes are model-written. Edit them, then train with codebook=FILE.")


def _one_line(error: Exception) -> str:
    if isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        return f"{place}{error.strerror or error}. Mend that, or write elsewhere (hydra.run.dir)."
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
    logging.getLogger("matplotlib").setLevel(logging.ERROR)

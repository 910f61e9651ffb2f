"""The commands of `tdt`. Heavy imports wait until they are needed."""

import gc
import io
import logging
import os
import re
import sys
from pathlib import Path

from tdt_torch.commands.config import (
    Config,
    load_config,
    path_override,
    quote_paths,
)
from tdt_torch.commands.launch import launch
from tdt_torch.commands.messages import exiting_on_mistakes, start_logging
from tdt_torch.errors import InputError, require

log = logging.getLogger("tdt_torch")

# A command's arguments that have no `key=` are paths, and fill these keys in order.
PLAIN_ARGUMENTS = {
    "train": ["data.path"],
    "evaluate": ["run", "data.path"],
    "check": ["data.path"],
    "sample": ["run", "sheet", "data.path"],
    "follow": ["run"],
    "codebook": [],
}
# These flags of Hydra's take a value, which must not be mistaken for a path.
VALUED_FLAGS = re.compile(r"--config-(dir|name|path)|--(cfg|package|info)|-(cd|cn|cp|c|p|i)")


def main(arguments: list[str] | None = None) -> None:
    """Run the command in `arguments`, or in the program's own. A user's mistake exits with 2."""
    command, *arguments = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if command in ("-h", "--help") or (
        command not in ("train", "evaluate") and {"-h", "--help"} & set(arguments)
    ):
        command, arguments = "train", ["--help"]
    start_logging()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Redirected output on Windows has an encoding that lacks most of the world's letters.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Imports make a million lasting objects, which Python would search for cycles again and again.
    gc.set_threshold(200_000)
    with exiting_on_mistakes():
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
            launch(command, [*flags, *overrides])
    gc.freeze()  # This spares the last such search, as Python exits.


def _sort_arguments(
    arguments: list[str], plain_keys: list[str]
) -> tuple[list[str], list[str], dict[str, str]]:
    """Sort the arguments into Hydra's flags, its overrides, and the plain paths by their keys."""
    multirun = bool({"-m", "--multirun", "hydra.mode=MULTIRUN"} & set(arguments))
    flags, overrides, paths = [], [], {}
    keys = [key for key in plain_keys if not any(a.startswith(f"{key}=") for a in arguments)]
    for before, argument in zip(["", *arguments], arguments, strict=False):
        if argument.startswith("-") or VALUED_FLAGS.fullmatch(before):
            flags.append(argument)
        # A file's name may hold `=`, and `~hydra.x` removes a key where `~/x` is a path.
        elif ("=" in argument and not os.path.lexists(argument)) or (argument[:2] == "~h"):
            overrides.append(quote_paths(argument, multirun))
        else:
            require(bool(keys), f"`{argument}` is one path too many. Quote a path with spaces.")
            paths[keys.pop(0)] = argument
    return flags, overrides, paths


def _check(config: Config) -> None:
    from tdt_torch.transcripts.check import check

    findings = check(config.data, config.labels)
    if config.codebook:
        from tdt_torch.transcripts.codebook import read_codebook

        print(f"Themes: {'; '.join(read_codebook(config.codebook).descriptions)}\n")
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

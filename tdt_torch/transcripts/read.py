"""Reading transcripts: a file, a folder of any mix of formats, or a DataFrame."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from tdt_torch.errors import InputError, require
from tdt_torch.transcripts import opening, sheets
from tdt_torch.transcripts.formats import turn_table
from tdt_torch.transcripts.join import join
from tdt_torch.transcripts.options import DataOptions
from tdt_torch.transcripts.roles import RolesNeeded
from tdt_torch.transcripts.study import data_path, named_tables, read_study, start_study
from tdt_torch.transcripts.tables import Transcripts

_DEFAULTS = DataOptions()


def read_transcripts(
    path: str | Path | pd.DataFrame | None = None, options: DataOptions = _DEFAULTS
) -> Transcripts:
    """Read `path`, else `options.path`, else the bundled sample.

    Raises `RolesNeeded` where all that is wrong is speakers of unknown role.
    """
    require(isinstance(options, DataOptions), "Pass options=settings.data.")
    if isinstance(path, pd.DataFrame):
        study = start_study(Path("DataFrame"), options)
        sheet = sheets.from_frame(path, str(study.root), options)
        study.readings[study.root] = [turn_table.read(sheet)]
    else:
        study = read_study(options if path is None else replace(options, path=str(path)))
    joined = join(study)
    if joined and not study.problems:
        return joined.transcripts
    first, *others = study.problems
    if others and not isinstance(first, RolesNeeded):
        raise InputError(f"{first} `tdt check` lists this and {len(others):,} more.")
    raise first


def input_files(options: DataOptions) -> list[Path]:
    """Every file whose content or name can change the turns, labels or roles."""
    paths, _ = opening.list_files(data_path(options))
    return list(dict.fromkeys([*paths, *named_tables(options).values()]))

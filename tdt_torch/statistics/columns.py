"""The metadata columns that settings name, read as groups, numbers or dates."""

import re

import numpy as np
import pandas as pd

from tdt_torch.errors import InputError, require
from tdt_torch.text import headings
from tdt_torch.text.metadata import DATE, MISSING
from tdt_torch.transcripts.spelling import each, fold

MAX_GROUPS = 30
MAX_NUMBERED_GROUPS = 7  # a column with more different numbers is a score
NO_SCORE = re.compile(rf"{MISSING.pattern}|#.*[!?a]", re.IGNORECASE)  # Excel writes #N/A
NUMBER = re.compile(r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d\d?)?")
CODES_FOR_MISSING = (-9999, -999, -99, -9, 99, 999, 9999)  # as is usual in SPSS
SERIAL_DAYS = (25_569, 73_051)  # 1970 to 2100, as a spreadsheet numbers its days
NAMES_OF_THINGS = headings.PEOPLE | headings.CLIENTS | {"id", "site", "clinic", "group", "arm"}


def column_named(metadata: pd.DataFrame, name: str, key: str) -> pd.Series:
    """The column that the setting `key` names, in any letter case."""
    columns = {fold(column): column for column in metadata.columns}
    if fold(name) not in columns:
        raise InputError(
            f"{key}={name} names no column that is constant within each session. "
            f"There are: {', '.join(metadata.columns) or 'none'}."
        )
    return metadata[columns[fold(name)]]


def categories(column: pd.Series) -> pd.Categorical:
    """The column's values in one spelling each, numbers in their order. Empty cells are missing."""
    values = column.to_numpy(object)
    spellings = {fold(value): value for value in values[::-1] if value}
    order = sorted(spellings.values(), key=lambda value: (np.nan_to_num(_number(value)), value))
    return pd.Categorical(each(values, lambda value: spellings.get(fold(value))), order)


def groups_in(column: pd.Series) -> pd.Categorical:
    """The groups of `compare_by`. A score is refused, since groups would lose its order."""
    groups, name = categories(column), str(column.name)
    scores = [value for value in groups.categories if not NO_SCORE.fullmatch(value)]
    require(
        len(scores) <= MAX_NUMBERED_GROUPS
        or any(np.isnan(_number(value)) for value in scores)
        or headings.names_one_of(headings.heading_words(name), NAMES_OF_THINGS),
        f"compare_by={name} holds {len(scores)} different numbers, which groups would leave "
        f"unordered. Use outcome={name} for a score or time={name} for a session's number. If they "
        "are codes, put a letter before each.",
    )
    require(
        2 <= len(groups.categories) <= MAX_GROUPS,
        f"compare_by={name} gives {len(groups.categories)} groups; it takes 2 to {MAX_GROUPS}.",
    )
    return groups


def holds_dates(column: pd.Series) -> bool:
    """Whether most of the filled cells are dates."""
    filled = [cell for cell in column if not NO_SCORE.fullmatch(cell)]
    dates = [cell for cell in filled if DATE.fullmatch(cell) or _is_serial_day(cell)]
    return 2 * len(dates) > len(filled)


def numbers_in(column: pd.Series, key: str) -> np.ndarray:
    """Each session's number, or NaN where it has none. For `time`, dates become weeks."""
    filled = ~each(column.to_numpy(object), lambda cell: bool(NO_SCORE.fullmatch(cell)), bool)
    setting, cells = f"{key}={column.name}", column.where(filled, "")
    dates = key == "time" and holds_dates(column)
    values = _weeks(cells, setting) if dates else each(cells.to_numpy(object), _number, float)
    wrong = filled & np.isnan(values)
    require(bool(filled.any()), f"{setting} is empty in every session.")
    require(
        not wrong[filled].all() or dates,
        f"{setting} holds no numbers. To compare groups, use compare_by={column.name}.",
    )
    require(
        not wrong.any(),
        f"{setting}: session number {wrong.argmax() + 1} has no {'date' if dates else 'number'} "
        "there. Correct the cell, or leave it empty.",
    )
    require(len(set(values[filled])) > 1, f"{setting} is the same in every session that has it.")
    if not dates:
        _refuse_codes_for_missing(values[filled], setting)
    return values


def _refuse_codes_for_missing(values: np.ndarray, setting: str) -> None:
    """One 999 among scores up to 27 would decide every slope."""
    suspect = np.isin(values, CODES_FOR_MISSING)
    scores = values[~suspect]
    if len(set(scores)) > 1:
        for code in np.unique(values[suspect]):
            distance = max(code - scores.max(), scores.min() - code)
            require(
                distance <= 2 * np.ptp(scores) and not code < 0 <= scores.min(),
                f"{setting}: {code:g} lies far from the other values, like a code for a missing "
                "one. Leave such cells empty.",
            )


def _number(cell: str) -> float:
    text = fold(cell).replace("−", "-").removesuffix("%").strip()
    return float(text.replace(",", ".")) if NUMBER.fullmatch(text) else np.nan


def _is_serial_day(cell: str) -> bool:
    return SERIAL_DAYS[0] <= _number(cell) < SERIAL_DAYS[1]


def _weeks(cells: pd.Series, setting: str) -> np.ndarray:
    """Dates as weeks since the first. All together tell whether the day or the month leads."""
    parts = cells.str.extract(r"^(\d\d?)[-/. ]+(\d\d?)[-/. ]+\d").astype(float)
    day_first, month_first = (parts > 12).any()
    require(
        day_first != month_first or not (parts[0] - parts[1]).abs().sum(),
        f"{setting}: these dates do not show whether the day or the month comes first. Write them "
        "as 2026-01-31.",
    )
    dates = [
        pd.Timestamp(int(_number(cell)) - SERIAL_DAYS[0], unit="D")
        if _is_serial_day(cell)
        else pd.to_datetime(
            cell, errors="coerce", dayfirst=day_first and short, utc=True, format="mixed"
        )
        for cell, short in zip(cells, parts[0].notna(), strict=True)
    ]
    days = np.array([np.nan if pd.isna(date) else date.toordinal() for date in dates])
    return (days - np.fmin.reduce(days)) / 7

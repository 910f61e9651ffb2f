"""Writing a table so that users' text stays text in a spreadsheet.

Each distinct value of a column is formatted once. On a run's long tables that is several times as
fast as `DataFrame.to_csv`, which would take longer than tracking the topics does.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from tdt_torch.atomic import atomically

ROWS_AT_ONCE = 200_000
NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')  # some spreadsheets also split at ; and tabs
# Apostrophes count too, so that text which already starts with one comes back unchanged.
FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write the table as UTF-8, without its index. The file appears whole or not at all."""
    with (
        atomically(path) as draft,
        draft.open("w", encoding="utf-8", errors="replace", newline="") as file,
    ):
        file.writelines(csv_text(table))


def csv_text(table: pd.DataFrame) -> Iterator[str]:
    """The text of the table's CSV file, in pieces of bounded size."""
    endings = [","] * (table.shape[1] - 1) + ["\n"]
    columns = []
    for (_, column), ending in zip(table.items(), endings, strict=True):
        codes, values = pd.factorize(column)
        cells = [_cell(value) + ending for value in values.tolist()]
        columns.append((codes, np.array([*cells, ending], object)))  # a missing value's code is -1
    yield ",".join(map(_cell, table.columns)) + "\n"
    for start in range(0, len(table), ROWS_AT_ONCE):
        rows = np.column_stack([cells[at[start : start + ROWS_AT_ONCE]] for at, cells in columns])
        yield "".join(rows.ravel().tolist())


def spreadsheet_text(value: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{value}" if FORMULA.match(value) else value


def from_spreadsheet_text(cell: str) -> str:
    """Undo `spreadsheet_text`, for a table that this program wrote and a user filled in."""
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.8g}"
    if not isinstance(value, str):
        return str(value)
    text = spreadsheet_text(value)
    return '"' + text.replace('"', '""') + '"' if NEEDS_QUOTES.search(text) else text

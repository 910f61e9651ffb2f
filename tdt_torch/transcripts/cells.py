"""The typed cells of a workbook, a DataFrame or JSON, as the text that a CSV would hold."""

import datetime
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tdt_torch.transcripts.options import DataOptions

NOT_COMPUTED = "#FORMULA!"  # stands for a formula whose result the workbook does not hold


def cell_text(value: object, options: DataOptions) -> str:
    """A typed cell as it would stand in a CSV."""
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple | set | np.ndarray):
        return options.label_separator.join(cell_text(item, options) for item in value)
    if value is None or pd.isna(value):
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def workbook_grids(path: Path, options: DataOptions) -> dict[str, list[list[str]]]:
    """Each sheet's cells as text, with the stored result in place of each formula."""
    grids = {name: [_row_text(row, options) for row in page.values] for name, page in _pages(path)}
    if not any(
        cell.startswith(("=", "<openpyxl")) for g in grids.values() for r in g for cell in r
    ):
        return grids
    for name, page in _pages(path, results=True):
        for row, results in zip(grids[name], page.rows, strict=True):
            for i, (cell, result) in enumerate(zip(row, results, strict=False)):
                # A result that is empty text has a type, and a missing result has none.
                missing = cell and result.value is None and result.data_type == "n"
                row[i] = NOT_COMPUTED if missing else cell_text(result.value, options)
    return grids


def _pages(path: Path, results: bool = False) -> Iterator[tuple[str, Any]]:
    import openpyxl

    with path.open("rb") as file:
        for page in openpyxl.load_workbook(file, read_only=True, data_only=results).worksheets:
            page.reset_dimensions()  # Some programs state too small a range.
            yield page.title, page


def _row_text(row: Sequence[object], options: DataOptions) -> list[str]:
    # Formatting alone can stretch a row to 16,384 empty cells.
    width = next((i for i in range(len(row), 0, -1) if row[i - 1] is not None), 0)
    return [cell_text(cell, options) for cell in row[:width]]

"""Writing a coding sheet, as a workbook with a drop-down of the topics or as CSV."""

from pathlib import Path
from typing import Any

import pandas as pd

from tdt_torch.atomic import atomically
from tdt_torch.csv_files import csv_text
from tdt_torch.errors import require
from tdt_torch.pipeline.coding_sheet import CodingSheet

WIDTHS = {"excerpt": 12, "turn": 6, "before": 45, "role": 11, "text": 70, "words": 90}


def write_sheet(sheet: CodingSheet, path: str | Path) -> None:
    """Write a new .xlsx or .csv file. It holds speech, so only its owner can read it."""
    path = Path(path).expanduser()
    require(path.suffix.lower() in (".xlsx", ".csv"), f"{path}: name a sheet .xlsx or .csv.")
    require(not path.exists(), f"{path}: exists, and may hold a coder's work. Name a new file.")
    with atomically(path) as draft:
        draft.touch(0o600)
        if path.suffix.lower() == ".csv":
            # Excel takes a file for UTF-8 only if it starts with the mark.
            draft.write_bytes("".join(csv_text(sheet.rows)).encode("utf-8-sig", "replace"))
        else:
            _workbook(sheet).save(draft)


def _workbook(sheet: CodingSheet) -> Any:
    from openpyxl import Workbook
    from openpyxl.styles import Border, Side
    from openpyxl.worksheet.datavalidation import DataValidation

    book = Workbook()
    book.remove(book.active)
    page = _page(book, "Turns", sheet.rows)
    _page(book, "Topics", sheet.topics)
    for row in sheet.rows.drop_duplicates("excerpt").index:
        for cell in page[row + 2]:
            cell.border = Border(top=Side("medium"))
    choices = f"Topics!$A$2:$A${len(sheet.topics) + 1}"
    drop_down = DataValidation("list", choices, allow_blank=True, showErrorMessage=True)
    code = page.cell(1, page.max_column).column_letter
    drop_down.add(f"{code}2:{code}{page.max_row}")
    page.add_data_validation(drop_down)
    return book


def _page(book: Any, title: str, table: pd.DataFrame) -> Any:
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.styles import Alignment, Font

    page, wrapped = book.create_sheet(title), Alignment(wrap_text=True, vertical="top")
    bold, gray = Font(bold=True), Font(color="666666")
    for column, (name, values) in enumerate(table.items(), 1):
        head = page.cell(1, column, name)
        head.font = bold
        page.column_dimensions[head.column_letter].width = WIDTHS.get(str(name), 22)
        for row, value in enumerate(values.tolist(), 2):
            cell = page.cell(row, column)
            cell.alignment = wrapped
            if not isinstance(value, str):
                cell.value = value
            elif value:
                cell.value = ILLEGAL_CHARACTERS_RE.sub(" ", value)
                cell.data_type = "s"  # Text that starts with = would otherwise be a formula.
            if name == "before":
                cell.font = gray
    page.freeze_panes = "A2"
    return page

"""Tables of text cells, from CSV, TSV, XLSX or a DataFrame, wherever the header stands."""

import csv
import io
import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from tdt_torch.errors import InputError, require
from tdt_torch.transcripts import opening
from tdt_torch.transcripts.cells import NOT_COMPUTED, cell_text, workbook_grids
from tdt_torch.transcripts.columns import ANALYSIS_TABLES, Header
from tdt_torch.transcripts.options import DataOptions
from tdt_torch.transcripts.spelling import each, tidy

_TITLE_ROWS = 30  # how far down a header is looked for
# These are a spreadsheet's errors, with the German, Dutch and Romance forms of `#N/A`.
_ERROR = re.compile(r"#(?:N/[ABD]|NV|[A-Z]{3,7}[!?]|DIV/0!)")


@dataclass(frozen=True)
class Sheet:
    """A table's header, and the cells below it by column."""

    source: str  # how messages name it
    header: Header
    columns: list[np.ndarray]  # of str
    rows: np.ndarray  # each row's number, as a spreadsheet shows it
    title_rows: int = 0
    name: str = ""  # in a workbook
    unit: str = "row"
    blanked: tuple[str, ...] = ()  # the place of each cell that held an error such as `#N/A`
    _tidied: dict[int, np.ndarray] = field(default_factory=dict, init=False, repr=False)

    def cells(self, what: str) -> np.ndarray:
        """The tidied column that holds `what`; empty cells if there is none."""
        column = self.header.find(what)
        if column is None:
            return np.full(len(self.rows), "", dtype=object)
        if column not in self._tidied:
            self._tidied[column] = each(self.columns[column], tidy)
        return self._tidied[column]

    def place(self, index: int) -> str:
        """How a message names the row at `index`."""
        return f"{self.source}, {self.unit} {self.rows[index]}"

    def forbid(self, wrong: np.ndarray, message: str) -> None:
        """Raise `message` for the first row that `wrong` marks, if any."""
        if wrong.any():
            raise InputError(f"{self.place(int(wrong.argmax()))}: {message}")

    def take(self, keep: np.ndarray) -> "Sheet":
        """The rows that `keep` marks."""
        if keep.all():
            return self
        columns = [column[keep] for column in self.columns]
        return replace(self, columns=columns, rows=self.rows[keep])


def read_sheets(path: Path, options: DataOptions, kind: str | None = None) -> list[Sheet | None]:
    """A file's tables, with None for each that has no known header, or none that fits `kind`."""
    if opening.ending(path) == ".xlsx":
        return _from_workbook(path, options, kind)
    return [from_text(opening.read_text(path), str(path), options, kind=kind)]


def read_sheet(path: Path, options: DataOptions, kind: str, columns: str) -> Sheet:
    """The table of one kind in a file that a setting names.

    `kind` is "sessions", "roles", "merges", "codebook", "names" or "coded". `columns` says, for
    the error, which columns such a table has. `Sheet.cells` then gives a codebook's "label" and
    "description", the "topic" and "name" of a table of names, or a coded "session" and "turn".
    """
    wanted = kind if kind in ANALYSIS_TABLES else None
    found = [sheet for sheet in read_sheets(path, options, wanted) if sheet]
    fitting = [sheet for sheet in found if sheet.header.kind() == kind]
    # Metadata such as `Type` and `Content` can make a table of sessions look like turns.
    if kind == "sessions" and len(found) == 1 and found[0].header.has("session"):
        fitting = found
    if wanted:
        fitting += [sheet for sheet in found if kind == "coded" or not _is_talk(sheet.header)]
    require(bool(fitting), f"{path}: needs a header row that names the columns {columns}.")
    return _as_codebook(fitting[0]) if kind == "codebook" else fitting[0]


def _is_talk(header: Header) -> bool:
    return header.has("session") or (header.kind() == "turns" and not header.has("description"))


def _as_codebook(sheet: Sheet) -> Sheet:
    """Drop a header under a title, and take a lone second column of words for the descriptions."""
    header = sheet.header
    label = header.find("label")
    others = [i for i, column in enumerate(sheet.columns) if i != label and any(column)]
    if len(others) == 1 and " " in "".join(sheet.columns[others[0]]):
        names = ["description" if i in others else name for i, name in enumerate(header.names)]
        return replace(sheet, header=replace(header, names=names))
    if not others and len(sheet.rows):
        top = sheet.cells("label")[:3]
        again = [i for i, cell in enumerate(top) if Header([cell], header.options).has("label")]
        return sheet.take(np.arange(len(sheet.rows)) > max(again, default=-1))
    return sheet


def from_text(
    text: str,
    source: str,
    options: DataOptions,
    separators: str = ",\t;|",
    sure: bool = False,
    kind: str | None = None,
) -> Sheet | None:
    """The table in delimited text, or None if it has no known header, or none that fits `kind`.

    `sure` is for text that may be speech, where a session column alone makes no header.
    """
    lines = text[:200_000].split("\n", _TITLE_ROWS)[:_TITLE_ROWS]
    found = _best_header(
        (
            (row, separator, _split(line, separator))
            for row, line in enumerate(lines)
            # A list has one column, so its commas separate nothing.
            for separator in [mark for mark in separators if mark in line] or "\t"
        ),
        options,
        kind,
    )
    if found is None and kind == "codebook" and is_list(text):
        listed = from_text(f"label\n{text}", source, options, "\t", kind=kind)
        return listed and replace(listed, rows=listed.rows - 1)
    if found is None or (sure and not _is_full(found[2])):
        return None
    top, separator, header = found
    body = text[sum(len(line) + 1 for line in lines[:top]) :]
    # Most programs but Excel write tab-separated text with no quoting at all.
    plain = separator == "\t" and _bad_quote(body, separator) is not None
    width = len(header.names)
    try:
        frame = pd.read_csv(
            io.BytesIO(body.encode()),
            sep=separator,
            names=range(width + 1),  # one spare, for a separator that ends each row
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            quoting=csv.QUOTE_NONE if plain else csv.QUOTE_MINIMAL,
        )
    except pd.errors.ParserError as error:
        _refuse_bad_quote(body, separator, source, top)
        line = re.search(r"in line (\d+)", str(error))
        place = f"{source}, row {top + int(line[1])}" if line else source
        raise InputError(f"{place}: {_too_wide(separator)}") from None
    if len(frame) != body.count("\n") + (not body.endswith("\n")):
        _refuse_bad_quote(body, separator, source, top)  # it may have swallowed rows
    columns = [frame[column].to_numpy()[1:] for column in frame]
    sheet = _sheet(source, header, columns, lines[:top])
    beyond = each(sheet.columns[width], str.strip) != ""
    sheet.forbid(beyond, _too_wide(separator))
    sheet = replace(sheet, columns=sheet.columns[:width])
    return _without_errors(sheet) if _ERROR.search(body) else sheet


def from_frame(frame: pd.DataFrame, source: str, options: DataOptions) -> Sheet:
    """A DataFrame as a table of text, which messages call `source`."""
    header = Header([str(name) for name in frame.columns], options)
    columns = []
    for _, column in frame.items():
        cells = column.to_numpy(dtype=object, na_value="")
        if pd.api.types.infer_dtype(cells) != "string":
            cells = np.array([cell_text(cell, options) for cell in cells], dtype=object)
        columns.append(cells)
    return Sheet(source, header, columns, np.arange(1, len(frame) + 1))


def _from_workbook(path: Path, options: DataOptions, kind: str | None) -> list[Sheet | None]:
    with opening.checked_office(path), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They concern styles and validation, which are not read.
        grids = workbook_grids(path, options)
    sheets: list[Sheet | None] = []
    for name, grid in grids.items():
        if not any(grid):
            continue
        tops = ((i, "", row) for i, row in enumerate(grid[:_TITLE_ROWS]))
        found = _best_header(tops, options, kind)
        if found is None and kind == "codebook" and len(grids) == max(map(len, grid)) == 1:
            found = -1, "", Header(["label"], options)
        if found is None:
            sheets.append(None)
            continue
        top, _, header = found
        columns = [
            np.array([row[i] if i < len(row) else "" for row in grid[top + 1 :]], dtype=object)
            for i in range(len(header.names))
        ]
        source = f"{path}, sheet {name}" if len(grids) > 1 else str(path)
        titles = map("".join, grid[: max(top, 0)])
        sheets.append(_without_errors(_sheet(source, header, columns, titles, name)))
    require(bool(sheets), f"{path}: is empty. Remove or replace it.")
    return sheets


def _without_errors(sheet: Sheet) -> Sheet:
    """Empty each cell like `#N/A`, unless a turn or a label would be lost with it."""
    header, columns, blanked = sheet.header, list(sheet.columns), []
    needed = [header.find(what) for what in ("session", "speaker", "text")]
    for i, name in enumerate(header.names):
        wrong = each(columns[i], lambda cell: bool(_ERROR.fullmatch(cell.strip())), bool)
        if i in needed or i in header.label_columns():
            sheet.forbid(
                columns[i] == NOT_COMPUTED,
                f"`{name}` is a formula with no stored result. Open the workbook in a spreadsheet "
                "and save it, or put ' before the = if it is text.",
            )
        if i in needed:
            sheet.forbid(wrong, f"`{name}` holds a spreadsheet's error. Type the cell again.")
        blanked += [sheet.place(row) for row in np.flatnonzero(wrong).tolist()]
        columns[i] = np.where(wrong, "", columns[i])
    return replace(sheet, columns=columns, blanked=tuple(blanked))


def _sheet(
    source: str, header: Header, columns: list[np.ndarray], titles: Iterable[str], name: str = ""
) -> Sheet:
    above = [bool(title.strip(" \t,;")) for title in titles]
    rows = np.arange(len(columns[0])) + len(above) + 2
    return Sheet(source, header, columns, rows, sum(above), name)


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True))


def is_list(text: str) -> bool:
    """Whether the text has a few words on each line, and no columns."""
    return len(text) < 100_000 and not re.search(r"[,;:|\t]|.{80}", text)


def _best_header(
    candidates: Iterable[tuple[int, str, list[str]]], options: DataOptions, kind: str | None
) -> tuple[int, str, Header] | None:
    """The first full header, or failing that the first row that names a session or a theme."""
    weak = None
    for row, separator, cells in candidates:
        header = Header([tidy(cell) for cell in cells], options)
        if not (header.fits(kind) if kind else header.kind()):
            continue
        if header.has("description") if kind == "codebook" else kind or _is_full(header):
            return row, separator, header
        # It may be a title, such as "Session, 3" or "Themes".
        if weak is None or sum(map(bool, weak[2].names)) == 1 < sum(map(bool, header.names)):
            weak = row, separator, header
    return weak


def _is_full(header: Header) -> bool:
    if header.kind() == "codebook":
        return header.has("description")
    return header.kind() != "sessions" or bool(header.label_columns())


def _bad_quote(text: str, separator: str) -> int | None:
    """Where a quotation mark opens a cell and does not close it."""
    if '"' not in text:
        return None
    s = re.escape(separator)
    cell = rf' *+(?:"(?:[^"]++|"")*+" *+|[^{s}\n"][^{s}\n]*+|)'
    if separator != "\t":
        cell = rf'(?:{cell}(?=[{s}\n])| *+"[^"\n]*+"[^{s}\n]*+)'  # `"Never" he said` does no harm
    good = re.match(rf"(?:{cell}[{s}\n])*+", text + "\n")
    return good.end() if good and good.end() <= len(text) else None


def _refuse_bad_quote(text: str, separator: str, source: str, top: int) -> None:
    position = _bad_quote(text, separator)
    if position is not None and separator != "\t":
        line = top + text.count("\n", 0, position) + 1
        raise InputError(
            f"{source}, line {line}: a quotation mark opens a cell and does not close it. "
            "Close it, or save the table from a spreadsheet."
        ) from None


def _too_wide(separator: str) -> str:
    return f"has more cells than the header. Put a cell that holds {separator!r} in double quotes."

"""A table of the report: what the reader sees, and the numbers behind it for its CSV file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import pandas as pd

from tdt_torch.csv_files import csv_text
from tdt_torch.reporting.sizes import STARRED
from tdt_torch.reporting.wording import number, rate_with_interval

FIRST_ROWS = 10  # The others are folded away until the reader asks for them.
MAX_ROWS = 2500  # A browser lays out more too slowly. Findings are shown even beyond this.

Row = dict[str, Any]


class Cell(NamedTuple):
    text: str
    interval: str = ""
    note: str = ""  # This stands on a line of its own.
    link: str = ""  # In a column of numbers, a note takes the link, as it holds the count.
    quotes: Sequence[tuple[str, str]] = ()  # These are example turns, each with its link.


class Column(NamedTuple):
    """Its `kind` is `name` for what names a row, `words`, `number` or `verdict`."""

    heading: str
    kind: str
    cell: Callable[[Row], Cell | str]
    note: str = ""


@dataclass(frozen=True)
class Table:
    name: str  # Its CSV file has this name.
    title: str
    note: str
    columns: list[Column]
    rows: list[tuple[bool, list[Cell]]]  # Each says whether it has a star, and has its cells.
    first_rows: int
    csv: str

    @classmethod
    def of(
        cls,
        name: str,
        title: str,
        note: str,
        columns: list[Column],
        data: pd.DataFrame,
        rows: list[Row] | None = None,
    ) -> Self:
        """A table with a row for each of `data`'s, or for each of `rows` where they differ."""
        total = len(data if rows is None else rows)
        found = sum(bool(row.get("finding")) for row in rows or [])
        found = data["finding"].sum() if rows is None and "finding" in data else found
        kept = max(MAX_ROWS, found)
        if total > kept:
            note += (
                f" Only the first {kept:,} of {total:,} rows are here. The run's files have all."
            )
        if rows is None:
            data = data[:kept]
            rows = data.to_dict("records")
        shown = [
            (row.get("verdict") == STARRED, [_cell(column.cell(row)) for column in columns])
            for row in rows[:kept]
        ]
        # Folding away a few rows would save no room.
        first = FIRST_ROWS if total > 1.5 * FIRST_ROWS else total
        return cls(name, title, note, columns, shown, first, "".join(csv_text(data)))


def number_column(heading: str, key: str, decimals: int = 0, note: str = "") -> Column:
    """A column of each row's `key`."""
    return Column(heading, "number", lambda row: number(row[key], decimals), note)


def rate_cell(row: Row, link: str = "") -> Cell:
    """A row's estimate and interval, over the counts behind it."""
    has_counts = not pd.isna(row["out_of"]) and row["out_of"] > 0
    counts = f"{number(row['count'])} of {number(row['out_of'])}" if has_counts else ""
    # A link finds the tracker's turns, which are not those that a coder counted.
    has_turns = has_counts and row["count"] and "corrected" not in row
    return Cell(*rate_with_interval(row), counts, link if has_turns else "")


def verdict_columns() -> list[Column]:
    """The adjusted p-value and the verdict, which end every table of tests."""
    return [
        Column("q", "number", lambda row: "< 0.001" if row["q"] < 0.001 else number(row["q"], 3)),
        Column("Verdict", "verdict", lambda row: row["verdict"]),
    ]


def _cell(value: Cell | str) -> Cell:
    # Word processors drop an empty cell from a pasted table, which shifts the rest of its row.
    cell = Cell(value) if isinstance(value, str) else value
    return cell if cell.text else cell._replace(text="–")

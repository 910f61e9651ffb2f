"""Labels and metadata, from a table of turns or from a table with a row for each session."""

from collections import defaultdict
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from tdt_torch.transcripts.file_turns import Session
from tdt_torch.transcripts.options import DataOptions
from tdt_torch.transcripts.sheets import Sheet
from tdt_torch.transcripts.spelling import each, fold_label, fold_session, tidy


def describe_sessions(
    sheet: Sheet, session: np.ndarray, names: Iterable[str | None], used: Collection[int | None]
) -> list[Session]:
    """Give each session the labels in its rows, and the columns that never vary in a session.

    `session` numbers the rows' sessions in order of appearance. `used` columns are no metadata.
    """
    sessions = [Session(name) for name in names]
    first_row = np.unique(session, return_index=True)[1]
    label_columns = sheet.header.label_columns()
    for column, name in enumerate(sheet.header.names):
        if column in label_columns:
            codes, cells = pd.factorize(sheet.columns[column])
            labels = [split_labels(cell, sheet.header.options) for cell in cells]
            for pair in pd.unique(session * len(cells) + codes).tolist():
                owner, cell = divmod(pair, len(cells))
                sessions[owner].labels += [(label, label_columns[column]) for label in labels[cell]]
        elif name and column not in used and not sheet.header.is_speech(column):
            values = each(sheet.columns[column], tidy)
            folded = each(values, fold_label)
            # People often fill in only a session's first row.
            if ((folded == folded[first_row][session]) | (values == "")).all():
                for described, value in zip(sessions, values[first_row], strict=True):
                    described.metadata[name] = value
    return sessions


def split_labels(cell: str, options: DataOptions) -> list[str]:
    """The labels that are written in one cell."""
    none = {"", *map(fold_label, options.no_label)}
    parts = cell.split(options.label_separator)
    labels = (tidy(part).removeprefix("[^]").strip() for part in parts)  # Alexander Street's mark
    return [label for label in labels if fold_label(label) not in none]


def read_session_table(sheet: Sheet) -> list[Session]:
    """A session may have several rows, such as one for each label."""
    what = "session" if sheet.header.has("session") else "id"
    names = sheet.cells(what)
    for column in sheet.header.label_columns():
        labelled = each(sheet.columns[column], tidy) != ""
        sheet.forbid(labelled & (names == ""), "has labels and no session. Fill in the session.")
    session, distinct = pd.factorize(names[names != ""])
    return describe_sessions(sheet.take(names != ""), session, distinct, [sheet.header.find(what)])


class SessionIndex:
    """Finds the sessions that another table means by an id."""

    def __init__(self, names: Iterable[str]) -> None:
        self._exact: dict[str, int] = {}
        self._loose: dict[str, list[int]] = defaultdict(list)
        self._tails: dict[str, list[int]] = defaultdict(list)  # `s1` for `workbook/s1`
        for position, name in enumerate(names):
            self._tails[fold_session(name.rpartition("/")[2])].append(position)
            self._exact[name] = position
            self._loose[fold_session(name)].append(position)

    def find(self, name: str) -> list[int]:
        """More than one means that the id is ambiguous."""
        if name in self._exact:
            return [self._exact[name]]
        key = fold_session(name)
        tail = fold_session(key.rpartition("/")[2])
        return self._loose.get(key) or self._tails.get(key) or self._loose.get(tail, [])

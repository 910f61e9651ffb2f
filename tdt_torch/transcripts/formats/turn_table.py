"""A table with a row for each turn."""

from collections import Counter

import numpy as np
import pandas as pd

from tdt_torch.errors import require
from tdt_torch.transcripts.file_turns import Reading
from tdt_torch.transcripts.session_tables import describe_sessions, split_labels
from tdt_torch.transcripts.sheets import Sheet
from tdt_torch.transcripts.speakers import usual_role
from tdt_torch.transcripts.spelling import (
    each,
    fold,
    fold_label,
    seconds,
    tidy_speech,
    units_per_second,
)

_PER_TURN = ("session", "speaker", "text", "turn", "start", "gold", "annotator")


def read(sheet: Sheet) -> Reading:
    """The turns in a table, with the labels and metadata of their sessions."""
    header = sheet.header
    for what in ("speaker", "text"):
        require(header.has(what), _missing_column(sheet.source, what))
    positions = {what: header.find(what) for what in _PER_TURN}
    speech, ids = positions["text"] or 0, positions["session"]
    twins = [name for name in header.names if fold(name) == fold(header.names[speech])]
    require(len(twins) == 1, f"{sheet.source}: two columns are named {twins[0]}. Rename one.")

    left_out = Counter({"title lines": sheet.title_rows})
    sheet = _turn_rows(sheet, left_out)
    require(len(sheet.rows) > 0, f"{sheet.source}: has a header and no turns with a speaker.")
    session, names = _sessions(sheet)
    speaker = sheet.cells("speaker")
    text = np.fromiter(map(tidy_speech, sheet.columns[speech]), dtype=object)

    # MEMO's summaries stand under a session's last turn.
    last_spoken = np.full(len(names), -1)
    np.maximum.at(last_spoken, session[speaker != ""], np.flatnonzero(speaker != ""))
    footer = np.arange(len(session)) > last_spoken[session]
    repeated = _repeated(sheet, session, speaker, text) & ~footer
    left_out["rows with no speaker after a session's last turn"] = int(footer.sum())
    left_out["rows that repeat a turn"] = int(repeated.sum())
    doubts = []
    if repeated.any() and not header.has("annotator"):
        doubts.append(f"{sheet.place(int(repeated.argmax()))}: rows repeat turns, and count once")
    keep = ~(footer | repeated)
    sheet, speaker, text = sheet.take(keep), speaker[keep], text[keep]
    session, kept = pd.factorize(session[keep])

    start, unread = _starts(sheet, text)
    for reason, rows in {
        "start times that could not be read": unread,
        "rows whose labels differ within a session (kept, all)": _varying_labels(sheet, session),
    }.items():
        left_out[reason] = int(rows.sum())
        if rows.any():
            doubts.append(f"{sheet.place(int(rows.argmax()))}: {reason}: {rows.sum():,}")

    # Only the first turn is compared, since a copy of the speech would match there too.
    copies = [i for i, column in enumerate(sheet.columns) if text[0] and column[0] == text[0]]
    sessions = describe_sessions(sheet, session, names[kept], [*positions.values(), *copies])
    sessions[0].part = sheet.name
    return Reading(
        sheet.source,
        sessions,
        session=session,
        number=_turn_numbers(sheet, session, speaker),
        speaker=speaker,
        text=text,
        gold=sheet.cells("gold"),
        start=start,
        line=sheet.rows,
        left_out=left_out,
        unit=sheet.unit,
        stated=_stated_roles(sheet),
        doubts=doubts,
        settings_met=header.settings_met(),
        ids_are_files=ids is not None and "file" in fold(header.names[ids]),
    )


def _missing_column(source: str, what: str) -> str:
    return (
        f"{source}: has no {what} column. Name it `{what}` in the header row, "
        f"or set data.{what}_column to its name."
    )


def _turn_rows(sheet: Sheet, left_out: Counter[str]) -> Sheet:
    """Drop empty rows, and the header where tables were pasted one under another."""
    speaker = sheet.cells("speaker")
    names, speech = sheet.header.names, sheet.header.find("text") or 0
    again = speaker == names[sheet.header.find("speaker") or 0]
    again[again] = each(sheet.columns[speech][again], str.strip) == names[speech]
    empty = speaker == ""
    empty[empty] = each(sheet.columns[speech][empty], str.strip) == ""
    left_out["repeated header rows"] = int(again.sum())
    left_out["rows with no speaker and no text"] = int(empty.sum())
    sheet = sheet.take(~(again | empty))
    # Rows after the last speaker belong to no session, so they need no id.
    spoken = np.flatnonzero(each(speaker[~(again | empty)], _is_someone, bool))
    inside = np.arange(len(sheet.rows)) <= (spoken[-1] if len(spoken) else -1)
    left_out["rows after the last turn"] = int((~inside).sum())
    return sheet.take(inside)


def _is_someone(speaker: str) -> bool:
    return fold(speaker) not in ("", "total")


def _starts(sheet: Sheet, text: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each turn's start in seconds, and whether its cell holds something that is no time."""
    if not sheet.header.has("start"):
        return np.full(len(text), np.nan), np.zeros(len(text), dtype=bool)
    start = each(sheet.cells("start"), seconds, float)
    some = sheet.take(np.arange(len(text)) < 100)
    lengths = each(some.cells("end"), seconds, float) - start[:100]
    unread = np.isnan(start) & (sheet.cells("start") != "")
    return start / units_per_second(lengths, text[:100]), unread


def _stated_roles(sheet: Sheet) -> np.ndarray | None:
    """A `role` column beside the speakers' names saves the user a roles table."""
    if sheet.header.find("role") in (None, sheet.header.find("speaker")):
        return None
    return each(sheet.cells("role"), lambda word: "" if usual_role(word) is None else word)


def _varying_labels(sheet: Sheet, session: np.ndarray) -> np.ndarray:
    """The rows whose labels differ from those that their session began with.

    Raises unless the column is surely meant as labels, since it may hold each turn's topic.
    """
    header, varying = sheet.header, np.zeros(len(session), dtype=bool)
    firsts = np.unique(session, return_index=True)[1]
    for column in header.matches("labels"):
        written = sheet.columns[column]
        if header.chosen("labels") or (written == written[firsts][session]).all():
            continue
        codes, cells = pd.factorize(written)
        sets = [frozenset(map(fold_label, split_labels(cell, header.options))) for cell in cells]
        rows = np.flatnonzero(np.array([bool(labels) for labels in sets])[codes])
        which = pd.Series(pd.factorize(pd.Series(sets))[0][codes[rows]])
        varying[rows] |= (which != which.groupby(session[rows]).transform("first")).to_numpy()
        name = header.names[column]
        if "labels" not in fold(name):
            sheet.forbid(
                varying,
                f"the column `{name}` changes within a session. If it is a coder's topic for each "
                f"turn, set data.gold_column={name}. To give each session all the topics in its "
                f"rows as labels, set data.labels_column={name}.",
            )
    return varying


def _sessions(sheet: Sheet) -> tuple[np.ndarray, np.ndarray]:
    """Each row's session, and the sessions' names (None for a table of one unnamed session)."""
    ids = sheet.cells("session")
    blank = ids == ""
    if blank.all():
        return np.zeros(len(ids), dtype=int), np.array([None])
    if blank.any():
        known = pd.Series(ids).mask(blank)
        above = known.ffill()
        # Merged cells, or an id typed only once, mark the row where each session starts.
        sure = above.notna() if known.dropna().is_unique else above == known.bfill()
        silent = (sheet.cells("speaker") == "") & above.notna().to_numpy()
        sheet.forbid(blank & ~sure.to_numpy() & ~silent, "has no session. Fill it in.")
        ids = above.to_numpy(dtype=object)
    session, names = pd.factorize(ids)
    # `s1` right after `S1` is a slip. Apart, they may be two ids.
    folded = each(names, fold)
    if len(set(folded)) < len(names):
        slips = folded[session[1:]] == folded[session[:-1]]
        first: dict[str, str] = {}
        slipped = set(folded[session[1:][slips & (session[1:] != session[:-1])]])
        spelt = [
            first.setdefault(f, n) if f in slipped else n
            for n, f in zip(names, folded, strict=True)
        ]
        session, names = pd.factorize(np.array(spelt, dtype=object)[session])
    return session, names


def _repeated(
    sheet: Sheet, session: np.ndarray, speaker: np.ndarray, text: np.ndarray
) -> np.ndarray:
    """Rows that give an earlier row's turn again, for another annotator."""
    if not sheet.header.has("turn") and not sheet.header.has("annotator"):
        return np.zeros(len(session), dtype=bool)
    number, annotator = sheet.cells("turn"), sheet.cells("annotator")
    rows = pd.DataFrame({"session": session, "number": number, "speaker": speaker, "text": text})
    numbered = (number != "") & rows.duplicated().to_numpy()
    # With no numbers, one annotator's second "Mm-hmm" is the same turn as another's second.
    rows["nth"] = rows.assign(by=annotator).groupby([*rows, "by"], sort=False).cumcount()
    return numbered | rows.duplicated().to_numpy()


def _turn_numbers(sheet: Sheet, session: np.ndarray, speaker: np.ndarray) -> np.ndarray:
    if not sheet.header.has("turn"):
        return np.zeros(len(session))
    number = each(sheet.cells("turn"), _number, float)
    rows = pd.DataFrame({"session": session, "number": number, "speaker": speaker})
    if not (rows.dropna().groupby("session")["number"].diff() < 0).any():
        return np.zeros(len(session))  # already in order
    sheet.forbid(np.isnan(number), "has no turn number, and the rows are out of order. Add it.")
    sheet.forbid(
        rows.duplicated().to_numpy(),
        "repeats a turn number with other text. If another session starts here, say so in a "
        "`session` column; otherwise number the turns again.",
    )
    return number


def _number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return np.nan

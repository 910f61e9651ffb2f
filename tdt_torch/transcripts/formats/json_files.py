"""JSON and JSON Lines: a record a turn, chat `messages`, or a speech recogniser's result."""

import json
import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tdt_torch.errors import InputError, require
from tdt_torch.transcripts.cells import cell_text
from tdt_torch.transcripts.columns import Header
from tdt_torch.transcripts.file_turns import Reading
from tdt_torch.transcripts.formats import recognisers, turn_table
from tdt_torch.transcripts.options import DataOptions
from tdt_torch.transcripts.sheets import Sheet
from tdt_torch.transcripts.spelling import fold, tidy

Record = tuple[int, dict[str, Any]]  # with its line, or its position in an array

_SPACE = re.compile(r"\s*")
_TURN_LISTS = ("messages", "turns", "utterances", "dialog", "dialogue")
_NO_TURN = {"system", "developer", "tool", "function"}


def read(text: str, source: str, options: DataOptions) -> Reading:
    """The turns in a file's JSON text. `source` names the file in messages."""
    records, unit = _records(text, source)
    if len(records) == 1 and (reading := recognisers.read(records[0][1], source)):
        return reading
    if any(_list_in(record, _TURN_LISTS) for _, record in records):
        return _chats(records, source, unit, options)
    return turn_table.read(_sheet(records, source, unit, options))


def _records(text: str, source: str) -> tuple[list[Record], str]:
    """The file's objects, and what their numbers count."""
    values: list[tuple[int, Any]] = []
    decoder, position, line = json.JSONDecoder(strict=False), 0, 1
    while (space := _SPACE.match(text, position)) and space.end() < len(text):
        line += space[0].count("\n")
        try:
            value, position = decoder.raw_decode(text, space.end())
        except (ValueError, RecursionError) as error:
            line = getattr(error, "lineno", line)
            raise InputError(f"{source}, line {line}: is not valid JSON. Mend it.") from None
        values.append((line, value))
        line += text.count("\n", space.end(), position)
    unit = "line"
    if len(values) == 1 and isinstance(values[0][1], list):
        values, unit = list(enumerate(values[0][1], 1)), "record"
    return [(n, _object(value, f"{source}, {unit} {n}")) for n, value in values], unit


def _object(value: Any, place: str) -> dict[str, Any]:
    require(isinstance(value, dict), f'{place}: must be an object such as {{"text": ...}}.')
    return value


def _list_in(record: dict[str, Any], names: tuple[str, ...]) -> str | None:
    return next((k for k, v in record.items() if isinstance(v, list) and fold(k) in names), None)


def _cell(value: Any, options: DataOptions) -> str:
    if isinstance(value, list) and any(isinstance(part, dict | list) for part in value):
        # A chat message in parts, such as text beside a picture.
        parts = (part.get("text") if isinstance(part, dict) else part for part in value)
        value = " ".join(part for part in parts if isinstance(part, str))
    text = "" if isinstance(value, dict) else cell_text(value, options)
    return text if text.isascii() else text.encode(errors="replace").decode()  # half an emoji


def _sheet(records: list[Record], source: str, unit: str, options: DataOptions) -> Sheet:
    frame = pd.DataFrame([record for _, record in records], dtype=object)
    columns: dict[str, np.ndarray] = {}
    names: dict[str, str] = {}
    for key, values in frame.items():
        cells = np.array([_cell(value, options) for value in values], dtype=object)
        name = names.setdefault(fold(str(key)), _cell(key, options))  # `Text` is `text`
        columns[name] = np.where(cells == "", columns.get(name, cells), cells)
    header = Header(list(columns), options)
    rows = np.array([number for number, _ in records])
    sheet = Sheet(source, header, list(columns.values()), rows, unit=unit)
    if (speech := header.find("text")) is not None:
        keys = [key for key in frame if fold(str(key)) == fold(header.names[speech])]
        sheet.forbid(
            np.array([not any(_is_text(record, key) for key in keys) for _, record in records]),
            f"a turn has no `{header.names[speech]}` string. Add it.",
        )
    return sheet


def _is_text(record: dict[str, Any], key: str) -> bool:
    return key in record and not isinstance(record[key], dict)


def _chats(records: list[Record], source: str, unit: str, options: DataOptions) -> Reading:
    rows: list[Record] = []
    ids: dict[str, str | None] = {}
    skipped, met = 0, frozenset[str]()
    for number, record in records:
        place = f"{source}, {unit} {number}"
        key = _list_in(record, _TURN_LISTS)
        require(key is not None, f"{place}: has no list of `messages`. Add it.")
        facts = {k: v for k, v in record.items() if k != key}
        if isinstance(facts.get("metadata"), dict):
            facts = facts.pop("metadata") | facts
        header = Header(list(facts), options)
        column = header.find("session") if header.has("session") else header.find("id")
        name = None if column is None else tidy(_cell(facts[header.names[column]], options))
        ids[str(number)] = name or None
        met |= header.settings_met()
        # A whole session's `text` must not stand in for each message's.
        facts = {
            k: v
            for i, (k, v) in enumerate(facts.items())
            if i != column and not header.is_speech(i)
        }
        for message in record[key or ""]:
            message = _object(message, place)
            role = next((v for k, v in message.items() if fold(k) == "role"), None)
            if isinstance(role, str) and fold(role) in _NO_TURN:
                skipped += 1
            else:
                rows.append((number, facts | message | {"session": number}))
    require(bool(rows), f"{source}: has no messages.")
    reading = turn_table.read(_sheet(rows, source, unit, replace(options, session_column=None)))
    for session in reading.sessions:
        session.part, session.name = f"{unit} {session.name}", ids[str(session.name)]
    reading.left_out["system messages"] = skipped
    reading.left_out["sessions with no turns"] = len(records) - len(reading.sessions)
    return replace(reading, settings_met=reading.settings_met | met)

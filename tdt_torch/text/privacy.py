"""Keeping people out of the metadata and the session titles that a run shows."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from tdt_torch.text.languages import language_of
from tdt_torch.text.metadata import Content, contents
from tdt_torch.transcripts.spelling import fold
from tdt_torch.transcripts.tables import Transcripts

# Three digits are too few for a date, a year of birth, a phone number or a record number.
PLAIN_CODE = re.compile(r"(?:session|[a-z])?[ _#-]?\d{1,3}", re.IGNORECASE)


def without_people(
    transcripts: Transcripts, language: str = "en", not_names: Iterable[str] = ()
) -> Transcripts:
    """The transcripts with metadata that is safe to share, and the changes named in `left_out`.

    People and repeated record numbers become `therapist 1` and so on, so that they still group
    sessions. Free text and personal details go. A column that `not_names` lists stays as it is.
    """
    # The table is built once at the end, since each change to a wide one costs all its columns.
    columns, changed = dict(transcripts.metadata.items()), defaultdict(list)
    for name, content in contents(transcripts, language_of(language), not_names).items():
        if content is Content.HARMLESS:
            continue
        people = columns[name].map(fold).where(columns[name] != "")
        groups_sessions = people.dropna().duplicated().any()
        if content is Content.PEOPLE or (content is Content.RECORDS and groups_sessions):
            numbers = pd.factorize(people)[0] + 1
            columns[name] = [f"{name} {number}" if number else "" for number in numbers]
            changed[f"{content.value}, by numbering the column"].append(name)
        else:
            del columns[name]
            changed[f"{content.value}, by dropping the column"].append(name)
    metadata = pd.DataFrame(columns, transcripts.metadata.index)
    notes = {
        f"{what}{'s' * (len(names) > 1)} {', '.join(names)}": len(names)
        for what, names in changed.items()
    }
    return replace(transcripts, metadata=metadata, left_out=transcripts.left_out | notes)


def session_titles(transcripts: Transcripts) -> list[str]:
    """Each session's number, with its id where that is a plain code and no file's name."""
    sessions = zip(transcripts.sessions["session"], transcripts.sessions["from_file"], strict=True)
    return [
        f"Session {number} ({'id ' * name.isdigit()}{name})"
        if PLAIN_CODE.fullmatch(name) and not from_file and name != str(number)
        else f"Session {number}"
        for number, (name, from_file) in enumerate(sessions, 1)
    ]

"""Keeping people's names out of what a run shows."""

import re
from dataclasses import replace

import pandas as pd

from tdt_torch.text.names import given_names, name_parts, speaker_words
from tdt_torch.text.tokens import TITLES
from tdt_torch.transcripts.spelling import fold
from tdt_torch.transcripts.tables import Transcripts

CODE = re.compile(r"(session|[a-z])?[\d\W_]+", re.IGNORECASE)  # 007, s01, Session 3


def without_people(transcripts: Transcripts) -> Transcripts:
    """A metadata column that names a speaker, or mostly people, becomes `Therapist 1` and so on."""
    speakers, metadata = speaker_words(transcripts.speaker_names), transcripts.metadata.copy()
    for name, column in transcripts.metadata.items():
        values = [value for value in column.unique() if value]
        words = [name_parts(value) for value in values]
        people = sum(bool(parts & given_names() or parts & TITLES) for parts in words if parts)
        if 2 * people > len(values) or any(parts & speakers for parts in words):
            numbers = pd.factorize(pd.Series(map(fold, values)))[0] + 1
            codes = {value: f"{name} {n}" for value, n in zip(values, numbers, strict=True)}
            metadata[name] = column.map(codes | {"": ""})
    return replace(transcripts, metadata=metadata)


def session_titles(transcripts: Transcripts) -> list[str]:
    """Each session's number, with its id where that is a plain code and no file's name."""
    sessions = zip(transcripts.sessions["session"], transcripts.sessions["from_file"], strict=True)
    return [
        f"Session {number} ({name})"
        if CODE.fullmatch(name) and not from_file and name != str(number)
        else f"Session {number}"
        for number, (name, from_file) in enumerate(sessions, 1)
    ]

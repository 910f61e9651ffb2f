"""Keeping people's names out of what a run shows."""

from dataclasses import replace

import pandas as pd

from tdt_torch.text.names import given_names, name_parts
from tdt_torch.transcripts.spelling import fold
from tdt_torch.transcripts.tables import Transcripts


def without_speakers(transcripts: Transcripts) -> Transcripts:
    """Metadata that names a speaker becomes `Person 1` and so on, which still groups sessions."""
    speakers = name_parts(transcripts.speaker_names)
    if not speakers:
        return transcripts
    people: dict[str, str] = {}

    def masked(column: pd.Series) -> pd.Series:
        named = {value for value in column.unique() if name_parts([value]) & speakers}
        return column.map(
            lambda value: (
                people.setdefault(fold(value), f"Person {len(people) + 1}")
                if value in named
                else value
            )
        )

    metadata = transcripts.metadata
    return replace(transcripts, metadata=metadata.apply(masked) if metadata.size else metadata)


def session_titles(transcripts: Transcripts) -> list[str]:
    """Each session's number, with its id where that is no file's name and looks like nobody's."""
    names = name_parts(transcripts.speaker_names) | given_names()
    sessions = zip(transcripts.sessions["session"], transcripts.sessions["from_file"], strict=True)
    return [
        f"Session {number}" + ("" if from_file or name_parts([name]) & names else f" ({name})")
        for number, (name, from_file) in enumerate(sessions, 1)
    ]

"""Telling whether transcripts are still those that a model was trained on."""

import hashlib

import pandas as pd

from tdt_torch.transcripts.tables import Transcripts

AT_ONCE = 10_000  # cells, so that a large corpus's text is never copied whole


def digests_of(transcripts: Transcripts) -> dict[str, str]:
    """A digest of each part that a result can depend on, by a name fit for a message."""
    turns, sessions = transcripts.turns, transcripts.sessions
    parts = {
        "sessions": [sessions["session"], turns["session"]],
        "words": [turns["text"]],
        "roles": [turns["role"], turns["speaker"]],
        "labels": [sessions["labels"].map(sorted)],
        "gold topics": [turns["gold"]],
        "start times": [turns["start"].fillna(-1)],
    }
    parts |= {f"metadata:{name}": [column] for name, column in transcripts.metadata.items()}
    return {name: _digest(columns) for name, columns in parts.items()}


def changed_parts(before: dict[str, str], now: dict[str, str]) -> list[str]:
    """The parts that differ. A metadata column that is new alters no earlier result."""
    return list({name.partition(":")[0]: 0 for name in before if now.get(name) != before[name]})


def _digest(columns: list[pd.Series]) -> str:
    digest = hashlib.sha256()
    for column in columns:
        if pd.api.types.is_numeric_dtype(column):
            digest.update(column.to_numpy("<f8").tobytes())
            continue
        cells = column.to_numpy(object)
        for start in range(0, len(cells), AT_ONCE):
            text = "\0".join([*map(str, cells[start : start + AT_ONCE]), ""])
            digest.update(text.encode(errors="surrogatepass"))
    return digest.hexdigest()

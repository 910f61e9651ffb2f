"""What a reader returns for one file, before roles and labels are joined to it."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from tdt_torch.errors import require
from tdt_torch.transcripts.spelling import tidy_speech

# Chinese and Japanese put no space between words, so a line may end in the middle of one.
_UNSPACED_BREAK = re.compile(r"(?<=[\u3001-\u9fff！，？])\n(?=[\u3001-\u9fff])")


@dataclass
class Session:
    name: str | None = None  # None where the file's name is to name it
    labels: list[tuple[str, str]] = field(default_factory=list)  # each with its kind
    metadata: dict[str, str] = field(default_factory=dict)
    part: str = ""  # a sheet or a line, where one file holds several unnamed sessions


@dataclass(frozen=True)
class Reading:
    """A file's turns as columns, in the file's order."""

    source: str
    sessions: list[Session]
    session: np.ndarray  # position in `sessions`
    number: np.ndarray  # sorts a session's turns; ties keep the file's order
    speaker: np.ndarray
    text: np.ndarray
    gold: np.ndarray
    start: np.ndarray
    line: np.ndarray
    left_out: Counter[str]
    unit: str = "line"
    stated: np.ndarray | None = None  # each turn's usual word in a `role` column, or ""
    doubts: list[str] = field(default_factory=list)  # for `tdt check`; they stop nothing
    settings_met: frozenset[str] = frozenset()  # the column settings that the file satisfies
    ids_are_files: bool = False  # and so perhaps people's names


@dataclass(slots=True)
class Turn:
    line: int
    speaker: str
    speech: list[str]  # its lines or cues
    start: float = math.nan


def one_session(
    source: str, turns: Sequence[Turn], left_out: Counter[str], doubts: Sequence[str] = ()
) -> Reading:
    """The reading of a file that holds these turns and nothing else; an error if there are none."""
    require(
        bool(turns),
        f"{source}: no speaker is named, so there are no turns. Start each turn with its speaker, "
        "as in `Therapist: ...`, or move the file out if it is no transcript.",
    )
    return Reading(
        source,
        [Session()],
        session=np.zeros(len(turns), dtype=int),
        number=np.zeros(len(turns)),
        speaker=np.array([turn.speaker for turn in turns], dtype=object),
        text=np.array([tidy_speech(_joined(turn.speech)) for turn in turns], dtype=object),
        gold=np.full(len(turns), "", dtype=object),
        start=np.array([turn.start for turn in turns]),
        line=np.array([turn.line for turn in turns]),
        left_out=left_out,
        doubts=list(doubts),
    )


def _joined(lines: list[str]) -> str:
    if len(lines) == 1:
        return lines[0]
    text = "\n".join(filter(None, lines))
    return (text if text.isascii() else _UNSPACED_BREAK.sub("", text)).replace("\n", " ")


def merge_by_speaker(cues: Sequence[Turn]) -> list[Turn]:
    """Join cues into turns. A cue with no speaker continues the turn before it."""
    turns: list[Turn] = []
    for cue in cues:
        if turns and cue.speaker.casefold() in ("", turns[-1].speaker.casefold()):
            if math.isnan(turns[-1].start) and not any(turns[-1].speech):
                turns[-1].start = cue.start
            turns[-1].speech += cue.speech
        else:
            turns.append(Turn(cue.line, cue.speaker, list(cue.speech), cue.start))
    return turns if any(turn.speaker for turn in turns) else []

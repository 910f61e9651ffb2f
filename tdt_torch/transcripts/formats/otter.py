"""Otter's and Teams' exports: a line of the speaker and the time, then the words."""

import re
from collections import Counter
from collections.abc import Sequence

from tdt_torch.transcripts.formats.dialogue import (
    CLOCK,
    Known,
    Line,
    is_sure,
    leave_out_title,
    looks_like_name,
    split_prefix,
)
from tdt_torch.transcripts.reading import Reading, Turn, merge_by_speaker, one_session
from tdt_torch.transcripts.spelling import seconds

_HEADER = re.compile(rf"\[?(?P<name>[^\W_][^:\]]{{0,80}}?)\]?(?P<gap>\s{{1,20}})(?P<time>{CLOCK})")
_TIME_ALONE = re.compile(CLOCK)
_NOTICE = re.compile(r"Transcribed by \S+|[^.?!]{1,80} (?:started|stopped) transcription")


def find_headers(lines: Sequence[Line], known: Known) -> dict[int, Turn]:
    """The turn that each header line opens, or nothing if the file has another layout."""
    matches = {
        i: match
        for i, (_, text) in enumerate(lines)
        if text[-1].isdigit() and (match := _HEADER.fullmatch(text))
    }
    counts = Counter(match["name"] for match in matches.values())
    # Speech can end in a time too: "See you at 10:30".
    spaced = {match["name"] for match in matches.values() if match["gap"] != " "}
    names = {
        name
        for name, count in counts.items()
        if is_sure(name, known)
        or (name in spaced and (count > 1 or looks_like_name(name) or len(name.split()) < 3))
        or (looks_like_name(name) and (count > 1 or len(counts) <= 2))
    }
    headers = {
        i: Turn(lines[i][0], " ".join(match["name"].split()), [], seconds(match["time"]))
        for i, match in matches.items()
        if match["name"] in names
    }
    if not headers:
        return {}
    prefixes = Counter(prefix.name for _, text in lines if (prefix := split_prefix(text)))
    rivals = sum(
        count
        for name, count in prefixes.items()
        if is_sure(name, known) or (count > 1 and looks_like_name(name))
    )
    return headers if len(headers) > rivals else {}


def read(lines: Sequence[Line], headers: dict[int, Turn], source: str) -> Reading:
    left_out: Counter[str] = Counter()
    title: list[Line] = []
    cues: list[Turn] = []
    for i, (number, text) in enumerate(lines):
        if i in headers:
            cues.append(headers[i])
        elif not cues:
            title.append((number, text))
        elif i >= len(lines) - 2 and cues[-1].speech and _NOTICE.fullmatch(text):
            left_out["marks such as END TRANSCRIPT"] += 1
        elif _TIME_ALONE.fullmatch(text):
            cues[-1].speech.append(f"[{text}]" if cues[-1].speech else text)
        else:
            cues[-1].speech.append(text)
    leave_out_title(title, cues, source, left_out)
    return one_session(source, merge_by_speaker(cues), left_out)

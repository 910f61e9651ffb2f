"""Otter's and Teams' exports: a line of the speaker and the time, then the words."""

import re
from collections import Counter
from collections.abc import Sequence

from tdt_torch.transcripts.file_turns import Reading, Turn, merge_by_speaker, one_session
from tdt_torch.transcripts.formats.typed import (
    CLOCK,
    Known,
    Line,
    is_sure,
    leave_out_title,
    looks_like_name,
    split_prefix,
)
from tdt_torch.transcripts.spelling import seconds, tidy

_HEADER = re.compile(
    rf"\[?(?P<name>[^\W_][^:\]\t]{{0,80}}?)\]?(?P<gap>\s{{1,20}})(?P<time>{CLOCK})(?P<speech>.*)"
)
_HINT = re.compile(r"[^:]{1,100}(?<=\d):\d")  # quickly rules out most lines
_NOTICE = re.compile(r"Transcribed by \S+|[^.?!]{1,80} (?:started|stopped) transcription")


def find_headers(lines: Sequence[Line], known: Known) -> dict[int, Turn]:
    """The turn that each header line opens, or nothing if the file has another layout."""
    matches = {
        i: match
        for i, (_, text) in enumerate(lines)
        if _HINT.match(text)
        and (match := _HEADER.fullmatch(text))
        # Text copied from Teams has the words on the header's line.
        and (not match["speech"] or (len(match["gap"]) > 1 and match["speech"][0] != ":"))
    }
    counts = Counter(match["name"] for match in matches.values())
    # Speech can end in a time too, "See you at 10:30", but with one space before it.
    spaced = {match["name"] for match in matches.values() if match["gap"] != " "}
    names = {
        name
        for name in spaced
        if is_sure(name, known) or looks_like_name(name) or counts[name] > 1 or " " not in name
    }
    names |= {
        name
        for name, count in counts.items()
        if (count > 2 or not names) and (is_sure(name, known) or looks_like_name(name))
    }
    headers = {
        i: Turn(lines[i][0], tidy(match["name"]), [match["speech"].strip()], seconds(match["time"]))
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
        elif i >= len(lines) - 2 and any(cues[-1].speech) and _NOTICE.fullmatch(text):
            left_out["marks such as END TRANSCRIPT"] += 1
        else:
            cues[-1].speech.append(text)
    leave_out_title(title, cues, source, left_out)
    return one_session(source, merge_by_speaker(cues), left_out)

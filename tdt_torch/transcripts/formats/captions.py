"""WebVTT and SRT, as Zoom, Teams and WhisperX write them and as people damage them by hand.

Subtitle libraries skip a cue whose timing is malformed, and its speech would be lost in silence.
"""

import html
import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from tdt_torch.transcripts.file_turns import Reading, Turn, merge_by_speaker, one_session
from tdt_torch.transcripts.formats import typed
from tdt_torch.transcripts.formats.lines import Line
from tdt_torch.transcripts.formats.speaker_lines import Known
from tdt_torch.transcripts.spelling import seconds

_ARROW = re.compile(r"\d[\d:.,]{2,20}\s{0,9}-{1,2}>\s{0,9}\d[\d:.,]{2,20}")
# A timing has an arrow or a time to the millisecond, whatever else is wrong with it.
_TIMING = re.compile(
    r"(?=.{0,40}\d:\d+[.,]\d{3}|\S*\d:\d\S*\s*-+>|\d+:\d+:\d+\W+\d+:\d+:\d)"
    r"(?P<start>[^\s>,-]*\d[^\s>,-]*(?:,\d{1,3}(?![\d:]))?|\S{0,12}(?=\s*-+>))(?<!\w:)"
    r"(?:[\s>=,→–—-]+(?:\S*\d[:.,]\d\S*|(?<=> )\S{1,12})?|$)"
    r"(?:\s*(?:align|line|position|region|size|vertical|[XY][12]):\S+)*\s*"
)
_VOICE = re.compile(r"<v(?:\.[^\s<>]{1,80})?\s([^<>]{0,200})>")
# Only styling goes: `<laughter>` is a note, and `<3` is speech.
_STYLE = re.compile(
    r"</?(?:[vcibu]|font|lang|ruby|rt)(?:[. ][^<>]{0,200})?>|<\d[\d:.]{4,12}>|\{\\[^{}]{1,40}\}"
)
_HIGHLIGHT = re.compile(r"<(?:u>|b>|font )")
_ENTITY = re.compile(r"&#?\w{1,8};")
_WEBEX = re.compile(r'\d+ "([^<>]{1,100})" \(\d+\)')  # It names the speaker in a cue's id.
_IDENTIFIER = re.compile(r"\d+|[\da-f-]{36}\S*")


@dataclass(slots=True)
class _Cue:
    line: int
    start: float
    texts: list[str]


def are_captions(lines: list[Line]) -> bool:
    """Whether a document starts with the timings of subtitles."""
    return any(_ARROW.fullmatch(line.text) for line in lines[:10])


def read(lines: list[Line], source: str, known: Known) -> Reading:
    """One session from a file of subtitles. `source` names it in messages."""
    left_out: Counter[str] = Counter()
    cues = list(_without_highlights(_cues(lines, left_out), left_out))
    untimed = [cue.line for cue in cues if math.isnan(cue.start)]
    left_out["start times that could not be read"] = len(untimed)
    parts = []
    for cue in cues:
        unvoiced, *voiced = _VOICE.split("\n".join(cue.texts))
        for speaker, speech in [("", unvoiced), *zip(voiced[::2], voiced[1::2], strict=True)]:
            texts = (unescape(_STYLE.sub("", text)).strip() for text in speech.split("\n"))
            name = " ".join(unescape(speaker).split())
            if said := [text.removeprefix(f"{name}: ") for text in texts if text]:
                parts.append(Turn(cue.line, name, said, cue.start))
    if any(part.speaker for part in parts):
        turns = typed.split_interruptions(merge_by_speaker(parts), ())
        reading = one_session(source, turns, left_out)
    else:
        lines = [
            Line(part.line, text, math.nan if i else part.start)
            for part in parts
            for i, text in enumerate(part.speech)
        ]
        reading = typed.read_cues(lines, source, known, left_out)
    reading.doubts.extend(f"{source}, line {n}: a cue's time cannot be read" for n in untimed[:1])
    return reading


def unescape(text: str) -> str:
    """Unlike `html.unescape`, leave the bare `&` of `this&nothing` alone."""
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


def _cues(lines: list[Line], left_out: Counter[str]) -> list[_Cue]:
    timings = [*(_TIMING.match(line.text) for line in lines), None]
    cues: list[_Cue] = []
    comment, count = False, 0
    for i, line in enumerate(lines):
        after_gap = i == 0 or lines[i - 1].number < line.number - 1
        touches_next = i + 1 < len(lines) and lines[i + 1].number == line.number + 1
        if after_gap:
            comment = bool(re.match(r"(?:NOTE|STYLE|REGION)(?:\s|$)", line.text))
        if timing := timings[i]:
            rest = line.text[timing.end() :]
            named = _WEBEX.fullmatch(lines[i - 1].text)
            texts = [f"<v {named[1]}>" if named else "", rest]
            cues.append(_Cue(line.number, seconds(timing["start"]), list(filter(None, texts))))
            comment = False
        elif timings[i + 1] and _is_identifier(line.text, after_gap, touches_next, cues):
            count = int(line.text) if line.text.isdecimal() and len(line.text) < 9 else 0
        elif count and after_gap and touches_next and line.text == str(count + 1):
            count += 1  # This cue has lost its timing altogether.
            cues.append(_Cue(line.number, math.nan, []))
        elif cues and not comment:
            cues[-1].texts.append(line.text)
        elif not line.text.startswith("WEBVTT"):
            left_out["headers and comments in subtitles"] += 1
    return cues


def _is_identifier(text: str, after_gap: bool, touches_timing: bool, cues: list[_Cue]) -> bool:
    if after_gap and touches_timing:
        return True
    is_only_text = bool(cues) and not cues[-1].texts  # A cue may say nothing but a number.
    return not is_only_text and bool(_IDENTIFIER.fullmatch(text)) and (after_gap or touches_timing)


def _without_highlights(cues: list[_Cue], left_out: Counter[str]) -> Iterator[_Cue]:
    """Whisper can repeat a sentence in cue after cue, with the next word underlined in each."""
    sentence, reached = "", -1
    for cue in cues:
        text = " ".join(cue.texts)
        plain, mark = _STYLE.sub("", text), _HIGHLIGHT.search(text)
        place = mark.start() if mark else -1
        if plain == sentence and (place > reached or place < 0 <= reached):
            left_out["cues that repeat a sentence to highlight a word"] += 1
            reached = max(place, reached)
        else:
            sentence, reached = plain, place
            yield cue

"""WebVTT and SRT from Zoom, Teams and WhisperX."""

import html
import io
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from tdt_torch.errors import InputError
from tdt_torch.transcripts.file_turns import Reading, Turn, merge_by_speaker, one_session
from tdt_torch.transcripts.formats.typed import Known, Line, split_prefix, turn_starts
from tdt_torch.transcripts.spelling import seconds

TIMING = re.compile(r"\d[\d:.,]{2,20} {0,9}-{1,2}>")
_VOICE = re.compile(r"<v(?:\.[^\s<>]{1,80})?\s([^<>]{1,200})>")
# Only styling goes: `<laughter>` is a note, and `<3` is speech.
_STYLE = re.compile(r"</?(?:[vcibu]|font|lang|ruby|rt)(?:[. ][^<>]{0,200})?>|<\d[\d:.]{4,12}>")
_ENTITY = re.compile(r"&#?\w{1,8};")
_IDENTIFIER = re.compile(r"\d+|[\da-f-]{36}\S*")


def read(lines: Sequence[Line], source: str, known: Known, word: bool = False) -> Reading:
    left_out: Counter[str] = Counter()
    blocks = _blocks(lines, left_out)
    cues = []
    for (number, _), caption in zip(
        (block[0] for block in blocks), _parse(blocks, source), strict=True
    ):
        start = seconds(caption.start)
        payload = list(caption.lines)
        if word and len(payload) > 1 and not _VOICE.search(payload[0]):
            payload[0] = f"<v {payload[0]}>"  # Teams' older DOCX has the name on its own line
        unvoiced, *voiced = _VOICE.split("\n".join(payload))
        for speaker, speech in [("", unvoiced), *zip(voiced[::2], voiced[1::2], strict=True)]:
            texts = (unescape(_STYLE.sub("", text)).strip() for text in speech.split("\n"))
            name = " ".join(unescape(speaker).split())
            cues += [Turn(number, name, [text], start) for text in texts if text]
    if not any(cue.speaker for cue in cues):
        _name_from_prefixes(cues, known)
    return one_session(source, merge_by_speaker(cues), left_out)


def unescape(text: str) -> str:
    """Unlike `html.unescape`, leave the bare `&` of `this&nothing` alone."""
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


def _blocks(lines: Sequence[Line], left_out: Counter[str]) -> list[list[Line]]:
    """Each timing line with its text. The library would skip text after a stray empty line."""
    blocks: list[list[Line]] = []
    comment = False
    for i, (number, text) in enumerate(lines):
        after_gap = i == 0 or lines[i - 1][0] < number - 1
        before_timing = i + 1 < len(lines) and TIMING.match(lines[i + 1][1])
        if after_gap:
            comment = bool(re.match(r"(?:NOTE|STYLE|REGION)(?:\s|$)", text))
        if TIMING.match(text):
            blocks.append([(number, text)])
            comment = False
        elif before_timing and _is_identifier(lines, i, after_gap, blocks):
            continue
        elif blocks and not comment:
            blocks[-1].append((number, text))
        elif not text.startswith("WEBVTT"):
            left_out["headers and comments in subtitles"] += 1
    return blocks


def _is_identifier(
    lines: Sequence[Line], i: int, after_gap: bool, blocks: list[list[Line]]
) -> bool:
    number, text = lines[i]
    touches_timing = lines[i + 1][0] == number + 1
    if blocks and len(blocks[-1]) == 1 and not (after_gap and touches_timing):
        return False  # the only text of the cue before, even if that is a number
    if _IDENTIFIER.fullmatch(text):
        return after_gap or touches_timing
    return after_gap and touches_timing


def _parse(blocks: Sequence[list[Line]], source: str) -> list[Any]:
    import webvtt

    parts = ["WEBVTT"]
    for (_, timing), *payload in blocks:
        timing = re.sub(r"(?<!-)-{1,2}>", "-->", timing.replace(",", "."))  # SRT's comma
        parts += ["", timing, *(text.replace("-->", "--&gt;") for _, text in payload)]
        if not payload:
            parts.append("<c></c>")  # older versions of the library skip an empty cue
    try:
        captions = webvtt.from_buffer(io.StringIO("\n".join(parts))).captions
    except (webvtt.errors.MalformedCaptionError, ValueError):
        captions = []
    if len(captions) == len(blocks):
        return captions
    if len(blocks) == 1:
        raise InputError(
            f"{source}, line {blocks[0][0][0]}: a cue's times cannot be read. "
            "Write them as 00:01:02.000 --> 00:01:05.000."
        )
    return [caption for block in blocks for caption in _parse([block], source)]  # finds the line


def _name_from_prefixes(cues: list[Turn], known: Known) -> None:
    """Zoom and WhisperX start a cue with `Name:`."""
    texts = [cue.speech[0] for cue in cues]
    prefixes = [split_prefix(text.removeprefix("- ")) for text in texts]
    starts = turn_starts(texts, prefixes, known, cues=True)
    for cue, prefix, opens in zip(cues, prefixes, starts, strict=True):
        if prefix and opens:
            cue.speaker, cue.speech = prefix.name, [prefix.speech]

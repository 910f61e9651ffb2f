"""The grammar of a speaker's header:

    [turn number] [time] NAME [time] SEPARATOR [time] speech

A style is one kind of separator. Any line of speech may fit some style, so this module only lists
the possible readings of a line, and `speaker_lines` chooses among them.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from tdt_torch.transcripts.formats.lines import BARE_TIME, SURE_TIME, TIME, time_in
from tdt_torch.transcripts.spelling import DURATION

COLON, ALONE, BRACKETS = "colon", "alone", "brackets"

_LABEL = r"(?P<label>(?:[^:：\t]|(?<=\d):(?=\d)){1,100}?)"
# Among styles that fit a file equally well, the first wins.
_STYLES = {
    # This is neither the colon of `10:30` nor that of `https://`.
    COLON: r"(?P<label>[^:：\t]{1,90}+(?:(?<=\d):\d[^:：\t]{0,30}+){0,6}+)(?:[:：](?!//\S)|\t)",
    ALONE: r"(?P<label>(?:[^:：]|(?<=\d):(?=\d)){1,100}+)$",
    "time": rf"(?P<label>[^:：\t]{{1,70}}?(?:\s?{SURE_TIME}|\s\s{BARE_TIME}))(?![\d:])",
    BRACKETS: r"[\[(<{【（](?P<label>[^\[\]<>{}【】]{1,70}?)[\])>}】）](?!\))[:：]?",
    "dash": rf"{_LABEL}(?:\s?[–—―]|\s--?)",
    "hyphen": rf"{_LABEL}(?<!-)-\s",
    "sign": rf"{_LABEL}(?:\s[=|/]|[;>](?=\s)|(?<=^[A-Z])[.)](?=\s)|(?=「))",
    "gap": rf"{_LABEL}(?:\s\s|\u3000)",
    "capitals": r"(?P<label>Speaker \d+|[A-Z][A-Z\d_]{1,20}(?: [A-Z\d]{2,20}| \d){0,2})\.?\s",
}
_PATTERNS = {style: re.compile(pattern) for style, pattern in _STYLES.items()}
_LEAD = re.compile(
    rf"(?P<bullet>[-–•●*](?=\s))?[\s>#|*_]{{0,9}}(?:[\[(]?\d{{1,5}}[.)\]]?\s+(?=\S))??"
    rf"(?:(?P<time>{TIME})[\s:|*•–-]{{0,9}}|(?![\[(]?\d{{1,5}}[.)\]]?\s+\S))"
)
_NAME_AND_TIME = re.compile(
    rf"(?P<name>.*?)(?:[\s,|•·*–-]{{0,20}}(?P<time>{SURE_TIME}|(?<![\w:])(?:{TIME}|{DURATION})))?"
    r"[\s*_]*"
)
_TIME_FIRST = re.compile(
    rf"[\s*_]*(?:(?P<time>(?>{SURE_TIME}|{BARE_TIME}(?=\t)))(?:\s*[:|–-]?\s+|(?<=\W)|$))?"
)
_BRACKETED = re.compile(r"[\[【<(](.*)[\]】>)]")
_PUNCTUATED = re.compile(r".*(?:[?!…,;。？！，、]|\w{3}\.|[a-z]{2}\.)[\"”’]?")


@dataclass(slots=True)
class Header:
    style: str
    name: str
    start: float  # the time in the header's own line, or NaN
    speech: str  # the rest of that line


def colon_header(text: str) -> Header | None:
    """The line read as `NAME: speech`, which is by far the commonest style; None if it is not."""
    label, _, speech = text.partition(": ")
    if speech[:1].isalpha() and len(label) < 40 and (name := _plain_name(label)):
        return Header(COLON, name, math.nan, speech)
    return _read(COLON, *_after_lead(text))


@lru_cache(maxsize=4096)
def _plain_name(label: str) -> str:
    """The name, if the label is nothing more. Remembering this spares most lines the grammar."""
    header = _read(COLON, *_after_lead(f"{label}: x"))
    is_plain = header and header.style == COLON and header.name == label and header.speech == "x"
    return label if is_plain else ""


def other_headers(text: str) -> Iterator[Header]:
    """The line read in each other style that fits it."""
    rest = _after_lead(text)
    return filter(None, (_read(style, *rest) for style in _STYLES if style != COLON))


def without_time(text: str) -> str:
    """A line of speech less any time mark that opens it."""
    mark = _TIME_FIRST.match(text)
    return text[mark.end() :] if mark and mark["time"] else text


def _after_lead(text: str) -> tuple[str, float, bool]:
    """The line from its name on, with the time before the name and whether a bullet opens it."""
    lead = None if text[0].isalpha() else _LEAD.match(text)
    if not lead:
        return text, math.nan, False
    return text[lead.end() :], time_in(lead["time"] or ""), bool(lead["bullet"])


def _read(style: str, text: str, start: float, bullet: bool) -> Header | None:
    match = _PATTERNS[style].match(text)
    name, time = _name_and_time(match["label"], style) if match else ("", math.nan)
    if not match or not name:
        return None
    speech = text[match.end() :]
    if style == COLON and speech[:1] != " " and name.islower() and re.match("[a-z:]", speech):
        style = "colon in a word"  # Conversation analysts stretch a sound thus: `we:ll`.
    speech = speech.removesuffix("|") if style == "sign" else speech  # A table ends its rows so.
    start, speech = time if math.isnan(start) else start, speech.strip()
    if not speech[:1].isalpha() and (mark := _TIME_FIRST.match(speech)):
        start = time_in(mark["time"] or "") if math.isnan(start) else start
        speech = speech[mark.end() :] if mark["time"] else speech.removeprefix("**").lstrip()
    return Header(f"{style} after a bullet" if bullet else style, name, start, speech)


@lru_cache(maxsize=4096)
def _name_and_time(label: str, style: str) -> tuple[str, float]:
    """Split what stands before the separator. The name is empty if it cannot be one."""
    parts = _NAME_AND_TIME.fullmatch(label)
    name = " ".join(parts["name"].split()) if parts else ""
    if (inside := _BRACKETED.fullmatch(name)) and _is_balanced(inside[1]):
        name = inside[1].strip()
    is_speech = name.startswith("//") or (style != COLON and _PUNCTUATED.fullmatch(name))
    if not parts or is_speech or not _is_balanced(name) or not re.search(r"\w", name):
        return "", math.nan
    return name, time_in(parts["time"] or "")


def _is_balanced(name: str) -> bool:
    return not re.search(r"[\[\]()<>]", re.sub(r"\([^()]*\)|\[[^\[\]]*\]|<[^<>]*>", "", name))

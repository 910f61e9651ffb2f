"""The grammar of a speaker's header:

    [turn number] [time] NAME [time] SEPARATOR [time] speech

A style is one kind of separator. Any line of speech may fit some style, so this module only lists
the possible readings of a line, and `speaker_lines` chooses among them.
"""

import math
import re
from dataclasses import dataclass
from functools import lru_cache

from tdt_torch.transcripts.formats.lines import BARE_TIME, SURE_TIME, TIME, time_in
from tdt_torch.transcripts.formats.names import is_balanced
from tdt_torch.transcripts.spelling import DURATION

COLON, ALONE, BRACKETS = "colon", "alone", "brackets"

_LABEL = r"(?P<label>(?:[^:：\t]|(?<=\d):(?=\d)){1,100}?)"
# Among styles that fit a file equally well, the first wins.
_SEPARATED = {
    # This is neither the colon of `10:30` nor that of `https://`.
    COLON: r"(?P<label>[^:：\t]{1,90}+(?:(?<=\d):\d[^:：\t]{0,30}+){0,6}+)"
    r"(?:[:：](?!//\S)(?:-(?= ))?|\t)",
    ALONE: r"(?=.{1,100}+$(?<![?!,。？])(?<![a-z]{2}\.))(?P<label>(?:[^:：]++|(?<=\d):(?=\d))++)$",
    "time": rf"(?P<label>[^:：\t]{{1,70}}?(?:\s?{SURE_TIME}|\s\s{BARE_TIME}))(?![\d:])",
    BRACKETS: r"[\[(<{【（](?P<label>[^\[\]<>{}【】]{1,70}?)[\])>}】）](?!\))[:：]?",
    "dash": rf"{_LABEL}\s(?:[–—―→»]|--?>?)",
    "close dash": rf"{_LABEL}(?:[–—―]|--)",  # In most files this marks a word broken off.
    "hyphen": rf"{_LABEL}(?<!-)-\s",
    "sign": rf"{_LABEL}(?:\s[=|/]|(?:;|>>?)(?=\s)|(?=「))",
    "stop": r"(?P<label>[A-Z]|(?i:therapist|counsell?or|client|patient|interviewe[re]))[.)]\s",
    "gap": rf"{_LABEL}(?:\s\s|\u3000)",
    "capitals": r"(?P<label>Speaker \d+|[A-Z][A-Z\d_]{1,20}(?: [A-Z\d]{2,20}| \d){0,2})\.?\s",
}
_PATTERNS = {style: re.compile(pattern) for style, pattern in _SEPARATED.items()}
OTHER_STYLES = [style for style in _PATTERNS if style != COLON]
_NUMBER = r"[\[(]?\d{1,5}[.)\]]?\s++"
# A number is a name where only a time or more digits follow it, as in `1234 (0:05):`.
_TURN_NUMBER = rf"{_NUMBER}(?!(?>{TIME})(?::|$)|[\d -]+(?::\s|$|\s+{TIME}))"
_NUMBER_FIRST = re.compile(_NUMBER)
_LEAD = re.compile(
    rf"(?P<bullet>[-–•●*](?=\s))?[\s>#|*_]{{0,9}}(?:{_TURN_NUMBER})?"
    rf"(?:(?P<time>{TIME})[\s:|*•–-]{{0,9}})?"
)
_NAME_AND_TIME = re.compile(
    rf"(?:(?P<before>{BARE_TIME}) )?(?P<name>.*?)"
    rf"(?:(?: at |[\s,|•·*@–-]{{0,20}})(?P<time>{SURE_TIME}|(?<![\w:])(?:{TIME}|{DURATION})))?"
    r"[\s*_]*"
)
_TIME_FIRST = re.compile(
    rf"[\s*_]*(?:(?P<time>(?>{SURE_TIME}|{BARE_TIME}(?=\t)))(?:\s*[:|–-]?\s+|(?<=\W)|$))?"
)
_EMPHASIS_END = re.compile(r"^(?:\*\*\s*|[*_]\s+)")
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
    if ":" not in text and "\t" not in text and "：" not in text:
        return None
    label, _, speech = text.partition(": ")
    if speech[:1].isalpha() and len(label) < 60 and (header := _colon_label(label)):
        return Header(header.style, header.name, header.start, speech)
    return _read(COLON, *_after_lead(text))


@lru_cache(maxsize=16384)
def _colon_label(label: str) -> Header | None:
    """The header, if it is the whole label. Remembering this spares most lines the grammar."""
    header = _read(COLON, *_after_lead(f"{label}: x"))
    return header if header and header.speech == "x" else None


def header_in(style: str, text: str) -> Header | None:
    """The line read in one of OTHER_STYLES; None if it does not fit."""
    header = _read(style, *_after_lead(text))
    if header is None and style in (BRACKETS, "dash") and _NUMBER_FIRST.match(text):
        return _read(style, text, math.nan, False)  # The number is the name, as in `[2] words`.
    return header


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
        speech = speech[mark.end() :] if mark["time"] else _EMPHASIS_END.sub("", speech)
    return Header(f"{style} after a bullet" if bullet else style, name, start, speech)


@lru_cache(maxsize=16384)
def _name_and_time(label: str, style: str) -> tuple[str, float]:
    """Split what stands before the separator. The name is empty if it cannot be one."""
    parts = _NAME_AND_TIME.fullmatch(label)
    if not parts:
        return "", math.nan
    name, time = " ".join(parts["name"].split()), parts["time"] or parts["before"] or ""
    if (inside := _BRACKETED.fullmatch(name)) and is_balanced(inside[1]):
        name = inside[1].strip()
    may_be_punctuated = style == COLON or (style == ALONE and "  " in label and time)
    is_speech = name.startswith("//") or (_PUNCTUATED.fullmatch(name) and not may_be_punctuated)
    # A meeting's program may cut a long name short, inside its brackets.
    is_cut = name[:1].isupper() and not re.search(r"[\])>]", name)
    if is_speech or not (is_balanced(name) or is_cut) or not re.search(r"\w", name):
        return "", math.nan
    return name, time_in(time)

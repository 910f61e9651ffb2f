"""A document as lines of words, with its time marks and line numbers taken out."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from tdt_torch.transcripts.spelling import DURATION, seconds

# The seconds may be followed by a fraction, by a video's frames or by f4's `-3` for tenths.
CLOCK = r"\d{1,3}:\d{1,2}(?::\d{1,2}(?:[:;]\d\d|-\d(?![\d:]))?)?(?:[.,]\d{1,6})?"
_MOMENT = rf"(?:\d{{1,4}}[./-]\d\d?[./-]\d{{1,4}},?[ T])?{CLOCK}(?:(?:\s?(?:AM|PM|pm)|am)\b)?"
_TO = r"\s{0,3}(?:-{1,2}>?|[–—→~\t]|to)\s{0,3}"
BARE_TIME = rf"{_MOMENT}(?:{_TO}{_MOMENT})?"
_IN_SECONDS = rf"\d{{1,5}}\.\d{{1,3}}s?{_TO}\d{{1,5}}\.\d{{1,3}}s?"
# Nobody says these, whereas a bare `10:30` may well be speech.
SURE_TIME = (
    rf"(?:[\[(（【{{<#]{{1,2}} ?(?:{BARE_TIME}|{_IN_SECONDS}) ?[\])）】}}>#]{{1,2}}"
    rf"|(?=\d+:\d+[:.]\d){BARE_TIME}|{_IN_SECONDS}(?=\s)|{DURATION}{CLOCK})"
)
TIME = rf"(?:{SURE_TIME}|@?{BARE_TIME})"

_FIRST_TIME = re.compile(rf"{CLOCK}|{DURATION}$|(?<![\d.])\d+\.\d+(?![\d.])")
_TIME_ALONE = re.compile(
    rf"(?:[#*_ =–—-]{{0,9}}?|(?i:time ?(?:stamp|code)?):? )(?:(?P<sure>{SURE_TIME})|{BARE_TIME})"
    r"[*_: =–—-]{0,9}"
)
_MARK_IN_LINE = re.compile(rf"(#{CLOCK}#(?!:)|(?<=[.?!] )\d\d:\d\d:\d\d$)")
_NUMBER = re.compile(r"(?:\{[\d:]+\}\s+)?(\d{1,5})(?:[.):|]?(?:\s+|$)|[.):](?=[^\W\d]))")
# A terminal's colours and the marks that copying leaves would hide a header.
_COLOUR, _MARKS = re.compile(r"\x1b\[[\d;]{0,20}m"), "\u200b\u200e\u200f\u202a\u202c\ufeff"
_SENTENCE_ENDS = tuple(".?!…)]>\"”'’»«-–—/。？！」）")


@dataclass(slots=True)
class Line:
    number: int
    text: str  # stripped, and not empty
    time: float = math.nan  # of a mark that stood just before it


def split_lines(text: str) -> list[Line]:
    """The lines of a text that are not empty."""
    lines = (line.lstrip(_MARKS).strip() for line in _COLOUR.sub("", text).split("\n"))
    numbered = enumerate(lines, 1)
    return [Line(number, line) for number, line in numbered if line]


@lru_cache(maxsize=16384)
def time_in(text: str) -> float:
    """The first time in a mark such as `[0:05 - 0:09]`, in seconds; NaN if there is none."""
    found = _FIRST_TIME.search(text)
    return seconds(found[0]) if found else math.nan


def is_finished(text: str) -> bool:
    """Whether the text ends as a sentence or a note does."""
    return text.endswith(_SENTENCE_ENDS)


def without_margins(lines: list[Line], left_out: Counter[str]) -> list[Line]:
    """The lines less their line numbers, with each time mark moved into the next line's `time`.

    What is taken out is counted in `left_out`.
    """
    if all(x.text[0].isalpha() and not x.text[-1].isdigit() and "#" not in x.text for x in lines):
        return lines
    lines = _without_numbers(lines, left_out)
    if any(_MARK_IN_LINE.search(x.text) for x in lines if "#" in x.text or x.text[-1].isdigit()):
        pieces = ((x.number, piece.strip()) for x in lines for piece in _MARK_IN_LINE.split(x.text))
        lines = [Line(number, piece) for number, piece in pieces if piece]
    marks = [_TIME_ALONE.fullmatch(line.text) for line in lines]
    bare = sum(1 for mark in marks if mark and not mark["sure"])
    kept, time = [], math.nan
    for i, (line, mark) in enumerate(zip(lines, marks, strict=True)):
        if mark and (mark["sure"] or bare >= min(4, max(2, len(lines) / 4)) or _opens(lines, i)):
            time = time_in(line.text)
        else:
            kept.append(line if math.isnan(time) else Line(line.number, line.text, time))
            time = math.nan
    return kept


def _opens(lines: list[Line], i: int) -> bool:
    """Whether line `i` stands between a finished sentence and a new one."""
    inside = 0 < i < len(lines) - 1
    return inside and is_finished(lines[i - 1].text) and lines[i + 1].text[0].isupper()


def _without_numbers(lines: list[Line], left_out: Counter[str]) -> list[Line]:
    """Line numbers count up through the file, on most lines or on every fifth. A list does not."""
    numbered = [(i, match) for i, line in enumerate(lines) if (match := _NUMBER.match(line.text))]
    rests: dict[int, str] = {}
    covered = 0
    for pair in pairwise(numbered):
        (i, first), (j, second) = pair
        step = int(second[1]) - int(first[1])
        if step in (1, j - i, lines[j].number - lines[i].number):
            rests |= {k: m.string[: m.start(1)] + m.string[m.end() :] for k, m in pair}
            covered += j - i
    # Speakers called 1 and 2 count up too, but only so far.
    distinct = len({match[1] for _, match in numbered})
    if len(rests) < 3 or covered < len(lines) / 2 or distinct < min(len(numbered), 6):
        return lines
    left_out["line numbers"] += len(rests)
    texts = ((line.number, rests.get(i, line.text).strip()) for i, line in enumerate(lines))
    return [Line(number, text) for number, text in texts if text]

"""When two spellings are one thing: names, session ids and times."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

_PUNCTUATION = str.maketrans("‘’“”–—", "''\"\"--", "\u200b\u200e\u200f\ufeff\u00ad")
_FILE_ENDING = re.compile(
    r"([._ ]transcript|_otter[._]ai)?"
    r"(\.(txt|docx?|vtt|srt|csv|tsv|xlsx|jsonl?|html?|pdf|rtf|cha)(\.gz)?)?$"
)
_CLOCK = re.compile(
    r"(?:0 days )?(?:(\d{1,4}):)?(\d{1,4}):(\d{1,2}(?:\.\d+)?)(?:[:;]\d\d|-(\d))?"
    r"|(\d+(?:\.\d*)?(?:e[+-]?\d\d?)?)"
)
_UNITS = {
    3600: "hours?|h|stunden?|uur|horas?|heures?|or[ae]",
    60: "minut(?:e[ns]?|os?|i)|minuut|min|m",
    1: "se[ck]ond(?:e[ns]?|[ios])?|se[gk]und(?:en?|os?)|sec|s",
}
DURATION = rf"(?i:\d{{1,4}} ?(?:{'|'.join(_UNITS.values())})(?![a-z]) ?){{1,3}}"  # `1 minute 5 s`
_EXCEL_ESCAPE = re.compile(r"_x00[01][\dA-Fa-f]_")  # A workbook stores a line break as `_x000D_`.


def tidy(text: str) -> str:
    """The text with single spaces, and one form for each accented letter."""
    return " ".join(unicodedata.normalize("NFC", _EXCEL_ESCAPE.sub(" ", text)).split())


def tidy_speech(text: str) -> str:
    """`tidy`, but it skips the slow part where it can, so inner double spaces may stay."""
    if "\n" in text or "\xa0" in text or "_" in text:
        return tidy(text)
    return unicodedata.normalize("NFC", text).strip()


def fold(name: str) -> str:
    """One form for names that differ in letter case, spacing or typography."""
    return " ".join(unicodedata.normalize("NFKC", name).translate(_PUNCTUATION).casefold().split())


def unaccented(word: str) -> str:
    """The word less the accents of its Latin letters."""
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word))
    return unicodedata.normalize("NFC", plain)


def fold_label(label: str) -> str:
    """One form for labels that differ as `fold` allows, or in spaces or a final full stop."""
    return fold(label).replace(" ", "").removesuffix(".")


def fold_session(session: str) -> str:
    """One form for `007`, Excel's `7` and `007.txt`."""
    name = _FILE_ENDING.sub("", fold(session).replace("\\", "/"), count=1)
    number = re.fullmatch(r"(\d+)(?:[.,]0+)?", name)
    return (number[1].lstrip("0") or "0") if number else name


def seconds(time: str) -> float:
    """`75.5`, `1:15.5`, `#0:01:15-5#` or `1 min 15 s` as seconds; NaN for anything else.

    A video's frames, as in `00:01:15:12`, are ignored, since their rate is unknown.
    """
    time = unicodedata.normalize("NFKC", time[:40]).lower().strip("[]()# ").replace(",", ".")
    if clock := _CLOCK.fullmatch(time.removesuffix("s")):
        hours, minutes, rest, tenths, plain = clock.groups(default="0")
        whole = int(hours) * 3600 + int(minutes) * 60
        return whole + float(rest) + int(tenths) / 10 + float(plain)
    if not re.fullmatch(DURATION, time):
        return math.nan
    counts = ((size, re.search(rf"(\d+) ?(?:{u})(?![a-z])", time)) for size, u in _UNITS.items())
    return float(sum(size * int(count[1]) for size, count in counts if count))


def units_per_second(lengths: Iterable[float], texts: Iterable[str]) -> int:
    """1,000 if the times that it took to say `texts` are in milliseconds, and otherwise 1."""
    paces = [
        time / len(text) for time, text in zip(lengths, texts, strict=True) if text and time > 0
    ]
    # A letter takes about 0.07 s. The cut lies far above the slowest talk and below the fastest.
    return 1000 if paces and np.median(paces) > 10 else 1


def each(cells: np.ndarray, convert: Callable[[str], Any], dtype: type = object) -> np.ndarray:
    """Convert a column, calling `convert` once for each distinct cell."""
    codes, distinct = pd.factorize(cells)
    return np.array([convert(cell) for cell in distinct], dtype=dtype)[codes]

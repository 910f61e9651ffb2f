"""When two spellings are one thing: names, session ids and times."""

import math
import re
import unicodedata
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

_PUNCTUATION = str.maketrans("‘’“”–—", "''\"\"--", "\u200b\u200e\u200f\ufeff\u00ad")
_FILE_ENDING = re.compile(
    r"([._ ]transcript|_otter[._]ai)?(\.(txt|docx?|vtt|srt|csv|tsv|xlsx|jsonl?|html?|pdf)(\.gz)?)?$"
)
_CLOCK = re.compile(r"(?:(\d{1,4}):)?(\d{1,4}):(\d{1,2}(?:\.\d+)?)|(\d+(?:\.\d*)?(?:e[+-]?\d\d?)?)")


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def tidy_speech(text: str) -> str:
    """`tidy`, but it skips the slow part where it can, so inner double spaces may stay."""
    if "\n" in text or "\xa0" in text:
        return tidy(text)
    return unicodedata.normalize("NFC", text).strip()


def fold(name: str) -> str:
    """One form for names that differ in letter case, spacing or typography."""
    return " ".join(unicodedata.normalize("NFKC", name).translate(_PUNCTUATION).casefold().split())


def fold_label(label: str) -> str:
    return fold(label).replace(" ", "").removesuffix(".")


def fold_session(session: str) -> str:
    """One form for `007`, Excel's `7` and `007.txt`."""
    name = _FILE_ENDING.sub("", fold(session).replace("\\", "/"), count=1)
    number = re.fullmatch(r"(\d+)(?:[.,]0+)?", name)
    return (number[1].lstrip("0") or "0") if number else name


def seconds(time: str) -> float:
    """`75.5`, `1:15.5` or `0:01:15,5` as seconds; NaN for anything else."""
    clock = _CLOCK.fullmatch(time[:30].lower().strip("[]() ").replace(",", "."))
    if not clock:
        return math.nan
    hours, minutes, rest, plain = clock.groups()
    return float(plain) if plain else int(hours or 0) * 3600 + int(minutes) * 60 + float(rest)


def each(cells: np.ndarray, convert: Callable[[str], Any], dtype: type = object) -> np.ndarray:
    """Convert a column, calling `convert` once for each distinct cell."""
    codes, distinct = pd.factorize(cells)
    return np.array([convert(cell) for cell in distinct], dtype=dtype)[codes]

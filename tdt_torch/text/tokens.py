"""Text to tokens, as numbers."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from tdt_torch.text.language import Language

# \w leaves out combining accents and the vowel signs of Hebrew, Arabic and the Indic scripts.
LETTER = r"[\w\u0300-\u036f\u05b0-\u05c7\u064b-\u065f\u0900-\u0963\u0971-\u0eff]"
WORD = rf"{LETTER}+(?:'{LETTER}+)*"
SYLLABLE = re.compile("[\u3041-\ud7a3\U00020000-\U000323af]")  # Chinese, Japanese or Korean
SENTENCE_END = '.?!:"“„«。'
NOTE = re.compile(r"\[[^\[\]]{0,300}\]|\{[^{}]{0,300}\}|\([^()]{0,80}\)|</?\w[^<>]{0,80}>")
POSSESSIVE = re.compile(r"'s\b")
TITLES = frozenset("dr mr mrs ms prof herr frau dhr mevr sr sra dra mme dott sig".split())
PLAIN_MARKS = str.maketrans("’‘【】", "''[]")
# This marks an address, a handle or a code, but not a measure such as "20-year-old".
CODE = re.compile(r"[@_\\]|://|www\.|\w\.(?:com|org|net|edu|gov|co|[a-z]{2})\b|\d", re.IGNORECASE)
MEASURE = re.compile(r"\W*\d{1,3}(?:-[a-z]+)+\W*")
TURNS_AT_ONCE = 5_000
TURN_END = "\ud800\ud800"  # no decoded text holds this

# How a token was written. It is UNTELLING at a sentence's start, and in a turn of one case.
UNTELLING, LOWER_CASE, CAPITALISED, IN_CODE = range(4)


@dataclass(frozen=True)
class Tokens:
    """Every word of every turn, in its counted form and unfiltered."""

    types: list[str]
    ids: np.ndarray  # [num_tokens], positions in `types`
    offsets: np.ndarray  # [num_turns + 1], where each turn starts in `ids`
    writing: np.ndarray  # [num_tokens], UNTELLING, LOWER_CASE, CAPITALISED or IN_CODE

    def positions_in(self, words: Iterable[str]) -> np.ndarray:
        """[num_types]: each type's position among the words, or -1."""
        position_of = {word: position for position, word in enumerate(words)}
        return np.array([position_of.get(word, -1) for word in self.types], np.int32)


class Batch(NamedTuple):
    """Some turns' words and sentence marks, as they were written."""

    forms: np.ndarray  # [num_written]
    in_code: np.ndarray  # [num_written], whether each stood in an address or a code
    sizes: np.ndarray  # [num_turns]


@cache
def _tokenizer(pattern: str) -> Callable[[str], list[str]]:
    from nltk.tokenize import RegexpTokenizer  # a second to import, which cached runs save

    return RegexpTokenizer(pattern).tokenize


def _normalise(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFKC", text.replace("´", "'")).translate(PLAIN_MARKS)


def _spaced(text: str, language: Language) -> str:
    return text if language.add_spaces is str else language.add_spaces(_normalise(text))


def counted_form(word: str, language: Language) -> str:
    """The form in which a written word is counted: "Son's" is "son", and "Mütter" is "mutter"."""
    return language.lemma(_normalise(word).lower().removesuffix("'s"))


def written_words(text: str) -> list[str]:
    """The words of a text in lower case, as its spaces and punctuation divide them."""
    return _tokenizer(WORD)(POSSESSIVE.sub("", _normalise(text).lower()))


def counted_words(text: str, language: Language) -> list[str]:
    """Every word of a text in that language, in the form in which it is counted."""
    return list(map(language.lemma, written_words(_spaced(text, language))))


def tokenise(texts: Sequence[str], language: Language, drop_notes: bool = True) -> Tokens:
    """Cut each turn's text into words, leaving out transcribers' notes if asked to.

    Text is cut at spaces first, so that the tokenizer sees each distinct piece once.
    """
    piece_ids: dict[str, int] = defaultdict(count().__next__)
    turn_end = piece_ids[TURN_END]
    batches = []
    for start in range(0, len(texts), TURNS_AT_ONCE):
        batch = [_spaced(text, language) for text in texts[start : start + TURNS_AT_ONCE]]
        if drop_notes:
            batch = [NOTE.sub(" ", text) if _has_bracket(text) else text for text in batch]
        pieces = f" {TURN_END} ".join([*batch, ""]).split()
        batches.append(np.fromiter(map(piece_ids.__getitem__, pieces), np.int32, len(pieces)))

    form_ids: dict[str, int] = defaultdict(count().__next__)
    split_words = _tokenizer(f"{WORD}|[{SENTENCE_END}]")
    split_pieces = [
        [piece] if piece.isalpha() else split_words(piece) for piece in map(_normalise, piece_ids)
    ]
    forms = np.fromiter(map(form_ids.__getitem__, chain.from_iterable(split_pieces)), np.int32)
    sizes = np.fromiter(map(len, split_pieces), np.int32)
    ends = sizes.cumsum(dtype=np.int32)
    in_code = np.repeat(np.fromiter(map(_is_code, piece_ids), bool), sizes)

    def written_forms(pieces: np.ndarray) -> Batch:
        stops = sizes[pieces].cumsum(dtype=np.int32)
        at = np.arange(stops[-1], dtype=np.int32) + np.repeat(ends[pieces] - stops, sizes[pieces])
        return Batch(forms[at], in_code[at], np.diff(stops[pieces == turn_end], prepend=0))

    return _merge_forms(list(form_ids), map(written_forms, batches), language)


def _has_bracket(text: str) -> bool:
    return "[" in text or "(" in text or "<" in text or "{" in text


def _is_code(piece: str) -> bool:
    return not piece.isalpha() and bool(CODE.search(piece)) and not MEASURE.fullmatch(piece)


def _merge_forms(forms: list[str], batches: Iterable[Batch], language: Language) -> Tokens:
    """Merge the written forms of each word and drop the marks, noting how each was written."""
    type_ids: dict[str, int] = defaultdict(count().__next__)
    type_of = np.array(
        [-1 if f in SENTENCE_END else type_ids[counted_form(f, language)] for f in forms], np.int32
    )
    is_lower = np.array([form.islower() for form in forms], bool)
    is_upper = np.array([_has_telling_capital(form) for form in forms], bool)
    is_capital = np.array([form[0].isupper() for form in forms], bool)
    is_title = np.array([form.lower() in TITLES for form in forms], bool)

    ids, writings, lengths = [np.empty(0, np.int32)], [np.empty(0, np.uint8)], [np.zeros(1, int)]
    for form, in_code, sizes in batches:
        turn = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        word, lower = type_of[form], is_lower[form]
        is_word = word >= 0
        opens = np.ones(len(form), bool)
        opens[1:] = ~is_word[:-1] | (turn[1:] != turn[:-1])
        opens[2:] &= ~is_title[form[:-2]]  # the stop in "Dr. Brown" ends no sentence
        has_capitals = np.bincount(turn[is_capital[form] & opens], minlength=len(sizes)) > 0
        has_lower = np.bincount(turn[lower], minlength=len(sizes)) > 0
        writing = np.full(len(form), UNTELLING, np.uint8)
        writing[lower & has_capitals[turn]] = LOWER_CASE
        writing[is_upper[form] & ~opens & has_lower[turn]] = CAPITALISED
        writing[in_code] = IN_CODE
        ids.append(word[is_word])
        writings.append(writing[is_word])
        lengths.append(sizes - np.bincount(turn[~is_word], minlength=len(sizes)))
    offsets = np.concatenate(lengths).cumsum()
    return Tokens(list(type_ids), np.concatenate(ids), offsets, np.concatenate(writings))


def _has_telling_capital(form: str) -> bool:
    # "I" and "I'm" keep their capital even where names lose theirs.
    return form != form.lower() and form != "I" and not form.startswith("I'")

"""Tokens to a vocabulary and a sparse table of turns by words."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from tdt_torch.errors import require
from tdt_torch.text.language import Language
from tdt_torch.text.languages import language_of
from tdt_torch.text.options import PARTS_OF_SPEECH, TextOptions
from tdt_torch.text.tokens import SYLLABLE, Tokens, counted_form


@dataclass(frozen=True)
class Vocabulary:
    """The words that a model counts, and which of them a run may show."""

    words: list[str]  # commonest first
    hidden: np.ndarray  # [num_words], the words that no listing shows
    removed: dict[str, list[str]]  # by the reason
    language: str = "en"
    vetted: bool = True  # False where `hidden` comes from an older and laxer rule
    phrases: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))  # see phrases.py

    @cached_property
    def is_content(self) -> dict[str, bool]:
        """For each word that was read, whether only its frequency could have removed it."""
        groups = [("", self.words), *self.removed.items()]
        return {word: why in ("", "rare", "commonest") for why, words in groups for word in words}


def choose_vocabulary(tokens: Tokens, language: Language, options: TextOptions) -> Vocabulary:
    """The tokens' words that pass the options' filters, and those that each filter removed.

    Every word is hidden until `listing.vet` has seen the evidence for it.
    """
    reasons = _reasons_to_remove(tokens.types, language, options)
    candidates = np.flatnonzero(reasons == "")
    bags = count_words(tokens, [tokens.types[position] for position in candidates])
    turns_with = np.bincount(bags.indices, minlength=len(candidates))
    reasons[candidates[turns_with < options.min_turns]] = "rare"

    frequency = dict(zip(candidates.tolist(), bags.sum(axis=0).tolist(), strict=True))
    ranked = sorted(
        np.flatnonzero(reasons == "").tolist(), key=lambda at: (-frequency[at], tokens.types[at])
    )
    reasons[ranked[: options.drop_commonest]] = "commonest"
    kept = np.array(ranked[options.drop_commonest :], int)
    require(
        len(kept) > 0,
        f"No word is left after filtering ({len(tokens.types):,} distinct words were read). "
        "Give more transcripts, or lower text.min_turns and text.drop_commonest.",
    )

    types = np.array(tokens.types, object)
    removed = {why: sorted(types[reasons == why]) for why in sorted(set(reasons) - {""})}
    return Vocabulary(types[kept].tolist(), np.ones(len(kept), bool), removed, language.code)


def content_words(types: list[str], vocabulary: Vocabulary, options: TextOptions) -> list[str]:
    """Those of the words that say what a turn is about, however rare or new they are."""
    known = vocabulary.is_content
    new = [word for word in types if word not in known]
    reasons = _reasons_to_remove(new, language_of(vocabulary.language), options)
    passed = {word for word, reason in zip(new, reasons, strict=True) if not reason}
    return [word for word in types if known.get(word) or word in passed]


def count_words(tokens: Tokens, words: list[str]) -> csr_array:
    """The bags of words, [num_turns, num_words]. Other words are left out."""
    return count_columns(tokens, tokens.positions_in(words), len(words))


def count_columns(tokens: Tokens, column_of_type: np.ndarray, num_words: int) -> csr_array:
    """The same, given each of the tokens' types' position among the words, or -1."""
    columns = column_of_type[tokens.ids]
    kept = np.flatnonzero(columns >= 0)
    starts = np.searchsorted(kept, tokens.offsets).astype(np.int32)
    bags = csr_array(
        (np.ones(len(kept), np.float32), columns[kept], starts), shape=(len(starts) - 1, num_words)
    )
    bags.sum_duplicates()
    return bags


def _reasons_to_remove(types: list[str], language: Language, options: TextOptions) -> np.ndarray:
    """Why each word goes, whatever its frequency; "" where it stays."""
    wanted_tags = {PARTS_OF_SPEECH[part] for part in options.parts_of_speech}
    extra = {counted_form(word, language) for word in options.extra_stop_words}

    def reason(word: str, penn_tag: str | None) -> str:
        if options.drop_fillers and language.is_filler(word):
            return "filler"
        if word in extra or (options.drop_stop_words and language.is_stop_word(word)):
            return "stop word"
        if options.drop_light_words and word in language.light_words:
            return "light word"
        if options.drop_numbers and language.is_number(word):
            return "number"
        if _letters(word) < options.min_letters:
            return "short"
        if language.tag is None:
            return "" if options.keep_unknown or language.is_ordinary(word) else "unknown"
        if penn_tag is None:
            return "" if options.keep_unknown else "unknown"
        return "part of speech" if wanted_tags and penn_tag[:2] not in wanted_tags else ""

    tags = language.tag(types) if language.tag else [None] * len(types)
    return np.array(list(map(reason, types, tags)), object)


def _letters(word: str) -> int:
    """A Chinese, Japanese or Korean character is a syllable, and can be a whole word."""
    return len(word) + (0 if word.isascii() else 2 * len(SYLLABLE.findall(word)))

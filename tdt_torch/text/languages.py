"""The languages that transcripts can be in, and which one a text is in."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from tdt_torch.errors import require
from tdt_torch.text.english import ENGLISH
from tdt_torch.text.language import Language
from tdt_torch.text.tokens import NOTE, counted_words, written_words

SAMPLED_TURNS, SAMPLED_CHARACTERS = 200, 200  # the characters are of each turn
# Half of English talk is English function words, and under a fifth of its neighbours' talk.
PLAINLY_ENGLISH = 0.35
SOME_FUNCTION_WORDS, MOST_WORDS, SURE = 0.1, 0.6, 0.9
TELLING_LETTERS = 5  # a shorter made-up word is often in a dictionary by chance
NOT_SPOKEN = ("la", "eo", "vo")  # placeholder text resembles these


@cache
def language_of(code: str) -> Language:
    """The language with that ISO 639-1 code."""
    if code == ENGLISH.code:
        return ENGLISH
    from stopwordsiso import has_lang

    from tdt_torch.text.other_languages import build_language  # slow to import

    require(
        has_lang(code) or code in _identifier().labels,
        f"text.language={code} is no language that is known here. Use auto, or an ISO 639-1 code "
        "such as de, ja or zh.",
    )
    return build_language(code)


def detect_language(texts: Sequence[str]) -> Language | None:
    """The language of most of these turns, judged by an even sample, or None if that is unsure."""
    turns = texts[:: max(1, len(texts) // SAMPLED_TURNS)]
    length = SAMPLED_CHARACTERS * max(1, SAMPLED_TURNS // max(1, len(turns)))
    sample = " ".join(NOTE.sub(" ", turn[:length]) for turn in turns).lower()
    # This spares an English run the half second that the identifier takes to load.
    if _share(written_words(sample), ENGLISH.is_stop_word) >= PLAINLY_ENGLISH:
        return ENGLISH
    code, confidence = _identifier().classify(sample)
    if len(code) > 2 or code in NOT_SPOKEN:
        return None
    # The identifier is often sure of made-up words, and never sure between close languages such
    # as Bosnian and Croatian. So the language's own words must bear it out.
    language = language_of(code)
    words = counted_words(sample, language)
    has_grammar = _share(words, language.is_stop_word) >= SOME_FUNCTION_WORDS
    if confidence >= SURE and (has_grammar or not sample.isascii()):
        return language
    longer = [word for word in words if len(word) >= TELLING_LETTERS]
    return language if has_grammar and _share(longer, language.is_ordinary) >= MOST_WORDS else None


def _share(words: list[str], is_counted: Callable[[str], bool]) -> float:
    return sum(map(is_counted, words)) / max(1, len(words))


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    # Longer codes are dialects, which go to their nearest language, and "zxx", which is none.
    identifier.set_languages([code for code in identifier.labels if len(code) == 2] + ["zxx"])
    return identifier

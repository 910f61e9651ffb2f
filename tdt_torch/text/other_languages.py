"""Every language but English, made from libraries and, for the tested ones, from word_lists/.

A list's key is a field of `Language`, or `function_words`, `fillers` or `numbers`. Words have
spaces between them, and phrases have commas.
"""

import re
import tomllib
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from importlib.resources import files

from icu4py.breakers import WordBreaker
from stopwordsiso import stopwords

from tdt_torch.text.dictionary import Dictionary
from tdt_torch.text.language import Language
from tdt_torch.text.names import given_names
from tdt_torch.text.tokens import counted_words

CAPITALISING_NOUNS = frozenset({"de", "lb"})
ELIDING = frozenset({"ca", "fr", "it"})
UNSPACED = frozenset({"ja", "km", "lo", "my", "th", "zh"})
# These are Thai, Lao, Burmese, Khmer, kana and the Chinese characters.
UNSPACED_RUN = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff々\u3041-\u30fa\u30fc\u3400-\u9fff"
    "\U00020000-\U000323af]+"
)
# ICU cuts the endings off Japanese verbs and adjectives, in pieces that are seldom words.
JAPANESE_ENDING = re.compile(
    "[\u3041-\u309f]{1,2}|[\u3041-\u309f]+(?:ま[しすせ]?|で[しす]|っ[たて]?|てい|んで|なく)"
)
HESITATION = re.compile(r"m*h*m+|[aeouäö]+h+m*|ok(?:ay)?")
SHORT = 3  # letters
REMEMBERED_LEMMAS = 500_000


def build_language(code: str) -> Language:
    """The language with this ISO 639-1 code."""
    lists, capitalises_nouns = _word_lists(code), code in CAPITALISING_NOUNS
    dictionary = Dictionary.of(code, capitalises_nouns)
    add_spaces = _spacer(code)
    # Packaged lists hold words such as "work" and "mother", which inflect as particles do not.
    function_words = lists["function_words"] or {
        word for word in stopwords(code) if len(word) <= SHORT or word not in dictionary.inflecting
    }
    function_words = function_words | (lists["honorifics"] - lists["never_names"])
    # A given name keeps its form, or Lucía would be counted, and shown, as "lucir".
    as_written = function_words | lists["fillers"] | lists["never_names"] | given_names(code)

    @lru_cache(REMEMBERED_LEMMAS)
    def lemma(word: str) -> str:
        return word if word in as_written else dictionary.lemma(word)

    def is_stop_word(word: str) -> bool:
        is_ending = JAPANESE_ENDING.fullmatch(word) and word not in lists["never_names"]
        return word in function_words or bool(is_ending)

    def is_ordinary(word: str) -> bool:
        # ICU leaves a run of such a script whole only if its own dictionary has it.
        is_whole = UNSPACED_RUN.fullmatch(word) and add_spaces(word).split() == [word]
        return bool(is_whole) if code in UNSPACED else dictionary.is_ordinary(word)

    language = Language(
        code=code,
        add_spaces=add_spaces,
        is_spaced=code not in UNSPACED,
        lemma=lemma,
        is_stop_word=is_stop_word,
        is_filler=lambda word: word in lists["fillers"] or bool(HESITATION.fullmatch(word)),
        is_number=lambda word: word in lists["numbers"] or not word[0].isalpha(),
        light_words=lists["light_words"],
        tag=None,
        is_ordinary=is_ordinary,
        never_names=lists["never_names"],
        capitals_mark_names=not capitalises_nouns and code not in UNSPACED,
        greetings=lists["greetings"],
        titles=lists["titles"],
        honorifics=lists["honorifics"],
        articles=lists["articles"],
    )
    # ICU may cut a listed filler in two, which makes it a phrase.
    phrases = [counted_words(text, language) for text in lists["back_channels"] | lists["fillers"]]
    return replace(language, back_channels=frozenset(map(" ".join, phrases)))


def _word_lists(code: str) -> dict[str, frozenset[str]]:
    file = files("tdt_torch.text") / "word_lists" / f"{code}.toml"
    lists = tomllib.loads(file.read_text("utf-8")) if file.is_file() else {}
    entries = {key: text.split("," if "," in text else None) for key, text in lists.items()}
    return defaultdict(frozenset, {key: frozenset(found) for key, found in entries.items()})


def _spacer(code: str) -> Callable[[str], str]:
    def cut(run: re.Match[str]) -> str:
        return f" {' '.join(WordBreaker(run[0], code))} "

    if code in UNSPACED:
        return lambda text: UNSPACED_RUN.sub(cut, text)
    if code in ELIDING:
        return lambda text: text.replace("'", "' ")
    return str

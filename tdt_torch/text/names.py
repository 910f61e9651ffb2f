"""Lists of people's names, and the names among a study's speakers."""

import pkgutil
import re
from collections.abc import Iterable
from functools import cache
from importlib import import_module

from tdt_torch.text.language import Language
from tdt_torch.text.tokens import SYLLABLE, TITLES, counted_words

NOBODY = frozenset({"speaker", "spk", "guest", "male", "female", "the", "of", "iphone", "ipad"})
# These given names and nicknames are English words too, and Faker's lists lack them.
WORD_NAMES = """
    ace angel art ash aspen bear birdie blaze blessing bliss blossom blue bob buck bud buddy bunny
    candy cedar chance charity cherry chip chuck clay clover colt cricket dick dove duke ember fern
    finch fox frank ginger harmony haven hawk heaven honey hope hunter indigo jack journey juniper
    justice kit lark liberty maple matt meadow mercy mike miracle nick ocean olive pat patience
    peach pepper precious prince princess rain raven ray reed rich river rob rocky rose rusty sage
    sandy scout serenity sky sparrow star stone storm sue sunny sunshine ted tiger wolf wren
"""


def name_parts(text: str, language: Language) -> set[str]:
    """The counted words of a text such as "Dr. Ann Lee" or "ann_lee2", less its initials."""
    pieces = set(re.split(r"[\d_\s]+", text))
    parts = counted_words(" ".join(pieces), language)
    return {part for part in parts if len(part) > 1 or SYLLABLE.match(part)}


def speaker_words(speakers: Iterable[str], language: Language) -> set[str]:
    """The words of these speakers' names, but not of "Sleep Clinic" or of a note in brackets."""
    found: set[str] = set()
    for speaker in speakers:
        parts = name_parts(re.sub(r"(?<=\S)\s*\(.*", "", speaker), language) - NOBODY
        if len(parts) == 1 or any(p in TITLES or may_be_name(p, language) for p in parts):
            found |= parts - TITLES - language.honorifics
    return found


def may_be_name(word: str, language: Language) -> bool:
    """Whether a word in lower case is listed as a name, or is missing from the dictionary."""
    return word not in language.never_names and (is_listed(word) or not language.is_ordinary(word))


def is_listed(word: str) -> bool:
    """Whether the lists of names have a word. Any lone Chinese character can be a name."""
    return word in all_names() or bool(SYLLABLE.fullmatch(word))


@cache
def given_names(code: str) -> frozenset[str]:
    """The usual given names, in lower case, where the language with this code is spoken."""
    usual = _listed(_locales(code), ("first_names",))
    return usual | set(WORD_NAMES.split() if code == "en" else ())


@cache
def surnames(code: str) -> frozenset[str]:
    """The usual surnames, in lower case, where the language with this code is spoken."""
    return _listed(_locales(code), ("last_names",))


@cache
def all_names() -> frozenset[str]:
    """Given names and surnames from all over the world, in lower case."""
    lists = ("first_names", "last_names", "first_romanized_names", "last_romanized_names")
    return _listed(_locales(), lists) | given_names("en")


def _locales(code: str = "") -> list[str]:
    from faker.providers import person  # slow to import

    # Faker's bare locale "en" has thousands of rare names, such as "Doctor" and "Friend".
    locales = (module.name for module in pkgutil.iter_modules(person.__path__))
    return [locale for locale in locales if not code or locale.startswith(f"{code}_")]


def _listed(locales: Iterable[str], lists: tuple[str, ...]) -> frozenset[str]:
    providers = [import_module(f"faker.providers.person.{locale}").Provider for locale in locales]
    tables = [getattr(provider, name, ()) for provider in providers for name in lists]
    return frozenset(
        name.lower() for table in tables if isinstance(table, Iterable) for name in table
    )

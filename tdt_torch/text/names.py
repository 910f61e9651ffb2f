"""Which words may be a person's name. They stay in the model, and out of every listing."""

import pkgutil
import re
from collections.abc import Iterable
from functools import cache
from importlib import import_module

import numpy as np

from tdt_torch.text.english import lexicon
from tdt_torch.text.tokens import TITLES, Tokens, counted_form, counted_words

ENGLISH = ("en_US", "en_GB", "en_IE", "en_NZ")
CAPITALISED_NON_NAMES = """
    monday tuesday wednesday thursday friday saturday sunday mondays fridays saturdays sundays
    january february march july september october november december christmas easter thanksgiving
    mom mum mommy mummy mother dad daddy father grandma grandpa god bible internet facebook
    abilify adderall ambien ativan celexa chantix cymbalta effexor klonopin lexapro paxil prozac
    ritalin seroquel valium wellbutrin xanax zoloft
"""
NOBODY = frozenset({"speaker", "spk", "guest", "male", "female", "the", "of", "iphone", "ipad"})
# Short forms that are ordinary words too, and that the lists of given names lack.
NICKNAMES = """
    art bob buck bud chip chuck dick jack matt mike nick pat ray rich rob rose sandy sue ted
"""
# Shares of capitalised uses: the first marks any word, the second one that could be a name.
MOSTLY, SOMETIMES = 0.75, 0.2


def likely_names(
    tokens: Tokens, candidates: np.ndarray, speakers: Iterable[str], not_names: Iterable[str]
) -> np.ndarray:
    """For each candidate type, whether it may name a person.

    Capitals decide where the text has any. Where it has none, lists of names do.
    """
    spoken = speaker_words(speakers)
    allowed = {*CAPITALISED_NON_NAMES.split(), *map(counted_form, not_names)}

    def is_name(position: int) -> bool:
        word = tokens.types[position]
        lower, inside = tokens.lower_case[position], tokens.capital_inside[position]
        first = tokens.capital_first[position]
        if word in allowed:
            return False
        if word in spoken or inside > MOSTLY * (lower + inside):
            return True
        often_capital = inside + first >= SOMETIMES * (lower + inside + first)  # or no evidence
        if _ordinary(word):
            surname = inside > SOMETIMES * (lower + inside) and word in _all_names()
            return surname or (often_capital and word in given_names())
        if often_capital and (inside + first > 0 or word.title() in lexicon()):
            return True
        return word in _all_names()

    return np.array([is_name(position) for position in candidates], bool)


def name_parts(text: str) -> set[str]:
    """The words of "Dr. Ann Lee" or "ann_lee2"."""
    return {part for part in counted_words(re.sub(r"[\d_]", " ", text)) if len(part) > 1}


def speaker_words(speakers: Iterable[str]) -> set[str]:
    """The words of speakers' names that can name a person: not those of "(Sleep Clinic)"."""
    parts = {part for name in speakers for part in name_parts(re.sub(r"(?<=\S)\s*\(.*", "", name))}
    return {part for part in parts - TITLES - NOBODY if not _ordinary(part) or part in _all_names()}


def _ordinary(word: str) -> bool:
    return not lexicon().get(word, "NNP").startswith("NNP")


@cache
def given_names() -> frozenset[str]:
    return _listed(ENGLISH, ("first_names",)) | frozenset(NICKNAMES.split())


@cache
def _all_names() -> frozenset[str]:
    from faker.providers import person

    locales = [module.name for module in pkgutil.iter_modules(person.__path__)]
    return _listed(locales, ("first_names", "last_names")) | given_names()


def _listed(locales: Iterable[str], lists: tuple[str, ...]) -> frozenset[str]:
    providers = [import_module(f"faker.providers.person.{locale}").Provider for locale in locales]
    tables = [getattr(provider, name) for provider in providers for name in lists]
    return frozenset(
        name.lower() for table in tables if isinstance(table, Iterable) for name in table
    )

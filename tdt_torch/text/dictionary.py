"""Lemmas and ordinary words, from simplemma's tables of word forms."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from simplemma.strategies import DEFAULT_DICTIONARY_FACTORY
from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

SIMPLEMMA_CODES = {"no": "nb", "bs": "hbs", "hr": "hbs", "sr": "hbs"}


@dataclass(frozen=True)
class Dictionary:
    """Its methods take a word in lower case, so that text without capitals reads the same."""

    lemmas: Mapping[str, str]  # by written form; names are among them, with their capital
    inflecting: frozenset[str]  # the ordinary lemmas that have other forms, in lower case
    capitalises_nouns: bool

    @classmethod
    def of(cls, code: str, capitalises_nouns: bool) -> Self:
        """The dictionary for an ISO 639-1 code. It is empty if simplemma has none."""
        code = SIMPLEMMA_CODES.get(code, code)
        known = code in SUPPORTED_LANGUAGES
        lemmas = DEFAULT_DICTIONARY_FACTORY.get_dictionary(code) if known else {}
        inflecting = frozenset(
            lemma.lower()
            for form, lemma in lemmas.items()
            if form != lemma
            and (not lemma[0].isupper() or (capitalises_nouns and _is_declined(form, lemma)))
        )
        return cls(lemmas, inflecting, capitalises_nouns)

    def lemma(self, word: str) -> str:
        """The word's lemma. One that is a lemma itself stays: "sogno" is no form of "sognare"."""
        if word in self.inflecting:
            return word
        noun = self.lemmas.get(word.capitalize()) if self.capitalises_nouns else None
        return (noun or self.lemmas.get(word) or self.lemmas.get(word.capitalize(), word)).lower()

    def is_ordinary(self, word: str) -> bool:
        """Whether the word is in the dictionary, and not only as a name."""
        return word in self.inflecting or not self.lemmas.get(word, "Unknown")[0].isupper()


def _is_declined(form: str, lemma: str) -> bool:
    """Where all nouns have a capital, a name is told by its having no ending but the genitive's."""
    return form.lower().rstrip("s'") != lemma.lower().rstrip("s")

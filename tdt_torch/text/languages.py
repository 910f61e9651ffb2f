"""The languages that transcripts can be in."""

from tdt_torch.text.english import ENGLISH
from tdt_torch.text.language import Language

LANGUAGES = {language.code: language for language in (ENGLISH,)}


def language_of(code: str) -> Language:
    """The language with that ISO 639-1 code."""
    return LANGUAGES[code]

"""What the preprocessing must know of a language. Everything else in `text/` is the same in all."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Language:
    """The tests on a word take it in lower case. A model saves only the `code`."""

    code: str  # ISO 639-1
    is_stop_word: Callable[[str], bool]
    is_filler: Callable[[str], bool]
    is_number: Callable[[str], bool]
    light_words: frozenset[str]  # content words that are common to talk on any topic
    tag: Callable[[list[str]], list[str | None]] | None  # Penn tags, or None for an unknown word
    is_ordinary: Callable[[str], bool]  # whether the dictionary has it, and not only as a name
    never_names: frozenset[str]  # words that name nobody, though they may take a capital
    # Phrases that only show listening or courtesy, as counted words with spaces between them.
    back_channels: frozenset[str] = frozenset()
    greetings: frozenset[str] = frozenset()  # fillers that open and close a session
    add_spaces: Callable[[str], str] = str  # between words that the spelling runs together
    is_spaced: bool = True  # whether the spelling marks where words end
    lemma: Callable[[str], str] = str  # the form in which a word is counted
    # Where capitals cannot tell names from other words, a word's neighbours do.
    capitals_mark_names: bool = True
    titles: frozenset[str] = frozenset()  # a name follows these
    honorifics: frozenset[str] = frozenset()  # these follow a name
    articles: frozenset[str] = frozenset()  # an ordinary noun follows these

"""Brill's part-of-speech lexicon, from textblob's files, so that nothing is downloaded."""

from functools import cache
from importlib.resources import files

# The lexicon's newspapers use these as adverbs. In talk about oneself they are states.
ADJECTIVES = dict.fromkeys(("alone", "asleep", "awake"), "JJ")


@cache
def lexicon() -> dict[str, str]:
    """The likeliest Penn tag of each written form."""
    lines = (files("textblob") / "en" / "en-lexicon.txt").read_text("utf-8").splitlines()
    rows = (row for row in map(str.split, lines) if len(row) > 1 and row[0] != ";;;")
    return {row[0]: row[1] for row in rows} | ADJECTIVES


def tag(words: list[str]) -> list[str | None]:
    from nltk.tag import UnigramTagger  # slow to import

    return [tag for _, tag in UnigramTagger(model=lexicon()).tag(words)]

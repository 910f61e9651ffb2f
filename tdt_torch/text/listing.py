"""The one rule for which words a run may show: a word is listed only on evidence that it is safe.

Hidden words stay in the model. docs/sharing.md states the rule for users.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from tdt_torch.text.language import Language
from tdt_torch.text.languages import language_of
from tdt_torch.text.metadata import clients_of, people_in
from tdt_torch.text.names import (
    given_names,
    is_listed,
    may_be_name,
    name_parts,
    speaker_words,
    surnames,
)
from tdt_torch.text.options import TextOptions
from tdt_torch.text.tokens import CAPITALISED, IN_CODE, LOWER_CASE, UNTELLING, Tokens, counted_form
from tdt_torch.text.vocabulary import Vocabulary
from tdt_torch.transcripts.tables import Transcripts

SEVERAL = 3  # sessions or clients
SOMETIMES, MOSTLY = 0.2, 0.5  # shares of a word's uses
DOMAINS = ("com", "org", "net", "edu", "gov", "co")
SPOKEN_ADDRESS = 6  # words before "dot com"


@dataclass(frozen=True)
class Uses:
    """How often each session uses each word, and how. Each table is [num_words, num_sessions]."""

    every: csr_array
    as_word: csr_array  # in lower case where the capitals can be trusted, or after an article
    as_name: csr_array  # with a capital inside a sentence, or beside a title
    in_code: csr_array


def vet(
    vocabulary: Vocabulary, tokens: Tokens, transcripts: Transcripts, options: TextOptions
) -> Vocabulary:
    """The vocabulary, with each word hidden that these transcripts do not show to be safe."""
    if not options.hide_names:
        return replace(vocabulary, hidden=np.zeros(len(vocabulary.words), bool))
    suspect, vouched = _evidence(vocabulary, tokens, transcripts, options)
    return replace(vocabulary, hidden=suspect | ~vouched)


def vet_again(
    vocabulary: Vocabulary, tokens: Tokens, transcripts: Transcripts, options: TextOptions
) -> Vocabulary:
    """A trained model's vocabulary, hiding also the words that may be names in these transcripts.

    If the model's own transcripts were never vetted, these must vouch for each word.
    """
    if not options.hide_names:
        return vocabulary
    suspect, vouched = _evidence(vocabulary, tokens, transcripts, options)
    hidden = vocabulary.hidden | suspect | ~(vouched | vocabulary.vetted)
    return replace(vocabulary, hidden=hidden, vetted=True)


def _evidence(
    vocabulary: Vocabulary, tokens: Tokens, transcripts: Transcripts, options: TextOptions
) -> tuple[np.ndarray, np.ndarray]:
    """For each word, whether anything speaks against it, and whether enough speaks for it."""
    words, language = vocabulary.words, language_of(vocabulary.language)
    uses = _count_uses(tokens, words, transcripts.starts, language)
    allowed = _among(words, {counted_form(word, language) for word in options.not_names})
    suspect = _among(words, _known_people(transcripts, language))
    nobody = _among(words, language.never_names)
    suspect |= _used_as_names(words, uses, language) & ~nobody
    vouched = _vouched_for(words, uses, clients_of(transcripts.metadata), language) | nobody
    return suspect & ~allowed, vouched | allowed


def _known_people(transcripts: Transcripts, language: Language) -> set[str]:
    """The words of the names that the speakers, the metadata and the sessions' ids give."""
    people = [*transcripts.speaker_names, *people_in(transcripts, language)]
    in_ids = name_parts(" ".join(transcripts.sessions["session"]), language)
    return speaker_words(people, language) | {w for w in in_ids if may_be_name(w, language)}


def _used_as_names(words: list[str], uses: Uses, language: Language) -> np.ndarray:
    """Which words take a capital or a title as a name does, or stand in addresses and codes."""
    listed, total = _where(words, is_listed), uses.every.sum(axis=1)
    as_name, as_word = uses.as_name.sum(axis=1), uses.as_word.sum(axis=1)
    if language.capitals_mark_names:
        # "Health" may often be part of a title, but a word of few sessions gets no such allowance.
        allowance = np.where(listed, SOMETIMES, MOSTLY) * (_spread(uses.as_word) >= SEVERAL)
        overall = as_name > allowance * (as_name + as_word)
    else:
        overall = as_name > SOMETIMES * total * (_spread(uses.every) >= SEVERAL)
    # One client's Hope would otherwise be lost among the hope of all the others.
    in_a_session = ((uses.as_name - uses.as_word) > 1).sum(axis=1) > 0
    return overall | (listed & in_a_session) | (uses.in_code.sum(axis=1) > SOMETIMES * total)


def _vouched_for(
    words: list[str], uses: Uses, clients: np.ndarray, language: Language
) -> np.ndarray:
    """Which words the dictionary, trusted capitals and use by many people show to be no names."""
    ordinary = _where(words, language.is_ordinary) | _among(words, language.never_names)
    listed, given = _where(words, is_listed), _among(words, given_names(language.code))
    total, as_word = uses.every.sum(axis=1), uses.as_word.sum(axis=1)
    by_client = uses.every @ csr_array((np.ones(len(clients)), (range(len(clients)), clients)))

    several_sessions = _spread(uses.every) >= SEVERAL
    enough_sessions = _spread(uses.every) >= _enough(len(clients))
    widespread = enough_sessions & (_spread(by_client) >= _enough(by_client.shape[1]))
    # This is the number of clients who use a word, if those who rarely do count for less.
    evenly_spread = total**2 >= SEVERAL * np.maximum(by_client.power(2).sum(axis=1), 1)
    # Most uses of an ordinary word are in lower case, but only some of a noun's follow an article.
    used_as_word = as_word > (MOSTLY if language.capitals_mark_names else SOMETIMES) * total
    # In talk that the dictionary does not cover, a word that it lacks is no likelier a name.
    uncovered = total[several_sessions & ordinary].sum() < MOSTLY * total[several_sessions].sum()

    plain_word = used_as_word | widespread
    also_a_name = used_as_word & enough_sessions
    if not language.capitals_mark_names:
        # In speech a name takes an article too, as in "die Anna" and "der Müller".
        also_a_name &= ~(given | _among(words, surnames(language.code)))
    also_a_name |= evenly_spread & ~given
    unknown_word = (as_word > 0) & (language.capitals_mark_names | widespread)
    unknown_word = several_sessions & (unknown_word | (uncovered & widespread))
    return np.where(ordinary, np.where(listed, also_a_name, plain_word), unknown_word & ~listed)


def _enough(available: int) -> int:
    """Several of a study's sessions or clients, or a third of those of a very small study."""
    return min(SEVERAL, math.ceil(available / 3))


def _count_uses(tokens: Tokens, words: list[str], starts: np.ndarray, language: Language) -> Uses:
    ends = tokens.offsets[starts]
    writing = _writing(tokens, ends, language)
    columns = tokens.positions_in(words)[tokens.ids]
    kept = np.flatnonzero(columns >= 0)
    # A word has a row for each way of writing it. Transposing sorts the cells in linear time.
    ways = IN_CODE + 1
    rows = ways * columns[kept] + writing[kept]
    cells = np.ones(len(kept), np.float32), rows, kept.searchsorted(ends).astype(np.int32)
    table = csr_array(cells, shape=(len(ends) - 1, ways * len(words))).T.tocsr()
    table.sum_duplicates()
    by_way = [table[way::ways] for way in range(ways)]
    return Uses(sum(by_way[1:], by_way[0]), *by_way[LOWER_CASE:])


def _writing(tokens: Tokens, ends: np.ndarray, language: Language) -> np.ndarray:
    """`tokens.writing`, with LOWER_CASE standing for `as_word` and CAPITALISED for `as_name`."""
    writing = tokens.writing.copy()
    untrusted = np.repeat(~_trusted(tokens, ends, language), np.diff(ends))
    writing[untrusted & (writing == LOWER_CASE)] = UNTELLING
    if not language.capitals_mark_names:
        writing[writing == CAPITALISED] = UNTELLING
        undecided = writing == UNTELLING
        writing[undecided & _beside(tokens, language.articles, 1)] = LOWER_CASE
        titled = _beside(tokens, language.titles, 1) | _beside(tokens, language.honorifics, -1)
        writing[undecided & titled] = CAPITALISED
    writing[_in_spoken_addresses(tokens)] = IN_CODE
    return writing


def _beside(tokens: Tokens, markers: frozenset[str], step: int) -> np.ndarray:
    """[num_tokens]: whether each token follows a marker in its turn or, with -1, precedes one."""
    same_turn = np.ones(len(tokens.ids) + 1, bool)
    same_turn[tokens.offsets] = False
    found = np.roll(_among(tokens.types, markers)[tokens.ids], step)
    return found & (same_turn[:-1] if step > 0 else same_turn[1:])


def _trusted(tokens: Tokens, ends: np.ndarray, language: Language) -> np.ndarray:
    """For each session, whether it gives names a capital more often than it denies them one."""
    types = tokens.types
    content = ~_where(
        types, lambda w: len(w) < 3 or language.is_stop_word(w) or language.is_filler(w)
    )
    names = content & _where(types, lambda w: is_listed(w) and not language.is_ordinary(w))

    def in_each_session(writing: int, counted: np.ndarray) -> np.ndarray:
        found = np.flatnonzero((tokens.writing == writing) & counted[tokens.ids])
        return np.diff(found.searchsorted(ends))

    return in_each_session(CAPITALISED, content) > in_each_session(LOWER_CASE, names)


def _in_spoken_addresses(tokens: Tokens) -> np.ndarray:
    """The positions of the words in "blue heron at example dot com"."""
    dots = np.flatnonzero(_among(tokens.types, {"dot"})[tokens.ids[:-1]])
    ends = dots[_among(tokens.types, set(DOMAINS))[tokens.ids[dots + 1]]]
    return np.maximum(ends[:, None] - np.arange(-1, SPOKEN_ADDRESS + 1), 0).ravel()


def _spread(table: csr_array) -> np.ndarray:
    return np.diff(table.indptr)


def _among(words: list[str], chosen: set[str] | frozenset[str]) -> np.ndarray:
    return _where(words, chosen.__contains__)


def _where(words: list[str], test: Callable[[str], bool]) -> np.ndarray:
    return np.fromiter(map(test, words), bool, len(words))

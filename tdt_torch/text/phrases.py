"""Common phrases, which the tracker counts in a language whose spelling marks no word's end.

There a compound is cut into pieces, and what a piece says depends on those before it. So a word
counts as the longest common phrase that it ends. Phrases are never shown.

The words have the first columns, and the phrases the next. A phrase's key is its beginning's column
times the number of words, plus its last word's column.
"""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from tdt_torch.text.tokens import Tokens

LONGEST = 4  # counted words
SESSIONS = 10  # A rarer phrase would say less than its last word, which all its uses teach.


def choose_phrases(
    tokens: Tokens, columns: np.ndarray, num_words: int, starts: np.ndarray
) -> np.ndarray:
    """The keys of the phrases that many sessions use.

    `columns` has each type's column or -1, and `starts` the turns at which the sessions begin.
    """
    words, offsets = _counted(tokens, columns)
    sessions = np.repeat(np.arange(len(starts) - 1), np.diff(offsets[starts]))
    phrases, ending = np.zeros(0, np.int64), words
    for _ in range(LONGEST - 1):
        keys = _keys(ending, words, offsets, num_words)
        uses = pd.DataFrame({"key": keys, "session": sessions})[keys >= 0].drop_duplicates()
        distinct, spread = np.unique(uses["key"], return_counts=True)
        phrases = np.append(phrases, distinct[spread >= SESSIONS])
        ending = _columns(keys, phrases, num_words)
    return phrases


def count_phrases(
    tokens: Tokens, columns: np.ndarray, num_words: int, phrases: np.ndarray
) -> csr_array | None:
    """[num_turns, num_words + num_phrases], with one count for each word. None with no phrases."""
    if not len(phrases):
        return None
    words, offsets = _counted(tokens, columns)
    longest = ending = words
    for _ in range(LONGEST - 1):
        ending = _columns(_keys(ending, words, offsets, num_words), phrases, num_words)
        longest = np.maximum(longest, ending)
    cells = np.ones(len(words), np.float32), longest.astype(np.int32), offsets.astype(np.int32)
    bags = csr_array(cells, shape=(len(offsets) - 1, num_words + len(phrases)))
    bags.sum_duplicates()
    return bags


def _counted(tokens: Tokens, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns of the counted words in their order, and where each turn starts among them."""
    words = columns[tokens.ids].astype(np.int64)
    kept = np.flatnonzero(words >= 0)
    return words[kept], np.searchsorted(kept, tokens.offsets)


def _keys(ending: np.ndarray, words: np.ndarray, offsets: np.ndarray, num_words: int) -> np.ndarray:
    """Each word as the end of the phrase before it in its turn. Negative where there is none."""
    before = np.append(-1, ending)
    before[offsets] = -1
    return before[:-1] * num_words + words


def _columns(keys: np.ndarray, phrases: np.ndarray, num_words: int) -> np.ndarray:
    """The keys' columns, or -1. `phrases` ascends, as a longer one begins in a later column."""
    at = phrases.searchsorted(keys)
    return np.where(phrases.searchsorted(keys, "right") > at, num_words + at, -1)

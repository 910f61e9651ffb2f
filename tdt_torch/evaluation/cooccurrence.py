"""Counting how often a topic's words fall in the same window, a batch of documents at a time.

Windows are never built. Each occurrence of a word covers an interval of window numbers, trimmed so
that one word's intervals do not overlap. A word's count is its intervals' length, and a pair's is
the length of their overlaps. So the cost follows the occurrences of the topics' words.

Pairs are counted within *lists* of words. Usually each topic is a list. Where many topics have the
same words, all their words form one list instead, so that no pair is counted again for each topic.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tdt_torch.compute.sums import pick
from tdt_torch.evaluation.options import Window

BATCH_TOKENS = 500_000
PART_WORDS = 1000  # Topics are counted in parts of about this many words, which bounds the memory.
# One long list has many more pairs, so it pays only if a token is in this many topics on average.
TOPICS_TO_MERGE = 4


# For each kind of window, a batch gives the topics' counts and its number of windows.
BatchCounts = dict[Window, tuple[Tensor, int]]


class TokenBatch(NamedTuple):
    """Documents laid end to end."""

    words: np.ndarray  # [num_tokens], positions in `Cooccurrence.words`, or -1
    lengths: np.ndarray  # [num_documents]


class _Occurrences(NamedTuple):
    """Tokens of the listed words, by list and then by position. Each list has its own copies."""

    place: Tensor  # The token would stand here if each list had a copy of the batch, end to end.
    slot: Tensor  # Its word has this position in the list.
    row: Tensor  # The word's pairs begin here among the flat counts.
    before: Tensor  # Its document has this many tokens before it.
    after: Tensor  # Its document has this many tokens after it.
    since: Tensor  # The same word, or else the document's start, came this many tokens ago.


class Cooccurrence:
    """Running counts of each topic's words and pairs of words, for each kind of window.

    `words` numbers the topics' distinct words, and `totals` has how many windows there have been.
    """

    def __init__(self, topics: Sequence[Sequence[str]], windows: Iterable[Window]) -> None:
        self.words = {word: at for at, word in enumerate(dict.fromkeys(chain(*topics)))}
        size = max(map(len, topics))
        # A shorter topic is padded with a word that never occurs.
        rows = [[*map(self.words.get, t), *[len(self.words)] * (size - len(t))] for t in topics]
        self._parts = torch.tensor(rows).split(_part_sizes(topics))
        # Each pair is counted on only one side of the diagonal, by which word came first.
        self._halves = {w: torch.zeros(len(topics), size, size, dtype=torch.int64) for w in windows}
        self.totals = dict.fromkeys(self._halves, 0)

    def counts(self, window: Window) -> Tensor:
        """The counts in that window, [num_topics, n, n], with each word's own on the diagonal."""
        half = self._halves[window]
        return half + half.mT - torch.diag_embed(half.diagonal(dim1=1, dim2=2))

    def encode(self, documents: Iterable[Sequence[str]]) -> Iterator[TokenBatch]:
        """Turn token lists into the batches that `count` takes, each of a bounded size."""
        for batch in in_batches(documents):
            words = np.fromiter(map(self.words.get, chain(*batch), repeat(-1)), np.int32)
            yield TokenBatch(words, np.fromiter(map(len, batch), np.int64))

    def count(self, documents: TokenBatch, device: torch.device) -> BatchCounts:
        """Count a batch on the device, for `add`. It changes nothing, so lanes can share it."""
        lengths = documents.lengths[documents.lengths > 0]
        # A window as long as the longest document is the whole of each one.
        windows = [w._replace(size=w.size or int(lengths.max(initial=1))) for w in self._halves]
        batch = [torch.from_numpy(array).to(device) for array in (documents.words, lengths)]
        by_part = [self._count(part, windows, *batch) for part in self._parts]
        counted = {}
        for window, sized, *halves in zip(self._halves, windows, *by_part, strict=True):
            places = lengths - sized.size + 1
            # Palmetto gives a short document one window, but lets it lower the total of contexts.
            total = (places if window.kind == "context" else places.clip(1)).sum()
            counted[window] = torch.cat(halves), int(total)
        return counted

    def add(self, counted: BatchCounts) -> None:
        """Add what `count` found in a batch to the running counts."""
        for window, (half, total) in counted.items():
            self._halves[window] += half
            self.totals[window] += total

    def _count(
        self, part: Tensor, windows: list[Window], words: Tensor, lengths: Tensor
    ) -> list[Tensor]:
        """The batch's counts for one part's topics in each window, on the CPU."""
        distinct, topics = part.unique(return_inverse=True)
        renumbered = torch.full((len(self.words) + 2,), -1, dtype=torch.int32)
        renumbered[distinct + 1] = torch.arange(len(distinct), dtype=torch.int32)
        topics, words = topics.to(words.device), pick(renumbered.to(words.device), words + 1)
        at = (words >= 0).nonzero()[:, 0]
        word = pick(words, at)
        merge = bool(pick(topics.view(-1).bincount(), word).sum() > TOPICS_TO_MERGE * len(at))
        lists = torch.arange(len(distinct), device=at.device)[None] if merge else topics
        found, size = _locate(lists, at, word, lengths), lists.shape[1]

        halves = []
        for window in windows:
            half = lists.new_zeros(len(lists), size, size)
            count = _count_context if window.kind == "context" else _count_windows
            count(found, window.size, half.view(-1))
            halves.append(
                pick(half, size * topics[:, :, None] + topics[:, None]) if merge else half
            )
        return [half.cpu() for half in halves]


def _part_sizes(topics: Sequence[Sequence[str]]) -> list[int]:
    """How many topics each part takes, in order, before it has PART_WORDS distinct words."""
    sizes, words = [0], set[str]()
    for topic in topics:
        if len(words) >= PART_WORDS:
            sizes, words = [*sizes, 0], set()
        sizes[-1] += 1
        words.update(topic)
    return sizes


def _locate(lists: Tensor, at: Tensor, word: Tensor, lengths: Tensor) -> _Occurrences:
    """The occurrences of the lists' words, given the position and the word of each such token."""
    ends = lengths.cumsum(0)
    document = torch.searchsorted(ends, at, right=True)
    before = (at - pick(ends - lengths, document)).int()
    after = (pick(ends, document) - at - 1).int()

    in_order, by_word = word.sort(stable=True)
    gaps = pick(at, by_word).diff().int().masked_fill_(in_order.diff() != 0, 2**31 - 1)
    since = (before + 1).scatter_reduce_(0, by_word[1:], gaps, "amin")

    # A member is one word of one list. Each token is copied once for each member of its word.
    size, memberships = lists.shape[1], lists.view(-1).bincount()
    members = lists.view(-1).argsort(stable=True)
    copies = pick(memberships, word)
    source = torch.repeat_interleave(copies)
    first_member = pick(memberships.cumsum(0) - memberships, word)
    member = torch.arange(len(source), device=at.device)
    member += pick(first_member - copies.cumsum(0) + copies, source)
    in_list, order = pick((members // size).int(), member).sort(stable=True)
    source, member = pick(source, order), pick(member, order)
    place = in_list.long() * lengths.sum() + pick(at, source)
    slot, row = pick((members % size).int(), member), pick(members * size, member)
    return _Occurrences(place, slot, row, *(pick(x, source) for x in (before, after, since)))


def in_batches(documents: Iterable[Sequence[str]]) -> Iterator[list[Sequence[str]]]:
    """Group the token lists into batches of about BATCH_TOKENS tokens."""
    batch, size = [], 0
    for document in documents:
        batch.append(document)
        size += len(document) + 1
        if size >= BATCH_TOKENS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _count_windows(found: _Occurrences, size: int, half: Tensor) -> None:
    """Add the windows of that size in which each word, and each pair, occurs to the flat counts."""
    # A window is named by its first token's place. These are the first and the last window that
    # each occurrence covers, less those that an earlier occurrence of its word has covered.
    first = found.place - (found.since.clamp(max=size) - 1)
    last = found.place - (size - 1 - found.after).clamp_(min=0).minimum(found.before)
    kept = (first <= last).nonzero()[:, 0]
    place, slot, row, after, first, end = (
        pick(x, kept) for x in (found.place, found.slot, found.row, found.after, first, last + 1)
    )
    half.scatter_add_(0, row + slot, end - first)
    for a, lag in _neighbours(place, after, size - 1):
        overlap = pick(end, a) - pick(first, a).maximum(pick(first[lag:], a))
        half.scatter_add_(0, pick(row, a) + pick(slot[lag:], a), overlap.clamp_(min=0))


def _count_context(found: _Occurrences, reach: int, half: Tensor) -> None:
    """Add each token, and each two different words within `reach` tokens, to the flat counts."""
    half.scatter_add_(0, found.row + found.slot, torch.ones_like(found.row))
    for a, lag in _neighbours(found.place, found.after, reach):
        other = pick(found.slot[lag:], a)
        half.scatter_add_(0, pick(found.row, a) + other, (pick(found.slot, a) != other).long())


def _neighbours(place: Tensor, after: Tensor, reach: int) -> Iterator[tuple[Tensor, int]]:
    """For each lag, yield the occurrences that have another that many rows on, within `reach`."""
    limit = place + after.clamp(max=reach)
    rows = (place[1:] <= limit[:-1]).nonzero()[:, 0]
    place, lag = torch.nn.functional.pad(place, (0, 1), value=2**62), 1
    while len(rows):
        yield rows, lag
        lag += 1
        rows = pick(rows, (pick(place[lag:], rows) <= pick(limit, rows)).nonzero()[:, 0])

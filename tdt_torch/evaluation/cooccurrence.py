"""Counting how often a topic's words fall in the same window, a batch of documents at a time.

Windows are never built. Each occurrence of a word covers an interval of window numbers, trimmed so
that one word's intervals do not overlap. A word's count is its intervals' length, and a pair's is
the length of their overlaps. So the cost follows the occurrences of the topics' words.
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


class TokenBatch(NamedTuple):
    words: np.ndarray  # [num_tokens], positions in `Cooccurrence.words`, or -1
    lengths: np.ndarray  # [num_documents]


class _Occurrences(NamedTuple):
    """Sorted by topic, then by position. A word in several topics stands once for each."""

    place: Tensor  # as if each topic had a copy of the batch, and they lay end to end
    slot: Tensor  # the word's rank in that topic
    row: Tensor  # where its pairs begin among the flat counts
    before: Tensor  # tokens of the document before it
    after: Tensor
    since: Tensor  # tokens since the same word last came in this document, or since its start


class Cooccurrence:
    """`counts[window]` is [num_topics, n, n], with each word's own count on the diagonal."""

    def __init__(
        self, topics: Sequence[Sequence[str]], windows: Iterable[Window], device: torch.device
    ) -> None:
        self.words = {word: at for at, word in enumerate(dict.fromkeys(chain(*topics)))}
        self._device, self._size = device, max(map(len, topics))
        members = sorted(
            (self.words[word], topic, slot)
            for topic, words in enumerate(topics)
            for slot, word in enumerate(words)
        )
        words, self._topics, self._slots = torch.tensor(members, device=device).T.int().contiguous()
        self._memberships = words.bincount()
        shape = (len(topics), self._size, self._size)
        self._halves = {w: torch.zeros(shape, dtype=torch.int64, device=device) for w in windows}
        self.totals = dict.fromkeys(self._halves, 0)

    def counts(self, window: Window) -> Tensor:
        half = self._halves[window]
        return half + half.mT - torch.diag_embed(half.diagonal(dim1=1, dim2=2))

    def encode(self, documents: Iterable[Sequence[str]]) -> Iterator[TokenBatch]:
        """Token lists in batches of bounded size."""
        for batch in in_batches(documents):
            words = np.fromiter(map(self.words.get, chain(*batch), repeat(-1)), np.int32)
            yield TokenBatch(words, np.fromiter(map(len, batch), np.int64))

    def add(self, documents: TokenBatch) -> None:
        words, lengths = documents.words, documents.lengths[documents.lengths > 0]
        found = self._locate(*(torch.from_numpy(a).to(self._device) for a in (words, lengths)))
        for window, half in self._halves.items():
            if window.kind == "context":
                self.totals[window] += int((lengths - window.size + 1).sum())
                _count_context(found, window.size, half.view(-1))
            else:
                # A window as long as the longest document is the whole of each one.
                size = window.size or int(lengths.max(initial=1))
                self.totals[window] += int((lengths - size + 1).clip(min=1).sum())
                _count_windows(found, size, half.view(-1))

    def _locate(self, words: Tensor, lengths: Tensor) -> _Occurrences:
        at = (words >= 0).nonzero()[:, 0]
        ends = lengths.cumsum(0)
        document = torch.searchsorted(ends, at, right=True)
        before = (at - pick(ends - lengths, document)).int()
        after = (pick(ends, document) - at - 1).int()

        word = pick(words, at)
        in_order, by_word = word.sort(stable=True)
        gaps = pick(at, by_word).diff().int().masked_fill_(in_order.diff() != 0, 2**31 - 1)
        since = (before + 1).scatter_reduce_(0, by_word[1:], gaps, "amin")

        copies = pick(self._memberships, word)
        source = torch.repeat_interleave(copies)
        first_member = pick(self._memberships.cumsum(0) - self._memberships, word)
        member = torch.arange(len(source), device=at.device)
        member += pick(first_member - copies.cumsum(0) + copies, source)
        topic, order = pick(self._topics, member).sort(stable=True)
        source, slot = pick(source, order), pick(self._slots, pick(member, order))
        place = topic.long() * len(words) + pick(at, source)
        row = (topic.long() * self._size + slot) * self._size
        return _Occurrences(place, slot, row, *(pick(x, source) for x in (before, after, since)))


def in_batches(documents: Iterable[Sequence[str]]) -> Iterator[list[Sequence[str]]]:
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
    # A window is named by its first token's place. These are the first and the last one covered.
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
    half.scatter_add_(0, found.row + found.slot, torch.ones_like(found.row))
    for a, lag in _neighbours(found.place, found.after, reach):
        other = pick(found.slot[lag:], a)
        half.scatter_add_(0, pick(found.row, a) + other, (pick(found.slot, a) != other).long())


def _neighbours(place: Tensor, after: Tensor, reach: int) -> Iterator[tuple[Tensor, int]]:
    """For each lag, the rows whose row that far on is in their document, and within `reach`."""
    limit = place + after.clamp(max=reach)
    rows = (place[1:] <= limit[:-1]).nonzero()[:, 0]
    place, lag = torch.nn.functional.pad(place, (0, 1), value=2**62), 1
    while len(rows):
        yield rows, lag
        lag += 1
        rows = pick(rows, (pick(place[lag:], rows) <= pick(limit, rows)).nonzero()[:, 0])

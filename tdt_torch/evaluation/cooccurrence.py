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

from tdt_torch.evaluation.options import Window

BATCH_TOKENS = 500_000


class Documents(NamedTuple):
    words: np.ndarray  # [num_tokens], positions in `Cooccurrence.words`, or -1
    lengths: np.ndarray  # [num_documents]


class _Occurrences(NamedTuple):
    """Sorted by topic, then by position. A word in several topics stands once for each."""

    topic: Tensor
    slot: Tensor  # the word's rank in that topic
    document: Tensor
    position: Tensor  # within the document
    previous: Tensor  # of the same word in the same document, or far before its start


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
        words, self._topics, self._slots = torch.tensor(members, device=device).T.contiguous()
        self._memberships = words.bincount()
        shape = (len(topics), self._size, self._size)
        self._halves = {w: torch.zeros(shape, dtype=torch.int64, device=device) for w in windows}
        self.totals = dict.fromkeys(self._halves, 0)

    def counts(self, window: Window) -> Tensor:
        half = self._halves[window]
        return half + half.mT - torch.diag_embed(half.diagonal(dim1=1, dim2=2))

    def encode(self, documents: Iterable[Sequence[str]]) -> Iterator[Documents]:
        """Token lists in batches of bounded size."""
        for batch in in_batches(documents):
            words = np.fromiter(map(self.words.get, chain(*batch), repeat(-1)), np.int32)
            yield Documents(words, np.fromiter(map(len, batch), np.int64))

    def add(self, documents: Documents) -> None:
        lengths = torch.from_numpy(documents.lengths[documents.lengths > 0]).to(self._device)
        found = self._locate(torch.from_numpy(documents.words).to(self._device), lengths)
        for window, half in self._halves.items():
            if window.kind == "context":
                self.totals[window] += int((lengths - window.size + 1).sum())
                self._count_context(found, window.size, half.view(-1))
            else:
                # A window as long as the longest document is the whole of each one.
                size = window.size or int(documents.lengths.max(initial=1))
                windows = (lengths - size + 1).clamp(min=1)
                self.totals[window] += int(windows.sum())
                self._count_windows(found, size, windows, half.view(-1))

    def _locate(self, words: Tensor, lengths: Tensor) -> _Occurrences:
        at = (words >= 0).nonzero()[:, 0]
        ends = lengths.cumsum(0)
        document = torch.searchsorted(ends, at, right=True)
        word, position = words[at].long(), at - (ends - lengths)[document]

        by_word = word.argsort(stable=True)
        earlier, later = by_word[:-1], by_word[1:]
        again = (word[earlier] == word[later]) & (document[earlier] == document[later])
        previous = torch.full_like(at, -(2**40))
        previous[later[again]] = position[earlier[again]]

        copies = self._memberships[word]
        source = torch.repeat_interleave(copies)
        first_member = (self._memberships.cumsum(0) - self._memberships)[word]
        member = torch.arange(len(source), device=at.device)
        member += (first_member - copies.cumsum(0) + copies)[source]
        topic, order = self._topics[member].sort(stable=True)
        source = source[order]
        slot = self._slots[member[order]]
        return _Occurrences(topic, slot, document[source], position[source], previous[source])

    def _count_windows(self, found: _Occurrences, size: int, windows: Tensor, half: Tensor) -> None:
        earliest = (found.position - size + 1).clamp(min=0)
        start = earliest.maximum(found.previous + 1)
        end = (found.position + 1).minimum(windows[found.document])
        kept = (start < end).nonzero()[:, 0]
        found = _Occurrences(*(column[kept] for column in found))
        start, end = start[kept], end[kept]
        rows = (found.topic * self._size + found.slot) * self._size
        half.scatter_add_(0, rows + found.slot, end - start)
        for a, b in _neighbours(found, size - 1):
            overlap = end[a] - start[a].maximum(start[b])
            half.scatter_add_(0, rows[a] + found.slot[b], overlap.clamp_(min=0))

    def _count_context(self, found: _Occurrences, reach: int, half: Tensor) -> None:
        rows = (found.topic * self._size + found.slot) * self._size
        half.scatter_add_(0, rows + found.slot, torch.ones_like(rows))
        for a, b in _neighbours(found, reach):
            half.scatter_add_(0, rows[a] + found.slot[b], (found.slot[a] != found.slot[b]).long())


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


def _neighbours(found: _Occurrences, reach: int) -> Iterator[tuple[Tensor, Tensor]]:
    """Pairs of rows in one topic and document that lie at most `reach` tokens apart."""
    apart = (found.topic.diff() != 0) | (found.document.diff() != 0)
    gaps = torch.nn.functional.pad(found.position.diff(), (0, 1), value=reach + 1)
    gaps[:-1].masked_fill_(apart, reach + 1)
    first = second = torch.arange(len(found.topic), device=gaps.device)
    distance = torch.zeros_like(first)
    while len(first):
        distance = distance + gaps[second]
        near = (distance <= reach).nonzero()[:, 0]
        first, second, distance = first[near], second[near] + 1, distance[near]
        yield first, second

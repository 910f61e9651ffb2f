"""Evidence from counts: how likely each state of the chain makes a turn's words.

A state's table is its counts n, smoothed toward the corpus's word frequencies b:

    p(w) = λ (n_w + μ b_w) / (N + μ) + (1 − λ) b_w

λ and μ are those that best predict each session from the others. In a small corpus they keep the
tables close to b, so that they say little, and the tables gain weight as the corpus grows.

Other's counts leave out the sessions that carry a label, for each of the judged session's labels in
turn, and the lowest p(w) counts. Else Other would grow into a sub-topic of a common label.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from tdt_torch.compute.sums import SparseRows, add_at, pick
from tdt_torch.tracking.batches import Batch
from tdt_torch.tracking.dialogue import FULL_TURN
from tdt_torch.tracking.evidence import Lesson

STRENGTHS = (10.0, 30.0, 100.0, 300.0, 1000.0, 3000.0)  # candidates for μ
TRUSTS = (0.2, 0.35, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)  # candidates for λ
JUDGED_USES = 50_000  # of words, on which those two are chosen
FLAT_SHARE = 0.2  # of b; rare words are less sure signs than their counts suggest


@dataclass(frozen=True)
class Uses:
    """A batch's words. A use is one word in one session."""

    batch: Batch
    sessions: Tensor  # [num_uses]
    words: Tensor  # [num_uses]
    cells: Tensor  # [num_uses, num_states], flat positions in a table of words by states
    turn_by_use: SparseRows
    matrix: csr_array  # the same, on the host

    @cached_property
    def use_by_turn(self) -> SparseRows:
        """Only training needs this."""
        return SparseRows.of(self.matrix.T, self.batch.device)

    @cached_property
    def lengths(self) -> Tensor:
        """[tile_length, num_tiles, 1], in words."""
        ones = self.turn_by_use.values.new_ones(len(self.words), 1)
        return self.turn_by_use.times(ones).view_as(self.batch.weights)


class OwnCounts(NamedTuple):
    """What each session of a batch adds to the tables."""

    by_use: Tensor  # [num_uses, num_states]
    by_session: Tensor  # [num_sessions, num_states]


@dataclass(frozen=True)
class WordTables:
    """An `Evidence`. States are the themes, then Other."""

    counts: Tensor  # [num_words, num_states]
    other_without: Tensor  # [num_words, num_states]: Other's counts, less that label's sessions
    background: Tensor  # [num_words], b
    strength: float = 100.0  # μ
    trust: float = 0.95  # λ
    full_turn: float = FULL_TURN  # words, beyond which each counts for less

    @classmethod
    def empty(cls, bags: csr_array, num_states: int) -> Self:
        """Tables that know only how common each word of the bags is."""
        frequencies = torch.from_numpy(bags.sum(axis=0))
        background = (1 - FLAT_SHARE) * frequencies / frequencies.sum()
        counts = torch.zeros(len(background), num_states)
        return cls(counts, counts, background + FLAT_SHARE / len(background))

    def read(self, batch: Batch) -> Uses:
        (num_words, num_states), turns = self.counts.shape, batch.turns.ravel()
        bags = batch.dialogue.terms[turns[turns >= 0]]
        sizes = np.zeros(len(turns) + 1, np.int32)
        sizes[1:][turns >= 0] = np.diff(bags.indptr)
        sessions = np.tile(batch.tile_sessions.cpu().numpy(), len(batch.turns))
        keys = np.repeat(sessions, sizes[1:]) * num_words + bags.indices
        uses, use_of_entry = torch.from_numpy(keys).unique(return_inverse=True)
        parts = bags.data, use_of_entry.int().numpy(), sizes.cumsum(dtype=np.int32)
        turn_by_use = csr_array(parts, shape=(len(turns), len(uses)))

        index = torch.int32 if self.counts.numel() < 2**31 else torch.int64
        use_sessions, words = (
            x.to(batch.device, index) for x in (uses // num_words, uses % num_words)
        )
        return Uses(
            batch,
            use_sessions,
            words,
            batch.states.to(index).index_select(0, use_sessions).add_(words[:, None] * num_states),
            SparseRows.of(turn_by_use, batch.device),
            turn_by_use,
        )

    def count(self, turns: Uses, lesson: Lesson) -> OwnCounts:
        by_use = turns.use_by_turn.times(lesson.about.flatten(0, 1))
        return OwnCounts(by_use, turns.batch.by_session(lesson.about * turns.lengths))

    def refit(self, turns: list[Uses], counted: list[OwnCounts]) -> Self:
        counts, other_within = torch.zeros_like(self.counts), torch.zeros_like(self.counts)
        for uses, own in zip(turns, counted, strict=True):
            add_at(counts, uses.cells, own.by_use)
            if uses.batch.labelled:
                carried = uses.batch.is_theme.float().index_select(0, uses.sessions)
                add_at(other_within, uses.cells, carried.mul_(own.by_use[:, -1:]))
        other_without = (counts[:, -1:] - other_within).clamp_(min=0)
        stride = 1 + sum(len(uses.words) for uses in turns) // JUDGED_USES
        judged = [_likeliest(uses, own, stride) for uses, own in zip(turns, counted, strict=True)]
        tables = replace(self, counts=counts, other_without=other_without)
        return tables._best_smoothed(*map(torch.cat, zip(*judged, strict=True)))

    def scores(self, turns: Uses, counted: OwnCounts | None) -> Tensor:
        batch = turns.batch
        counts, totals = pick(self.counts, turns.cells), self._totals[batch.states]
        if counted is not None:
            counts.sub_(counted.by_use).clamp_(min=0)
            totals.sub_(counted.by_session).clamp_(min=0)
        background = pick(self.background, turns.words)[:, None]
        ratios = self._log_ratio(counts, totals.index_select(0, turns.sessions), background)
        if batch.labelled:
            ratios[:, -1] = pick(self._other_log_ratio, turns.cells[:, :-1].T).amin(dim=0)
        scores = turns.turn_by_use.times(ratios).view(*batch.turns.shape, -1)
        # The words of a long turn repeat each other, so they count for less than their number.
        return scores.mul_((turns.lengths / self.full_turn).clamp_(min=1).rsqrt_())

    @property
    def words_each(self) -> float:
        """How many words the average theme's table has counted."""
        return float(self._totals[:-1].mean())

    @cached_property
    def _totals(self) -> Tensor:
        return self.counts.sum(dim=0)

    @cached_property
    def _other_log_ratio(self) -> Tensor:
        totals = self.other_without.sum(dim=0)
        return self._log_ratio(self.other_without, totals, self.background[:, None])

    def _log_ratio(self, counts: Tensor, totals: Tensor, background: Tensor) -> Tensor:
        """log p(w) / b_w."""
        ratio = (counts / background).add_(self.strength).div_(totals + self.strength)
        return ratio.mul_(self.trust).add_(1 - self.trust).log_()

    def _best_smoothed(self, cells: Tensor, own: Tensor, own_totals: Tensor) -> Self:
        """With the λ and μ under which the other sessions best predict these uses."""
        num_states = self.counts.shape[1]
        states, background = cells % num_states, self.background[cells // num_states]
        counts = (self.counts.take(cells) - own).clamp_(min=0) / background
        totals = (self._totals[states] - own_totals).clamp_(min=0)
        strengths, trusts = (counts.new_tensor(values)[:, None] for values in (STRENGTHS, TRUSTS))
        excess = (counts + strengths) / (totals + strengths) - 1
        fits = (excess * trusts[:, None]).log1p_() @ (own * (states < num_states - 1))
        trust, strength = divmod(int(fits.argmax()), len(STRENGTHS))
        return replace(self, strength=STRENGTHS[strength], trust=TRUSTS[trust])


def _likeliest(uses: Uses, own: OwnCounts, stride: int) -> tuple[Tensor, Tensor, Tensor]:
    """A word's likeliest state in a session stands for all of them in judging the smoothing."""
    count, slot = own.by_use[::stride].max(dim=1)
    cells = uses.cells[::stride].gather(1, slot[:, None])[:, 0].long()
    return cells, count, own.by_session[uses.sessions[::stride], slot]

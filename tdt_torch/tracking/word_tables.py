"""How likely each state of the chain makes a turn's words.

A state's table is its counts n, smoothed toward the corpus's word frequencies b:

    p(w) = λ (n_w + μ b_w) / (N + μ) + (1 − λ) b_w

Two exclusions keep the tables honest.
- A label's counts leave out the session being judged. Else a session would confirm whatever it
  was first given, and λ and μ could not be learned.
- Other's counts leave out the sessions that carry a label, for each of the judged session's labels
  in turn, and the lowest p(w) counts. Else Other would grow into a sub-topic of a common label.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple, Self

import torch
from torch import Tensor

from tdt_torch.compute.lanes import ONE_LANE, Lanes
from tdt_torch.compute.sums import add_at, pick
from tdt_torch.tracking.dialogue import Batch

STRENGTHS = (30.0, 100.0, 300.0, 1000.0, 3000.0)  # candidates for μ
TRUSTS = (0.2, 0.35, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)  # candidates for λ
JUDGED_USES = 100_000  # of words, on which those two are chosen
FLAT_SHARE = 0.2  # of b; rare words are less sure signs than their counts suggest
# Other stands for many subjects at once, so its table is the blunter, and the more so the more it
# holds. Each word is credited to it with a part of what the labels gain over the background: this
# many times Other's share of the words, within these limits. With more, it can swallow weak labels.
ALLOWANCE, MIN_ALLOWANCE, MAX_ALLOWANCE = 2.5, 0.18, 0.42
# A table made from little text fits new text worse than the label deserves. That loss is about
# half of the gap between the table's fit with and without the judged session. This much of
# the gap is taken from Other.
FORGIVEN = 0.35
TENSORS = ("counts", "other_without", "background", "optimism")


@dataclass(frozen=True)
class WordTables:
    """States are the labels, then Other."""

    counts: Tensor  # [num_words, num_states]
    other_without: Tensor  # [num_words, num_states]: Other's counts, less that label's sessions
    background: Tensor  # [num_words], b
    optimism: Tensor  # [num_states], the gap above, in nats a word
    strength: float = 100.0  # μ
    trust: float = 0.95  # λ
    gain: float = 0.0  # the labels' mean log p(w) / b_w on sessions left out

    @classmethod
    def first(cls, label_counts: Tensor, other_counts: Tensor, frequencies: Tensor) -> Self:
        counts = torch.column_stack([label_counts.T, other_counts])
        background = (1 - FLAT_SHARE) * frequencies / frequencies.sum() + FLAT_SHARE / len(counts)
        other_without = other_counts[:, None].expand_as(counts).contiguous()
        return cls(counts, other_without, background, torch.zeros_like(counts[0]))

    def to(self, device: torch.device) -> Self:
        return replace(self, **{name: getattr(self, name).to(device) for name in TENSORS})

    @cached_property
    def totals(self) -> Tensor:
        return self.counts.sum(dim=0)

    @cached_property
    def other_log_ratio(self) -> Tensor:
        totals = self.other_without.sum(dim=0)
        return self.log_ratio(self.other_without, totals, self.background[:, None])

    def log_ratio(self, counts: Tensor, totals: Tensor, background: Tensor) -> Tensor:
        """log p(w) / b_w."""
        ratio = (counts / background).add_(self.strength).div_(totals + self.strength)
        return ratio.mul_(self.trust).add_(1 - self.trust).log_()


class OwnCounts(NamedTuple):
    """What each session of a batch adds to the tables."""

    by_use: Tensor  # [num_uses, num_states]
    by_session: Tensor  # [num_sessions, num_states]

    @classmethod
    def of(cls, batch: Batch, about: Tensor) -> "OwnCounts":
        by_session = batch.session_by_turn.times(about * batch.lengths[:, None])
        return cls(batch.use_by_turn.times(about), by_session)


def log_likelihood(tables: WordTables, batch: Batch, own: OwnCounts | None = None) -> Tensor:
    """[num_turns, num_states]. `own` is how the tables counted these sessions, if they did."""
    counts, totals = pick(tables.counts, batch.use_cells), tables.totals[batch.states]
    if own is not None:
        counts.sub_(own.by_use).clamp_(min=0)
        totals.sub_(own.by_session).clamp_(min=0)
    background = pick(tables.background, batch.use_words)[:, None]
    ratios = tables.log_ratio(counts, totals.index_select(0, batch.use_sessions), background)

    if batch.labelled:
        optimism = tables.optimism[batch.states]
        of_labels = (optimism * batch.is_label).sum(dim=1) / batch.is_label.sum(dim=1)
        share = tables.totals[-1] / tables.totals.sum()
        part = (ALLOWANCE * share).clamp(MIN_ALLOWANCE, MAX_ALLOWANCE)
        allowance = part * tables.gain - FORGIVEN * (of_labels - optimism[:, -1])
        lowest = pick(tables.other_log_ratio, batch.use_cells[:, :-1].T).amin(dim=0)
        ratios[:, -1] = lowest + pick(allowance, batch.use_sessions)
    return batch.turn_by_use.times(ratios)


def reestimate(
    tables: WordTables, batches: list[Batch], owns: list[OwnCounts], lanes: Lanes = ONE_LANE
) -> WordTables:
    """Count each turn's words toward its states, and choose the smoothing that predicts best."""

    def add_up(counted: Callable[[Batch, OwnCounts], Tensor]) -> Tensor:
        total = torch.zeros_like(tables.counts)
        for batch, own in zip(batches, owns, strict=True):
            add_at(total, batch.use_cells, counted(batch, own))
        return total

    def as_other(batch: Batch, own: OwnCounts) -> Tensor:
        return batch.is_label.float().index_select(0, batch.use_sessions).mul_(own.by_use[:, -1:])

    counts, other_within = lanes.map(add_up, [lambda _, own: own.by_use, as_other])
    other_without = (counts[:, -1:] - other_within).clamp_(min=0)
    tables = replace(tables, counts=counts, other_without=other_without)
    stride = 1 + sum(len(batch.use_words) for batch in batches) // JUDGED_USES
    uses = [_likeliest_uses(batch, own, stride) for batch, own in zip(batches, owns, strict=True)]
    return _judge_fit(tables, *map(torch.cat, zip(*uses, strict=True)))


def _likeliest_uses(batch: Batch, own: OwnCounts, stride: int) -> tuple[Tensor, Tensor, Tensor]:
    """A word's likeliest state in a session stands for all of them in judging the fit."""
    count, slot = own.by_use[::stride].max(dim=1)
    cells = batch.use_cells[::stride].gather(1, slot[:, None])[:, 0].long()
    return cells, count, own.by_session[batch.use_sessions[::stride], slot]


def _judge_fit(tables: WordTables, cells: Tensor, own: Tensor, own_totals: Tensor) -> WordTables:
    num_states = tables.counts.shape[1]
    states, background = cells % num_states, tables.background[cells // num_states]
    counts, totals = tables.counts.take(cells), tables.totals[states]
    unseen = (counts - own).clamp_(min=0), (totals - own_totals).clamp_(min=0), background

    weights = own * (states < num_states - 1)
    candidates = [replace(tables, strength=m, trust=t) for t, m in product(TRUSTS, STRENGTHS)]
    fits = torch.stack([one.log_ratio(*unseen).mul_(weights).sum() for one in candidates])
    gain = float(fits.max() / (weights.sum() + 1))
    tables = replace(candidates[int(fits.argmax())], gain=max(gain, 0.0))

    gap = tables.log_ratio(counts, totals, background) - tables.log_ratio(*unseen)
    gained, counted = (
        add_at(torch.zeros_like(tables.optimism), states, x) for x in (own * gap, own)
    )
    return replace(tables, optimism=gained / (counted + 1))

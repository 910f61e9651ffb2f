"""How likely each state of the chain makes a turn's words.

A state's table is its counts n, smoothed toward the corpus's word frequencies b:

    p(w) = λ (n_w + μ b_w) / (N + μ) + (1 − λ) b_w

Two exclusions keep the tables honest.
- A label's counts leave out the session being judged. Else a session would confirm whatever it
  was first given, and λ and μ could not be learned.
- Other's counts leave out the sessions that carry a label, for each of the judged session's labels
  in turn, and the lowest p(w) counts. Else Other would grow into a sub-topic of a common label.
"""

from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import torch
from torch import Tensor

from tdt_torch.devices import sum_at
from tdt_torch.tracking.dialogue import Batch

STRENGTHS = (30.0, 100.0, 300.0, 1000.0, 3000.0)  # candidates for μ
TRUSTS = (0.2, 0.35, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)  # candidates for λ
SMOOTHING_SAMPLE = 50_000  # uses of words, on which those two are chosen
FLAT_SHARE = 0.2  # of b; rare words are less sure signs than their counts suggest
# In nats a word. Other stands for many subjects at once, so its table is always the blunter.
OTHER_ALLOWANCE = 0.15
# A table made from little text fits new text worse than the label deserves. That loss is about
# half of the gap between the table's fit with and without the judged session; this part is forgiven.
FORGIVEN = 0.35


@dataclass(frozen=True)
class WordTables:
    """States are the labels, then Other."""

    counts: Tensor  # [num_words, num_states]
    other_without: Tensor  # [num_words, num_states]: Other's counts, less that label's sessions
    background: Tensor  # [num_words], b
    optimism: Tensor  # [num_states], the gap above, in nats a word
    strength: float = 100.0  # μ
    trust: float = 0.95  # λ

    @classmethod
    def first(cls, label_counts: Tensor, other_counts: Tensor, frequencies: Tensor) -> Self:
        counts = torch.column_stack([label_counts.T, other_counts])
        background = (1 - FLAT_SHARE) * frequencies / frequencies.sum() + FLAT_SHARE / len(counts)
        other_without = other_counts[:, None].expand_as(counts).contiguous()
        return cls(counts, other_without, background, torch.zeros_like(counts[0]))

    def to(self, device: torch.device) -> Self:
        tensors = {name: at.to(device) for name, at in vars(self).items() if isinstance(at, Tensor)}
        return replace(self, **tensors)  # type: ignore[arg-type]

    def log_ratio(self, counts: Tensor, totals: Tensor, background: Tensor) -> Tensor:
        """log p(w) / b_w."""
        ratio = (counts / background).add_(self.strength).div_(totals + self.strength)
        return ratio.mul_(self.trust).add_(1 - self.trust).log_()


def log_likelihood(tables: WordTables, batch: Batch, about: Tensor | None) -> Tensor:
    """[num_turns, num_states]. `about` is how the tables counted the batch's turns, if they did."""
    cells = _cells(tables, batch)
    background = tables.background[batch.use_words, None]
    counts, totals = tables.counts.take(cells), tables.counts.sum(dim=0)[batch.states]
    if about is not None:
        counts.sub_(batch.use_by_turn.times(about)).clamp_(min=0)
        totals = (totals - _session_totals(batch, about)).clamp(min=0)
    ratios = tables.log_ratio(counts, totals.index_select(0, batch.use_sessions), background)

    if batch.labelled:
        optimism = tables.optimism[batch.states]
        of_labels = (optimism * batch.is_label).sum(dim=1) / batch.is_label.sum(dim=1)
        allowance = OTHER_ALLOWANCE - FORGIVEN * (of_labels - optimism[:, -1])
        other = tables.log_ratio(
            tables.other_without, tables.other_without.sum(dim=0), tables.background[:, None]
        )
        lowest = other.take(cells)[:, :-1].amin(dim=1)
        ratios[:, -1] = lowest + allowance[batch.use_sessions]
    return batch.turn_by_use.times(ratios)


def reestimate(tables: WordTables, batches: list[Batch], abouts: list[Tensor]) -> WordTables:
    """Count each turn's words toward its states, and choose the smoothing that predicts best."""
    shape, size = tables.counts.shape, tables.counts.numel()
    counts, other_within = torch.zeros_like(tables.counts), torch.zeros_like(tables.counts)
    uses = []
    for batch, about in zip(batches, abouts, strict=True):
        cells, own = _cells(tables, batch), batch.use_by_turn.times(about)
        counts += sum_at(cells, own, size).view(shape)
        as_other = own[:, -1:] * batch.is_label.index_select(0, batch.use_sessions)
        other_within += sum_at(cells, as_other, size).view(shape)
        # A word's likeliest state stands for all of them in judging the fit.
        weight, slot = own.max(dim=1)
        own_total = _session_totals(batch, about)[batch.use_sessions, slot]
        uses.append((cells.gather(1, slot[:, None])[:, 0], weight, own_total))

    other_without = (counts[:, -1:] - other_within).clamp_(min=0)
    tables = replace(tables, counts=counts, other_without=other_without)
    cells, own, own_totals = map(torch.cat, zip(*uses, strict=True))
    return _judge_fit(tables, cells, own, own_totals)


def _judge_fit(tables: WordTables, cells: Tensor, own: Tensor, own_totals: Tensor) -> WordTables:
    num_states = tables.counts.shape[1]
    states, background = cells % num_states, tables.background[cells // num_states]
    counts, totals = tables.counts.take(cells), tables.counts.sum(dim=0)[states]
    unseen = (counts - own).clamp_(min=0), (totals - own_totals).clamp_(min=0), background

    labels = (states < num_states - 1).nonzero()[:, 0]
    picked = labels[:: 1 + len(labels) // SMOOTHING_SAMPLE]
    sample, weights = [part[picked] for part in unseen], own[picked]
    candidates = [replace(tables, strength=m, trust=t) for t, m in product(TRUSTS, STRENGTHS)]
    fits = torch.stack([(weights * one.log_ratio(*sample)).sum() for one in candidates])
    tables = candidates[int(fits.argmax())]

    gap = tables.log_ratio(counts, totals, background) - tables.log_ratio(*unseen)
    optimism = sum_at(states, own * gap, num_states) / (sum_at(states, own, num_states) + 1)
    return replace(tables, optimism=optimism)


def _cells(tables: WordTables, batch: Batch) -> Tensor:
    """[num_uses, num_states], flat positions in a table."""
    states = batch.states.index_select(0, batch.use_sessions)
    return states.add_(batch.use_words[:, None], alpha=tables.counts.shape[1])


def _session_totals(batch: Batch, about: Tensor) -> Tensor:
    return batch.session_by_turn.times(about * batch.lengths[:, None])

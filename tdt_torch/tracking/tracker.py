"""The default tracker: hidden Markov chains over each session's turns, learned by EM.

The first chain runs over the session's labels and Other, and finds the talk that is outside the
labels. The second runs over the labels alone, so that every turn gets one from its context.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from tdt_torch.devices import sum_at
from tdt_torch.plda.topics import Topics
from tdt_torch.tracking.chain import Chain, Posterior, forward_backward, sample
from tdt_torch.tracking.dialogue import Batch, Dialogue, batches
from tdt_torch.tracking.options import TrackingOptions
from tdt_torch.tracking.tracks import Tracks
from tdt_torch.tracking.word_tables import WordTables, log_likelihood, reestimate
from tdt_torch.transcripts.tables import ROLES

LABEL_ROUNDS = 5  # of EM for the second chain
# In the second chain, no label is less likely than this times Other. So talk that Other explains
# well says little about the label.
OTHER_FLOOR = 0.05
# A session without labels learns its own weights, from a prior worth this many jumps.
WEIGHT_ROUNDS, WEIGHT_PRIOR = 3, 3.0
MAX_UNSEEN_ASIDES = 0.1
NUM_DRAWS = 10


class Dynamics(NamedTuple):
    """Where EM starts; all three are learned."""

    stay: tuple[float, ...] = (0.7,) * len(ROLES)
    aside: float = 0.05
    other: float = 0.3  # the weight of Other in a jump


@dataclass(frozen=True)
class Tracker:
    tables: WordTables
    with_other: Dynamics
    labels_only: Dynamics
    # How the tables counted each training turn, so that `track` can leave its session out.
    fingerprints: np.ndarray  # [num_sessions]
    first_turns: np.ndarray  # [num_sessions], rows of `counted`
    counted: csr_array  # [num_turns, num_states]


def fit_tracker(
    dialogue: Dialogue,
    topics: Topics,
    word_topic: Tensor,
    options: TrackingOptions,
    device: torch.device,
) -> Tracker:
    has_labels = bool(topics.labels)
    sessions = np.flatnonzero(dialogue.labelled | (not has_labels))
    packed = list(batches(dialogue, sessions, len(topics.tracked), device))
    tables = _first_tables(dialogue, topics, word_topic).to(device)
    dynamics = Dynamics() if has_labels and options.other else Dynamics(other=0.0)

    scores = [log_likelihood(tables, batch, None) for batch in packed]
    for done in range(options.rounds):
        dynamics, posteriors = _improve(dynamics, packed, scores)
        # Discovered topics must keep the words that they are listed with.
        if has_labels or done == 0:
            abouts = [posterior.about for posterior in posteriors]
            tables = reestimate(tables, packed, abouts)
            scores = [log_likelihood(tables, *pair) for pair in zip(packed, abouts, strict=True)]

    labels_only = dynamics._replace(other=0.0)
    scores = [_label_scores(score, dynamics) for score in scores]
    for _ in range(LABEL_ROUNDS):
        labels_only, _ = _improve(labels_only, packed, scores)

    shape = len(dialogue.sessions), len(topics.tracked) + 1
    pieces = [
        _entries(batch.turns, batch.states[batch.turn_sessions], about)
        for batch, about in zip(packed, abouts, strict=True)
    ]
    return Tracker(
        tables.to(torch.device("cpu")),
        dynamics,
        labels_only,
        dialogue.fingerprints()[sessions],
        dialogue.starts[sessions],
        _sparse(pieces, shape),
    )


def track(
    tracker: Tracker,
    dialogue: Dialogue,
    labels: list[str],
    contentful: np.ndarray,
    seed: int,
    device: torch.device,
) -> Tracks:
    tables, counted_rows = tracker.tables.to(device), _counted_rows(tracker, dialogue)
    num_turns, num_sessions = len(dialogue.sessions), len(dialogue.label_slots)
    label, probability = np.zeros(num_turns, np.int64), np.zeros(num_turns)
    off_label, draws = np.zeros(num_turns, bool), np.zeros((NUM_DRAWS, num_turns), np.int32)
    generator = torch.Generator().manual_seed(seed)
    shares = []
    for batch in batches(dialogue, np.arange(num_sessions), len(labels), device):
        scores = log_likelihood(tables, batch, _as_counted(tracker, batch, counted_rows))
        weights = _session_weights(batch, scores, tracker.with_other)
        chain = _chain(batch, scores, weights, tracker.with_other)
        off_label[batch.turns] = (forward_backward(chain).about[:, -1] > 0.5).cpu().numpy()

        states = batch.states[batch.turn_sessions]
        uniform = torch.rand(4, len(states), NUM_DRAWS, generator=generator).to(device)
        draws[:, batch.turns] = states.gather(1, sample(chain, uniform)).T.cpu().numpy()

        about = _about_labels(batch, scores, weights, tracker)
        chance, slot = about.max(dim=1, keepdim=True)
        label[batch.turns] = states.gather(1, slot)[:, 0].cpu().numpy()
        probability[batch.turns] = chance[:, 0].cpu().numpy()
        totals = batch.session_by_turn.times(about)
        sessions = dialogue.sessions[batch.turns[: batch.steps[0]]]
        shares.append(_entries(sessions, batch.states, totals / totals.sum(dim=1, keepdim=True)))

    session_shares = _sparse(shares, (num_sessions, len(labels)))
    return Tracks(labels, label, probability, off_label, contentful, session_shares, draws)


def _first_tables(dialogue: Dialogue, topics: Topics, word_topic: Tensor) -> WordTables:
    """Each label starts from its PLDA topics, and Other from all the latent ones."""
    owners = torch.from_numpy(topics.tracked_of_topic) % (len(topics.tracked) + 1)
    counts = word_topic.new_zeros(len(topics.tracked) + 1, word_topic.shape[1])
    counts.index_add_(0, owners, word_topic)
    return WordTables.first(counts[:-1], counts[-1], torch.from_numpy(dialogue.bags.sum(axis=0)))


def _improve(
    dynamics: Dynamics, packed: list[Batch], scores: list[Tensor]
) -> tuple[Dynamics, list[Posterior]]:
    """One round of EM on how the chain moves."""
    posteriors = [
        forward_backward(_chain(batch, score, _even_weights(batch, dynamics), dynamics))
        for batch, score in zip(packed, scores, strict=True)
    ]
    turns, jumps = scores[0].new_zeros(2, len(ROLES))
    asides, worded, to_other, to_any = scores[0].new_zeros(4)
    for batch, posterior in zip(packed, posteriors, strict=True):
        jumped, later = posterior.jumps.sum(dim=1), slice(batch.steps[0], None)
        turns += torch.bincount(batch.roles[later], minlength=len(ROLES))
        jumps += sum_at(batch.roles[later], jumped[later], len(ROLES))
        asides += (posterior.asides * (batch.lengths > 0)).sum()
        worded += (batch.lengths > 0).sum()
        to_other += posterior.jumps[:, -1].sum()
        to_any += jumped.sum()
    # The small additions keep every move possible.
    stay = 1 - (jumps + 0.1) / (turns + 1)
    other = float((to_other + 0.1) / (to_any + 1)) if dynamics.other else 0.0
    return Dynamics(tuple(stay.tolist()), float((asides + 0.1) / (worded + 1)), other), posteriors


def _chain(batch: Batch, scores: Tensor, weights: Tensor, dynamics: Dynamics) -> Chain:
    stay = scores.new_tensor(dynamics.stay)[batch.roles]
    stay[: batch.steps[0]] = 0
    return Chain(batch.steps, scores, weights[batch.turn_sessions], stay, dynamics.aside)


def _even_weights(batch: Batch, dynamics: Dynamics) -> Tensor:
    weights = (1 - dynamics.other) * batch.is_label / batch.is_label.sum(dim=1, keepdim=True)
    weights[:, -1] = dynamics.other
    return weights


def _session_weights(batch: Batch, scores: Tensor, dynamics: Dynamics) -> Tensor:
    weights = even = _even_weights(batch, dynamics)
    for _ in range(0 if batch.labelled else WEIGHT_ROUNDS):
        jumps = forward_backward(_chain(batch, scores, weights, dynamics)).jumps
        weights = batch.session_by_turn.times(jumps) + WEIGHT_PRIOR * even
        weights /= weights.sum(dim=1, keepdim=True)
    return weights


def _label_scores(scores: Tensor, with_other: Dynamics) -> Tensor:
    if not with_other.other:
        return scores
    return torch.logaddexp(scores, scores[:, -1:] + math.log(OTHER_FLOOR))


def _about_labels(batch: Batch, scores: Tensor, weights: Tensor, tracker: Tracker) -> Tensor:
    weights = weights * batch.is_label
    weights /= weights.sum(dim=1, keepdim=True)
    chain = _chain(batch, _label_scores(scores, tracker.with_other), weights, tracker.labels_only)
    # Where people are seen to stray from the thread, they also stray in ways that no word shows.
    unseen = min(tracker.labels_only.aside, MAX_UNSEEN_ASIDES)
    return torch.lerp(forward_backward(chain).about, chain.weights, unseen)


def _counted_rows(tracker: Tracker, dialogue: Dialogue) -> np.ndarray:
    """Each turn's row of `tracker.counted`, or -1 if its session was not trained on."""
    first_turns = dict(
        zip(tracker.fingerprints.tolist(), tracker.first_turns.tolist(), strict=True)
    )
    firsts = np.array([first_turns.get(key, -1) for key in dialogue.fingerprints().tolist()])
    positions = np.arange(len(dialogue.sessions)) - dialogue.starts[dialogue.sessions]
    return np.where(firsts[dialogue.sessions] < 0, -1, firsts[dialogue.sessions] + positions)


def _as_counted(tracker: Tracker, batch: Batch, counted_rows: np.ndarray) -> Tensor | None:
    rows = counted_rows[batch.turns]
    if (rows < 0).all():
        return None
    states = batch.states[batch.turn_sessions].cpu().numpy()
    about = tracker.counted[np.repeat(rows, states.shape[1]), states.ravel()].reshape(states.shape)
    return torch.from_numpy(about * (rows >= 0)[:, None]).to(batch.states.device)


def _entries(rows: np.ndarray, columns: Tensor, values: Tensor) -> tuple[np.ndarray, ...]:
    """The non-zero cells of [len(rows), num_states], as values, rows and columns."""
    at = values.cpu().numpy().nonzero()
    return values.cpu().numpy()[at], rows[at[0]], columns.cpu().numpy()[at]


def _sparse(pieces: list[tuple[np.ndarray, ...]], shape: tuple[int, int]) -> csr_array:
    values, rows, columns = map(np.concatenate, zip(*pieces, strict=True))
    return csr_array((values, (rows.astype(np.int32), columns.astype(np.int32))), shape=shape)

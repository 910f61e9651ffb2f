"""The default tracker: hidden Markov chains over each session's turns, learned by EM.

The first chain runs over the session's labels and Other, and finds the talk that is outside the
labels. The second runs over the labels alone, so that every turn gets one from its context.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from tdt_torch.compute.devices import free_on_card
from tdt_torch.compute.lanes import lanes_for
from tdt_torch.plda.topics import Topics
from tdt_torch.tracking.chain import Chain, forward_backward, sample
from tdt_torch.tracking.dialogue import Batch, Dialogue, batches
from tdt_torch.tracking.dynamics import Dynamics, Learner
from tdt_torch.tracking.options import TrackingOptions
from tdt_torch.tracking.tracks import Tracks
from tdt_torch.tracking.word_tables import OwnCounts, WordTables, log_likelihood, reestimate

LABEL_ROUNDS = 4  # of EM for the second chain
# In the second chain, no label is less likely than this times Other. So talk that Other explains
# well says little about the label.
OTHER_FLOOR = 0.02
# A session without labels learns its own weights, from a prior worth this many jumps.
WEIGHT_ROUNDS, WEIGHT_PRIOR = 3, 3.0
MAX_UNSEEN_ASIDES = 0.1
DOUBTFUL_ASIDES = 0.05  # errors in the word tables alone can look like this share of asides
NUM_DRAWS = 10
CELL_BYTES = 32  # for a word of a turn and a state, temporaries included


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
    states = dialogue.label_slots.shape[1] if has_labels else len(topics.tracked)
    if CELL_BYTES * (states + 1) * dialogue.bags.nnz > free_on_card(device):
        device = torch.device("cpu")  # EM holds every session at once
    packed = list(batches(dialogue, sessions, len(topics.tracked), device))
    tables = _first_tables(dialogue, topics, word_topic).to(device)
    learner = Learner(Dynamics() if has_labels and options.other else Dynamics(other=0.0))

    with lanes_for(device, sum(batch.use_cells.numel() for batch in packed)) as lanes:
        scores = list(lanes.map(partial(log_likelihood, tables), packed))
        for done in range(options.rounds):
            found = learner.improve(packed, scores)
            # Discovered topics must keep the words that they are listed with.
            if has_labels or done == 0:
                abouts, owns = found, list(lanes.map(OwnCounts.of, packed, found))
                tables = reestimate(tables, packed, owns, lanes)
                scores = list(lanes.map(partial(log_likelihood, tables), packed, owns))
                del owns

    with_other = learner.dynamics
    learner = Learner(with_other._replace(other=0.0))
    scores = [_label_scores(score, with_other) for score in scores]
    for _ in range(LABEL_ROUNDS):
        learner.improve(packed, scores)

    shape = len(dialogue.sessions), len(topics.tracked) + 1
    pieces = [
        _entries(batch.turns, batch.states[batch.turn_sessions], about)
        for batch, about in zip(packed, abouts, strict=True)
    ]
    return Tracker(
        tables.to(torch.device("cpu")),
        with_other,
        learner.dynamics,
        dialogue.fingerprints[sessions],
        dialogue.starts[sessions],
        _sparse(pieces, shape),
    )


def track(
    tracker: Tracker,
    dialogue: Dialogue,
    labels: list[str],
    seed: int,
    device: torch.device,
) -> Tracks:
    tables, counted_rows = tracker.tables.to(device), _counted_rows(tracker, dialogue)
    num_turns, num_sessions = len(dialogue.sessions), len(dialogue.label_slots)
    label, probability = np.zeros(num_turns, np.int64), np.zeros(num_turns)
    off_label, draws = np.zeros(num_turns, bool), np.zeros((2, NUM_DRAWS, num_turns), np.int32)
    generator = torch.Generator().manual_seed(seed)
    shares = []
    for batch in batches(dialogue, np.arange(num_sessions), len(labels), device):
        scores = log_likelihood(tables, batch, _as_counted(tracker, batch, counted_rows))
        weights = _session_weights(batch, scores, tracker.with_other)
        chain = tracker.with_other.chain(batch, scores, weights)
        off_label[batch.turns] = (forward_backward(chain).about[:, -1] > 0.5).cpu().numpy()

        states = batch.states[batch.turn_sessions]
        draws[..., batch.turns] = _draw_topics(chain, states, generator).cpu().numpy()

        about = _about_labels(batch, scores, weights, tracker)
        chance, slot = about.max(dim=1, keepdim=True)
        label[batch.turns] = states.gather(1, slot)[:, 0].cpu().numpy()
        probability[batch.turns] = chance[:, 0].cpu().numpy()
        totals = batch.session_by_turn.times(about)
        sessions = dialogue.sessions[batch.turns[: batch.steps[0]]]
        shares.append(_entries(sessions, batch.states, totals / totals.sum(dim=1, keepdim=True)))

    session_shares = _sparse(shares, (num_sessions, len(labels)))
    return Tracks(labels, label, probability, off_label, dialogue.contentful, session_shares, draws)


def _first_tables(dialogue: Dialogue, topics: Topics, word_topic: Tensor) -> WordTables:
    """Each label starts from its PLDA topics, and Other from all the latent ones."""
    owners = torch.from_numpy(topics.tracked_of_topic) % (len(topics.tracked) + 1)
    counts = word_topic.new_zeros(len(topics.tracked) + 1, word_topic.shape[1])
    counts.index_add_(0, owners, word_topic)
    return WordTables.first(counts[:-1], counts[-1], torch.from_numpy(dialogue.bags.sum(axis=0)))


def _session_weights(batch: Batch, scores: Tensor, dynamics: Dynamics) -> Tensor:
    weights = even = dynamics.even_weights(batch)
    for _ in range(0 if batch.labelled else WEIGHT_ROUNDS):
        jumps = forward_backward(dynamics.chain(batch, scores, weights)).jumps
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
    chain = tracker.labels_only.chain(batch, _label_scores(scores, tracker.with_other), weights)
    # Where people are seen to stray from the thread, they also stray in ways that no word shows.
    unseen = min(tracker.labels_only.aside, MAX_UNSEEN_ASIDES)
    return torch.lerp(forward_backward(chain).about, chain.weights, unseen)


def _draw_topics(chain: Chain, states: Tensor, generator: torch.Generator) -> Tensor:
    uniform = torch.rand(5, len(states), NUM_DRAWS, generator=generator).to(states.device)
    thread, about = sample(chain, uniform)
    cautious = torch.where(uniform[4] * chain.aside < DOUBTFUL_ASIDES, thread, about)
    return torch.stack([states.gather(1, slots).T for slots in (about, cautious)])


def _counted_rows(tracker: Tracker, dialogue: Dialogue) -> np.ndarray:
    """Each turn's row of `tracker.counted`, or -1 if its session was not trained on."""
    first_turns = dict(
        zip(tracker.fingerprints.tolist(), tracker.first_turns.tolist(), strict=True)
    )
    firsts = np.array([first_turns.get(key, -1) for key in dialogue.fingerprints.tolist()])
    positions = np.arange(len(dialogue.sessions)) - dialogue.starts[dialogue.sessions]
    return np.where(firsts[dialogue.sessions] < 0, -1, firsts[dialogue.sessions] + positions)


def _as_counted(tracker: Tracker, batch: Batch, counted_rows: np.ndarray) -> OwnCounts | None:
    rows = counted_rows[batch.turns]
    if (rows < 0).all():
        return None
    states = batch.states[batch.turn_sessions].cpu().numpy()
    about = tracker.counted[np.repeat(rows, states.shape[1]), states.ravel()].reshape(states.shape)
    about *= (rows >= 0)[:, None]
    return OwnCounts.of(batch, torch.from_numpy(about).to(batch.states.device))


def _entries(rows: np.ndarray, columns: Tensor, values: Tensor) -> tuple[np.ndarray, ...]:
    """The non-zero cells of [len(rows), num_states], as values, rows and columns."""
    at = values.cpu().numpy().nonzero()
    return values.cpu().numpy()[at], rows[at[0]], columns.cpu().numpy()[at]


def _sparse(pieces: list[tuple[np.ndarray, ...]], shape: tuple[int, int]) -> csr_array:
    values, rows, columns = map(np.concatenate, zip(*pieces, strict=True))
    return csr_array((values, (rows.astype(np.int32), columns.astype(np.int32))), shape=shape)

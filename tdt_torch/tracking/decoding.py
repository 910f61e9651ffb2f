"""Giving each turn of whole sessions a topic, with a trained tracker."""

import numpy as np
import torch
from torch import Tensor

from tdt_torch.compute.lanes import lanes_for
from tdt_torch.tracking.batches import Batch, Entries, batches
from tdt_torch.tracking.chain import Chain, forward_backward, sample
from tdt_torch.tracking.dialogue import PADDING, Dialogue
from tdt_torch.tracking.tracker import Tracker
from tdt_torch.tracking.tracks import Tracks

WEIGHT_ROUNDS = 3  # in which a session without labels learns its own mix of themes
# The statistics rest on paths drawn from the posterior. A large corpus averages over its turns,
# and so needs few of them.
MOST_DRAWS, FEWEST_DRAWS, DRAWN_TURNS = 100, 10, 1_500_000


def track(
    tracker: Tracker, dialogue: Dialogue, labels: list[str], seed: int, device: torch.device
) -> Tracks:
    """The topics of the dialogue's turns. `labels` are the names of the tracker's themes."""
    tracker, rows = tracker.to(device), tracker.memory.rows(dialogue)
    num_turns, num_sessions = len(dialogue.roles), len(dialogue.label_slots)
    num_draws = min(max(DRAWN_TURNS // num_turns, FEWEST_DRAWS), MOST_DRAWS)
    label, probability = np.zeros(num_turns, np.int64), np.zeros(num_turns)
    off_label, draws = np.zeros(num_turns, bool), np.zeros((num_draws, num_turns), np.int32)

    def decode(batch: Batch) -> Entries:
        scores = tracker.scores(batch, tracker.memory.lesson(batch, rows))
        chain = tracker.chain(batch, scores, None)
        for _ in range(0 if batch.labelled else WEIGHT_ROUNDS):
            chain = tracker.chain(batch, scores, batch.by_session(forward_backward(chain).jumps))
        about, reportable = forward_backward(chain).about, tracker.reportable(batch)
        of_labels = forward_backward(tracker.label_chain(batch, chain, about)).about
        judged = tracker.judged(batch, about, of_labels, reportable)
        for whole, part in zip((label, probability, off_label), judged, strict=True):
            batch.fill_in(whole, part)
        topics = batch.by_tile(torch.where(reportable, batch.states, tracker.num_themes))
        slots = _drawn(batch, chain, num_draws, seed)
        batch.fill_in(draws.T, topics.expand(len(slots), -1, -1).gather(2, slots))
        return _session_shares(batch, of_labels)

    with lanes_for(device, dialogue.bags.nnz) as lanes:
        packed = batches(dialogue, np.arange(num_sessions), tracker.num_themes, device)
        shares = Entries.joined(list(lanes.map(decode, packed)), (num_sessions, len(labels)))
    return Tracks(labels, label, probability, off_label, dialogue.contentful, shares, draws)


def _drawn(batch: Batch, chain: Chain, num_draws: int, seed: int) -> Tensor:
    """[tile_length, num_tiles, num_draws] slots. The dice are thrown on the CPU for any device."""
    random = np.random.default_rng([seed, batch.sessions[0]])
    uniform = torch.from_numpy(random.random((5, *batch.turns.shape, num_draws), np.float32))
    return sample(chain, uniform.to(batch.device))


def _session_shares(batch: Batch, about: Tensor) -> Entries:
    totals = batch.by_session(about * (batch.kinds != PADDING)[..., None]).cpu().numpy()
    rows, slots = totals.nonzero()
    shares = totals[rows, slots] / totals.sum(axis=1)[rows]
    return Entries(shares, batch.sessions[rows], batch.states.cpu().numpy()[rows, slots])

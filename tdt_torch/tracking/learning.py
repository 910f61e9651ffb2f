"""Training the tracker by EM.

A round counts every turn toward its states, judges each session by what the other sessions taught,
and runs the chain to find what each turn is about. The next round counts that.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tdt_torch.compute.devices import CPU, free_on_card
from tdt_torch.compute.lanes import Lanes, lanes_for
from tdt_torch.tracking import blend
from tdt_torch.tracking.batches import Batch, Entries, batches
from tdt_torch.tracking.blend import TABLES, VECTORS
from tdt_torch.tracking.chain import forward_backward
from tdt_torch.tracking.dialogue import Dialogue
from tdt_torch.tracking.directions import Directions
from tdt_torch.tracking.dynamics import Dynamics, Learner, Tally
from tdt_torch.tracking.evidence import Evidence, Lesson
from tdt_torch.tracking.memory import Memory
from tdt_torch.tracking.other import Other, measure
from tdt_torch.tracking.themes import Themes
from tdt_torch.tracking.tracker import Tracker
from tdt_torch.tracking.twins import Twins
from tdt_torch.tracking.word_tables import WordTables

CELL_BYTES = 40  # for a word of a turn and a state, temporaries included
EARLY_ROUNDS = 0.6  # the share of the rounds over which Other's larger credit fades


@dataclass
class _Work:
    """A batch, and what the last round found in it."""

    batch: Batch
    turns: dict[str, Any]  # as each kind of evidence reads them
    reportable: Tensor
    about: Tensor
    jumps: Tensor | None = None
    scores: dict[str, Tensor] | None = None


def fit_tracker(dialogue: Dialogue, themes: Themes, rounds: int, device: torch.device) -> Tracker:
    """The tracker that `rounds` of EM learn for these themes from the dialogue, on the CPU."""
    sessions, slots = np.flatnonzero(themes.trained_on), dialogue.label_slots
    width = slots.shape[1] if dialogue.labelled[sessions].all() else themes.number
    if CELL_BYTES * (width + 1) * dialogue.bags.nnz > free_on_card(device):
        device = CPU  # EM holds every session at once
    tracker, learner = _untrained(dialogue, themes).to(device), Learner()
    if not themes.anchored:
        rounds -= 3 * rounds // 8

    with lanes_for(device, dialogue.bags.nnz) as lanes:
        packed = batches(dialogue, sessions, themes.number, device)
        works = list(lanes.map(partial(_started, tracker, themes), packed))
        for done in range(rounds):
            tracker, lessons = _taught(tracker, works, lanes)
            early = max(0, 1 - done / (EARLY_ROUNDS * rounds))
            tallies, slopes = zip(*lanes.map(partial(_run, tracker, early), works), strict=True)
            tracker = replace(tracker, dynamics=learner.improve(tracker.dynamics, list(tallies)))
            if done and VECTORS in tracker.evidence:  # the first tables are too rough to judge
                tracker = _reblended(tracker, list(slopes), works)

    pieces = [w.batch.entries(lesson.about) for w, lesson in zip(works, lessons, strict=True)]
    taught = Entries.joined(pieces, (len(dialogue.roles), themes.number + 1))
    tracker = tracker.to(CPU)
    directions = tracker.evidence.get(VECTORS)
    assert directions is None or isinstance(directions, Directions)
    twins = Twins.among(themes.twin_groups, directions)
    return replace(tracker, twins=twins, memory=Memory.of(dialogue, taught))


def _untrained(dialogue: Dialogue, themes: Themes) -> Tracker:
    num_states = themes.number + 1
    evidence: dict[str, Evidence] = {TABLES: WordTables.empty(dialogue.terms, num_states)}
    if themes.directions:
        evidence[VECTORS] = themes.directions
    return Tracker(
        evidence,
        blend.VECTORS_LEAD if themes.directions else {TABLES: 1.0},
        Dynamics.usual(num_states, themes.with_other),
        Other.among(dialogue.label_slots[themes.trained_on], num_states),
        Twins.none(num_states),
        Memory.empty(num_states),
        themes.mentions,
    )


def _started(tracker: Tracker, themes: Themes, batch: Batch) -> _Work:
    """A labelled session's turns start shared among its states, and others at the first guess."""
    if batch.labelled:
        weights = tracker.dynamics.weights(batch, tracker.other.room_in(batch))
        about = batch.by_tile(weights).expand(len(batch.turns), -1, -1)
    else:
        guesses = batch.laid_out(themes.first_guess, -1)[..., None]
        about = (guesses == batch.by_tile(batch.states)).float()
    turns = {name: kind.read(batch) for name, kind in tracker.evidence.items()}
    return _Work(batch, turns, tracker.reportable(batch), about)


def _taught(tracker: Tracker, works: list[_Work], lanes: Lanes) -> tuple[Tracker, list[Lesson]]:
    """Make the evidence anew from what the turns were found to be about, and score them by it."""
    lessons = list(
        lanes.map(lambda work: Lesson.of(work.batch, work.about, work.reportable), works)
    )
    evidence, scores = {}, {}
    for name, kind in tracker.evidence.items():
        turns = [work.turns[name] for work in works]
        counted = list(lanes.map(kind.count, turns, lessons))
        evidence[name] = kind.refit(turns, counted)
        scores[name] = list(lanes.map(evidence[name].scores, turns, counted))
    measured = []
    for at, (work, lesson) in enumerate(zip(works, lessons, strict=True)):
        work.scores = {name: scores[name][at] for name in scores}
        blended = blend.blended(work.scores, tracker.blend)
        measured.append(measure(work.batch, blended, lesson))
    return replace(tracker, evidence=evidence, other=tracker.other.improved(measured)), lessons


def _run(tracker: Tracker, early: float, work: _Work) -> tuple[Tally, Tensor | None]:
    """Run the chain over a batch. Returns what it shows of the dynamics, and of the blend."""
    batch, by_kind, work.scores = work.batch, work.scores, None
    assert by_kind is not None
    scores = tracker.other.judged(batch, blend.blended(by_kind, tracker.blend), early)
    chain = tracker.chain(batch, scores, work.jumps)
    found = forward_backward(chain)
    work.about, work.jumps = found.about, batch.by_session(found.jumps)
    if len(by_kind) == 1:
        return Tally.of(batch, found), None
    mix = batch.by_tile(batch.by_session(found.about * batch.weights)) + chain.weights
    return Tally.of(batch, found), blend.slope_on(by_kind, scores + mix.log(), found.about)


def _reblended(tracker: Tracker, slopes: list[Tensor], works: list[_Work]) -> Tracker:
    """Weigh the evidence anew. A kind with no weight for two rounds is dropped, to save time."""
    tables = tracker.evidence[TABLES]
    assert isinstance(tables, WordTables)
    weights = blend.improved(tracker.blend, slopes, tables.words_each)
    kept = [name for name in weights if weights[name] or tracker.blend[name]]
    for work in works:
        work.turns = {name: work.turns[name] for name in kept}
    evidence = {name: tracker.evidence[name] for name in kept}
    return replace(tracker, evidence=evidence, blend={name: weights[name] for name in kept})

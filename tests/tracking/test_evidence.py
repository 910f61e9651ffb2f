"""Each kind of evidence, and the dynamics, against the plain formulas."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import tdt_torch as tdt
from tdt_torch.plda.topics import Topics
from tdt_torch.tracking import directions, word_tables
from tdt_torch.tracking.batches import batches
from tdt_torch.tracking.chain import forward_backward
from tdt_torch.tracking.dialogue import FIRST, FULL_TURN, Dialogue
from tdt_torch.tracking.dynamics import Dynamics, Learner, Tally
from tdt_torch.tracking.evidence import SESSION_WORTH, Lesson
from tdt_torch.tracking.space import Space
from tests.simulation import simulate

CPU, LABELS = torch.device("cpu"), 6


def dialogue_of(turns):
    corpus = tdt.prepare(tdt.read_transcripts(turns))
    return Dialogue.of(corpus, Topics(0, tuple(f"T{n}" for n in range(LABELS))))


def only_batch(dialogue):
    (batch,) = batches(dialogue, np.arange(len(dialogue.label_slots)), LABELS, CPU)
    return batch


def by_turn(batch, values):
    """[num_turns, num_states], with NaN for a state that the turn's session lacks."""
    states = batch.by_tile(batch.states).expand_as(values)
    full = torch.full((*values.shape[:2], LABELS + 1), np.nan).scatter_(2, states, values)
    table = np.zeros((len(batch.dialogue.roles), LABELS + 1))
    batch.fill_in(table, full)
    return table


@pytest.fixture(scope="module")
def taught():
    turns = simulate(0, sessions=7, turns=25, labels_each=3)
    batch = only_batch(dialogue_of(turns[turns.index % 25 < 25 - 2 * turns["session"]]))
    about = torch.rand(*batch.turns.shape, 4, generator=torch.Generator().manual_seed(0))
    return batch, Lesson.of(batch, about, batch.is_theme)


def scored(kind, batch, lesson):
    turns = kind.read(batch)
    counted = kind.count(turns, lesson)
    kind = kind.refit([turns], [counted])
    return kind, by_turn(batch, kind.scores(turns, counted))


def test_word_tables_judge_a_session_by_the_others(taught):
    batch, lesson = taught
    dialogue, about = batch.dialogue, np.nan_to_num(by_turn(batch, lesson.about))
    tables, found = scored(word_tables.WordTables.empty(dialogue.bags, LABELS + 1), batch, lesson)
    bags, b = dialogue.bags.toarray(), tables.background.numpy()

    def log_ratio(state, turns):
        counts = about[turns, state] @ bags[turns]
        smoothed = (counts + tables.strength * b) / (counts.sum() + tables.strength)
        return np.log((tables.trust * smoothed + (1 - tables.trust) * b) / b)

    for turn, (session, bag) in enumerate(zip(dialogue.sessions, bags, strict=True)):
        labels, damping = dialogue.label_slots[session], max(bag.sum() / FULL_TURN, 1) ** -0.5
        expected = [log_ratio(label, dialogue.sessions != session) for label in labels]
        lacking = [(dialogue.label_slots != label).all(1)[dialogue.sessions] for label in labels]
        expected.append(np.min([log_ratio(LABELS, turns) for turns in lacking], axis=0))
        expected = damping * (np.array(expected) @ bag)
        np.testing.assert_allclose(found[turn, [*labels, LABELS]], expected, atol=1e-3)


def test_directions_judge_a_session_by_the_others(taught):
    batch, lesson = taught
    dialogue, about = batch.dialogue, np.nan_to_num(by_turn(batch, lesson.about))
    space, w = Space.of(dialogue), dialogue.weights
    found = scored(directions.Directions.first(space, torch.zeros(LABELS, 256)), batch, lesson)[1]
    z = (dialogue.meanings.vectors - space.centre.numpy()) @ space.turning.numpy()
    z *= (w / np.linalg.norm(z, axis=1))[:, None]
    for session, labels in enumerate(dialogue.label_slots):
        own = dialogue.sessions == session
        for label in labels:
            total = about[~own, label] @ z[~own]
            cosines = z[own] @ total / max(np.linalg.norm(total), 1e-9)
            cosines -= directions.MANNER * w[own] * (w[own] @ cosines) / (w[own] @ w[own] + 1)
            np.testing.assert_allclose(found[own, label], directions.SHARPNESS * cosines, atol=0.01)
    assert not found[:, LABELS].any()


def test_no_session_teaches_more_than_its_worth():
    batch = only_batch(dialogue_of(simulate(0, sessions=3, turns=400)))
    lesson = Lesson.of(batch, torch.ones(*batch.turns.shape, 5), batch.is_theme)
    worth = batch.by_session(lesson.about * batch.weights)
    assert (worth < SESSION_WORTH).all() and (worth > 0.9 * SESSION_WORTH).all()


def test_the_space_damps_what_changes_from_turn_to_turn():
    dialogue, random = dialogue_of(simulate(0, sessions=4, turns=100)), np.random.default_rng(0)
    vectors = 0.01 * random.standard_normal((400, 8))
    vectors[:, 0], vectors[:, 1] = (-1) ** (np.arange(400) // 50), random.standard_normal(400)
    meanings = replace(dialogue.meanings, vectors=vectors.astype(np.float16))
    lasting, fleeting = Space.of(replace(dialogue, meanings=meanings)).turning.diag()[:2]
    assert lasting > 1.2 * fleeting


def test_each_kind_of_turns_chance_of_a_jump_is_learned():
    turns = simulate(0, sessions=150, switch=(0.3, 0.06), back_channels=0.3)
    batch, learner = only_batch(dialogue_of(turns)), Learner()
    gold = batch.laid_out(turns["gold"].str[1:].astype(int).to_numpy(), -1)
    scores = 30.0 * (gold[..., None] == batch.by_tile(batch.states))
    dynamics, room = Dynamics.usual(LABELS + 1, with_other=False), torch.ones(150, 1)
    for _ in range(12):
        found = forward_backward(dynamics.chain(batch, scores, dynamics.weights(batch, room)))
        dynamics = learner.improve(dynamics, [Tally.of(batch, found)])
    dialogue = batch.dialogue
    later = dialogue.kinds != FIRST
    # A jump draws one of the session's four labels, and so changes the topic three times in four.
    switching = pytest.approx(0.75 * dynamics.jump.numpy()[dialogue.kinds[later]], abs=0.03)
    truth = np.where(dialogue.contentful, np.array([0.3, 0.06])[dialogue.roles], 0)[later]
    assert truth == switching
    assert dynamics.aside < 0.01 and dynamics.other == 0

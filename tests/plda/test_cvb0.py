from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import reference_cvb0 as reference
import torch

from tdt_torch import InputError
from tdt_torch.compute.lanes import ONE_LANE, Lanes
from tdt_torch.plda import fit as fitting
from tdt_torch.plda import infer as inference
from tdt_torch.plda import layout, memory
from tdt_torch.plda.fit import Watch, fit, start
from tdt_torch.plda.infer import MAX_PASSES, infer, word_given_topic
from tdt_torch.plda.layout import Tuning, plan_slabs, tuning_for
from tdt_torch.plda.options import ModelOptions
from tdt_torch.plda.slabs import pack
from tdt_torch.plda.sweeper import Sweeper
from tdt_torch.plda.topics import Topics
from tests.conftest import CPU

ONE_BLOCK = Tuning(10**6, 10**6, 10**6, fixed_point=False)


def sweeper(documents, word_topic, alpha, eta, tuning=ONE_BLOCK, lanes=ONE_LANE, device=CPU):
    word_topic = torch.as_tensor(word_topic).to(device)
    slabs = [
        pack(plan, documents, len(word_topic), word_topic.dtype).started(device)
        for plan in plan_slabs(documents, tuning)
    ]
    return Sweeper(slabs, word_topic, alpha, eta, tuning.fixed_point, lanes, grouping=True)


def planted(seed=0, num_turns=600):
    """Five topics with ten words each. Topics 3 and 4 carry labels; all turns have both."""
    random = np.random.default_rng(seed)
    topics = random.integers(5, size=num_turns)
    turns = [(10 * topic + random.integers(10, size=12)).tolist() for topic in topics]
    own = [[topic] if topic >= 3 else [3 + turn % 2] for turn, topic in enumerate(topics)]
    return reference.documents(turns, own, 3, 50)


def test_the_worked_example():
    documents = reference.documents([[0, 0, 1], [1, 2], [0, 2, 2]], [[1], [2], [1, 2]], 1, 3)
    noise = np.array([[0, 0.7, 0.4], [0.1, 0.8, 0.5], [0.2, 0.9, 0.6]])
    expected = {
        1: [
            [1.333258788, 1.000058822, 1.166675944],
            [1.333378216, 0.499980329, 0.666666649],
            [0.333362996, 0.499960848, 1.166657406],
        ],
        2: [
            [1.206527897, 1.934189085, 0.910824391],
            [1.785931478, 0.028434165, 0.340818530],
            [0.007540625, 0.037376749, 1.748357079],
        ],
        10: [
            [1.108112617, 1.937787661, 1.296728976],
            [1.747686608, 0.060036120, 0.003171041],
            [0.144200776, 0.002176219, 1.700099984],
        ],
    }
    for sweeps, word_topic in expected.items():
        fitted = sweeper(documents, 0.01 * (1 + noise / 10), 0.01, 0.01)
        fitted.advance(sweeps, grouped=False)
        np.testing.assert_allclose(fitted.word_topic, word_topic, atol=1e-9)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    ("tuning", "tolerance"),
    [
        (ONE_BLOCK, 1e-10),
        (Tuning(1, 1, 0, False), 1e-10),
        (Tuning(1, 200, 20, False), 1e-10),
        (Tuning(150, 400, 20, False), 1e-10),
        (Tuning(150, 400, 20, True), 1e-5),
    ],
)
def test_any_batching_agrees_with_a_plain_loop(seed, tuning, tolerance, monkeypatch):
    monkeypatch.setattr(layout, "MIN_SLABS", 1)
    turns, own, num_latent, allowed = reference.random_corpus(seed)
    first = 0.1 * (1 + np.random.default_rng(seed).random((num_latent + 4, 12)) / 10)
    fitted = sweeper(reference.documents(turns, own, num_latent, 12), first, 0.05, 0.1, tuning)
    fitted.advance(6, grouped=False)
    expected = reference.train(turns, allowed, first, 0.05, 0.1, 6)
    np.testing.assert_allclose(fitted.word_topic, expected, atol=tolerance)


@pytest.mark.parametrize("seed", range(3))
def test_a_whole_float32_fit_agrees_with_the_plain_loop(seed):
    turns, own, num_latent, allowed = reference.random_corpus(seed)
    noise = torch.rand(num_latent + 4, 12, generator=torch.Generator().manual_seed(seed))
    options = ModelOptions(alpha=0.1, eta=0.1, sweeps=12)
    found = fit(reference.documents(turns, own, num_latent, 12), num_latent + 4, options, seed, CPU)
    expected = reference.train(
        turns, allowed, 0.1 * (1 + noise.double().numpy() / 10), 0.1, 0.1, 12
    )
    np.testing.assert_allclose(found.word_topic, expected, atol=2e-3)


def test_selected_turns_are_fitted_as_if_they_were_all():
    whole, turns = planted(), np.arange(0, 600, 2)[50:]
    selected = whole.select(np.arange(0, 600, 2)).select(np.arange(50, 300))
    copied = replace(whole, bags=whole.bags[turns], sessions=whole.sessions[turns])
    first, second = (fit(one, 5, ModelOptions(sweeps=3), 0, CPU) for one in (selected, copied))
    assert torch.equal(first.word_topic, second.word_topic)


def test_lanes_change_only_the_rounding():
    first, tuning = np.random.default_rng(0).random((5, 50)), Tuning(500, 2000, 100, False)
    with ThreadPoolExecutor(3) as pool:
        one, three = (
            sweeper(planted(), first, 0.1, 0.1, tuning, lanes)
            for lanes in (ONE_LANE, Lanes(3, pool.map))
        )
        for fitted in (one, three):
            fitted.advance(3, grouped=False)
            fitted.advance(10, grouped=True)
    np.testing.assert_allclose(one.word_topic, three.word_topic, atol=1e-9)


@pytest.mark.parametrize("grouped", [False, True])
def test_counts_are_conserved_and_a_forbidden_topic_gets_exactly_nothing(grouped):
    turns = [[0, 1, 1], [0, 2], [3, 4, 4, 4], [3, 0]]
    documents = reference.documents(turns, [[1], [1], [2], [2, 3]], 1, 5)
    fitted = start(documents, 5, ModelOptions(), 0, CPU, ONE_BLOCK, grouping=grouped)
    fitted.advance(3, grouped=False)
    fitted.advance(12, grouped)
    assert ("forecast" in fitted.state) == grouped
    counts = fitted.word_topic
    np.testing.assert_allclose(counts.sum(dim=0), [3, 2, 1, 2, 3], rtol=1e-5)
    assert counts[1, 3:].tolist() == counts[2, 1:3].tolist() == [0, 0]
    assert not counts[4].any()


def test_planted_topics_are_recovered():
    counts = fit(planted(), 5, ModelOptions(sweeps=80), 0, CPU).word_topic.view(5, 5, 10).sum(dim=2)
    assert sorted(counts[:3].argmax(dim=1).tolist()) == [0, 1, 2]
    assert counts[3:].argmax(dim=1).tolist() == [3, 4]
    assert (counts.amax(dim=1) / counts.sum(dim=1)).min() > 0.95


def test_grouped_sweeps_follow_exact_ones_and_exact_turns_them_off(monkeypatch):
    options = ModelOptions(sweeps=60, exact=False)
    small = fit(planted(), 5, options, 0, CPU).word_topic
    monkeypatch.setattr(fitting, "MIN_ENTRIES_TO_GROUP", 0)
    grouped = fit(planted(), 5, options, 0, CPU).word_topic
    assert torch.equal(fit(planted(), 5, replace(options, exact=True), 0, CPU).word_topic, small)
    assert 0 < (grouped - small).abs().sum() / small.sum() < 0.01


@pytest.mark.parametrize("seed", range(6))
def test_a_forecast_that_overshoots_leaves_the_counts_whole(seed):
    turns, own, num_latent, _ = reference.random_corpus(seed)
    documents = reference.documents(turns, own, num_latent, 12)
    options = ModelOptions(alpha=0.01)
    fitted = start(documents, num_latent + 4, options, seed, CPU, ONE_BLOCK, grouping=True)
    fitted.step()
    fitted.forecast[:-1] -= 7
    fitted.advance(10, grouped=True)
    assert fitted.word_topic.min() >= 0
    np.testing.assert_allclose(fitted.word_topic.sum(dim=0), documents.bags.sum(axis=0), rtol=1e-4)


def test_a_tolerance_stops_a_settled_fit():
    assert 20 < fit(planted(), 5, ModelOptions(sweeps=500, tolerance=1e-4), 0, CPU).sweeps < 200


@pytest.mark.parametrize("prior", [1e-6, 1e6])
def test_extreme_priors_give_finite_counts(prior):
    counts = fit(planted(), 5, ModelOptions(alpha=prior, eta=min(prior, 1e3)), 0, CPU).word_topic
    assert counts.sum().item() == pytest.approx(600 * 12, rel=1e-3)


def test_blocks_hold_only_the_allowed_topics():
    turns = [[0, 1, 2]] * 200
    documents = reference.documents(turns, [[2 + 3 * n, 3 + 3 * n] for n in range(200)], 2, 3)
    slabs = start(documents, 602, ModelOptions(), 0, CPU, tuning_for(CPU)).slabs
    assert sum(slab.shares.numel() for slab in slabs) == 200 * 3 * 4


@pytest.mark.parametrize("seed", range(4))
def test_inference_agrees_with_a_plain_loop(seed, monkeypatch):
    if seed % 2:  # Several blocks then share a slab.
        monkeypatch.setattr(inference, "tuning_for", lambda device: Tuning(30, 200, 20, False))
        monkeypatch.setattr(layout, "MIN_SLABS", 1)
    turns, own, num_latent, allowed = reference.random_corpus(seed)
    documents = reference.documents([*turns, np.array([], int)], [*own, []], num_latent, 12)
    topics = Topics(num_latent, tuple("ABCD"))
    counts = np.random.default_rng(seed).gamma(0.3, 10, (len(topics), 12))
    phi = word_given_topic(torch.from_numpy(counts), 0.01)
    slots = np.where(documents.own_topics < 0, -1, documents.own_topics - num_latent)
    found = infer(documents.bags, documents.sessions, slots, topics, phi, 0.1).toarray()
    assert not found[-1].any()
    for row, turn, labelled, usable in zip(found, turns, own, allowed, strict=False):
        usable = usable if labelled else range(len(topics))
        expected = reference.infer(turn, usable, phi.numpy(), 0.1, MAX_PASSES)
        np.testing.assert_allclose(row, expected, atol=1e-3)
        assert not row[expected == 0].any()


def test_a_sweep_runs_on_the_meta_device():
    """That device has no values, so this catches mixed devices and any wait for a result."""
    meta = torch.device("meta")
    fitted = sweeper(planted(), torch.ones(5, 50), 0.1, 0.1, tuning_for(meta), device=meta)
    fitted.advance(3, grouped=False)
    fitted.advance(10, grouped=True)
    assert fitted.word_topic.is_meta
    assert fitted.word_topic.shape == (5, 50)


def test_a_corpus_too_large_for_memory_is_refused_with_its_size(monkeypatch):
    monkeypatch.setattr(memory, "CELL_BYTES", 10**12)
    with pytest.raises(InputError, match=r"needs about [\d,.]+ GB"):
        fit(planted(), 5, ModelOptions(), 0, CPU)


@pytest.mark.parametrize("stop_at", [20, 40, 50])
def test_a_fit_resumes_from_its_checkpoint_exactly(stop_at, tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "MIN_ENTRIES_TO_GROUP", 0)
    options, seen = ModelOptions(sweeps=55, exact=False), []

    def interrupt(so_far):
        if so_far.sweeps == stop_at:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(planted(), 5, options, 0, CPU, Watch(False, interrupt, tmp_path))
    other_seed = fit(planted(), 5, options, 1, CPU, Watch(False, None, tmp_path))
    resumed = fit(planted(), 5, options, 0, CPU, Watch(False, seen.append, tmp_path))
    assert seen[0].sweeps == stop_at
    assert torch.equal(resumed.word_topic, fit(planted(), 5, options, 0, CPU).word_topic)
    assert torch.equal(other_seed.word_topic, fit(planted(), 5, options, 1, CPU).word_topic)

"""The GPU's code paths: on a mock everywhere, and on CUDA where there is one."""

import logging
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch

import tdt_torch as tdt
from tdt_torch.commands import processes
from tdt_torch.compute import shards
from tdt_torch.plda import fit, memory
from tdt_torch.plda.layout import tuning_for
from tdt_torch.plda.options import ModelOptions
from tests.conftest import needs_cuda
from tests.mock_gpu import GPU, Graph, mock_gpu
from tests.plda.test_cvb0 import planted
from tests.simulation import simulate
from tests.tracking.studies import analysed, english

MEASURES = "coherence.measures=[c_v,c_a,c_p,c_npmi,c_uci,c_umass]"
on_each_gpu = pytest.mark.parametrize("gpu", ["mock", pytest.param("cuda", marks=needs_cuda)])


@pytest.fixture(scope="module")
def transcripts():
    turns = simulate(0, sessions=30, turns=30, signal=0.5)
    turns.loc[turns["session"] < 3, "labels"] = ""
    return tdt.read_transcripts(turns)


def on(gpu, function, settings):
    with mock_gpu() if gpu == "mock" else nullcontext():
        return function(replace(settings, device="cuda"))


def test_the_mock_refuses_what_cuda_refuses():
    with mock_gpu():
        ones = torch.ones(3).to(GPU)
        assert (ones + ones).cpu().tolist() == [2, 2, 2]
        with pytest.raises(RuntimeError, match="two devices"):
            ones + torch.ones(3)
        with pytest.raises((RuntimeError, TypeError)):
            ones.numpy()
        with torch.cuda.graph(Graph(), None, None), pytest.raises(AssertionError, match="waits"):
            ones[0].item()


@on_each_gpu
def test_a_fit_agrees_with_the_cpus_and_is_the_same_replayed_or_streamed(
    gpu, transcripts, monkeypatch
):
    monkeypatch.setattr(fit, "MIN_ENTRIES_TO_GROUP", 0)
    settings = tdt.load_settings(
        "model.latent_topics=2", "model.sweeps=55", "model.exact=false", "tracking.method=paper"
    )

    def fitted(settings):
        rounds = []
        model = tdt.train(transcripts, settings, watch=fit.Watch(on_round=rounds.append))
        return model.word_topic, rounds[-1].changes

    def streamed(settings):
        with monkeypatch.context() as patch:
            patch.setattr(memory, "free_on_card", lambda device: 0)
            return fitted(settings)

    expected, _ = fitted(replace(settings, device="cpu"))
    counts, changes = on(gpu, fitted, settings)
    assert (counts - expected).abs().sum() / expected.sum() < 1e-3
    for again in (fitted, streamed):
        other_counts, other_changes = on(gpu, again, settings)
        assert torch.equal(other_counts, counts)
        assert other_changes == changes


def test_a_small_card_holds_what_fits_and_the_rest_streams_without_waiting(monkeypatch):
    documents, options = planted(), ModelOptions()
    with mock_gpu() as card:
        for free, resident in ((3_000_000, True), (0, False)):
            monkeypatch.setattr(memory, "free_on_card", lambda device, free=free: free)
            sweeper = fit.start(documents, 5, options, 0, GPU, tuning_for(GPU))
            assert {slab.shares.is_cuda for slab in sweeper.slabs} == {resident}
        monkeypatch.undo()
        at_start = card.blocking_copies
        sweeper.advance(2, grouped=False)
        assert card.blocking_copies == at_start > 0


def test_replayed_sweeps_launch_nothing_more(transcripts):
    def launches(sweeps):
        settings = tdt.load_settings(f"model.sweeps={sweeps}", "tracking.method=paper")
        with mock_gpu() as card:
            tdt.train(transcripts, settings)
        return card.calls["addcmul"]

    assert launches(10) == launches(30) > 0


@on_each_gpu
@pytest.mark.parametrize("method", ["chain", "paper"])
def test_every_stage_agrees_with_the_cpu(gpu, method, transcripts):
    settings = tdt.load_settings(
        "model.latent_topics=2", f"tracking.method={method}", "compare_by=group", MEASURES
    )

    def whole(settings):
        held_out = replace(settings, holdout=replace(settings.holdout, share=0.2))
        results = tdt.analyse(tdt.train(transcripts, settings), transcripts)
        return results, tdt.cross_validate(transcripts, held_out)

    expected, expected_scores = whole(replace(settings, device="cpu"))
    found, scores = on(gpu, whole, settings)
    assert found.metrics["device"] != "cpu"
    assert (found.tracks.topic == expected.tracks.topic).mean() > 0.995
    assert scores == pytest.approx(expected_scores, rel=0.01)
    np.testing.assert_allclose(found.scores.by_topic, expected.scores.by_topic, atol=1e-6)
    for table in ("leading", "groups"):
        ours, theirs = (getattr(one.statistics, table) for one in (found, expected))
        pd.testing.assert_frame_equal(ours, theirs, atol=0.05)
    assert found.turns.equals(on(gpu, whole, settings)[0].turns)


@on_each_gpu
def test_one_model_has_the_cpus_coherence_and_held_out_labels_are_found(gpu):
    transcripts = tdt.read_transcripts(simulate(0, sessions=60, switch=(0.2, 0.0), signal=0.5))
    settings = tdt.load_settings("holdout.share=0.2", "device=cpu")
    model = tdt.train(transcripts, settings)

    def coherence(settings):
        return tdt.analyse(model, transcripts, settings, resample=False).scores.by_topic

    np.testing.assert_allclose(on(gpu, coherence, settings), coherence(settings), atol=1e-9)
    assert on(gpu, partial(tdt.cross_validate, transcripts), settings)["heldout/auc"] > 0.8


@pytest.mark.parametrize(("name", "number"), [("auto", 3), ("cuda:0", 2)])
def test_processes_that_would_share_a_gpu_are_refused(name, number, monkeypatch):
    for key in ("TORCHELASTIC_RUN_ID", "WORLD_SIZE", "LOCAL_WORLD_SIZE"):
        monkeypatch.setenv(key, str(number))
    monkeypatch.setattr(processes, "choose_device", lambda name: torch.device("cuda", 0))
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    with pytest.raises(tdt.InputError, match="a GPU of its own"), processes.take_device(name, None):
        pass


def test_a_card_without_kernels_is_passed_over_or_refused(transcripts, caplog, monkeypatch):
    def no_kernels(card):
        raise RuntimeError("CUDA error: no kernel image is available\nMore advice.")

    monkeypatch.setattr(logging.getLogger("tdt_torch"), "handlers", [caplog.handler])
    monkeypatch.setattr(logging.getLogger("tdt_torch"), "propagate", False)
    settings = tdt.load_settings("model.sweeps=2")
    with mock_gpu(no_kernels):
        results = tdt.analyse(tdt.train(transcripts, settings), transcripts, resample=False)
        with pytest.raises(tdt.InputError, match="cannot use that GPU"):
            tdt.train(transcripts, replace(settings, device="cuda"))
    assert results.metrics["device"] == "cpu"
    assert caplog.text.count("no kernel image is available), so device=auto uses the CPU") == 1


def full_after(operations):
    def fault(card):
        if card.calls.total() > operations:
            raise torch.OutOfMemoryError("CUDA out of memory.")

    return fault


def test_a_card_that_fills_up_in_any_stage_gives_way_to_the_cpu(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("tdt_torch"), "handlers", [caplog.handler])
    transcripts = tdt.read_transcripts(simulate(0, sessions=10, turns=8, signal=0.8))
    quick = "model.sweeps=3", "model.latent_topics=2", "tracking.rounds=1", "holdout.share=0.2"
    settings = tdt.load_settings(*quick)
    model = tdt.train(transcripts, settings)
    stages = [
        lambda: tdt.train(transcripts, settings).word_topic.numpy(),
        lambda: tdt.analyse(model, transcripts).turns["probability"].to_numpy(),
        lambda: tdt.coherence(
            [["a", "b"], ["b", "c"]], iter([list("abc"), list("ab"), list("bb")])
        ),
        lambda: list(tdt.cross_validate(transcripts, settings).values()),
    ]
    for stage in stages:
        expected = stage()
        with mock_gpu() as card:
            stage()
        # The card fills up at the start, at the end, and at points between.
        for operations in np.geomspace(10, card.calls.total() - 1, 4).round():
            caplog.clear()
            with mock_gpu(full_after(operations)):
                np.testing.assert_allclose(stage(), expected, rtol=0.01, atol=0.01)
            assert "starts again on the CPU" in caplog.text


def test_a_full_card_gets_one_line_if_it_was_named_or_shares_a_fit(transcripts, monkeypatch):
    with mock_gpu(full_after(20)), pytest.raises(tdt.InputError, match="cuda ran out of memory"):
        tdt.train(transcripts, tdt.load_settings("device=cuda"))
    monkeypatch.setattr(shards, "num_shards", lambda: 2)
    with mock_gpu(full_after(8)), pytest.raises(tdt.InputError, match="give torchrun more GPUs"):
        tdt.train(transcripts)


@pytest.mark.parametrize("overrides", [[], ["codebook=therapy"]])
def test_discovery_and_a_codebook_agree_with_the_cpu(overrides):
    turns = english(sessions=6).drop(columns="labels")
    expected = analysed(turns, "tracking.rounds=2", *overrides)[1].turns
    with mock_gpu() as card:
        found = analysed(turns, "tracking.rounds=2", *overrides)[1].turns
    assert card.calls["bmm"] and found["topic"].equals(expected["topic"])
    np.testing.assert_allclose(found["probability"], expected["probability"], atol=0.01)

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tdt_torch as tdt
from tdt_torch.pipeline.preparation import changes_since, prepare_for
from tests.tracking.studies import analysed, english

FORMAT_1 = Path(__file__).parents[1] / "saved_models" / "format_1"


@pytest.fixture
def copy(tmp_path):
    return Path(shutil.copytree(FORMAT_1 / "model", tmp_path / "model"))


def test_a_model_of_the_first_format_opens_and_gives_its_topics():
    """Never make this fixture again: every later release must open it as it is."""
    model = tdt.load_model(FORMAT_1)
    assert model.settings.model.latent_topics == 2
    assert model.topics.labels == ("Drinking", "Sleep")
    assert "the" in model.vocabulary.removed["stop word"]
    saved = pd.read_csv(FORMAT_1 / "turns.csv")
    turns = tdt.analyse(
        model, tdt.read_transcripts(saved[["session", "speaker", "text", "labels"]])
    ).turns
    assert (turns["label"] == saved["label"]).mean() >= 0.95
    assert np.abs(turns["probability"] - saved["probability"]).mean() < 0.05


@pytest.mark.parametrize("name", ["format_1_discovery", "format_2"])
def test_other_saved_models_keep_their_labels_when_opened_and_saved_again(name, tmp_path):
    """Never make these fixtures again either."""
    saved = pd.read_csv(FORMAT_1.with_name(name) / "turns.csv")
    tdt.save_model(tdt.load_model(FORMAT_1.with_name(name)), tmp_path / "model")
    transcripts = tdt.read_transcripts(saved[["session", "speaker", "text"]])
    results = tdt.analyse(tdt.load_model(tmp_path), transcripts, resample=False)
    assert (results.turns["label"] == saved["label"]).mean() >= 0.95
    assert not results.metrics["new_transcripts"]


def test_saving_what_was_loaded_gives_the_same_files(copy, tmp_path):
    tdt.save_model(tdt.load_model(copy), tmp_path / "first")
    tdt.save_model(tdt.load_model(tmp_path / "first"), tmp_path / "again")
    for file in (tmp_path / "first").iterdir():
        assert (tmp_path / "again" / file.name).read_bytes() == file.read_bytes()
    assert (tmp_path / "again").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("name", ["model.json", "model.safetensors"])
@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file.unlink(),
        lambda file: file.write_bytes(b""),
        lambda file: file.write_bytes(b"[]"),
        lambda file: file.write_bytes(file.read_bytes()[:-40]),
        lambda file: file.write_bytes(file.read_bytes().replace(b"wine", b"wane")[:-1] + b"}"),
    ],
)
def test_a_damaged_model_is_refused(copy, name, damage):
    damage(copy / name)
    with pytest.raises(tdt.InputError, match="the model is damaged"):
        tdt.load_model(copy)


def test_a_newer_format_is_refused(copy):
    (copy / "model.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(tdt.InputError, match=r"format 99.*Upgrade"):
        tdt.load_model(copy)


def test_a_full_disk_leaves_no_model_and_an_earlier_one_is_never_replaced(
    copy, tmp_path, monkeypatch
):
    model = tdt.load_model(copy)
    with pytest.raises(tdt.InputError, match="is in use"):
        tdt.save_model(model, copy)

    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        tdt.save_model(model, tmp_path / "new")
    assert list(tmp_path.iterdir()) == [copy]


def test_a_model_opens_whatever_settings_its_release_had(copy):
    header = json.loads((copy / "model.json").read_text())
    header["settings"]["model"]["retired"] = 1
    header["settings"]["retired"] = {"group": True}
    del header["settings"]["holdout"], header["settings"]["text"]["min_letters"]
    (copy / "model.json").write_text(json.dumps(header))
    assert tdt.load_model(copy).settings == tdt.load_model(FORMAT_1).settings


def test_a_model_of_the_first_format_knows_its_own_transcripts():
    model, saved = tdt.load_model(FORMAT_1), pd.read_csv(FORMAT_1 / "turns.csv")
    saved = saved[["session", "speaker", "text", "labels"]]
    for turns, is_new in ((saved, False), (saved[:-5], True)):
        results = tdt.analyse(model, tdt.read_transcripts(turns), resample=False)
        assert results.metrics["new_transcripts"] == is_new


@pytest.mark.parametrize("overrides", [[], ["model=lda"], ["tracking.method=paper"]])
def test_a_saved_model_gives_the_same_results(overrides, tmp_path):
    model, results = analysed(english(), *overrides)
    tdt.save_model(model, tmp_path / "model")
    again = tdt.analyse(tdt.load_model(tmp_path), tdt.read_transcripts(english()), resample=False)
    assert again.turns.equals(results.turns) and again.topics.equals(results.topics)
    assert again.metrics == results.metrics


def test_whatever_changes_a_result_counts_as_a_change():
    turns = english().assign(site=lambda t: t["session"] % 2, start=lambda t: 10.0 * t.index)
    model = analysed(turns)[0]

    def changes(changed):
        return changes_since(model, prepare_for(model, tdt.read_transcripts(changed)))

    assert changes(turns) == changes(turns.assign(score=turns["session"])) == []
    swapped = turns["speaker"].map({"patient": "counselor", "counselor": "patient"})
    assert changes(turns.assign(speaker=swapped)) == ["roles"]
    assert changes(turns.assign(text=turns["text"].str.replace(".", "?"))) == ["words"]
    assert changes(turns.assign(labels="Sleep")) == ["labels"]
    assert changes(turns.assign(site=1 - turns["site"])) == ["metadata"]
    assert changes(turns.assign(gold="Sleep")) == ["gold topics"]
    assert changes(turns.assign(start=turns["start"] + 1)) == ["start times"]
    assert "sessions" in changes(turns.sort_values("session", ascending=False, kind="stable"))

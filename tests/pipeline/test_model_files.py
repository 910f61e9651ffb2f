import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tdt_torch as tdt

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

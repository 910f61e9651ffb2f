import io
import json
import pickle
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import tdt_torch as tdt
from tdt_torch.commands.cli import main
from tdt_torch.pipeline.preparation import prepare_for
from tdt_torch.tracking import directions
from tdt_torch.tracking.batches import batches
from tdt_torch.tracking.chain import forward
from tdt_torch.tracking.dialogue import Dialogue
from tests.tracking.studies import analysed, english


@pytest.fixture(scope="module")
def model():
    return analysed(english(sessions=12))[0]


@pytest.fixture(scope="module")
def new():
    turns = english(9, sessions=1, together=["Sleep", "Work"], stretch=15)
    turns.loc[[3, 20], "text"] = "Mm-hmm.", "Was it the boss?"
    return turns


def followed(model, turns, labels=None):
    session = tdt.follow(model, labels)
    return pd.DataFrame(map(session.add, turns["speaker"], turns["text"])), session


def test_it_is_the_forward_pass_of_the_whole_sessions_chain(model, new, monkeypatch):
    monkeypatch.setattr(directions, "MANNER", 0)  # This alone looks at the turns still to come.
    whole = Dialogue.of(prepare_for(model, tdt.read_transcripts(new)), model.topics)
    tracker, cpu = model.tracker, torch.device("cpu")
    (batch,) = batches(replace(whole, turns_before=0), np.arange(1), tracker.num_themes, cpu)
    chain = tracker.chain(batch, tracker.scores(batch, None), None)
    about = (past := forward(chain)).about(past.belief)[0]
    past = forward(tracker.label_chain(batch, chain, about))
    judged = tracker.judged(batch, about, past.about(past.belief)[0], batch.is_theme)
    label, probability = np.zeros(len(new), int), np.zeros(len(new))
    batch.fill_in(label, judged.label)
    batch.fill_in(probability, judged.probability)

    found = followed(model, new, ["work", "SLEEP"])[0]
    assert found["label"].tolist() == [model.topics.labels[at] for at in label]
    np.testing.assert_allclose(found["probability"], probability, atol=1e-3)
    assert found["topic"][3] == "Meaningless talk"


@pytest.mark.parametrize("overrides", [[], ["encoder=none"], ["codebook=therapy"]])
def test_it_needs_no_labels_and_keeps_no_speech(new, overrides):
    turns = english(sessions=20)
    model = analysed(
        turns.drop(columns="labels") if "therapy" in str(overrides) else turns, *overrides
    )[0]
    found, session = followed(model, new)
    assert (found["topic"] == new["gold"]).mean() > 0.8
    assert session.add("T", "").topic == session.add("T", "[sighs] ...").topic == "Meaningless talk"
    size = len(pickle.dumps(session._past))
    session.add("Client", "Zanzibar " * 500)
    assert b"anzibar" not in (kept := pickle.dumps(session._past)) and len(kept) < size + 100


def test_mistakes_get_one_line(model):
    with pytest.raises(tdt.InputError, match="no label of this model"):
        tdt.follow(model, ["Grief"])
    with pytest.raises(tdt.InputError, match="role must be"):
        tdt.follow(model).add("Maria", "Hello.")
    with pytest.raises(tdt.InputError, match="has no tracker"):
        tdt.follow(analysed(english(), "tracking.method=paper")[0])


def test_the_command_prints_a_line_for_each_turn(model, tmp_path, monkeypatch, capsys):
    tdt.save_model(model, tmp_path / "model")
    (tmp_path / "roles.csv").write_text("speaker,role\nMaria,patient\n")
    lines = "\ufeffMaria: Wine and beer, vodka.\n\n[00:12] T: Mm-hmm.\n"
    lines += "Oskar: My secret.\nwife (00:20): Rum"
    monkeypatch.setattr(sys, "stdin", io.StringIO(lines))
    with pytest.raises(SystemExit, match="2"):
        main(["follow", str(tmp_path), "labels=Drinking; Work", f"data.roles={tmp_path}/roles.csv"])
    out, err = capsys.readouterr()
    found = pd.DataFrame(map(json.loads, out.splitlines()))
    assert found["role"].tolist() == ["patient", "counselor", "patient"]
    assert found["topic"].tolist() == ["Drinking", "Meaningless talk", "Drinking"]
    assert "line 4" in err
    assert not any(word in out + err for word in ("Maria", "Oskar", "secret", "vodka"))

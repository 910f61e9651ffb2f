import numpy as np
import pandas as pd
import pytest

import tdt_torch as tdt
from benchmarks import hard_cases
from tdt_torch.tracking import batches
from tests.simulation import simulate

QUICK = ["coherence.measures=[c_umass]"]


def analysed(turns, *overrides):
    transcripts = tdt.read_transcripts(turns)
    model = tdt.train(transcripts, tdt.load_settings(*QUICK, *overrides))
    return model, tdt.analyse(model, transcripts, resample=False)


@pytest.fixture(scope="module")
def study():
    turns = simulate(0, sessions=60, switch=(0.2, 0.0), signal=0.5)
    return turns, *analysed(turns)


def test_context_beats_judging_each_turn_alone(study):
    turns, _, results = study
    alone = analysed(turns, "tracking.method=paper")[1].metrics
    assert results.metrics["gold/accuracy"] > 0.96 > 0.8 > alone["gold/accuracy"]
    assert results.metrics["gold/matrix_error"] < 0.04 < 0.2 < alone["gold/matrix_error"]
    assert results.metrics["gold/calibration_error"] < 0.03


def test_who_stays_is_learned(study):
    turns, _, results = study
    assert results.metrics["gold/switch_rate/counselor"] < 0.01
    swapped = turns.assign(speaker=turns["speaker"].map({"patient": "T", "counselor": "P"}))
    scores = analysed(swapped)[1].metrics
    assert scores["gold/switch_rate/patient"] < 0.01 < 0.13 < scores["gold/switch_rate/counselor"]


def test_back_channels_get_a_label_from_their_context(study):
    turns, _, results = study
    quiet = turns["text"] == "Mm-hmm."
    assert set(results.turns["topic"][quiet]) == {"Meaningless talk"}
    assert (results.turns["label"].astype(str) == turns["gold"])[quiet].mean() > 0.9


def test_no_continuity_is_invented():
    scores = analysed(simulate(1, sessions=60, switch=None, signal=0.7, back_channels=0))[1].metrics
    assert scores["gold/switch_rate/patient"] == pytest.approx(0.75, abs=0.05)


def test_talk_on_a_withheld_label_is_other_and_names_a_discovered_topic(study):
    turns, _, whole = study
    results = analysed(hard_cases.withheld(turns, ["T0"]))[1]
    assert results.metrics["gold/other_recall"] > 0.85
    assert results.metrics["gold/false_other"] < 0.05
    assert whole.metrics["gold/false_other"] < 0.02
    assert (results.turns["discovered_topic"].notna() == (results.turns["topic"] == "Other")).all()


def test_weak_words_do_not_turn_into_other():
    turns = simulate(1, switch=(0.1, 0.05), back_channels=0, signal=0.15)
    assert analysed(turns)[1].metrics["gold/false_other"] < 0.03


def test_new_sessions_are_tracked_over_all_labels_and_rank_them(study):
    turns, *_ = study
    old, new = turns[turns["session"] < 45], turns[turns["session"] >= 45]
    results = tdt.analyse(analysed(old)[0], tdt.read_transcripts(new.drop(columns="labels")))
    assert results.metrics["gold/accuracy"] > 0.93
    truth = pd.crosstab(new["session"], new["gold"], normalize="index")
    np.testing.assert_allclose(results.tracks.session_shares.toarray(), truth, atol=0.1)


def test_a_session_is_tracked_alike_whatever_comes_with_it(study, monkeypatch):
    turns, model, results = study
    monkeypatch.setattr(batches, "BATCH_CELLS", 3000)
    chosen = (turns["session"] % 7 == 0).to_numpy()
    apart = tdt.analyse(model, tdt.read_transcripts(turns[chosen]), resample=False).tracks
    np.testing.assert_allclose(apart.probability, results.tracks.probability[chosen], atol=1e-4)


def test_gold_changes_nothing_but_the_scores(study):
    turns, _, results = study
    assert analysed(turns.drop(columns="gold"))[1].turns.equals(results.turns)


def test_without_labels_the_discovered_topics_are_tracked(study):
    turns, *_ = study
    found = analysed(turns.drop(columns="labels"), "model.latent_topics=8")[1].turns
    assert set(found["topic"]) <= {"Meaningless talk", *(f"Topic {n}" for n in range(1, 9))}
    assert pd.crosstab(found["label"], turns["gold"]).max(axis=1).sum() / len(turns) > 0.85


def test_hundreds_of_labels_with_a_few_sessions_each():
    turns = simulate(0, sessions=300, turns=30, signal=0.6, num_labels=200, labels_each=3)
    scores = analysed(turns)[1].metrics
    assert scores["gold/accuracy"] > 0.8
    assert scores["gold/false_other"] < 0.05


def test_the_papers_rule_takes_the_label_with_the_largest_share(study):
    turns, *_ = study
    model, results = analysed(turns, "tracking.method=paper", "model.topics_per_label=2")
    shares = results.proportions.toarray()[:, 20:].reshape(len(turns), 6, 2).sum(axis=2)
    worded = shares.any(axis=1)
    assert (results.tracks.label == shares.argmax(axis=1))[worded].all()
    assert all(a in b for a, b in zip(results.turns["label"], turns["labels"], strict=True))
    assert model.topics.names[20:23] == ["T0 #1", "T0 #2", "T1 #1"]


@pytest.mark.parametrize(
    ("name", "accuracy", "unlabelled", "matrix_error"),
    [("multiwoz", 0.975, 0.96, 0.03), ("topical_chat", 0.905, 0.88, 0.04)],
)
def test_public_dialogue(shared, name, accuracy, unlabelled, matrix_error):
    train, test = (shared / f"data/dialogue/{name}-{part}.csv.gz" for part in ("train", "test"))
    model, results = analysed(train)
    assert results.metrics["gold/accuracy"] >= accuracy
    assert results.metrics["gold/matrix_error"] <= matrix_error
    assert results.metrics["gold/calibration_error"] <= 0.05
    new = tdt.read_transcripts(pd.read_csv(test, keep_default_na=False).drop(columns="labels"))
    assert tdt.analyse(model, new, resample=False).metrics["gold/accuracy"] >= unlabelled

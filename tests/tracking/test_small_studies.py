"""What goes wrong in a study of tens of sessions."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import tdt_torch as tdt
from benchmarks import small_studies
from tdt_torch.pipeline import preparation
from tests.simulation import simulate
from tests.tracking.studies import WORDS, analysed, english, sample


def test_vectors_know_what_a_few_sessions_cannot_teach():
    turns = english(sessions=4, stretch=5)
    with_vectors, without = (analysed(turns, *more) for more in ([], ["encoder=none"]))
    assert with_vectors[0].settings.encoder == "words"
    assert with_vectors[1].metrics["gold/accuracy"] > 0.9 > without[1].metrics["gold/accuracy"]


def test_the_tables_take_over_as_the_corpus_grows(monkeypatch):
    small, large = (simulate(0, sessions=number, signal=0.5) for number in (4, 60))
    assert analysed(small)[0].tracker.blend["word_tables"] < 0.4
    assert analysed(large)[0].tracker.blend["word_tables"] > 0.6
    monkeypatch.setattr(preparation, "AMPLE_WORDS", 1000)
    assert analysed(small)[0].settings.encoder == "words"
    assert analysed(large)[0].settings.encoder == "none"
    assert analysed(large, "encoder=words")[0].settings.encoder == "words"


def test_a_label_on_every_session_keeps_its_talk():
    found = analysed(english(together=["Drinking"]))[1].turns
    assert set(found["topic"]) == {"Drinking"}


@pytest.mark.parametrize("seed", range(3))
def test_names_tell_apart_labels_that_always_come_together(seed):
    model, results = analysed(english(seed, together=["Drinking", "Sleep"]), f"seed={seed}")
    assert results.metrics["gold/accuracy"] > 0.9 < results.turns["probability"].mean()
    assert not results.notices
    for label in model.topics.labels:
        listed = results.topics.query("topic == @label")["word"]
        own, others = (
            listed[:5].isin(WORDS[x]).sum() for x in (label, *{"Drinking", "Sleep"} - {label})
        )
        assert own >= others


@pytest.mark.parametrize("names", [("L7", "F32.1"), ("Tulip", "Granite")])
def test_where_names_cannot_the_probability_says_so(names):
    results = analysed(english(together=["Drinking", "Sleep"]).assign(labels="; ".join(names)))[1]
    assert results.turns["probability"].max() < 0.7
    assert "always come together" in results.notices[0]


def test_one_long_digression_does_not_take_a_label_over():
    turns, random = sample(), np.random.default_rng(0)
    before = analysed(turns)[1].turns
    last = turns[turns["session"] == turns["session"].iloc[-1]]
    words = "engine gearbox clutch tyre piston garage exhaust brakes petrol mechanic".split()
    added = last.iloc[np.arange(200) % 2].assign(
        text=[f"The {' and the '.join(random.choice(words, 5))}." for _ in range(200)]
    )
    longer = pd.concat([turns, added], ignore_index=True).drop(columns="turn", errors="ignore")
    after = analysed(longer)[1].turns[: len(turns)]
    for label in last["labels"].iloc[0].split("; "):
        had = (before["topic"] == label) & (turns["session"] != last["session"].iloc[0])
        assert (after["topic"][had] == label).mean() > 0.85


def test_mending_a_word_or_adding_a_turn_leaves_the_other_topics():
    turns = sample().drop(columns="turn", errors="ignore")
    model, results = analysed(turns)
    longest = turns["text"].str.len().groupby(turns["session"]).idxmax()
    edited = turns.copy()
    edited.loc[longest, "text"] += " Kitchen."
    added = turns.loc[longest].assign(text="The garden gate was open.")
    edited = pd.concat([edited, added.set_axis(longest + 0.5)]).sort_index()
    again = tdt.analyse(model, tdt.read_transcripts(edited), resample=False).turns
    again = again[edited.index % 1 == 0].reset_index(drop=True)
    assert (again["topic"] == results.turns["topic"]).mean() > 0.98
    assert (again["probability"] - results.turns["probability"]).abs().mean() < 0.01


def test_greetings_and_goodbyes_are_no_change_of_topic():
    turns = english(sessions=20, stretch=6)
    place = turns.groupby("session").cumcount()
    turns.loc[place == 0, "text"] = "Hello, welcome back, have a seat by the window."
    turns.loc[place == 11, "text"] = "Goodbye now, and have a lovely afternoon."
    topic = analysed(turns)[1].turns["topic"]
    assert (topic[place.isin([0, 11])] == turns["gold"][place.isin([0, 11])]).mean() > 0.9


def test_discovered_topics_are_the_subjects_and_list_their_words():
    turns = english(sessions=24)
    model, results = analysed(turns.drop(columns="labels"))
    found = results.turns["label"].astype(str)
    assert len(model.topics.names) == 20 > len(model.topics.tracked)
    assert adjusted_rand_score(found, turns["gold"]) > 0.7
    for topic, golds in turns["gold"].groupby(found):
        listed = results.topics["word"][results.topics["topic"] == topic][:10]
        counts = {theme: listed.isin(words).sum() for theme, words in WORDS.items()}
        assert max(counts, key=counts.get) == golds.mode()[0]
    assert (
        len(analysed(turns.drop(columns="labels"), "model.latent_topics=2")[0].topics.tracked) == 2
    )


@pytest.mark.parametrize("overrides", [[], ["model=lda"], ["codebook=therapy"], ["encoder=none"]])
def test_two_turns_are_enough_to_run(overrides):
    turns = pd.DataFrame({"session": 1, "speaker": ["P", "T"], "text": "Wine and beer at night."})
    found = analysed(turns, *overrides)[1].turns
    assert found["probability"].between(0, 1).all()


def test_counselling_talk(shared):
    (turns,) = small_studies.draws("annomi")
    labelled = small_studies.scores(small_studies.tracked(turns))
    assert labelled["accuracy"] >= 0.65
    assert labelled["calibration error"] <= 0.08
    assert small_studies.scores(small_studies.tracked(turns.drop(columns="labels")))["NMI"] >= 0.44

"""Which words a run may list."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import tdt_torch as tdt
from tdt_torch.pipeline.preparation import prepare_for
from tdt_torch.pipeline.settings import Settings
from tdt_torch.text.options import TextOptions
from tests.text.planting import CAPITALS, planted

TYPED, RECOGNISED = "We met on Monday.", "we met on monday"


def study(sessions, others=0, speakers=(), filler=TYPED, **metadata):
    """A session for each text, and `others` more that only hold the filler."""
    texts = [*sessions, *[filler] * others]
    table = pd.DataFrame({"session": range(len(texts)), "speaker": "patient", "text": texts})
    transcripts = tdt.read_transcripts(table.assign(**metadata))
    return replace(transcripts, speaker_names=frozenset(speakers))


def settings(**options):
    return Settings(text=TextOptions(min_turns=1, **options))


def shown(corpus):
    return set(np.array(corpus.vocabulary.words)[~corpus.vocabulary.hidden]) - {"met", "monday"}


def listed(*arguments, **details):
    return shown(tdt.prepare(study(*arguments, **details), settings()))


@pytest.mark.parametrize(("seed", "capitals"), list(enumerate(CAPITALS)))
def test_planted_names_and_identifiers_are_never_listed(seed, capitals):
    table, secrets = planted(seed)
    table["text"] = table["text"].map(CAPITALS[capitals])
    corpus = tdt.prepare(tdt.read_transcripts(table))
    assert len(secrets & set(corpus.vocabulary.words)) >= 195
    assert secrets & shown(corpus) == set()
    assert {"sleep", "work", "wine"} < shown(corpus)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Then Zorvane called about Prozac, and Mom cried.", "called prozac mom cried"),
        ("I saw Dr. Brown about the brown stain.", "stain"),
        ("Hope called. Then I told Bill.", "called"),
        ("There is hope, and on Monday the bill is paid.", "hope bill paid"),
        ("sarah and priya told mark about baker and the cough", "cough"),
        ("THEN SARAH DRANK WINE", "drank wine"),
        ("Well, on Monday sarah and hope drank wine.", "drank wine"),
        ("On Monday I took PEBBLE for ADHD tests.", "adhd tests"),
        ("On Monday mail lantern.walrus@banjo.example or ab12cd.", "mail"),
        ("On Monday the email for it is lantern walrus at banjo dot com.", "email"),
        ("On Monday my 20-year-old cried.", "year old cried"),
    ],
)
def test_a_single_session_shows_its_ordinary_words(text, words):
    assert listed([text]) == set(words.split())


def test_a_word_of_one_session_needs_capitals_that_can_be_trusted():
    assert listed([f"{TYPED} The pebble hurts."], others=9) == {"pebble", "hurts"}
    for untrusted in ("the pebble hurts", "I think pebble hurts.", "Then pebble hurts."):
        assert listed([untrusted], others=9) == set()


def test_a_word_that_no_dictionary_has_needs_several_sessions_and_trusted_capitals():
    typed, recognised = f"{TYPED} I take citalopram.", f"{RECOGNISED} i take citalopram"
    assert listed([typed] * 3, others=7) == {"citalopram"}
    assert listed([typed] * 2, others=8) == set()
    assert listed([recognised] * 5, others=5) == set()


def test_without_capitals_one_clients_many_sessions_are_no_evidence():
    sessions = ["pebble cried"] * 4 + ["he cried"] * 8
    assert listed(sessions) == {"pebble", "cried"}
    assert listed(sessions, client_id=[*"aaaa", *"bcdefghi"]) == {"cried"}


def test_one_clients_name_is_not_excused_by_the_ordinary_use_of_others():
    usual = [f"{TYPED} There is hope, and hope for a baker."] * 9
    assert listed(usual) == {"hope", "baker"}
    assert listed([*usual, "I told Hope, and then Hope and I met."]) == {"baker"}
    assert listed([*usual, "baker " * 30]) == {"hope"}


def test_talk_that_the_dictionary_does_not_cover_shows_its_widespread_words():
    assert listed(["qbcd qfgk"] * 3 + ["qbcd zorvane"] * 2) == {"qbcd", "qfgk"}


def test_known_people_are_hidden_and_a_user_can_show_a_word():
    text = ["so pebble and thistle took quillivant for sleep"]
    transcripts = study(text, speakers=["Dr. Pebble_2", "Sleep Clinic"], therapist="Thistle")
    assert shown(tdt.prepare(transcripts, settings())) == {"sleep"}
    assert "quillivant" in shown(tdt.prepare(transcripts, settings(not_names=["Quillivant"])))
    assert len(shown(tdt.prepare(transcripts, settings(hide_names=False)))) == 4


def test_a_model_shows_nothing_that_is_unsafe_in_either_corpus():
    old = study([f"{TYPED} I took citalopram, a pebble and wine to Thistle."] * 3, others=4)
    model = tdt.train(old, settings())
    assert shown(prepare_for(model, old)) == {"citalopram", "pebble", "wine"}
    new = study([f"{TYPED} I gave Pebble a thistle."])
    assert shown(prepare_for(model, new)) == {"citalopram", "wine"}


def test_a_model_from_before_the_rule_is_vetted_when_it_is_applied():
    transcripts = study(["zorvane and pebble drank"] + ["he drank"] * 8)
    model = tdt.train(transcripts, settings())
    lax = replace(model.vocabulary, hidden=np.zeros(3, bool), vetted=False)
    assert shown(prepare_for(replace(model, vocabulary=lax), transcripts)) == {"drank"}


def test_a_run_with_no_safe_word_is_still_written(tmp_path):
    transcripts = study(["zorvane sarah priya"] * 2)
    results = tdt.analyse(tdt.train(transcripts, settings()), transcripts)
    tdt.write_results(results, tmp_path)
    assert results.topics.empty
    assert "zorvane" not in (tmp_path / "report.html").read_text("utf-8")


def test_annomis_common_labels_keep_their_top_words(shared):
    options = tdt.load_settings("data=annomi", "text.hide_names=false")
    transcripts = tdt.read_transcripts(shared / "data/annomi/AnnoMI-simple.csv", options.data)
    corpus, safe = tdt.prepare(transcripts, options), shown(tdt.prepare(transcripts))
    labels = transcripts.sessions["labels"].explode()
    words, tops = np.array(corpus.vocabulary.words), []
    for sessions in labels.groupby(labels).groups.values():
        if len(sessions) >= 5:
            counts = corpus.bags[transcripts.turns["session"].isin(sessions).to_numpy()].sum(axis=0)
            tops.extend(words[np.argsort(-counts)[:10]])
    assert np.isin(tops, list(safe)).mean() >= 0.9

"""What the report says."""

import html
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tdt_torch as tdt
from tdt_torch.reporting.findings import SWITCHES, findings, ranked_findings
from tdt_torch.reporting.report import table
from tdt_torch.reporting.topic_list import TopicList
from tdt_torch.reporting.wording import percents, rate_with_interval
from tests.conftest import metrics
from tests.simulation import simulate


def words_of(folder, section):
    page = (folder / "report.html").read_text("utf-8")
    inside = re.search(rf'(?s)<section id="{section}">(.*?)</section>', page)[1]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", inside)).split())


@pytest.fixture(scope="module")
def led():
    transcripts = tdt.read_transcripts(simulate(0, sessions=40, switch=(0.02, 0.25), signal=0.6))
    return tdt.analyse(tdt.train(transcripts), transcripts)


def test_the_findings_say_who_leads(led):
    first, *_ = findings(led.statistics, None)
    assert re.match(r"The counselor leads the conversation, making 9\d% ", first)


def test_all_findings_are_shown_by_size_and_a_slight_one_has_no_star(led, tmp_path, monkeypatch):
    ratios = np.random.default_rng(0).permutation([1.01, 0.1, *np.linspace(2, 5, 28)])
    switches = led.statistics.switches[:30].assign(expected=1000.0, ratio=ratios, z=ratios - 1)
    switches = switches.assign(count=(1000 * ratios).astype(int), q=1e-6, finding=True)
    statistics = replace(led.statistics, switches=switches)
    found = ranked_findings(statistics, None)[SWITCHES]
    assert [one.row["ratio"] for one in found] == [0.1, *np.linspace(2, 5, 28)[::-1], 1.01]
    assert [one.row["verdict"] for one in found] == ["★ finding"] * 29 + ["slight"]

    monkeypatch.setattr(table, "MAX_ROWS", 20)
    tdt.write_results(replace(led, statistics=statistics), tmp_path)
    assert all(one.sentence in words_of(tmp_path, "findings") for one in found)
    assert words_of(tmp_path, "transitions").count("★ finding") == 29


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 50_000), min_size=1, max_size=3))
def test_percentages_that_differ_are_written_differently(parts):
    written = [float(text[:-1]) for text in percents(*(part / 50_000 for part in parts))]
    assert written == pytest.approx([part / 500 for part in parts], abs=0.5)
    assert len({0, 100, *written}) == len({0, 50_000, *parts})


def test_a_narrow_interval_keeps_its_width():
    narrow = {"estimate": 0.9312, "low": 0.9291, "high": 0.9334}
    assert rate_with_interval(narrow) == ("93.1%", "(92.9% to 93.3%)")
    assert rate_with_interval(dict.fromkeys(narrow, np.nan)) == ("–", "")


def test_the_first_screen_and_the_methods_describe_the_study(sample_run):
    first, methods = (words_of(sample_run, name) for name in ("findings", "methods"))
    for words in ("20 sessions with 618 turns", "directive (10), exploratory (10)", "Sleep"):
        assert words in first
    topics = pd.read_csv(sample_run / "turns.csv")["topic"].value_counts()
    for words in (
        "directive (10 sessions) and exploratory (10 sessions)",
        "stop words, fillers",
        f"set aside {topics['Meaningless talk']} turns",
        f"“Other” ({topics['Other']} turns",
    ):
        assert words in methods
    text, references = methods.split("References", 1)
    for author, year in re.findall(r"([A-Z]\w+)(?: et al\.| & \w+)?,? \(?(\d{4})\b", text):
        assert re.search(rf"{author}, [^(]*\({year}\)", references)


def test_the_agreement_is_that_of_the_reported_topics(sample_run):
    turns, scores = pd.read_csv(sample_run / "turns.csv"), metrics(sample_run)
    gold = tdt.read_transcripts().turns["gold"]
    coded = (gold != "") & (turns["topic"] != "Meaningless talk")
    right = (gold.where(gold.isin(turns["label"]), "Other") == turns["topic"])[coded]
    assert (scores["gold/topic_turns"], scores["gold/topic_accuracy"]) == (len(right), right.mean())
    assert f"{percents(right.mean())[0]} agreement" in words_of(sample_run, "findings")


def test_an_empty_result_says_what_was_seen_and_what_to_try(tmp_path):
    transcripts = tdt.read_transcripts(simulate(0, sessions=3, turns=30, signal=0.6))
    results = tdt.analyse(tdt.train(transcripts), transcripts)
    tdt.write_results(results, tmp_path)
    first, seen = words_of(tmp_path, "findings"), results.statistics.switches["count"].sum()
    for words in (
        "There are no findings",
        f"{seen} changes of topic",
        "A test needs 5 sessions",
        "What to try",
        "compare_by=COLUMN",
    ):
        assert words in first


def test_a_codebooks_report_has_its_descriptions_notices_and_other(tmp_path):
    themes = {
        "Sleep": "Lying awake at night, tired.",
        "Insomnia": "Lying awake at night, tired.",
        "Drinking": "Beer, wine and <b>hangovers</b>.",
    }
    pd.Series(themes).rename_axis("label").to_csv(tmp_path / "themes.csv", header=["description"])
    transcripts = tdt.read_transcripts()
    model = tdt.train(
        transcripts, replace(tdt.load_settings(), codebook=str(tmp_path / "themes.csv"))
    )
    results = tdt.analyse(model, transcripts)
    tdt.write_results(results, tmp_path / "run")
    topics = words_of(tmp_path / "run", "topics")
    assert results.notices
    assert results.other_words
    for words in (*results.notices, themes["Drinking"], ", ".join(results.other_words[:10])):
        assert words in topics
    assert "the 3 themes of our codebook" in words_of(tmp_path / "run", "methods")


def test_a_discovered_topic_is_shown_with_its_words_until_it_is_named(tmp_path):
    transcripts = tdt.read_transcripts()
    model = tdt.train(transcripts, tdt.load_settings("model=lda"))
    (tmp_path / "names.csv").write_text("topic,name\nTopic 1,Home\n")
    named = replace(model.settings, topic_names=str(tmp_path / "names.csv"))
    results = tdt.analyse(model, transcripts, named, resample=False)
    first, second = results.topics.query("topic == 'Topic 2'")["word"][:2]
    sentence = TopicList.of(results).with_words("From “Home” to “Topic 2”.")
    assert sentence == f"From “Home” to “Topic 2 ({first}, {second})”."

"""Rates of groups, of couples, and where there is nothing to measure."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import tdt_torch as tdt
from tdt_torch.reporting.findings import findings, null_results
from tdt_torch.statistics.moves import find_moves
from tdt_torch.statistics.rates import Rates
from tdt_torch.statistics.switches import switch_table
from tdt_torch.statistics.verdicts import Rules
from tests.conftest import CPU
from tests.simulation import simulate
from tests.statistics.exact_tracker import alternating, tracked
from tests.statistics.test_statistics import known, patterns, spoken


def overall(table):
    return table[table["topic"] == "All topics"].set_index(["role", "measure"])


def test_a_groups_rate_is_freed_from_the_pooled_one_and_its_interval_covers():
    transcripts, first = alternating(40), np.arange(40) < 10
    sessions, switch = transcripts.turns["session"].to_numpy(), np.where(first, 0.25, 0.08)
    rows, plain = [], []
    for seed in range(40):
        _, tracks = tracked(transcripts, np.column_stack([switch, switch]), seed, clearness=1.8)
        rates = Rates.of(find_moves(transcripts, tracks.contentful), tracks, sessions)
        rows.append(rates.estimates(first, np.arange(40), 0.05)[0].iloc[0])
        plain.append(np.divide(*rates.rates[0].expected[:, 0] @ first))
    table = pd.DataFrame(rows)
    assert np.mean(plain) < 0.21
    assert table["estimate"].mean() == pytest.approx(0.25, abs=0.03)
    assert np.mean((table["low"] < 0.25) & (table["high"] > 0.25)) >= 0.875


def test_few_draws_leave_a_groups_rate_no_nearer_the_pooled_one():
    transcripts, first = alternating(300), np.arange(300) < 100
    switch, sessions = np.where(first, 0.22, 0.08), transcripts.turns["session"].to_numpy()
    _, tracks = tracked(transcripts, np.column_stack([switch, switch]), 0, 1.7, num_draws=80)
    moves = find_moves(transcripts, tracks.contentful)

    def estimate(draws):
        rates = Rates.of(moves, replace(tracks, draws=draws), sessions)
        return rates.estimates(first, np.arange(300), 0.05)[0]["estimate"][0]

    from_ten = np.mean([estimate(draws) for draws in np.split(tracks.draws, 8)])
    assert from_ten == pytest.approx(estimate(tracks.draws), abs=0.006)


def test_certain_topics_give_the_plain_count_and_too_few_chances_give_no_rate():
    led = ["cA pB cB", "pA cB pB"]
    transcripts, tracks = spoken(*led * 13, *led * 3, led[1], *led)
    metadata = pd.DataFrame({"arm": ["many"] * 26 + ["seven"] * 7 + ["two"] * 2})
    groups = patterns(replace(transcripts, metadata=metadata), tracks, "arm").groups
    leads = groups[groups["measure"] == "lead"].set_index("group")
    assert leads[["count", "out_of"]].to_numpy().tolist() == [[13, 26], [3, 7], [1, 2]]
    np.testing.assert_allclose(leads["estimate"], [0.5, 3 / 7, np.nan])
    assert 0 < leads["low"]["seven"] < 0.2 < 0.7 < leads["high"]["seven"] < 1


def test_on_the_sample_a_groups_estimate_is_nearer_the_gold_than_its_count_and_says_why():
    transcripts = tdt.read_transcripts()
    settings = tdt.load_settings("compare_by=approach", "model.sweeps=1")
    found = tdt.analyse(tdt.train(transcripts, settings), transcripts).statistics
    row = found.groups.query("measure == 'switch' and role == 'counselor'").iloc[1]
    assert row["group"] == "exploratory"  # There the counselor never changes the gold topic.
    assert 0 < row["estimate"] < 0.01 < row["count"] / row["out_of"] < row["high"]
    assert any("take doubtful switches as certain" in one for one in findings(found, "approach"))


@pytest.mark.parametrize("roles", [["patient", "counselor"], ["counselor"]])
def test_two_topics_that_are_confused_do_not_seem_to_follow_each_other(roles):
    turns = simulate(0, sessions=300, turns=60, num_labels=5, labels_each=5)
    transcripts, tracks = known(turns)
    liable = (tracks.label < (2 if len(roles) == 2 else 1)) & turns["speaker"].isin(roles)
    misheard = liable.to_numpy() & (np.random.default_rng(0).random(len(turns)) < 0.2)
    table = switch_table(
        find_moves(transcripts, tracks.contentful),
        replace(tracks, label=tracks.label ^ misheard),
        np.arange(300),
        Rules(0.05, 0.0125, None),
        CPU,
    )
    confused = table.query("role == 'counselor' and from_topic == 'T0' and to_topic == 'T1'")
    assert (confused["count"] - confused["expected"]).item() > 3 * confused[
        "expected"
    ].item() ** 0.5
    assert not table["finding"].any()


def test_each_of_a_couple_has_a_lead_of_their_own():
    talk = [("Therapist", "A"), ("Wife", "B"), ("Husband", "B"), ("Therapist", "B"), ("Wife", "A")]
    cells = [(n, who, "Talk.", topic) for n in range(8) for who, topic in [*talk, talk[0]]]
    found = patterns(*known(pd.DataFrame(cells, columns=["session", "speaker", "text", "gold"])))
    leads = found.speakers[found.speakers["measure"] == "lead"].set_index("role")
    assert leads["count"].to_dict() == {"patient 1": 16, "patient 2": 0, "counselor 1": 0}
    assert found.sessions["patient_1_lead_rate"].tolist() == [1] * 8
    assert overall(found.leading)["estimate"]["patient", "lead"] == 1


def test_without_a_patient_there_is_no_lead():
    found = patterns(*spoken(*["cA oB cB cA oA cA"] * 10))
    rates = overall(found.leading)["estimate"].dropna()
    assert rates.index.tolist() == [("counselor", "stay"), ("counselor", "switch")]
    said = " ".join(null_results(found, None))
    assert "The patient has no turn" in said
    assert "Neither" not in said


def test_sessions_with_one_label_claim_nothing_about_leading(tmp_path):
    turns = simulate(0, sessions=24, turns=30, switch=(0.3, 0.02), signal=0.6)
    turns.loc[turns["session"] >= 8, "labels"] = turns["labels"].str[:2]
    transcripts = tdt.read_transcripts(turns)
    settings = tdt.load_settings("compare_by=group")
    results = tdt.analyse(tdt.train(transcripts, settings), transcripts)
    found = results.statistics
    assert overall(found.leading)["estimate"].isna().all()
    assert found.groups.query("measure != 'share'")["estimate"].isna().all()
    assert found.sessions["patient_switch_rate"].isna().all()
    assert not findings(found, "group")
    tdt.write_results(results, tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "16 of the 24 sessions have one label" in page
    assert "tdt train PATH codebook=therapy" in page
    assert "too few" not in page

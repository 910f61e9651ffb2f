"""Slopes on an outcome and on time."""

import shlex

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from scipy.signal import lfilter

import tdt_torch as tdt
from benchmarks import effects as benchmark
from tdt_torch.commands.cli import main
from tdt_torch.reporting.findings import findings, null_results
from tdt_torch.statistics.slopes import Points, departures, fit_slope
from tdt_torch.statistics.verdicts import detectable
from tests.commands.test_runs import SAMPLE
from tests.statistics.exact_tracker import alternating, tracked
from tests.statistics.test_statistics import patterns
from tests.test_manual import blocks

CLIENT, VISIT = np.divmod(np.arange(180), 6)


def slope(x, y, parent, in_sequence=True):
    points = Points(x, y, np.ones(len(x)), parent, np.zeros(len(x)))
    return fit_slope(departures(points), in_sequence, 0.05)


def study(patient_switch, *named, primary=None, seed=0, **metadata):
    """The statistics of sessions in which the patient switches at these rates."""
    transcripts = alternating(len(patient_switch), **metadata)
    switch = np.column_stack([patient_switch, np.full(len(patient_switch), 0.2)])
    _, tracks = tracked(transcripts, switch.clip(0.01), seed, clearness=3, num_draws=10)
    return patterns(transcripts, tracks, None, *named, primary=primary)


def switching(found):
    rows = found.effects.query("measure == 'switch' and role == 'patient'")
    return rows.set_index(["term", "level"])


@pytest.mark.parametrize("seed", range(3))
def test_a_slope_is_that_of_least_squares_with_a_dummy_for_each_client(seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(180, 3)), columns=["x", "y", "trend"])
    table = table.assign(weight=random.uniform(0.3, 1, 180), parent=random.permutation(CLIENT))
    table = table.assign(x=table["x"].mask(random.random(180) < 0.1) + table["trend"])
    table["y"] += 0.3 * table["x"].fillna(0) + table["trend"] + table["parent"]
    ours = fit_slope(departures(Points(*table[list(Points._fields)].T.to_numpy())), True, 0.05)
    known = table.dropna()
    theirs = smf.wls("y ~ x + trend + C(parent)", known, weights=known["weight"]).fit()
    assert ours.estimate == pytest.approx(theirs.params["x"])
    plain = np.ptp(theirs.conf_int().loc["x"])
    assert 0.999 * plain < ours.high - ours.low < 1.5 * plain


def test_clients_with_slopes_of_their_own_make_no_common_slope():
    random = np.random.default_rng(0)
    p = []
    for x, noise in random.normal(size=(200, 2, 180)):
        p.append(slope(x, random.normal(size=30)[CLIENT] * x + noise, CLIENT).p)
    assert 0.015 <= np.mean(np.array(p) < 0.05) <= 0.085


def test_one_clients_wandering_scores_make_no_slope():
    series = lfilter([1], [1, -0.7], np.random.default_rng(0).normal(size=(600, 2, 40)))
    ours = np.array([slope(x, y, np.zeros(40, int)).p for x, y in series])
    plain = np.array([stats.linregress(x, y).pvalue for x, y in series])
    assert np.mean(ours < 0.05) <= 0.075 < 0.15 < np.mean(plain < 0.05)


def test_change_within_a_client_is_told_from_differences_between_clients():
    random = np.random.default_rng(0)
    usual, departure = random.normal(size=30)[CLIENT], random.normal(size=180)
    score = pd.Series(usual + departure - pd.Series(departure).groupby(CLIENT).transform("mean"))
    rate = 0.3 + 0.07 * (score - usual) - 0.07 * usual
    found = study(rate, "score", score=score.round(3).mask(CLIENT % 7 == VISIT), client=CLIENT)
    within, between = (switching(found).loc["score", name] for name in ("within", "between"))
    assert within["finding"]
    assert within["low"] < 0.07 < within["high"]
    assert between["high"] < 0
    said = " ".join(findings(found, None))
    assert "Within each client, the patient's rate of switching topic is higher where score" in said
    assert "shows no cause" in said


def test_a_score_and_a_rate_that_both_rise_with_time_are_not_related():
    score = VISIT + np.random.default_rng(0).normal(size=180)
    about = {"score": score.round(3), "visit": VISIT, "client": CLIENT}
    assert switching(study(0.1 + 0.05 * VISIT, "score", **about))["finding"].any()
    rows = switching(study(0.1 + 0.05 * VISIT, "score", "visit", **about))
    assert rows["finding"].tolist() == [False, False, True]
    assert rows.loc["visit", "within"]["low"] < 0.05 < rows.loc["visit", "within"]["high"]


def test_a_single_client_followed_by_date():
    days = np.random.default_rng(0).permutation(60) * 14
    dates = (pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")).strftime("%d/%m/%Y")
    found = study(0.05 + 0.004 * days / 7, None, "date", date=dates, client=[1] * 60)
    trend = switching(found).loc["date", "within"]
    assert trend["low"] < 0.004 < trend["high"]
    assert any("rises over date" in one and "each week" in one for one in findings(found, None))


def test_a_score_that_is_one_for_each_client_is_related_between_clients_alone():
    score = np.random.default_rng(0).normal(size=30).round(2)[CLIENT]
    rows = switching(study(0.3 + 0.08 * score, "score", score=score, client=CLIENT))
    assert rows[["finding", "n"]].T.to_dict("list") == {("score", "between"): [True, 30]}


def test_a_primary_measure_is_tested_on_its_own():
    about = {"score": np.random.default_rng(0).normal(size=180).round(2), "client": CLIENT}
    plain, named = (
        study(0.25 + 0.02 * about["score"], "score", primary=primary, **about)
        for primary in (None, "patient_switch")
    )
    before, after = (switching(found).loc["score", "within"] for found in (plain, named))
    assert before["q"] > before["p"] == after["p"] == after["q"]
    assert after["detectable"] < before["detectable"]
    assert after["finding"] == (after["p"] <= 0.05)
    with pytest.raises(tdt.InputError, match="names no measure"):
        study(np.full(5, 0.2), primary="warmth")
    with pytest.raises(tdt.InputError, match="nothing to be tested against"):
        study(np.full(5, 0.2), primary="T0")


def test_the_detectable_effect_is_found_four_times_in_five():
    size, level = detectable(np.array(1.0), 30, 0.002), stats.t.isf(0.001, 30)
    assert stats.nct.sf(level, 30, size) == pytest.approx(0.8, abs=0.02)


def test_each_null_result_says_what_could_have_been_found():
    about = {"score": np.random.default_rng(0).normal(size=180).round(2), "client": CLIENT}
    found = study(np.full(180, 0.2), "score", "visit", visit=VISIT, **about)
    assert not findings(found, None)
    said = null_results(found, None)
    assert len(said) == 5
    assert all("have found" in sentence for sentence in said)


def test_a_simulated_study_through_the_whole_pipeline():
    """The quick form of benchmarks/effects.py."""
    null, planted, groups = benchmark.trial(0, signal=0.5)
    assert not null["any finding"]
    assert groups.eval("low <= truth <= high").mean() > 0.8
    assert (planted["low"] > 0).all()
    assert planted["true_slope"].between(planted["low"], planted["high"]).all()


def test_the_sample_gives_effects_and_a_row_for_each_session(tmp_path):
    settings = tdt.load_settings("outcome=alliance", "time=session_number")
    transcripts = tdt.read_transcripts()
    results = tdt.analyse(tdt.train(transcripts, settings), transcripts)
    tdt.write_results(results, tmp_path)
    effects = pd.read_csv(tmp_path / "effects.csv")
    names = "term level measure role topic estimate low high p q finding".split()
    assert effects.columns[:11].tolist() == names
    assert set(effects.dropna()["term"]) == {"alliance", "session_number"}

    sessions = pd.read_csv(tmp_path / "session_measures.csv", index_col="session")
    source = pd.read_csv(SAMPLE).groupby("session")[["client", "session_number", "alliance"]]
    pd.testing.assert_frame_equal(sessions[source.first().columns], source.first())
    assert sessions.columns.str.fullmatch(r"[A-Za-z]\w*").all()
    np.testing.assert_allclose(sessions.filter(like="share_").sum(axis=1), 1, atol=1e-6)
    spoken = results.turns[results.turns["topic"] != "Meaningless talk"]
    before = spoken.groupby("session", observed=True)["topic"].shift()
    switched = before.notna() & (before != spoken["topic"]) & (spoken["role"] == "patient")
    by_session = switched.groupby(spoken["session"], observed=True).sum()
    assert sessions["patient_switch_count"].tolist() == by_session.tolist()


def test_the_statistics_pages_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in "".join(blocks("docs/statistics.md", "sh")).splitlines():
        main(shlex.split(line)[1:])
    assert [len(list(tmp_path.rglob(name))) for name in ("groups.csv", "effects.csv")] == [1, 2]

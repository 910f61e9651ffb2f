"""Metadata columns as units, groups, scores and dates."""

import numpy as np
import pandas as pd
import pytest

import tdt_torch as tdt
from tdt_torch.pipeline.analysis import held_out_sessions
from tdt_torch.statistics.columns import groups_in, numbers_in
from tdt_torch.statistics.design import study_design
from tdt_torch.statistics.options import StatisticsOptions
from tests.statistics.exact_tracker import alternating


def column(cells, name="phq9"):
    return pd.Series(cells.split("|"), name=name)


def design(unit=None, outcome=None, time=None, **columns):
    metadata = pd.DataFrame(columns).astype(str)
    return study_design(metadata, StatisticsOptions(unit=unit), None, outcome, time)


def test_scores_are_read_as_people_write_them():
    scores = numbers_in(column("3|4,5||NA|#N/A|−1|.|12.0"), "outcome")
    np.testing.assert_array_equal(scores, [3, 4.5, np.nan, np.nan, np.nan, -1, np.nan, 12])


@pytest.mark.parametrize(
    "cells",
    [
        "2026-01-06|2026-01-20||2026-02-03",
        "2026-01-06 09:00:00|2026-01-20 16:30:00||2026-02-03 09:00:00",
        "06/01/2026|20/01/2026||03/02/2026",
        "1/6/26|1/20/26||2/3/26",
        "6.1.2026|20.1.2026||3.2.2026",
        "6 January 2026|Jan 20, 2026|n/a|3-Feb-2026",
        "46028|46042.5||2026-02-03",
        "20260106|20260120||20260203",
    ],
)
def test_dates_become_weeks(cells):
    np.testing.assert_array_equal(numbers_in(column(cells, "date"), "time"), [0, 2, np.nan, 4])


@pytest.mark.parametrize(
    ("key", "cells", "message"),
    [
        ("outcome", "3|high|5", "session number 2 has no number"),
        ("outcome", "yes|no", "use compare_by=phq9"),
        ("outcome", "3|3|", "is the same in every session"),
        ("outcome", "||", "is empty"),
        ("outcome", "3|27|999|0", "999 lies far from the other values"),
        ("outcome", "3|27|-9|0", "-9 lies far from the other values"),
        ("time", "1/2/2026|3/4/2026", "whether the day or the month"),
        ("time", "2026-01-06|2026-02-30|2026-03-01", "session number 2 has no date"),
    ],
)
def test_a_column_that_cannot_be_read_names_its_fault(key, cells, message):
    with pytest.raises(tdt.InputError, match=message):
        numbers_in(column(cells), key)


@pytest.mark.parametrize("cells", ["40|71|99", "-9|-2|5"])
def test_a_real_score_of_nines_is_kept(cells):
    assert np.isfinite(numbers_in(column(cells), "outcome")).all()


def test_a_score_is_no_grouping_but_a_few_numbers_are_in_their_order():
    many = "|".join(map(str, range(3, 22)))
    with pytest.raises(tdt.InputError, match="Use outcome=phq9"):
        groups_in(column(many))
    assert len(groups_in(column(many, "therapist")).categories) == 19
    assert groups_in(column("10|3|21|3")).categories.tolist() == ["3", "10", "21"]


def test_each_therapist_has_clients_of_her_own():
    found = design(["therapist", "client"], therapist=list("aabbbb"), client=[1, 1, 1, 2, "", ""])
    assert found.levels[1].units.tolist() == [0, 0, 1, 2, 3, 4]
    assert found.independent.name == "client"


def test_units_in_the_wrong_order_are_refused():
    with pytest.raises(tdt.InputError, match="each client lies within one therapist"):
        design(["client", "therapist"], therapist=list("aaab"), client=[1, 1, 2, 3])


def test_an_outcome_finds_the_clients_by_their_heading():
    columns = {"Client ID": [1, 1, 2, 2], "score": [1, 2, 3, 5]}
    assert [level.name for level in design(outcome="score", **columns).levels] == [
        "Client ID",
        "session",
    ]
    assert design(**columns).independent.name == "session"


@pytest.mark.parametrize(
    ("score", "levels"),
    [
        (range(8), ["within", "between", "between_therapist"]),
        ([1, 1, 2, 2, 5, 5, 6, 6], ["between", "between_therapist"]),
        (["", 1, "", 2, "", 1, "", 2], ["between"]),
        ([1, 2] * 4, ["within"]),
    ],
)
def test_a_score_is_related_at_the_levels_where_it_varies(score, levels):
    nested = {"therapist": np.arange(8) // 4, "client": np.arange(8) // 2}
    found = design(["therapist", "client"], "score", score=score, **nested)
    assert [contrast.name for contrast in found.contrasts()] == levels


@pytest.mark.parametrize("holdout", ["holdout.folds=3", "holdout.share=0.3"])
def test_held_out_splits_keep_a_units_sessions_together(holdout):
    client = np.random.default_rng(0).permutation(np.arange(40) // 4)
    transcripts = alternating(40, 2, client=client, therapist=client // 2)
    for unit, units in (("client", client), ("[therapist,client]", client // 2)):
        settings = tdt.load_settings(holdout, f"statistics.unit={unit}")
        splits = held_out_sessions(settings, transcripts)
        assert all(held.any() and set(units[held]).isdisjoint(units[~held]) for held in splits)

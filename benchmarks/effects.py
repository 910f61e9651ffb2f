"""Are the effects true? python -m benchmarks.effects [STUDIES [SIGNAL]]

Each simulated study has 10 therapists, 40 clients and 6 sessions each, and goes through the whole
pipeline. Tracking is the slow part, so one tracked study serves every analysis. For the null one,
the visits are shuffled within each client and the score is unrelated to the talk. For the others,
a client's score follows one true measure at a correlation of .35.

The truth that a slope's interval must cover is the mean slope that the true topics give over all
studies. Groups are drawn from the early or the late visits, where the trend makes the rates differ.
SIGNAL is the share of the words that tell the topic.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd

import tdt_torch as tdt
from benchmarks.common import row
from benchmarks.findings import QUICK
from tdt_torch.statistics.design import study_design
from tdt_torch.statistics.effects import relate
from tdt_torch.statistics.moves import find_moves
from tdt_torch.statistics.patterns import find_patterns
from tdt_torch.statistics.rates import Rates
from tdt_torch.statistics.session_measures import session_measures
from tdt_torch.statistics.verdicts import Rules
from tests.simulation import STUDY_SWITCH, simulate_study, true_rates

TREND, CORRELATION = 0.02, 0.35
PLANTED = {  # the columns of session_measures.csv, and their rows in effects.csv
    "patient_switch_rate": "measure == 'switch' and role == 'patient'",
    "patient_lead_rate": "measure == 'lead'",
    "share_T0": "topic == 'T0'",
}
SETTINGS = tdt.load_settings("statistics.unit=[therapist,client]", *QUICK)


def tracked(seed, **study):
    corpus = tdt.prepare(tdt.read_transcripts(simulate_study(seed, trend=TREND, **study)), SETTINGS)
    return tdt.analyse(tdt.train(corpus, SETTINGS), corpus, resample=False)


def design(metadata, **columns):
    table = metadata.assign(**{name: values.astype(str) for name, values in columns.items()})
    return study_design(table, SETTINGS.statistics, None, "score", "visit")


def without_effects(transcripts, tracks, seed):
    """What is found where nothing is related."""
    metadata, random = transcripts.metadata, np.random.default_rng(seed)
    shuffled = metadata["visit"].groupby(metadata["client"]).transform(random.permutation)
    null = find_patterns(transcripts, tracks, design(metadata, visit=shuffled))
    return {
        "any finding": any(t["finding"].any() for t in (null.effects, null.leading, null.switches)),
        "any effect": null.effects["finding"].any(),
        "intervals that cover 0": np.mean(null.effects.dropna().eval("low * high < 0")),
    }


def rates_of(transcripts, tracks):
    moves = find_moves(transcripts, tracks.contentful)
    return Rates.of(moves, tracks, transcripts.turns["session"].to_numpy())


def with_effects(transcripts, tracks, rates, seed):
    """The row of effects.csv for each planted effect, beside what the true topics give."""
    metadata, random = transcripts.metadata, np.random.default_rng(seed)
    gold = pd.Index(tracks.labels).get_indexer(transcripts.turns["gold"])
    by_gold = rates_of(transcripts, replace(tracks, label=gold, off_label=gold < 0, draws=None))
    rows, true_measures = {}, session_measures([by_gold])
    for column, chosen in PLANTED.items():
        study = design(metadata, score=score_following(true_measures[column], metadata, random))
        found, truth = (
            relate(one, study, Rules.of(study, [])).table.query(f"level == 'within' and {chosen}")
            for one in (rates, by_gold)
        )
        found = found.assign(true_slope=truth["estimate"].array, ceiling=truth["finding"].array)
        rows[f"a score and {column}"] = found.iloc[0]
        if column == "patient_switch_rate":
            rows[f"a trend in {column}"] = found.iloc[1]
    return pd.DataFrame(rows).T.infer_objects()


def score_following(measure, metadata, random):
    """Scores whose departures from each client's mean have CORRELATION with the measure's."""
    client, visit = metadata["client"], metadata["visit"]
    within = measure - measure.groupby(client).transform("mean")
    within = (within - within.groupby(visit).transform("mean")).fillna(0)
    spread = np.sqrt((within**2).sum() / (len(client) - client.nunique() - visit.nunique() + 1))
    noise = np.sqrt(1 - CORRELATION**2) * random.normal(size=len(client))
    level = metadata["score"].astype(float).groupby(client).transform("mean")
    return level + CORRELATION * within / spread + noise


def in_groups(metadata, rates, seed):
    """The rates of groups of 10 and of 100 sessions, as in groups.csv, beside the true ones."""
    visit, random = metadata["visit"].to_numpy(int), np.random.default_rng(seed)
    units, tables = design(metadata).independent.units, []
    for size, visits in ((10, [1]), (10, [6]), (100, [1, 2, 3]), (100, [4, 5, 6])):
        chosen = random.choice(np.flatnonzero(np.isin(visit, visits)), size, replace=False)
        members = np.isin(np.arange(len(visit)), chosen)
        change = TREND * (visit[members].mean() - visit.mean())
        truth = true_rates((STUDY_SWITCH + change, STUDY_SWITCH - change))
        table = pd.concat(rates.estimates(members, units, 0.05)[:-1]).loc[0]
        truths = [truth[key] for key in zip(table["measure"], table["role"], strict=True)]
        tables.append(table.assign(sessions=size, truth=truths))
    return pd.concat(tables)


def trial(seed, **study):
    """One study's results with no effect, with planted ones, and for groups."""
    results = tracked(seed, **study)
    transcripts, tracks = results.transcripts, results.tracks
    rates, accuracy = rates_of(transcripts, tracks), results.metrics["gold/accuracy"]
    return (
        {"turn accuracy": accuracy} | without_effects(transcripts, tracks, seed),
        with_effects(transcripts, tracks, rates, seed),
        in_groups(transcripts.metadata, rates, seed),
    )


def summary(planted):
    """For each planted effect, the share of the studies that find it and that cover it."""
    truth, up = planted.groupby(level=0)["true_slope"].transform("mean"), planted["estimate"] > 0
    columns = {
        "found": planted["finding"] & up,
        "found as the primary measure": (planted["p"] <= 0.05) & up,
        "found from the true topics": planted["ceiling"],
        "covered": (planted["low"] <= truth) & (planted["high"] >= truth),
        "estimate / truth": planted["estimate"] / truth,
        "detectable / truth": planted["detectable"] / truth,
    }
    return pd.DataFrame(columns).groupby(level=0, sort=False).mean()


def print_tables(trials):
    nulls, planted, groups = zip(*trials, strict=True)
    for name, mean in pd.DataFrame(nulls).mean().items():
        row(name, f"{mean:.3f}")
    table = summary(pd.concat(planted))
    row("planted", *table.columns)
    for name, figures in table.iterrows():
        row(name, *(f"{figure:.3f}" for figure in figures))
    row("sessions", "measure", "given", "covered", "width")
    for key, rows in pd.concat(groups).groupby(["sessions", "measure"]):
        given = rows.dropna(subset="low")
        covered, width = given.eval("low <= truth <= high"), given.eval("high - low")
        row(*key, *(f"{one.mean():.3f}" for one in (rows["low"].notna(), covered, width)))


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]) if sys.argv[1:] else 200)
    signal = float(sys.argv[2]) if sys.argv[2:] else 0.25
    print_tables([trial(seed, signal=signal) for seed in seeds])

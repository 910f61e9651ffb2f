"""Are the effects true? python -m benchmarks.effects [STUDIES]

Each simulated study has 10 therapists, 40 clients and 6 sessions each, and goes through the whole
pipeline. Tracking is the slow part, so one tracked study serves three analyses. For the null one,
the visits are shuffled within each client and the score is unrelated to the talk. For the others, a
client's score follows the true lead, or the patient's true switch rate, at a correlation of .35.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd

import tdt_torch as tdt
from benchmarks.common import row
from tdt_torch.statistics.design import study_design
from tdt_torch.statistics.patterns import find_patterns
from tests.simulation import simulate_study

TREND, CORRELATION = 0.02, 0.35
SETTINGS = tdt.load_settings(
    "statistics.unit=[therapist,client]", "coherence.measures=[c_umass]", "device=cpu"
)


def tracked(seed, **study):
    transcripts = tdt.read_transcripts(simulate_study(seed, trend=TREND, **study))
    return tdt.analyse(tdt.train(transcripts, SETTINGS), transcripts, resample=False)


def trial(transcripts, tracks, seed):
    """What the three analyses of one tracked study find."""
    random, metadata = np.random.default_rng(seed), transcripts.metadata
    client, visit = metadata["client"], metadata["visit"].astype(int)

    def analysed(tracks, named=("score", "visit"), **columns):
        table = metadata.assign(**{name: values.astype(str) for name, values in columns.items()})
        design = study_design(table, SETTINGS.statistics, None, *named)
        return find_patterns(transcripts, tracks, design)

    null = analysed(tracks, visit=visit.groupby(client).transform(random.permutation))
    tables = {"effect": null.effects, "lead": null.leading, "switch": null.switches}
    outcome = {f"null: any {name}": table["finding"].any() for name, table in tables.items()}
    outcome["null: any finding"] = any(outcome.values())
    outcome["null: covered"] = np.mean(null.effects["low"] * null.effects["high"] < 0)

    gold = pd.Index(tracks.labels).get_indexer(transcripts.turns["gold"])
    truth = analysed(replace(tracks, label=gold, off_label=gold < 0, draws=None), ()).sessions
    for measure in ("switch", "lead"):
        true = truth[f"patient_{measure}_rate"]
        within = true - true.groupby(client).transform("mean")
        within = (within - within.groupby(visit).transform("mean")).fillna(0)
        # Departures from a mean of six have five sixths of the variance.
        spread = np.sqrt((within**2).sum() / (len(client) - client.nunique() - 5))
        level = metadata["score"].astype(float).groupby(client).transform("mean")
        noise = np.sqrt(1 - CORRELATION**2) * random.normal(size=len(client))
        effects = analysed(tracks, score=level + CORRELATION * within / spread + noise).effects
        own = effects.query("level == 'within' and role == 'patient' and measure == @measure")
        slopes = {"score": CORRELATION * spread} | ({"visit": TREND} if measure == "switch" else {})
        for term, slope in slopes.items():
            effect, name = own.set_index("term").loc[term], f"{measure} on {term}"
            outcome[f"{name}: found"] = effect["finding"] and effect["estimate"] > 0
            outcome[f"{name}: found as primary"] = effect["p"] <= 0.05 and effect["estimate"] > 0
            outcome[f"{name}: covered"] = effect["low"] <= slope <= effect["high"]
            outcome[f"{name}: estimate / truth"] = effect["estimate"] / slope
            outcome[f"{name}: detectable / truth"] = effect["detectable"] / slope
    return outcome


if __name__ == "__main__":
    outcomes = []
    for seed in range(int(sys.argv[1]) if sys.argv[1:] else 200):
        results = tracked(seed)
        accuracy = {"turn accuracy": results.metrics["gold/accuracy"]}
        outcomes.append(accuracy | trial(results.transcripts, results.tracks, seed))
    for name, mean in pd.DataFrame(outcomes).astype(float).mean().items():
        row(name, f"{mean:.3f}")

"""Are the findings true? python -m benchmarks.findings [CORPORA [SCENARIO ...]]

Simulated corpora with known dynamics go through the whole pipeline, the tracker included.
"""

import sys

import numpy as np
import pandas as pd

import tdt_torch as tdt
from benchmarks.common import row
from tests.simulation import simulate, true_rates

SCENARIOS = {
    "random order": {"switch": None, "signal": 0.7, "back_channels": 0.05},
    "topics persist": {},
    "two topics confused": {"confused": 0.3, "signal": 0.5},
    "a successor": {"successor": 0.9, "sessions": 200},
    "a leader": {"switch": (0.2, 0.1)},
    "groups differ": {"switch": (0.1, 0.1), "second_group": (0.2, 0.2)},
    "twenty sessions": {"switch": (0.2, 0.1), "second_group": (0.1, 0.2), "sessions": 20},
}
# The tracker uses neither PLDA's fit nor the coherence, so those are cut short.
QUICK = ("model.sweeps=1", "model.latent_topics=1", "coherence.measures=[c_umass]", "device=cpu")
SETTINGS = tdt.load_settings("compare_by=group", *QUICK)


def trial(scenario, seed):
    """What one corpus of a scenario gives. Coverage is of the groups' rates, if those differ."""
    corpus = tdt.prepare(tdt.read_transcripts(simulate(seed, **scenario)), SETTINGS)
    results = tdt.analyse(tdt.train(corpus, SETTINGS), corpus)
    found = results.statistics
    switches, leading, groups = (
        t[t["finding"]] for t in (found.switches, found.leading, found.groups)
    )
    outcome = {
        "accuracy": results.metrics["gold/accuracy"],
        "any finding": len(switches) + len(leading) + len(groups) > 0,
        "any switch": len(switches) > 0,
        "T0 to T1": not switches.query("from_topic == 'T0' and to_topic == 'T1' and z > 0").empty,
        "patient leads": not leading.query(
            "topic == 'All topics' and role == 'patient' and estimate > 0.5"
        ).empty,
        "groups' rates": (groups["measure"] == "switch").any(),
    }
    truths = {"A": true_rates(scenario.get("switch", (0.15, 0.15)) or (0.75, 0.75))}
    rates = found.leading.assign(group="A")
    if "second_group" in scenario:
        rates, truths["B"] = found.groups, true_rates(scenario["second_group"])
    rates = rates.query("topic == 'All topics' and measure != 'stay'").dropna(subset="low")
    truth = np.array([truths[r.group][r.measure, r.role] for r in rates.itertuples()])
    covered = ((rates["low"] <= truth) & (rates["high"] >= truth)).groupby(rates["measure"]).mean()
    outcome |= covered.reindex(["switch", "followed", "lead"]).add_suffix(" covered").to_dict()
    return outcome | {"bias": (rates["estimate"] - truth)[rates["measure"] == "switch"].mean()}


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]) if sys.argv[1:] else 200)
    for number, name in enumerate(sys.argv[2:] or SCENARIOS):
        means = pd.DataFrame(trial(SCENARIOS[name], seed) for seed in seeds).mean()
        if not number:
            row("scenario", *means.index)
        row(name, *(f"{mean:.3f}" for mean in means))

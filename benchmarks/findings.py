"""Are the findings true? python -m benchmarks.findings [CORPORA [SCENARIO ...]]

Simulated corpora with known dynamics go through the whole pipeline, the tracker included.
"""

import sys

import numpy as np
import pandas as pd

import tdt_torch as tdt
from benchmarks.common import row
from tests.simulation import simulate

SCENARIOS = {
    "random order": {"switch": None, "signal": 0.7, "back_channels": 0.05},
    "topics persist": {},
    "a successor": {"successor": 0.9, "sessions": 200},
    "a leader": {"switch": (0.2, 0.1)},
    "groups differ": {"switch": (0.1, 0.1), "second_group": (0.2, 0.2)},
    "groups of 10": {"switch": (0.2, 0.1), "second_group": (0.1, 0.2), "sessions": 20},
    "groups of 100": {"switch": (0.2, 0.1), "second_group": (0.1, 0.2), "sessions": 200},
    "two topics alike": {"alike": 0.9, "sessions": 200},
    "two topics confused": {"confused": 0.3, "signal": 0.5, "sessions": 200},
}
SETTINGS = tdt.load_settings("compare_by=group", "coherence.measures=[c_umass]", "device=cpu")


def trial(scenario, seed):
    corpus = tdt.prepare(tdt.read_transcripts(simulate(seed, **scenario)))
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
    rates = found.leading.query("topic == 'All topics' and measure == 'switch'")
    truth = scenario.get("switch", (0.15, 0.15)) or (0.75, 0.75)
    if "second_group" in scenario:
        rates = found.groups.query("measure == 'switch'").sort_values(
            ["group", "role"], ascending=[True, False]
        )
        truth = (*truth, *scenario["second_group"])
    truth = np.array(truth)
    outcome["coverage"] = np.mean((rates["low"] <= truth) & (rates["high"] >= truth))
    outcome["bias"] = np.mean(rates["estimate"] - truth)
    outcome["lead's coverage"] = np.nan
    if "second_group" in scenario:
        # A switch is followed if the partner then stays. Back-channels favour neither role.
        followed = truth.reshape(2, 2) * (1 - truth.reshape(2, 2)[:, ::-1])
        lead, leads = followed[:, 0] / followed.sum(axis=1), found.groups.query("measure == 'lead'")
        outcome["lead's coverage"] = np.mean((leads["low"] <= lead) & (leads["high"] >= lead))
    return outcome


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]) if sys.argv[1:] else 200)
    for number, name in enumerate(sys.argv[2:] or SCENARIOS):
        means = pd.DataFrame(trial(SCENARIOS[name], seed) for seed in seeds).mean()
        if not number:
            row("scenario", *means.index)
        row(name, *(f"{mean:.3f}" for mean in means))

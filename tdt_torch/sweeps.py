"""The end of a sweep: one table of its jobs, the best of them, and stability across seeds."""

import json
import logging
import math
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from tdt_torch.reporting.csv_files import write_csv
from tdt_torch.reporting.write import METRICS
from tdt_torch.tracking.transitions import CELL

log = logging.getLogger(__name__)

JOB = ".job"  # marks a sweep's finished job
LOWER_IS_BETTER = ("perplexity", "error", "window_diff", "false_other", "missing_words")
COMPARED_WORDS = 10
TEXT_COLUMNS = dict.fromkeys(("topic", "word", *CELL), str)


def worst(objective: str) -> float:
    return math.inf if objective.endswith(LOWER_IS_BETTER) else -math.inf


def summarise(folder: Path, failures: Path) -> Path | None:
    """Write sweep.csv and, if seeds vary, stability.csv. Returns the best job's folder."""
    marks = {mark.parent: json.loads(mark.read_text()) for mark in folder.rglob(JOB)}
    if not marks:
        return None
    jobs = sorted(marks, key=lambda job: marks[job]["job"])
    objective = marks[jobs[0]]["objective"]
    settings, metrics = (
        pd.DataFrame([json.loads((job / name).read_text()) for job in jobs])
        for name in ("settings.json", METRICS)
    )
    settings = settings.map(lambda value: json.dumps(value) if isinstance(value, list) else value)
    # Paths are masked there, so jobs that differ in them are told apart by a number.
    settings["input"] = pd.factorize(pd.Series([marks[job]["private"] for job in jobs]))[0] + 1
    varied = settings.loc[:, settings.nunique(dropna=False) > 1]
    best = metrics[objective].idxmin() if worst(objective) > 0 else metrics[objective].idxmax()

    table = pd.DataFrame({"job": [marks[job]["job"] for job in jobs], "status": "finished"})
    table.loc[best, "status"] = "best"
    table = table.join(varied).join(metrics.rename(columns={"device": "device_used"}))
    failed = [{"job": int(file.stem), "status": "failed"} for file in failures.glob("*.txt")]
    table = pd.concat([table, pd.DataFrame(failed)]) if failed else table
    table = table.sort_values("job", kind="stable")
    write_csv(table, folder / "sweep.csv")
    shown = ["job", "status", *varied, objective, "heldout/auc", "coherence/c_npmi", "seconds/fit"]
    _show(table.filter(list(dict.fromkeys(shown))))

    if "seed" in varied:
        stability = _stability(jobs, varied.drop(columns="seed"), metrics[objective])
        write_csv(stability, folder / "stability.csv")
        log.info("Agreement between seeds, from 0 to 1:")
        _show(stability)
    log.info("Best by %s: %s", objective, jobs[best])
    return jobs[best]


def topic_agreement(first: pd.DataFrame, second: pd.DataFrame) -> dict[str, float]:
    """The mean Jaccard overlap of top words in two topics.csv. Latent topics are best matched."""
    agreement = {}
    for name, latent in (("label_topics", False), ("latent_topics", True)):
        a, b = (
            table[((table["kind"] == "latent") == latent) & (table["rank"] <= COMPARED_WORDS)]
            .groupby("topic")["word"]
            .agg(set)
            for table in (first, second)
        )
        if len(a):
            overlap = np.array([[len(x & y) / len(x | y) for y in b] for x in a])
            pairs = linear_sum_assignment(-overlap) if latent else np.diag_indices(len(a))
            agreement[name] = overlap[pairs].mean()
    return agreement


def transition_agreement(first: pd.DataFrame, second: pd.DataFrame) -> dict[str, float]:
    """One less the total variation distance of two transitions.csv: all cells, and the changes."""
    counts = pd.concat(
        [table.set_index(CELL)["count"] for table in (first, second)], axis=1
    ).fillna(0)
    changes = counts.index.get_level_values(1) != counts.index.get_level_values(2)
    return {
        name: (cells / cells.sum()).min(axis=1).sum()
        for name, cells in (("transitions", counts), ("topic_changes", counts[changes]))
    }


def _stability(jobs: list[Path], settings: pd.DataFrame, objective: pd.Series) -> pd.DataFrame:
    topics, transitions = (
        [pd.read_csv(job / name, keep_default_na=False, dtype=TEXT_COLUMNS) for job in jobs]
        for name in ("topics.csv", "transitions.csv")
    )
    alike = pd.Series([repr(row) for row in settings.to_numpy().tolist()])
    rows = []
    for members in alike.groupby(alike, sort=False).groups.values():
        pairs = []
        for a, b in combinations(members, 2):
            pairs.append(topic_agreement(topics[a], topics[b]))
            if "label_topics" in pairs[-1]:  # plain LDA numbers its topics anew for each seed
                pairs[-1] |= transition_agreement(transitions[a], transitions[b])
        row = settings.loc[[members[0]]].to_dict("records")[0] if settings.size else {}
        row |= {
            "seeds": len(members),
            "mean": objective[members].mean(),
            "sd": objective[members].std(),
        }
        rows.append(row | pd.DataFrame(pairs).mean().to_dict())
    return pd.DataFrame(rows)


def _show(table: pd.DataFrame) -> None:
    log.info(table.to_string(index=False, na_rep="", float_format="{:.4g}".format))

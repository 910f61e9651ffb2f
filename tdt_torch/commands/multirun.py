"""The end of a multirun: one table of its jobs, the best of them, and stability across seeds.

Users know a multirun as a Hydra sweep. In the code, a sweep is always one pass of CVB0.
"""

import json
import logging
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from tdt_torch.commands.config import lower_is_better
from tdt_torch.commands.job import COMPARED_TABLES, report_best
from tdt_torch.commands.multirun_files import UNSHARED_KEYS, job_records
from tdt_torch.csv_files import write_csv
from tdt_torch.errors import require
from tdt_torch.reporting.write import METRICS
from tdt_torch.statistics.transitions import TRANSITION_COLUMNS

log = logging.getLogger(__name__)

COMPARED_WORDS = 10  # Two seeds' topics are compared by this many of their top words.
AS_USED = {"device": "device_used", "encoder": "encoder_used"}  # These are settings too.
TEXT_COLUMNS = dict.fromkeys(("topic", "word", *TRANSITION_COLUMNS), str)


def finish_multirun(folder: Path) -> None:
    """Sum up the multirun in `folder`: sweep.csv, stability.csv, and the best job's report."""
    jobs = pd.DataFrame(job_records(folder))
    require(not jobs.empty, f"{folder}: no job of this sweep has ended.")
    done = [Path(path) for path in jobs["folder"][jobs["error"].isna()]]
    finished = jobs.index[jobs["error"].isna()]
    metrics = pd.DataFrame([json.loads((job / METRICS).read_text()) for job in done], finished)

    given = pd.DataFrame(jobs["overrides"].tolist())
    varied = given.loc[:, given.nunique(dropna=False) > 1]
    # Paths can name people, so the table numbers them.
    private = varied.filter(UNSHARED_KEYS)
    varied = varied.assign(**{key: pd.factorize(column)[0] + 1 for key, column in private.items()})
    table = jobs[["job"]].assign(status=np.where(jobs["error"].isna(), "finished", "failed"))
    objective = _comparable(jobs["objective"][0], varied, metrics) if done else None
    if objective:
        scores = metrics[objective]
        best = scores.idxmin() if lower_is_better(objective) else scores.idxmax()
        table.loc[best, "status"] = "best"
    table = table.join(varied).join(metrics.rename(columns=AS_USED))
    write_csv(table, folder / "sweep.csv")
    shown = ["job", "status", *varied, jobs["objective"][0], "heldout/auc", "coherence/c_npmi"]
    _show(table.filter(list(dict.fromkeys(shown))))

    (folder / "stability.csv").unlink(missing_ok=True)
    if done and "seed" in varied:
        settings = varied.drop(columns="seed").loc[finished].reset_index(drop=True)
        scores = metrics[objective or jobs["objective"][0]].reset_index(drop=True)
        stability = _stability(done, settings, scores)
        write_csv(stability, folder / "stability.csv")
        log.info("Agreement between seeds, from 0 to 1:")
        _show(stability)
    if objective:
        log.info("Best by %s: %s", objective, job := Path(jobs["folder"][best]))
        if (job / "model").exists():
            report_best(job, jobs["cache"].replace({np.nan: None})[best])
    # The reasons are repeated, since a job on a cluster has logged its own somewhere else.
    failed = {str(job.job): job.error for job in jobs.dropna(subset="error").itertuples()}
    for number, reason in failed.items():
        log.error("Job %s failed: %s", number, reason)
    require(not failed, f"These jobs failed, for the reasons above: {', '.join(failed)}.")


def _comparable(objective: str, varied: pd.DataFrame, metrics: pd.DataFrame) -> str | None:
    """The metric that can rank jobs which differ in the `varied` settings, or None if none can.

    Perplexity favours a smaller vocabulary and ignores the tracker, so AUC may take its place.
    """
    keys = varied.filter(regex=r"^(text|tracking|experiment|encoder)\b").columns
    if objective != "heldout/perplexity" or keys.empty:
        return objective
    log.info("Perplexity cannot rank jobs that differ in %s.", keys[0])
    return "heldout/auc" if "heldout/auc" in metrics else None


def topic_agreement(first: pd.DataFrame, second: pd.DataFrame) -> dict[str, float]:
    """The mean Jaccard overlap of top words in two topics.csv, for label and for latent topics.

    Each seed numbers its latent topics differently, so those are first paired as well as can be.
    """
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
    """One less the total variation distance between two transitions.csv, so that 1 is the same.

    Returns it over all transitions, and over only those that change the topic.
    """
    counts = pd.concat(
        [table.set_index(TRANSITION_COLUMNS)["count"] for table in (first, second)], axis=1
    ).fillna(0)
    changes = counts.index.get_level_values(1) != counts.index.get_level_values(2)
    return {
        name: (cells / cells.sum()).min(axis=1).sum()
        for name, cells in (("transitions", counts), ("topic_changes", counts[changes]))
    }


def _stability(jobs: list[Path], settings: pd.DataFrame, objective: pd.Series) -> pd.DataFrame:
    topics, transitions = (
        [pd.read_csv(job / name, keep_default_na=False, dtype=TEXT_COLUMNS) for job in jobs]
        for name in COMPARED_TABLES
    )
    alike = pd.Series([repr(row) for row in settings.to_numpy().tolist()])
    rows = []
    for members in alike.groupby(alike, sort=False).groups.values():
        pairs = []
        for a, b in combinations(members, 2):
            pairs.append(topic_agreement(topics[a], topics[b]))
            # Without labels, two seeds' transitions are between differently numbered topics.
            if "label_topics" in pairs[-1]:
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

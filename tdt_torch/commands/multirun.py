"""The end of a multirun: one table of its jobs, the best of them, and stability across seeds.

Users know a multirun as a Hydra sweep. In the code, a sweep is always one pass of CVB0.
"""

import json
import logging
import math
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from tdt_torch.atomic import atomically
from tdt_torch.commands.job import report_best
from tdt_torch.csv_files import write_csv
from tdt_torch.errors import require
from tdt_torch.pipeline.settings import PRIVATE_KEYS
from tdt_torch.reporting.write import METRICS
from tdt_torch.statistics.transitions import TRANSITION_COLUMNS

log = logging.getLogger(__name__)

LOWER_IS_BETTER = ("perplexity", "error", "window_diff")
COMPARED_WORDS = 10
TEXT_COLUMNS = dict.fromkeys(("topic", "word", *TRANSITION_COLUMNS), str)


def worst(objective: str) -> float:
    return math.inf if objective.endswith(LOWER_IS_BETTER) else -math.inf


def record_job(records: Path, number: int, **record: object) -> None:
    """What became of one job of this command. It can hold paths, so only the owner may read it."""
    records.mkdir(mode=0o700, exist_ok=True)
    with atomically(records / f"{number}.json") as draft:
        draft.write_text(json.dumps({"job": number, "error": None} | record))


def finish_multirun(folder: Path, records: Path) -> None:
    """Write sweep.csv, stability.csv if seeds vary, and the best job's report."""
    jobs = pd.DataFrame([json.loads(file.read_text()) for file in records.glob("*.json")])
    require(not jobs.empty, f"{folder}: no job of this sweep has ended.")
    jobs = jobs.sort_values("job", ignore_index=True)
    done = [Path(path) for path in jobs["folder"][jobs["error"].isna()]]
    finished = jobs.index[jobs["error"].isna()]
    metrics = pd.DataFrame([json.loads((job / METRICS).read_text()) for job in done], finished)

    given = pd.DataFrame(jobs["overrides"].tolist())
    varied = given.loc[:, given.nunique(dropna=False) > 1]
    # Paths can name people, so the table numbers them.
    private = varied.filter([*PRIVATE_KEYS, "run"])
    varied = varied.assign(**{key: pd.factorize(column)[0] + 1 for key, column in private.items()})
    table = jobs[["job"]].assign(status=np.where(jobs["error"].isna(), "finished", "failed"))
    objective = _comparable(jobs["objective"][0], varied, metrics) if done else None
    if objective:
        best = metrics[objective].idxmin() if worst(objective) > 0 else metrics[objective].idxmax()
        table.loc[best, "status"] = "best"
    table = table.join(varied).join(metrics.rename(columns={"device": "device_used"}))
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
    failed = jobs["job"][jobs["error"].notna()].astype(str)
    require(failed.empty, f"These jobs failed, for the reasons above: {', '.join(failed)}.")


def _comparable(objective: str, varied: pd.DataFrame, metrics: pd.DataFrame) -> str | None:
    """Perplexity favours the smaller vocabulary and is blind to the tracker. AUC is neither."""
    keys = varied.filter(regex=r"^(text|tracking|experiment)\b").columns
    if objective != "heldout/perplexity" or keys.empty:
        return objective
    log.info("Perplexity cannot rank jobs that differ in %s.", keys[0])
    return "heldout/auc" if "heldout/auc" in metrics else None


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

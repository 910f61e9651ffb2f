"""Agreement on the coded excerpts: the tracker with the coder, and coders with each other."""

from itertools import combinations

import numpy as np
import pandas as pd
import torch
from scipy.sparse import csr_array

from tdt_torch.statistics.excerpts import Coding
from tdt_torch.statistics.measures import ALL_TOPICS
from tdt_torch.statistics.moves import Moves
from tdt_torch.statistics.options import StatisticsOptions
from tdt_torch.statistics.resampling import MIN_UNITS, Bootstrap
from tdt_torch.tracking.tracks import Tracks

TRACKER = "tracker and coder"


def coder_agreement(
    coding: Coding, tracks: Tracks, moves: Moves, options: StatisticsOptions, seed: int
) -> pd.DataFrame:
    """`between, of, topic, measure, count, out_of, estimate, low, high`.

    `of` is `topics` or `switches`. The intervals resample whole excerpts.
    """
    clusters = np.arange(coding.num_clusters)
    bootstrap = Bootstrap.draw(clusters, options, seed, torch.device("cpu"))
    # Every coded turn is scored, so one beyond an edge goes with the nearest cluster.
    inside = np.flatnonzero(coding.cluster >= 0)
    nearest = np.searchsorted((inside[:-1] + inside[1:]) / 2, np.arange(len(coding.cluster)))
    cluster = coding.cluster[inside[nearest]]
    pairs = {TRACKER: (tracks.topic, coding.topic)}
    for first, second in combinations(range(len(coding.by_coder)), 2):
        pairs[f"coders {first + 1} and {second + 1}"] = tuple(coding.by_coder[[second, first]])
    tables = []
    for between, pair in pairs.items():
        topics = np.array(pair)
        coded = (topics.min(axis=0) >= 0) & tracks.contentful
        table = _scores(topics[:, coded], cluster[coded], tracks.names[:-1], bootstrap)
        tables.append(table.assign(between=between, of="topics"))

        seen = coded[moves.turn] & coded[moves.earlier]
        turn, earlier = moves.turn[seen], moves.earlier[seen]
        switched = (topics[:, turn] != topics[:, earlier]).astype(int)
        table = _scores(switched, cluster[turn], ["stay", "switch"], bootstrap)
        table = table[table["topic"] == "switch"]
        tables.append(table.assign(between=between, of="switches", topic=ALL_TOPICS))
    table = pd.concat(tables, ignore_index=True)
    return table[["between", "of", *table.columns[:-2]]]


def headline(table: pd.DataFrame) -> dict[str, float]:
    """The metrics of a table from `coder_agreement`."""
    prefixes = {TRACKER: "", "coders 1 and 2": "coders_"}
    overall = table[(table["topic"] == ALL_TOPICS) & table["between"].isin(prefixes)]
    metrics = {"turns": overall["out_of"].iloc[0]}
    for row in overall[overall["measure"].isin(["accuracy", "kappa"])].itertuples():
        key = f"{prefixes[row.between]}{'switch_' * (row.of == 'switches')}{row.measure}"
        metrics |= {key: row.estimate, f"{key}_low": row.low, f"{key}_high": row.high}
    return metrics


def _scores(
    classes: np.ndarray, cluster: np.ndarray, names: list[str], bootstrap: Bootstrap
) -> pd.DataFrame:
    """Accuracy and kappa, then each class's kappa, precision and recall.

    `classes` is [2, num_turns], and its second row is the reference for precision and recall.
    """
    shape, same = (len(names), len(bootstrap.units)), classes[0] == classes[1]
    found, reference = (csr_array((np.ones(len(row)), (row, cluster)), shape) for row in classes)
    both = csr_array((same.astype(float), (classes[0], cluster)), shape)
    right, every = (csr_array(counts.sum(axis=0)[None]) for counts in (both, reference))

    def ratio(measure: str, topics: list[str], part: csr_array, whole: csr_array) -> pd.DataFrame:
        count, out_of = (counts.sum(axis=1).astype(int) for counts in (part, whole))
        table = pd.DataFrame({"topic": topics, "measure": measure, "count": count})
        low, high = bootstrap.interval(part, whole)
        return table.assign(out_of=out_of, estimate=table["count"] / out_of, low=low, high=high)

    weights = np.column_stack([np.ones(shape[1]), bootstrap.weights.numpy()])
    kappas = _kappas(*(counts @ weights for counts in (found, reference, both)))
    kappa = pd.DataFrame({"topic": [ALL_TOPICS, *names], "measure": "kappa"})
    tails = [bootstrap.level / 2, 1 - bootstrap.level / 2]
    low, high = pd.DataFrame(kappas[:, 1:]).quantile(tails, axis=1).to_numpy()
    informing = np.append((every > 0).sum(), ((found + reference) > 0).sum(axis=1))
    kappa = kappa.assign(estimate=kappas[:, 0], low=low, high=high)
    # Excerpts that all agree give every resample the same kappa, which is no interval.
    kappa.loc[(informing < MIN_UNITS) | np.isclose(low, high), ["low", "high"]] = np.nan
    by_class = [kappa[1:].reset_index(drop=True)]
    by_class += [ratio("precision", names, both, found), ratio("recall", names, both, reference)]
    used = pd.concat([table[informing[1:] > 0] for table in by_class]).sort_index(kind="stable")
    table = pd.concat([ratio("accuracy", [ALL_TOPICS], right, every), kappa[:1], used])
    return table.astype({"count": "Int64", "out_of": "Int64"})


def _kappas(found: np.ndarray, reference: np.ndarray, both: np.ndarray) -> np.ndarray:
    """Cohen's kappa over all classes, then for each against the rest, for every resample at once.

    The counts are [num_classes, num_resamples], and the result is [1 + num_classes, num_resamples].
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        disagreed = found + reference - 2 * both
        by_chance = found + reference - 2 * found * reference / reference.sum(axis=0)
        return 1 - np.vstack([disagreed.sum(axis=0) / by_chance.sum(axis=0), disagreed / by_chance])

"""How well the tracked topics agree with a coder's `gold` column."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tdt_torch.statistics.transitions import replies
from tdt_torch.tracking.tracks import Tracks
from tdt_torch.transcripts.tables import COUNSELOR, PATIENT, ROLES, Transcripts

CALIBRATION_BINS = 10


@dataclass(frozen=True)
class Agreement:
    metrics: dict[str, float]
    confusion: pd.DataFrame  # gold, label, count


def agreement(transcripts: Transcripts, tracks: Tracks) -> Agreement | None:
    """Scores against the `gold` column, or None if it is empty.

    NMI and ARI need no names, so they also score discovered topics. The other scores are given
    where `gold` uses the topics' names.
    """
    coded = (transcripts.turns["gold"] != "").to_numpy()
    if not coded.any():
        return None
    from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score  # slow to import

    names = transcripts.turns["gold"].to_numpy(object)[coded]
    truth, found = pd.factorize(names)[0], tracks.label[coded]
    metrics = {
        "turns": len(truth),
        "nmi": normalized_mutual_info_score(truth, found),
        "ari": adjusted_rand_score(truth, found),
    }
    gold = pd.Index(tracks.labels).get_indexer(transcripts.turns["gold"])
    scored = coded
    if (gold >= 0).any():
        scored = (gold >= 0) & _in_scored_sessions(transcripts, gold)
        metrics |= _by_name(transcripts, tracks, gold, scored)
        metrics |= _as_reported(transcripts, tracks)
    labels = np.array(tracks.labels, object)[tracks.label]
    pairs = transcripts.turns[["gold"]].assign(label=labels)[scored]
    return Agreement(metrics, pairs.groupby(["gold", "label"]).size().reset_index(name="count"))


def reported_pairs(transcripts: Transcripts, tracks: Tracks) -> pd.DataFrame:
    """`gold, topic, count` of the scored turns. Gold that names no label is taken for Other."""
    names = np.array(tracks.names, object)
    gold, topic = names[_gold_and_topic(transcripts, tracks)]
    return pd.DataFrame({"gold": gold, "topic": topic}).value_counts(sort=False).reset_index()


def _in_scored_sessions(transcripts: Transcripts, gold: np.ndarray) -> np.ndarray:
    """A session with one label leaves nothing to get wrong, so it is scored only if all are so."""
    has_choice = (transcripts.sessions["labels"].map(len).to_numpy() != 1)[
        transcripts.turns["session"]
    ]
    return has_choice | ~(has_choice & (gold >= 0)).any()


def _gold_and_topic(transcripts: Transcripts, tracks: Tracks) -> np.ndarray:
    """[2, num_scored_turns], as positions in `tracks.names`."""
    gold, other = pd.Index(tracks.names).get_indexer(transcripts.turns["gold"]), len(tracks.labels)
    scored = _in_scored_sessions(transcripts, np.where(gold < other, gold, -1))
    scored &= (transcripts.turns["gold"] != "").to_numpy()
    return np.array([np.where(gold < 0, other, gold), tracks.topic])[:, scored]


def _as_reported(transcripts: Transcripts, tracks: Tracks) -> dict[str, float]:
    """The agreement of `topic`, on which the statistics rest, in the turns that they count."""
    pairs = _gold_and_topic(transcripts, tracks)
    gold, topic = pairs[:, pairs[1] <= len(tracks.labels)]
    scores = classification(gold, topic) if len(gold) else {}
    return {"topic_turns": len(gold), "topic_set_aside": pairs.shape[1] - len(gold)} | {
        f"topic_{name}": scores.get(name, np.nan) for name in ("accuracy", "kappa")
    }


def _by_name(
    transcripts: Transcripts, tracks: Tracks, gold: np.ndarray, scored: np.ndarray
) -> dict[str, float]:
    """Gold that names none of the model's labels is taken for talk outside them."""
    turns, num_labels = transcripts.turns, len(tracks.labels)
    outside = (gold < 0) & (turns["gold"] != "").to_numpy()
    sessions, roles = turns["session"].to_numpy(), turns["role"].to_numpy()
    truth, found = gold[scored], tracks.label[scored]

    metrics = {"turns": len(truth), **classification(truth, found)}
    metrics["calibration_error"] = calibration_error(truth == found, tracks.probability[scored])
    metrics["window_diff"] = window_diff(truth, found, sessions[scored])

    def pairs(usable: np.ndarray) -> np.ndarray:
        """The later turn of each transition between usable turns."""
        later = replies(transcripts)
        return later[usable[later] & usable[later - 1]]

    later = pairs(scored)
    metrics["matrix_error"] = matrix_error(gold, tracks.label, roles, later)
    for role in (PATIENT, COUNSELOR):
        own = later[roles[later] == role]
        for name, topics in (("true_switch_rate", gold), ("switch_rate", tracks.label)):
            metrics[f"{name}/{ROLES[role]}"] = _mean(topics[own] != topics[own - 1])

    later = pairs((scored | outside) & tracks.contentful)
    with_other = np.where(outside, num_labels, gold)
    metrics["topic_matrix_error"] = matrix_error(with_other, tracks.topic, roles, later)
    metrics["false_other"] = _mean(tracks.off_label[tracks.contentful & (gold >= 0)])
    metrics["other_recall"] = _mean(tracks.off_label[tracks.contentful & outside])
    return metrics


def classification(truth: np.ndarray, found: np.ndarray) -> dict[str, float]:
    """Accuracy, macro F1 and Cohen's kappa of the labels found, against the true ones."""
    from sklearn.metrics import cohen_kappa_score, f1_score  # slow to import

    varied = len(np.union1d(truth, found)) > 1  # with one label in all, kappa is 0 / 0
    return {
        "accuracy": _mean(truth == found),
        "macro_f1": f1_score(truth, found, average="macro"),
        "kappa": cohen_kappa_score(truth, found) if varied else np.nan,
    }


def calibration_error(right: np.ndarray, probability: np.ndarray) -> float:
    """How far the share of right turns is from their stated probability, over bins of that."""
    bins = np.minimum(probability * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    return np.abs(np.bincount(bins, right - probability)).sum() / len(right)


def window_diff(truth: np.ndarray, found: np.ndarray, sessions: np.ndarray) -> float:
    """Pevzner and Hearst's measure: the share of windows with a wrong number of boundaries."""
    segments = 1 + ((np.diff(truth) != 0) | (np.diff(sessions) != 0)).sum()
    width = max(1, round(len(truth) / segments / 2))
    surplus = np.cumsum([0, *((np.diff(truth) != 0).astype(int) - (np.diff(found) != 0))])
    within = sessions[width:] == sessions[:-width]
    return _mean((surplus[width:] != surplus[:-width])[within])


def matrix_error(
    truth: np.ndarray, found: np.ndarray, roles: np.ndarray, later: np.ndarray
) -> float:
    """The total variation distance between two tables of (direction, from, to)."""
    if not len(later):
        return np.nan
    size = max(truth.max(), found.max()) + 1
    cells = [
        (one[later - 1] * size + one[later]) * len(ROLES) + roles[later] for one in (truth, found)
    ]
    _, cell = np.unique(np.concatenate(cells), return_inverse=True)
    return np.abs(np.bincount(cell, np.repeat([1, -1], len(later)))).sum() / (2 * len(later))


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else np.nan

"""Cross-validation: train again without some sessions, and score the model on those."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tdt_torch.compute.devices import choose_device, on_cpu_if_card_is_full
from tdt_torch.errors import require
from tdt_torch.evaluation.heldout import completion_likelihood
from tdt_torch.pipeline.analysis import assign_topics, held_out_sessions
from tdt_torch.pipeline.model import Model
from tdt_torch.pipeline.settings import Settings
from tdt_torch.pipeline.training import prepared, train
from tdt_torch.plda.fit import UNWATCHED, Watch
from tdt_torch.plda.infer import word_given_topic
from tdt_torch.stopwatch import Stopwatch
from tdt_torch.text.corpus import Corpus
from tdt_torch.tracking.dialogue import Dialogue
from tdt_torch.transcripts.tables import Transcripts


def cross_validate(
    data: Transcripts | Corpus,
    settings: Settings,
    *,
    watch: Watch = UNWATCHED,
    stopwatch: Stopwatch | None = None,
) -> dict[str, float]:
    """Train without each split of `settings.holdout`, and return the `heldout/*` metrics."""
    stopwatch = stopwatch or Stopwatch()
    corpus, settings = prepared(data, settings)
    label_sets = corpus.transcripts.sessions["labels"]
    held_out = held_out_sessions(settings, corpus.transcripts)
    require(bool(held_out), "Set holdout.share or holdout.folds to hold sessions out.")

    likelihood, shares = np.zeros(2), []
    for held in held_out:
        training, testing = divide(corpus, held)
        model = train(training, settings, watch=watch, stopwatch=stopwatch)
        with stopwatch("track"):
            new = Dialogue.of(testing, model.topics)
            likelihood += _likelihood(model, new, settings)
            if model.topics.labels:
                unlabelled = replace(new, label_slots=new.label_slots[:, :0])
                found = assign_topics(model, unlabelled, settings).session_shares.toarray()
                shares.append(pd.DataFrame(found, np.flatnonzero(held), model.topics.tracked))

    metrics: dict[str, float] = {"heldout/sessions": int(np.sum(held_out))}
    if likelihood[1]:
        metrics["heldout/perplexity"] = np.exp(-likelihood[0] / likelihood[1]).item()
    if shares:
        metrics |= _label_auc(
            pd.concat(shares).fillna(0), label_sets, settings.holdout.min_sessions
        )
    return metrics


def divide(corpus: Corpus, held: np.ndarray) -> tuple[Corpus, Corpus]:
    """The sessions to train on, and those that `held` marks, both in the words of the former."""
    # A word that only the held-out sessions have is as unknown as any other new word.
    seen = np.unique(corpus.bags[~held[corpus.transcripts.turns["session"]]].indices)
    return corpus.part(~held, seen), corpus.part(held, seen)


@on_cpu_if_card_is_full
def _likelihood(model: Model, new: Dialogue, settings: Settings) -> tuple[float, float]:
    phi = word_given_topic(model.word_topic.to(choose_device(settings.device)), settings.model.eta)
    return completion_likelihood(
        new.bags, new.sessions, new.label_slots, model.topics, phi, settings.model.alpha
    )


def _label_auc(shares: pd.DataFrame, label_sets: pd.Series, min_sessions: int) -> dict[str, float]:
    from sklearn.metrics import roc_auc_score  # slow to import

    carried = label_sets.explode().dropna()
    areas = []
    for label, sessions in carried.groupby(carried).groups.items():
        positive = shares.index.isin(sessions)
        if len(sessions) >= min_sessions and label in shares and 0 < positive.mean() < 1:
            areas.append(roc_auc_score(positive, shares[label]))
    return {"heldout/auc": float(np.mean(areas)), "heldout/auc_labels": len(areas)} if areas else {}

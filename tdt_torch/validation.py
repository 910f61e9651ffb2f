"""Cross-validation: train again without some sessions, and score the model on those."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tdt_torch.analysis import assign_topics
from tdt_torch.devices import choose_device
from tdt_torch.errors import require
from tdt_torch.evaluation.heldout import auc, completion_likelihood, splits
from tdt_torch.plda.fit import UNWATCHED, Watch
from tdt_torch.plda.infer import word_given_topic
from tdt_torch.plda.shards import rank
from tdt_torch.settings import Settings
from tdt_torch.stopwatch import Stopwatch
from tdt_torch.text.corpus import Vocabulary
from tdt_torch.training import Corpus, prepare, train
from tdt_torch.transcripts.tables import Transcripts


def cross_validate(
    data: Transcripts | Corpus,
    settings: Settings,
    *,
    watch: Watch = UNWATCHED,
    stopwatch: Stopwatch | None = None,
) -> dict[str, float]:
    """Held-out perplexity and session-label AUC, on the splits of `settings.holdout`."""
    stopwatch = stopwatch or Stopwatch()
    corpus = data if isinstance(data, Corpus) else prepare(data, settings)
    label_sets = corpus.transcripts.sessions["labels"]
    held_out = splits(len(label_sets), settings.holdout)
    require(bool(held_out), "Set holdout.share or holdout.folds to hold sessions out.")

    likelihood, shares = np.zeros(2), []
    for held in held_out:
        # A word that only the held-out sessions have is as unknown as any other new word.
        in_training = ~held[corpus.transcripts.turns["session"]]
        seen = np.unique(corpus.bags[in_training].indices)
        model = train(_part(corpus, ~held, seen), settings, watch=watch, stopwatch=stopwatch)
        if rank() > 0:
            continue
        with stopwatch("track"):
            new = _part(corpus, held, seen).dialogue(model.topics)
            word_topic = model.word_topic.to(choose_device(settings.device))
            phi = word_given_topic(word_topic, settings.model.eta)
            likelihood += completion_likelihood(
                new.bags, new.sessions, new.label_slots, model.topics, phi, settings.model.alpha
            )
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


def _label_auc(shares: pd.DataFrame, label_sets: pd.Series, min_sessions: int) -> dict[str, float]:
    carried = label_sets.explode().dropna()
    areas = []
    for label, sessions in carried.groupby(carried).groups.items():
        positive = shares.index.isin(sessions)
        if len(sessions) >= min_sessions and label in shares and 0 < positive.mean() < 1:
            areas.append(auc(shares[label].to_numpy(), positive))
    return {"heldout/auc": float(np.mean(areas)), "heldout/auc_labels": len(areas)} if areas else {}


def _part(corpus: Corpus, chosen: np.ndarray, words: np.ndarray) -> Corpus:
    """Some sessions and some words, enough to train or track on. `tokens` is not cut."""
    whole = corpus.transcripts
    kept = chosen[whole.turns["session"]]
    turns = whole.turns[kept].reset_index(drop=True)
    turns["session"] = (chosen.cumsum() - 1)[turns["session"]]
    sessions = whole.sessions[chosen].reset_index(drop=True)
    vocabulary = Vocabulary(
        [corpus.vocabulary.words[word] for word in words], corpus.vocabulary.hidden[words], {}
    )
    transcripts = replace(whole, turns=turns, sessions=sessions)
    bags = corpus.bags[kept][:, words]
    return Corpus(
        transcripts, corpus.label_renames, corpus.tokens, vocabulary, bags, corpus.contentful[kept]
    )

"""Fitting PLDA so that each topic's words describe the turns that the tracker gives it."""

import numpy as np
import torch
from torch.nn.functional import normalize

from tdt_torch.compute.devices import choose_device, on_cpu_if_card_is_full
from tdt_torch.errors import require
from tdt_torch.pipeline.settings import Settings
from tdt_torch.plda.fit import Fit, Watch, fit
from tdt_torch.plda.layout import Documents
from tdt_torch.plda.topics import Topics
from tdt_torch.text.corpus import Corpus
from tdt_torch.tracking.dialogue import Dialogue
from tdt_torch.tracking.tracker import Tracker
from tdt_torch.tracking.tracks import largest_in_rows


def fit_topics(
    corpus: Corpus,
    dialogue: Dialogue,
    topics: Topics,
    tracker: Tracker | None,
    settings: Settings,
    watch: Watch,
) -> Fit:
    """PLDA's word counts for the topics.

    A turn may use its session's labels. With a codebook or discovered subjects there need be none,
    and a turn's label is the theme that the tracker found in it.
    """
    if tracker is None or (topics.labels and not corpus.codebook):
        own_topics = topics.topic_slots(dialogue.label_slots)
        documents = Documents(corpus.bags, dialogue.sessions, own_topics, topics.num_latent)
        fitted = _fit(documents, len(topics), settings, watch)
        return _twins_matched(fitted, topics, tracker, corpus) if tracker else fitted

    number = len(topics.tracked)
    themes = largest_in_rows(tracker.memory.taught)[0]
    themes = np.where((themes < 0) | (themes >= number), number, themes)
    # A discovered subject is fitted as a label would be, and then takes a place among the latent.
    as_labels = topics if topics.labels else Topics(len(topics) - number, tuple(topics.tracked))
    own_topics = as_labels.topic_slots(np.append(np.arange(number), -1)[:, None])
    documents = Documents(corpus.bags, themes, own_topics, as_labels.num_latent)
    fitted = _fit(documents, len(topics), settings, watch)
    return (
        fitted if topics.labels else fitted._replace(word_topic=fitted.word_topic.roll(number, 0))
    )


@on_cpu_if_card_is_full
def _fit(documents: Documents, num_topics: int, settings: Settings, watch: Watch) -> Fit:
    fewest = settings.text.min_turn_words or 2  # a lone word keeps no company to learn from
    usable = (documents.bags.sum(axis=1) >= fewest) & (documents.widths > 0)
    require(
        usable.any(),
        f"Filtering leaves no turn with {fewest} or more words to fit. "
        "Give more transcripts, or lower text.min_turns and text.drop_commonest.",
    )
    documents, device = documents.select(np.flatnonzero(usable)), choose_device(settings.device)
    return fit(documents, num_topics, settings.model, settings.seed, device, watch)


def _twins_matched(fitted: Fit, topics: Topics, tracker: Tracker, corpus: Corpus) -> Fit:
    """PLDA cannot tell labels that always come together apart, so they follow the tracker."""
    groups = tracker.twins.groups[:-1].numpy()
    shared = np.flatnonzero(np.bincount(groups) > 1)
    if not len(shared):
        return fitted
    from scipy.optimize import linear_sum_assignment  # slow to import

    word_topic, taught = fitted.word_topic.clone(), tracker.memory.taught.tocsc()
    by_label = word_topic[topics.num_latent :].unflatten(0, (len(topics.labels), -1))
    for group in shared:
        twins = np.flatnonzero(groups == group)
        tracked = torch.from_numpy((taught[:, twins].T @ corpus.bags).toarray())
        likeness = normalize(tracked) @ normalize(by_label[twins].sum(dim=1)).T
        by_label[twins] = by_label[twins[linear_sum_assignment(likeness, maximize=True)[1]]]
    return fitted._replace(word_topic=word_topic)

"""A corpus to a model."""

import logging
from dataclasses import replace

import numpy as np
from torch import Tensor

from tdt_torch.compute.devices import choose_device, on_cpu_if_card_is_full
from tdt_torch.errors import require
from tdt_torch.pipeline.model import Model
from tdt_torch.pipeline.preparation import prepare
from tdt_torch.pipeline.settings import DEFAULTS, Settings
from tdt_torch.plda.fit import UNWATCHED, Fit, Watch, fit
from tdt_torch.plda.layout import Documents
from tdt_torch.plda.topics import Topics
from tdt_torch.stopwatch import Stopwatch
from tdt_torch.text.corpus import Corpus
from tdt_torch.tracking.dialogue import Dialogue
from tdt_torch.tracking.tracker import Tracker, fit_tracker
from tdt_torch.transcripts.tables import Transcripts

log = logging.getLogger(__name__)


def train(
    data: Transcripts | Corpus,
    settings: Settings = DEFAULTS,
    *,
    watch: Watch = UNWATCHED,
    stopwatch: Stopwatch | None = None,
) -> Model:
    """Fit PLDA and, unless the paper's rule is asked for, the tracker. Returns the model.

    A corpus keeps the `labels.*` and `text.*` that it was prepared with, and the model saves those.
    """
    stopwatch = stopwatch or Stopwatch()
    corpus, settings = prepared(data, settings)
    with stopwatch("fit"):
        topics, fitted = fit_topics(corpus, settings, watch)
    dialogue, tracker = Dialogue.of(corpus, topics), None
    if settings.tracking.method == "chain":
        with stopwatch("track"):
            tracker = _tracker(dialogue, topics, fitted.word_topic, settings)
    return Model(
        settings,
        corpus.vocabulary,
        topics,
        corpus.transcripts.label_kinds,
        corpus.label_renames,
        fitted.word_topic,
        fitted.sweeps,
        len(dialogue.label_slots),
        dialogue.digest,
        tracker,
    )


def prepared(data: Transcripts | Corpus, settings: Settings) -> tuple[Corpus, Settings]:
    """The corpus, prepared now if need be, and the settings that truly describe it."""
    if not isinstance(data, Corpus):
        return prepare(data, settings), settings
    actual = replace(settings, labels=data.label_options, text=data.text_options)
    if actual != settings and settings is not DEFAULTS:
        log.warning("The corpus keeps the labels.* and text.* that it was prepared with.")
    return data, actual


@on_cpu_if_card_is_full
def fit_topics(corpus: Corpus, settings: Settings, watch: Watch) -> tuple[Topics, Fit]:
    """Fit PLDA alone, and return its topics with their word counts.

    This is the part of training that several processes can share, by each calling it alike.
    """
    options, label_sets = settings.model, corpus.transcripts.sessions["labels"]
    labels = set().union(*label_sets) if options.topics_per_label else set()
    topics = Topics(options.latent_topics, tuple(sorted(labels)), options.topics_per_label)
    require(len(topics) > 0, "No session has a label, so model.latent_topics must be 1 or more.")

    sessions = corpus.transcripts.turns["session"].to_numpy(np.int64)
    own_topics = topics.topic_slots(topics.label_slots(label_sets))
    documents = Documents(corpus.bags, sessions, own_topics, topics.num_latent)
    fewest = settings.text.min_turn_words or 2  # a lone word keeps no company to learn from
    usable = (corpus.bags.sum(axis=1) >= fewest) & (documents.widths > 0)
    require(
        usable.any(),
        f"Filtering leaves no turn with {fewest} or more words to fit. "
        "Give more transcripts, or lower text.min_turns and text.drop_commonest.",
    )
    documents, device = documents.select(np.flatnonzero(usable)), choose_device(settings.device)
    return topics, fit(documents, len(topics), options, settings.seed, device, watch)


@on_cpu_if_card_is_full
def _tracker(dialogue: Dialogue, topics: Topics, word_topic: Tensor, settings: Settings) -> Tracker:
    device = choose_device(settings.device)
    return fit_tracker(dialogue, topics, word_topic, settings.tracking, device)

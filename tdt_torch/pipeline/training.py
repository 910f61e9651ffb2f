"""A corpus to a model."""

import logging
from dataclasses import replace

import numpy as np

from tdt_torch.compute.devices import choose_device, on_cpu_if_card_is_full
from tdt_torch.errors import require
from tdt_torch.pipeline.model import Model
from tdt_torch.pipeline.preparation import prepare
from tdt_torch.pipeline.settings import DEFAULTS, Settings
from tdt_torch.pipeline.topic_words import fit_topics
from tdt_torch.plda.fit import UNWATCHED, Watch
from tdt_torch.plda.options import ModelOptions
from tdt_torch.plda.topics import Topics
from tdt_torch.stopwatch import Stopwatch
from tdt_torch.text.corpus import Corpus
from tdt_torch.tracking.dialogue import Dialogue
from tdt_torch.tracking.learning import fit_tracker
from tdt_torch.tracking.themes import Themes, codebook_themes, discovered_themes, labelled_themes
from tdt_torch.tracking.tracker import Tracker
from tdt_torch.transcripts.tables import Transcripts

log = logging.getLogger(__name__)


def train(
    data: Transcripts | Corpus,
    settings: Settings = DEFAULTS,
    *,
    watch: Watch = UNWATCHED,
    stopwatch: Stopwatch | None = None,
) -> Model:
    """Fit the tracker, unless the paper's rule is asked for, and PLDA. Returns the model.

    A corpus keeps the settings that it was prepared with, and the model saves those. Several
    processes can share PLDA's fit, by each calling this alike.
    """
    stopwatch = stopwatch or Stopwatch()
    corpus, settings = prepared(data, settings)
    topics = _topics(corpus, settings.model)
    dialogue, tracker = Dialogue.of(corpus, topics), None
    if settings.tracking.method == "chain":
        with stopwatch("track"):
            tracker = _tracker(dialogue, _themes(corpus, dialogue, topics, settings), settings)
        if not topics.labels:
            topics = replace(topics, num_discovered=tracker.num_themes)
    with stopwatch("fit"):
        fitted = fit_topics(corpus, dialogue, topics, tracker, settings, watch)
    return Model(
        settings,
        corpus.vocabulary,
        topics,
        corpus.transcripts.label_kinds,
        corpus.label_renames,
        fitted.word_topic,
        fitted.sweeps,
        len(dialogue.label_slots),
        corpus.digests,
        tracker,
        corpus.codebook.descriptions if corpus.codebook else {},
    )


def prepared(data: Transcripts | Corpus, settings: Settings) -> tuple[Corpus, Settings]:
    """The corpus, prepared now if need be, and the settings that truly describe it."""
    corpus = data if isinstance(data, Corpus) else prepare(data, settings)
    actual = replace(
        settings,
        labels=corpus.label_options,
        text=corpus.text_options,
        encoder=corpus.encoder,
        codebook=corpus.codebook.source if corpus.codebook else None,
    )
    unused = settings.encoder is None or settings.tracking.method == "paper"
    asked = replace(settings, encoder=corpus.encoder) if unused else settings
    if actual != asked and settings is not DEFAULTS:
        log.warning(
            "The corpus keeps the labels.*, text.*, encoder and codebook that it was prepared with."
        )
    return corpus, actual


def _topics(corpus: Corpus, options: ModelOptions) -> Topics:
    transcripts = corpus.transcripts
    labels = (
        transcripts.label_kinds if corpus.codebook else set().union(*transcripts.sessions["labels"])
    )
    kept = tuple(sorted(labels)) if options.topics_per_label else ()
    topics = Topics(options.latent_topics, kept, options.topics_per_label)
    require(
        len(topics) > 0,
        "No session has a label, so give a codebook, or make model.latent_topics 1 or more.",
    )
    return topics


def _themes(corpus: Corpus, dialogue: Dialogue, topics: Topics, settings: Settings) -> Themes:
    if not topics.labels:
        return discovered_themes(dialogue, topics.num_latent, settings.seed)
    known, with_other = corpus.label_vectors, settings.tracking.other
    vectors = np.stack([known[label] for label in topics.labels]) if known else None
    if corpus.codebook and vectors is not None:
        return codebook_themes(dialogue, vectors, with_other)
    return labelled_themes(dialogue, len(topics.labels), vectors, with_other)


@on_cpu_if_card_is_full
def _tracker(dialogue: Dialogue, themes: Themes, settings: Settings) -> Tracker:
    return fit_tracker(dialogue, themes, settings.tracking.rounds, choose_device(settings.device))

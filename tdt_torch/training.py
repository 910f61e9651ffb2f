"""Transcripts to a corpus, and a corpus to a model."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from tdt_torch.devices import choose_device
from tdt_torch.errors import require
from tdt_torch.model import Model
from tdt_torch.plda.fit import UNWATCHED, Watch, fit
from tdt_torch.plda.layout import Documents
from tdt_torch.plda.shards import rank
from tdt_torch.plda.topics import Topics
from tdt_torch.settings import Settings
from tdt_torch.stopwatch import Stopwatch
from tdt_torch.text.corpus import Vocabulary, choose_vocabulary, count_words
from tdt_torch.text.names import speaker_words
from tdt_torch.text.tokens import Tokens, tokenise
from tdt_torch.tracking.dialogue import Dialogue
from tdt_torch.tracking.tracker import fit_tracker
from tdt_torch.transcripts.labels import adopt_labels, curate_labels
from tdt_torch.transcripts.tables import Transcripts

DEFAULTS = Settings()


@dataclass(frozen=True)
class Corpus:
    """Transcripts with their labels curated and their words counted."""

    transcripts: Transcripts
    label_renames: dict[str, str]
    tokens: Tokens
    vocabulary: Vocabulary
    bags: csr_array  # [num_turns, num_words]
    contentful: np.ndarray  # [num_turns], whether enough words are left to be about something

    def dialogue(self, topics: Topics) -> Dialogue:
        sessions, roles = (
            self.transcripts.turns[c].to_numpy(np.int64) for c in ("session", "role")
        )
        slots = topics.label_slots(self.transcripts.sessions["labels"])
        return Dialogue(self.bags, sessions, roles, self.contentful, slots)


def prepare(transcripts: Transcripts, settings: Settings = DEFAULTS) -> Corpus:
    """Curate the labels and choose the vocabulary. Do it once to train several models."""
    transcripts, renames = curate_labels(_checked(transcripts), settings.labels)
    tokens = tokenise(transcripts.turns["text"].tolist(), settings.text.drop_notes)
    vocabulary = choose_vocabulary(tokens, settings.text, transcripts.speaker_names)
    bags = count_words(tokens, vocabulary.words)
    contentful = bags.sum(axis=1) >= settings.text.min_turn_words
    return Corpus(transcripts, renames, tokens, vocabulary, bags, contentful)


def prepare_for(model: Model, transcripts: Transcripts) -> Corpus:
    """The same with a trained model's labels and vocabulary."""
    transcripts = adopt_labels(_checked(transcripts), model.label_renames)
    tokens = tokenise(transcripts.turns["text"].tolist(), model.settings.text.drop_notes)
    vocabulary = model.vocabulary
    bags = count_words(tokens, vocabulary.words)
    require(
        bags.nnz > 0,
        "These transcripts hold none of the model's words. Check data.path and the text column.",
    )
    if model.settings.text.hide_names:
        speakers = speaker_words(transcripts.speaker_names) - set(model.settings.text.not_names)
        hidden = vocabulary.hidden | [word in speakers for word in vocabulary.words]
        vocabulary = replace(vocabulary, hidden=hidden)
    contentful = bags.sum(axis=1) >= model.settings.text.min_turn_words
    return Corpus(transcripts, model.label_renames, tokens, vocabulary, bags, contentful)


def train(
    data: Transcripts | Corpus,
    settings: Settings = DEFAULTS,
    *,
    watch: Watch = UNWATCHED,
    stopwatch: Stopwatch | None = None,
) -> Model:
    """Fit PLDA and, unless the paper's rule is asked for, the tracker."""
    stopwatch = stopwatch or Stopwatch()
    device, options = choose_device(settings.device), settings.model
    corpus = data if isinstance(data, Corpus) else prepare(data, settings)
    labels = {label for labels in corpus.transcripts.sessions["labels"] for label in labels}
    labels = labels if options.topics_per_label else set()
    topics = Topics(options.latent_topics, tuple(sorted(labels)), options.topics_per_label)
    require(len(topics) > 0, "No session has a label, so model.latent_topics must be 1 or more.")

    dialogue = corpus.dialogue(topics)
    own_topics = topics.topic_slots(dialogue.label_slots)
    documents = Documents(corpus.bags, dialogue.sessions, own_topics, topics.num_latent)
    usable = corpus.contentful & (documents.widths > 0)
    require(
        usable.any(),
        f"Filtering leaves no turn with {settings.text.min_turn_words} or more words to fit. "
        "Give more transcripts, or lower text.min_turns and text.drop_commonest.",
    )
    with stopwatch("fit"):
        documents = documents.select(np.flatnonzero(usable))
        fitted = fit(documents, len(topics), options, settings.seed, device, watch)
    tracker = None
    if settings.tracking.method == "chain" and rank() == 0:
        with stopwatch("track"):
            tracker = fit_tracker(dialogue, topics, fitted.word_topic, settings.tracking, device)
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


def _checked(transcripts: Transcripts) -> Transcripts:
    require(isinstance(transcripts, Transcripts), "Pass what read_transcripts returns.")
    return transcripts

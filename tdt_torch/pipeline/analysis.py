"""A model applied to transcripts: topics for the turns, transitions, tests and scores."""

import logging
import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.sparse import csr_array

from tdt_torch.compute.devices import choose_device, on_cpu_if_card_is_full
from tdt_torch.errors import require
from tdt_torch.evaluation.agreement import agreement
from tdt_torch.evaluation.coders import coder_agreement, headline
from tdt_torch.evaluation.cooccurrence import Cooccurrence, TokenBatch
from tdt_torch.evaluation.heldout import splits
from tdt_torch.evaluation.reference import read_reference, reference_files, session_documents
from tdt_torch.evaluation.topic_scores import TopicScores, score_topics, top_words
from tdt_torch.pipeline.coding_sheet import read_coding
from tdt_torch.pipeline.model import NO_TRACKER, Model
from tdt_torch.pipeline.notices import notices, other_words
from tdt_torch.pipeline.preparation import changes_since, prepare_for
from tdt_torch.pipeline.results import Results
from tdt_torch.pipeline.settings import Settings
from tdt_torch.pipeline.topic_names import read_naming
from tdt_torch.plda.infer import infer, word_given_topic
from tdt_torch.statistics.design import Design, study_design
from tdt_torch.statistics.moves import find_moves
from tdt_torch.statistics.patterns import find_patterns, sessions_with_one_label
from tdt_torch.statistics.resampling import Bootstrap
from tdt_torch.statistics.transitions import session_transitions, total_transitions
from tdt_torch.stopwatch import Stopwatch
from tdt_torch.text.corpus import Corpus
from tdt_torch.text.options import NO_ENCODER
from tdt_torch.tracking.decoding import track
from tdt_torch.tracking.dialogue import Dialogue
from tdt_torch.tracking.paper_rule import judge_alone
from tdt_torch.tracking.tracks import Tracks, discovered_topics
from tdt_torch.transcripts.tables import Transcripts

log = logging.getLogger(__name__)


@on_cpu_if_card_is_full
def analyse(
    model: Model,
    data: Transcripts | Corpus,
    settings: Settings | None = None,
    *,
    resample: bool = True,
    stopwatch: Stopwatch | None = None,
) -> Results:
    """Apply a model to the transcripts that it was trained on, or to new ones.

    Settings default to the model's; those that training fixed are always the model's.
    `resample=False` leaves out the intervals and tests.
    """
    stopwatch = stopwatch or Stopwatch()
    settings = _in_force(model, settings or model.settings)
    device = choose_device(settings.device)
    corpus = data if isinstance(data, Corpus) else prepare_for(model, data, device=settings.device)
    require(
        corpus.vocabulary.words == model.vocabulary.words
        and model.encoder().name in (corpus.encoder, NO_ENCODER),
        "This corpus was prepared for another model. Pass its transcripts instead.",
    )
    check_fit(settings, corpus.transcripts)
    naming, dialogue = (
        read_naming(settings.topic_names, model.topics),
        Dialogue.of(corpus, model.topics),
    )
    coding = read_coding(settings.coded, model, corpus, naming) if settings.coded else None

    with stopwatch("track"):
        proportions = topic_proportions(model, dialogue, device)
        tracks = assign_topics(model, dialogue, settings, proportions)
        noticed, tracks = notices(model, tracks), naming.of_tracks(tracks)
        transcripts = naming.of_transcripts(corpus.transcripts)
        if settings.topic_names:
            model, proportions = naming.of_model(model), proportions @ naming.merging
        latent = proportions[:, : model.topics.num_latent]
        discovered = discovered_topics(tracks, dialogue.sessions, latent, corpus.bags.sum(axis=1))
    with stopwatch("statistics"):
        by_session, bootstrap, statistics = session_transitions(transcripts, tracks), None, None
        if resample:
            design = design_of(settings, transcripts)
            units = design.independent
            if len(design.levels) > 1:
                sizes = ", ".join(f"{level.name}: {level.size:,}" for level in design.levels)
                log.info("Units: %s. Intervals go over those of %s.", sizes, units.name)
            bootstrap = Bootstrap.draw(units.units, design.options, settings.seed, device)
            one_label = sessions_with_one_label(dialogue.label_slots)
            statistics = find_patterns(
                transcripts, tracks, design, settings.seed, device, coding, one_label
            )
        transitions = total_transitions(by_session, bootstrap)
        with_gold, with_coder = agreement(transcripts, tracks), None
        if coding:
            moves = find_moves(transcripts, tracks.contentful)
            with_coder = coder_agreement(coding, tracks, moves, settings.statistics, settings.seed)
    with stopwatch("coherence"):
        scores = _coherence(model, corpus, dialogue.starts, settings, device)

    metrics = _metrics(model, corpus, tracks, scores, device)
    metrics["training_sessions"] = model.sessions
    metrics["new_transcripts"] = bool(changes_since(model, corpus))
    if with_gold:
        metrics |= {f"gold/{key}": value for key, value in with_gold.metrics.items()}
    if with_coder is not None:
        metrics |= {f"coded/{key}": value for key, value in headline(with_coder).items()}
    return Results(
        settings=settings.shareable(),
        output=settings.output,
        transcripts=transcripts,
        model_topics=model.topics,
        topics=_topic_table(model, corpus, settings.output.top_words),
        scores=scores,
        proportions=proportions,
        tracks=tracks,
        discovered=discovered,
        other_words=other_words(corpus, tracks, settings.output.top_words),
        descriptions=model.descriptions,
        notices=noticed,
        session_transitions=by_session,
        transitions=transitions,
        statistics=statistics,
        confusion=with_gold.confusion if with_gold else None,
        agreement=with_coder,
        metrics={key: _plain(value) for key, value in metrics.items()},
    )


def check_fit(settings: Settings, transcripts: Transcripts) -> None:
    """Refuse settings that do not suit these transcripts, before any long work."""
    num_sessions = len(transcripts.sessions)
    held_out_sessions(settings, transcripts)
    if settings.coherence.reference:
        reference_files(settings.coherence.reference)
    require(
        (settings.output.session or 1) <= num_sessions,
        f"output.session must be at most {num_sessions}, the number of sessions.",
    )


def design_of(settings: Settings, transcripts: Transcripts) -> Design:
    """The units, groups, outcome and time that the settings name among these sessions."""
    named = settings.compare_by, settings.outcome, settings.time
    return study_design(transcripts.metadata, settings.statistics, *named)


def held_out_sessions(settings: Settings, transcripts: Transcripts) -> list[np.ndarray]:
    """For each split of `settings.holdout`, which sessions it holds out."""
    level = design_of(settings, transcripts).outermost
    return [held[level.units] for held in splits(level.size, settings.holdout, level.name)]


def topic_proportions(model: Model, dialogue: Dialogue, device: torch.device) -> csr_array:
    """[num_turns, num_topics]: PLDA's share of each turn's words."""
    options = model.settings.model
    phi = word_given_topic(model.word_topic.to(device), options.eta)
    return infer(
        dialogue.bags, dialogue.sessions, dialogue.label_slots, model.topics, phi, options.alpha
    )


@on_cpu_if_card_is_full
def assign_topics(
    model: Model, dialogue: Dialogue, settings: Settings, proportions: csr_array | None = None
) -> Tracks:
    """A topic for each turn, by `settings.tracking.method`."""
    device = choose_device(settings.device)
    if settings.tracking.method == "paper":
        if proportions is None:
            proportions = topic_proportions(model, dialogue, device)
        return judge_alone(proportions, dialogue, model.topics)
    assert model.tracker is not None  # `_in_force` has seen to it
    return track(model.tracker, dialogue, model.topics.tracked, settings.seed, device)


def _in_force(model: Model, settings: Settings) -> Settings:
    trained, method = model.settings, settings.tracking.method
    require(method == "paper" or model.tracker is not None, NO_TRACKER)
    tracking = replace(trained.tracking, method=method)
    fixed = {
        key: getattr(trained, key) for key in ("labels", "text", "model", "encoder", "codebook")
    }
    return replace(settings, tracking=tracking, **fixed)


def _coherence(
    model: Model, corpus: Corpus, starts: np.ndarray, settings: Settings, device: torch.device
) -> TopicScores:
    options = settings.coherence

    def reference(counter: Cooccurrence) -> Iterable[TokenBatch]:
        if options.reference:
            return counter.encode(read_reference(options.reference, corpus.vocabulary.language))
        return session_documents(corpus.tokens, starts, counter.words)

    tops = top_words(model.word_topic, corpus.vocabulary, options.top_words)
    scores = score_topics(tops, corpus.vocabulary, reference, options, settings.seed, device)
    scores.by_topic.loc[~model.word_topic.any(dim=1).numpy()] = np.nan  # a theme that got no turn
    return scores


def _topic_table(model: Model, corpus: Corpus, number: int) -> pd.DataFrame:
    topics = model.topics
    tops = top_words(model.word_topic, corpus.vocabulary, number)
    phi = word_given_topic(model.word_topic, model.settings.model.eta).numpy()
    kinds = ["latent"] * topics.num_latent
    kinds += [model.label_kinds[label] for label in topics.labels for _ in range(topics.per_label)]
    topic, rank = np.indices(tops.shape).reshape(2, -1)
    table = pd.DataFrame(
        {
            "topic": np.array(topics.names, object)[topic],
            "kind": np.array(kinds, object)[topic],
            "rank": rank + 1,
            "word": np.array(corpus.vocabulary.words, object)[tops.ravel()],
            "weight": phi[topic, tops.ravel()],
        }
    )
    if model.settings.codebook or topics.num_discovered:  # a rare theme's turns have few words
        return table[model.word_topic.numpy()[topic, tops.ravel()] > 0].reset_index(drop=True)
    return table


def _metrics(
    model: Model, corpus: Corpus, tracks: Tracks, scores: TopicScores, device: torch.device
) -> dict[str, Any]:
    metrics = {
        "device": device.type,
        "language": model.vocabulary.language,
        "encoder": model.settings.shareable()["encoder"],
        "sweeps": model.sweeps,
        "sessions": len(corpus.transcripts.sessions),
        "turns": len(tracks.label),
        "tokens": int(corpus.bags.sum(dtype=np.int64)),
        "vocabulary": len(model.vocabulary.words),
        "hidden_words": corpus.vocabulary.hidden.sum(),
        "labels": len(model.topics.labels),
        "share/meaningless": 1 - tracks.contentful.mean(),
        "share/other": (tracks.off_label & tracks.contentful).mean(),
    }
    for measure, values in scores.by_topic.items():
        metrics[f"coherence/{measure}"] = values[model.topics.tracked_of_topic >= 0].mean()
        metrics[f"coherence/{measure}_latent"] = values[: model.topics.num_latent].mean()
        metrics[f"coherence/{measure}_random"] = scores.random[measure].mean()
    metrics["coherence/missing_words"] = len(set().union(*scores.missing))
    return metrics


def _plain(value: Any) -> Any:
    """As JSON can hold it."""
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and math.isnan(value) else value

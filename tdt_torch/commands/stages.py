"""The pipeline as a command runs it, in order: timed, logged and written to the run's folder."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from torch.utils.tensorboard import SummaryWriter

from tdt_torch.commands.imports import import_nltk_alone
from tdt_torch.pipeline.analysis import analyse, held_out_sessions
from tdt_torch.pipeline.model import Model
from tdt_torch.pipeline.model_files import save_model
from tdt_torch.pipeline.preparation import prepare, prepare_for
from tdt_torch.pipeline.settings import Settings
from tdt_torch.pipeline.training import train
from tdt_torch.pipeline.validation import cross_validate, divide
from tdt_torch.plda.fit import Fit, Watch
from tdt_torch.reporting.findings import findings, null_results
from tdt_torch.reporting.monitor import log_round
from tdt_torch.reporting.write import write_results
from tdt_torch.stopwatch import Stopwatch
from tdt_torch.text.corpus import Corpus
from tdt_torch.text.word_vectors import forget_word_vectors
from tdt_torch.transcripts.read import read_transcripts

log = logging.getLogger(__name__)


def read(settings: Settings, model: Model | None, progress: bool, stopwatch: Stopwatch) -> Corpus:
    """The corpus of the settings' files, for a trained model or else for a new one."""
    with stopwatch("read"):
        transcripts = read_transcripts(options=settings.data)
    with stopwatch("preprocess"):
        import_nltk_alone()
        if model:
            corpus = prepare_for(model, transcripts, device=settings.device, progress=progress)
        else:
            corpus = prepare(transcripts, settings, progress=progress)
    forget_word_vectors()
    if settings.output.text or settings.coded:
        return corpus
    # The text takes much memory, and no later stage needs it.
    turns = corpus.transcripts.turns.drop(columns="text")
    return replace(corpus, transcripts=replace(corpus.transcripts, turns=turns))


def train_and_save(
    corpus: Corpus, settings: Settings, watch: Watch, stopwatch: Stopwatch, folder: Path
) -> Model:
    """Train a model while TensorBoard shows the fit, save it in the folder, and return it."""
    starts = corpus.transcripts.starts
    with SummaryWriter(folder / "tensorboard") as writer:

        def on_round(fit: Fit) -> None:
            with stopwatch("coherence"):
                log_round(fit, writer, corpus.tokens, starts, corpus.vocabulary, settings.coherence)

        watch = watch._replace(on_round=on_round)
        model = train(corpus, settings, watch=watch, stopwatch=stopwatch)
    save_model(model, folder / "model")
    return model


def validate(
    corpus: Corpus, settings: Settings, watch: Watch, stopwatch: Stopwatch
) -> dict[str, float]:
    """The held-out metrics, or none if the settings hold no session out."""
    if not (settings.holdout.share or settings.holdout.folds):
        return {}
    return cross_validate(corpus, settings, watch=watch, stopwatch=stopwatch)


def report(
    model: Model,
    corpus: Corpus,
    settings: Settings,
    held_out: dict[str, float],
    brief: bool,
    stopwatch: Stopwatch,
    folder: Path,
) -> dict[str, Any]:
    """Analyse the corpus, write the results to the folder and log the findings.

    Returns the metrics, with the `held_out` ones added. A `brief` run has no statistics or report.
    """
    results = analyse(model, corpus, settings, resample=not brief, stopwatch=stopwatch)
    results = replace(results, metrics=results.metrics | held_out)
    write_results(results, folder, stopwatch)
    for notice in results.notices:
        log.warning(notice)
    if results.statistics:
        found = findings(results.statistics, settings.compare_by) or ["No findings."]
        for sentence in found + null_results(results.statistics, settings.compare_by):
            log.info(sentence)
        log.info("Report: %s", folder / "report.html")
    log.info("Results: %s", folder)
    return results.metrics


def help_to_fit(corpus: Corpus, settings: Settings, watch: Watch, trained: bool) -> None:
    """Take another process's part in each PLDA fit that the first makes in the stages above.

    `trained` says that the first process has its model already, and fits only for held-out scores.
    """
    if not trained:
        train(corpus, settings, watch=watch)
    for held in held_out_sessions(settings, corpus.transcripts):
        train(divide(corpus, held)[0], settings, watch=watch)

"""One run of a command: training or evaluation, into a folder."""

import hashlib
import json
import logging
import shutil
from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch.utils.tensorboard import SummaryWriter

from tdt_torch.analysis import analyse, check_fit
from tdt_torch.cache import cache_folder, cached, input_digest
from tdt_torch.config import Config, for_evaluation
from tdt_torch.devices import choose_device
from tdt_torch.errors import require
from tdt_torch.evaluation.options import HoldoutOptions
from tdt_torch.evaluation.reference import reference_files
from tdt_torch.model import Model, load_model, save_model
from tdt_torch.plda.fit import Fit, Watch
from tdt_torch.plda.shards import rank, sum_over_shards, take_device
from tdt_torch.reporting.findings import findings
from tdt_torch.reporting.monitor import log_round
from tdt_torch.reporting.write import METRICS, write_results
from tdt_torch.run_folder import claimed, finished_metrics
from tdt_torch.settings import Settings
from tdt_torch.stopwatch import Stopwatch
from tdt_torch.training import Corpus, prepare, prepare_for, train
from tdt_torch.transcripts.check import summary
from tdt_torch.transcripts.read import read_transcripts
from tdt_torch.validation import cross_validate

log = logging.getLogger(__name__)

SWEEP_HOLDOUT = 0.2  # where a sweep's objective needs held-out sessions and none are set


def run_job(
    config: Config, folder: Path, job: int | None, overridden: Collection[str]
) -> dict[str, Any]:
    """Train or, with `config.run`, evaluate. `job` numbers it in a sweep. Returns the metrics."""
    model = load_model(config.run) if config.run else None
    if model:
        config = for_evaluation(config, model.settings, overridden)
    holding_out = config.holdout.share or config.holdout.folds
    if job is not None and config.objective.startswith("heldout/") and not holding_out:
        config = replace(config, holdout=replace(config.holdout, share=SWEEP_HOLDOUT))
    brief = job is not None and not model
    with take_device(config.device, job) as device:
        return _run(config, device, folder, model, brief, any_data="data.path" in overridden)


def report_best(job: Path, cache: str | None) -> None:
    """Give a sweep's best job the statistics and the report, in a folder beside it."""
    model, scores = load_model(job), json.loads((job / METRICS).read_text())
    held_out = {key: value for key, value in scores.items() if key.startswith("heldout/")}
    device = "cpu" if model.settings.device == "cpu" else "auto"  # a login node may have no GPU
    config = replace(Config(**vars(model.settings)), holdout=HoldoutOptions(), device=device)
    folder = job.with_name(f"best_{job.name}")
    _run(replace(config, cache=cache), choose_device(device), folder, model, False, False, held_out)


def _run(
    config: Config,
    device: torch.device,
    folder: Path,
    model: Model | None,
    brief: bool,
    any_data: bool,
    held_out: dict[str, float] | None = None,
) -> dict[str, Any]:
    settings, stopwatch, writing = config.settings, Stopwatch(), rank() == 0
    inputs = input_digest(settings)
    weights = model and hashlib.sha256(model.word_topic.numpy().tobytes()).hexdigest()
    identity = _digest(inputs, settings, weights, brief, _reference_stamps(settings))
    finished = finished_metrics(folder, identity) if writing else None
    if _agreed(finished is not None, device):
        log.info("Already finished: %s", folder)
        return finished or {}

    log.info("Device: %s", torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu")
    cache = cache_folder(config.cache)
    if brief:
        with stopwatch("preprocess"):
            key = _digest(inputs, settings.output.text)
            corpus = cached(cache, key, lambda: _read(settings, None, stopwatch))
    else:
        corpus = _read(settings, model, stopwatch)
    require(
        not model or any_data or corpus.dialogue(model.topics).digest == model.corpus_digest,
        "The model's transcripts have changed, or it was trained from Python and has no path to "
        "them. Name the transcripts to apply it to: tdt evaluate RUN PATH.",
    )
    log.info(summary(corpus.transcripts))
    check_fit(settings, corpus.transcripts)

    watch = Watch(config.progress, None, cache / identity[:32], config.checkpoint_seconds)
    with ExitStack() as stack:
        if writing:
            stack.enter_context(claimed(folder, identity))
        if not model and _agreed(writing and (folder / "model").exists(), device):
            model = load_model(folder) if writing else None  # an earlier attempt got this far
        elif not model:
            model = _train(corpus, settings, watch, stopwatch, folder)
        if settings.holdout.share or settings.holdout.folds:
            held_out = cross_validate(corpus, settings, watch=watch, stopwatch=stopwatch)
        if not (model and writing):
            return {}
        results = analyse(model, corpus, settings, resample=not brief, stopwatch=stopwatch)
        results = replace(results, metrics=results.metrics | (held_out or {}))
        write_results(results, folder, stopwatch)
    shutil.rmtree(cache / identity[:32], ignore_errors=True)  # the checkpoints, if there are any
    if results.statistics:
        for sentence in findings(results.statistics, settings.compare_by) or ["No findings."]:
            log.info(sentence)
        log.info("Report: %s", folder / "report.html")
    log.info("Results: %s", folder)
    return results.metrics


def _read(settings: Settings, model: Model | None, stopwatch: Stopwatch) -> Corpus:
    with stopwatch("read"):
        transcripts = read_transcripts(options=settings.data)
    with stopwatch("preprocess"):
        corpus = prepare_for(model, transcripts) if model else prepare(transcripts, settings)
    if settings.output.text:
        return corpus
    turns = corpus.transcripts.turns.drop(columns="text")
    return replace(corpus, transcripts=replace(corpus.transcripts, turns=turns))


def _train(
    corpus: Corpus, settings: Settings, watch: Watch, stopwatch: Stopwatch, folder: Path
) -> Model:
    if rank():
        return train(corpus, settings, watch=watch)
    starts = corpus.transcripts.starts
    with SummaryWriter(folder / "tensorboard") as writer:

        def on_round(fit: Fit) -> None:
            with stopwatch("coherence"):
                log_round(fit, writer, corpus.tokens, starts, corpus.vocabulary, settings.coherence)

        model = train(
            corpus, settings, watch=watch._replace(on_round=on_round), stopwatch=stopwatch
        )
    save_model(model, folder / "model")
    return model


def _reference_stamps(settings: Settings) -> list[tuple[int, int]]:
    """A reference can be too large to hash."""
    files = reference_files(settings.coherence.reference) if settings.coherence.reference else []
    return [(file.stat().st_size, file.stat().st_mtime_ns) for file in files]


def _agreed(seen: bool, device: torch.device) -> bool:
    """Whether any process saw it. Only the first one looks in the folder."""
    return bool(sum_over_shards(torch.tensor(int(seen), device=device)))


def _digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()

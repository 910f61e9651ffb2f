"""One job of a command: training or evaluation, into a folder."""

import hashlib
import json
import logging
import shutil
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import torch

from tdt_torch.commands import stages
from tdt_torch.commands.cache import cache_folder, cached, input_digest
from tdt_torch.commands.config import Config, for_evaluation
from tdt_torch.commands.processes import any_process, is_first, take_device
from tdt_torch.commands.run_folder import claimed, earlier_model, finished_metrics
from tdt_torch.compute.devices import choose_device
from tdt_torch.compute.heap import release_freed_memory, share_one_heap
from tdt_torch.errors import require
from tdt_torch.evaluation.options import HoldoutOptions
from tdt_torch.evaluation.reference import reference_files
from tdt_torch.pipeline.analysis import check_fit
from tdt_torch.pipeline.coding_sheet import sample
from tdt_torch.pipeline.model import Model
from tdt_torch.pipeline.model_files import load_model
from tdt_torch.pipeline.preparation import changes_since
from tdt_torch.plda.fit import Watch
from tdt_torch.reporting.coding_sheet import write_sheet
from tdt_torch.reporting.write import METRICS
from tdt_torch.stopwatch import Stopwatch
from tdt_torch.text.corpus import Corpus
from tdt_torch.transcripts.check import summary

log = logging.getLogger(__name__)

# A multirun holds out this share of the sessions if its objective needs some and none are set.
MULTIRUN_HOLDOUT = 0.2
COMPARED_TABLES = ("topics.csv", "transitions.csv")  # A multirun compares these between seeds.


@dataclass(frozen=True)
class Job:
    """What to run, and where to write it."""

    config: Config
    folder: Path
    model: Model | None = None  # The job evaluates this model, or trains if there is none.
    any_data: bool = False  # If true, the transcripts need not be the model's own.
    held_out: dict[str, float] = field(default_factory=dict)  # An earlier job found these scores.
    in_multirun: bool = False

    @property
    def brief(self) -> bool:
        """Whether this is a multirun's training job, which shares its corpus and has no report."""
        return self.in_multirun and not self.model

    @cached_property
    def inputs(self) -> str:
        """A digest of the input files and of how they are read."""
        return input_digest(self.config.settings)

    @cached_property
    def identity(self) -> str:
        """A digest of all that decides the results, by which a folder knows its own job."""
        settings, reference = self.config.settings, self.config.coherence.reference
        weights = self.model and hashlib.sha256(self.model.word_topic.numpy().tobytes()).hexdigest()
        # A reference can be too large to hash, so its files' sizes and dates stand for it.
        files = reference_files(reference) if reference else []
        stamps = [(file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        return _digest(self.inputs, settings, weights, self.brief, stamps)


def run_job(
    config: Config, folder: Path, number: int | None, overridden: Collection[str]
) -> dict[str, Any]:
    """Train or, with `config.run`, evaluate. Returns the metrics.

    `number` is the job's place in a multirun, and `overridden` the keys that the command named.
    """
    share_one_heap()
    model = load_model(config.run) if config.run else None
    if model:
        config = for_evaluation(config, model.settings, overridden)
    holding_out = config.holdout.share or config.holdout.folds
    if number is not None and config.objective.startswith("heldout/") and not holding_out:
        config = replace(config, holdout=replace(config.holdout, share=MULTIRUN_HOLDOUT))
    job = Job(config, folder, model, _names_data(overridden), in_multirun=number is not None)
    with take_device(config.device, number) as device:
        return _run(job, device)


def draw_sheet(config: Config, path: Path, overridden: Collection[str]) -> None:
    """Write a coding sheet to `path`, for the transcripts of `config.run` or those at `data.path`.

    `overridden` has the keys that the command named, which replace the run's own settings.
    """
    model = load_model(str(config.run))
    config = for_evaluation(config, model.settings, overridden)
    config = replace(config, output=replace(config.output, text=True))
    job = Job(config, path.parent, model, any_data=_names_data(overridden))
    sheet = sample(model, _corpus(job, cache_folder(config.cache), Stopwatch()), config.settings)
    write_sheet(sheet, path)
    turns, excerpts = len(sheet.rows), sheet.rows["excerpt"].nunique()
    log.info("%s has %s turns to code, in %s excerpts. It holds speech.", path, turns, excerpts)
    log.info("The codes are: %s.", "; ".join(sheet.topics["topic"]))
    log.info("Code from the top down. Then add coded=%s to tdt evaluate.", path)


def report_best(folder: Path, cache: str | None) -> None:
    """Give the multirun's job in `folder` the statistics and the report, in a folder beside it."""
    model, scores = load_model(folder), json.loads((folder / METRICS).read_text())
    held_out = {key: value for key, value in scores.items() if key.startswith("heldout/")}
    # This runs where the multirun was launched, and a cluster's login node may have no GPU.
    device = "cpu" if model.settings.device == "cpu" else "auto"
    config = Config(**vars(replace(model.settings, holdout=HoldoutOptions(), device=device)))
    beside = folder.with_name(f"best_{folder.name}")
    _run(Job(replace(config, cache=cache), beside, model, held_out=held_out), choose_device(device))


def _run(job: Job, device: torch.device) -> dict[str, Any]:
    """Skip a finished job; else read its corpus, and take this process's part in the work."""
    finished = finished_metrics(job.folder, job.identity) if is_first() else None
    if any_process(finished is not None):
        log.info("Already finished: %s", job.folder)
        return finished or {}

    log.info("Device: %s", torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu")
    config, cache = job.config, cache_folder(job.config.cache)
    stopwatch = Stopwatch(before_stage=release_freed_memory)
    corpus = _corpus(job, cache, stopwatch)
    checkpoints = cache / job.identity[:32]
    watch = Watch(config.progress and is_first(), None, checkpoints, config.checkpoint_seconds)
    if not is_first():
        trained = any_process(False)  # The first process answers this in `_write`.
        stages.help_to_fit(corpus, config.settings, watch, trained)
        return {}
    metrics = _write(job, corpus, watch, stopwatch)
    shutil.rmtree(checkpoints, ignore_errors=True)
    return metrics


def _corpus(job: Job, cache: Path, stopwatch: Stopwatch) -> Corpus:
    """Read the corpus, or take it from the cache, and refuse one that does not suit the job."""
    settings, model = job.config.settings, job.model
    read = partial(stages.read, settings, model, job.config.progress and is_first(), stopwatch)
    if job.brief:
        with stopwatch("preprocess"):
            # Beside the input, these settings decide which vectors the corpus holds.
            encoded = (
                settings.encoder,
                settings.tracking.method,
                settings.model.topics_per_label > 0,
            )
            corpus = cached(cache, _digest(job.inputs, settings.output.text, encoded), read)
    else:
        corpus = read()
    changed = changes_since(model, corpus) if model and not job.any_data else []
    require(
        not changed,
        f"The model's transcripts have changed (their {', '.join(changed)}), or it was trained "
        "from Python and has no path to them. Name the transcripts to apply it to: "
        "tdt evaluate RUN PATH.",
    )
    log.info(summary(corpus.transcripts))
    check_fit(settings, corpus.transcripts)
    return corpus


def _write(job: Job, corpus: Corpus, watch: Watch, stopwatch: Stopwatch) -> dict[str, Any]:
    """Hold the job's folder, and run the stages that an earlier attempt has not finished."""
    settings, model, folder = job.config.settings, job.model, job.folder
    with claimed(folder, job.identity, COMPARED_TABLES if job.in_multirun else ()):
        model = model or earlier_model(folder)
        any_process(model is not None)  # The other processes wait to hear whether to fit.
        model = model or stages.train_and_save(corpus, settings, watch, stopwatch, folder)
        held_out = job.held_out | stages.validate(corpus, settings, watch, stopwatch)
        return stages.report(model, corpus, settings, held_out, job.brief, stopwatch, folder)


def _names_data(overridden: Collection[str]) -> bool:
    """Whether the command itself asks for other transcripts, or for another reading of them."""
    return any(key.startswith("data.") for key in overridden)


def _digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()

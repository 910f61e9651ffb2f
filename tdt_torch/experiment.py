"""One run of a command: training or evaluation, into a folder."""

import hashlib
import json
import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from torch.utils.tensorboard import SummaryWriter

from tdt_torch.analysis import analyse, check_fit
from tdt_torch.cache import cache_folder, cached, input_digest
from tdt_torch.config import Config
from tdt_torch.devices import choose_device
from tdt_torch.errors import require
from tdt_torch.files import atomically
from tdt_torch.model import Model, load_model, save_model
from tdt_torch.plda.fit import Fit, Watch
from tdt_torch.plda.shards import rank, sum_over_shards
from tdt_torch.reporting.findings import findings
from tdt_torch.reporting.monitor import log_round
from tdt_torch.reporting.write import METRICS, write_results
from tdt_torch.run_folder import claimed, finished_metrics
from tdt_torch.settings import PRIVATE_KEYS, Settings
from tdt_torch.stopwatch import Stopwatch
from tdt_torch.sweeps import JOB, summarise
from tdt_torch.training import Corpus, prepare, prepare_for, train
from tdt_torch.transcripts.check import summary
from tdt_torch.transcripts.read import read_transcripts
from tdt_torch.validation import cross_validate

log = logging.getLogger(__name__)

SWEEP_HOLDOUT = 0.2  # where a sweep's objective needs held-out sessions and none are set
FIXED_BY_TRAINING = ("labels", "text", "model", "experiment", "tracking.rounds", "tracking.other")
TIED_TO_DATA = ("data", "compare_by", "holdout", "statistics.unit", "output.session")


def run_job(config: Config, folder: Path, job: int | None, overrides: list[str]) -> float | None:
    """`job` is the run's number in a sweep. Returns the objective, if the run measured it."""
    model = load_model(config.run) if config.run else None
    if model:
        config = _evaluation_config(config, model.settings, overrides)
    holding_out = config.holdout.share or config.holdout.folds
    if job is not None and config.objective.startswith("heldout/") and not holding_out:
        config = replace(config, holdout=replace(config.holdout, share=SWEEP_HOLDOUT))
    with _devices(config.device, job) as device:
        metrics = _run(config, device, folder, model, in_sweep=job is not None)
    if job is not None:
        require(
            metrics.get(config.objective) is not None,
            f"objective={config.objective} was not measured; {METRICS} lists what was.",
        )
        private = _digest([config.flat()[key] for key in PRIVATE_KEYS])
        mark = {"job": job, "objective": config.objective, "private": private}
        with atomically(folder / JOB) as draft:
            draft.write_text(json.dumps(mark))
    return metrics.get(config.objective)


def finish_sweep(folder: Path, failures: Path) -> None:
    """Write the sweep's tables, and give its best run the statistics and the report."""
    best = summarise(folder, failures)
    if best and (best / "model").exists():
        model = load_model(best)
        settings = replace(model.settings, holdout=Settings().holdout)
        scores = json.loads((best / METRICS).read_text())
        held_out = {key: value for key, value in scores.items() if key.startswith("heldout/")}
        config, device = Config(**vars(settings)), choose_device()
        _run(config, device, folder / f"best_{best.name}", model, False, held_out)
    failed = sorted(file.stem for file in failures.glob("*.txt"))
    require(not failed, f"These jobs failed: {', '.join(failed)}. {failures} has the reasons.")


def _evaluation_config(config: Config, trained: Settings, overrides: list[str]) -> Config:
    """The model's settings, with those that the command names in their place."""
    keys = [override.partition("=")[0].lstrip("+") for override in overrides]
    for key in keys:
        require(
            not any(key == fixed or key.startswith(f"{fixed}.") for fixed in FIXED_BY_TRAINING),
            f"{key} was fixed when the model was trained. Train again to change it.",
        )
    # These never carry over: text is asked for each time, and the machine may be another.
    keys += ["output.text", "device", *(vars(config).keys() - vars(trained).keys())]
    if "data.path" in keys:
        keys += TIED_TO_DATA
    if any(key.startswith("holdout.") for key in keys):
        keys.append("holdout")
    values, given = asdict(trained), asdict(config)
    for group, _, name in (key.partition(".") for key in keys):
        if name and group in given:
            values[group] = values[group] | {name: given[group][name]}
        elif group in given:
            values[group] = given[group]
    return Config.from_dict(values)


@contextmanager
def _devices(name: str, job: int | None) -> Iterator[torch.device]:
    """A sweep's jobs take the GPUs in turn, and so do the processes that torchrun starts."""
    if choose_device(name).type == "cuda":
        turn = int(os.environ.get("LOCAL_RANK", job or 0)) % torch.cuda.device_count()
        torch.cuda.set_device(name if ":" in name else turn)
    device = choose_device(name)
    sharded = dist.is_torchelastic_launched() and int(os.environ["WORLD_SIZE"]) > 1
    if sharded:
        require(job is None, "A sweep cannot run under torchrun. Use sweep=joblib or sweep=slurm.")
        dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
        logging.getLogger("tdt_torch").setLevel(logging.ERROR if rank() else logging.INFO)
    yield device
    if sharded:
        dist.destroy_process_group()


def _run(
    config: Config,
    device: torch.device,
    folder: Path,
    model: Model | None,
    in_sweep: bool,
    held_out: dict[str, float] | None = None,
) -> dict[str, Any]:
    settings, stopwatch, writing = config.settings, Stopwatch(), rank() == 0
    inputs = input_digest(settings)
    weights = model and hashlib.sha256(model.word_topic.numpy().tobytes()).hexdigest()
    identity = _digest(inputs, settings, weights, in_sweep)
    finished = finished_metrics(folder, identity) if writing else None
    if _agreed(finished is not None, device):
        log.info("Already finished: %s", folder)
        return finished or {}

    log.info("Device: %s", torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu")
    cache = cache_folder(config.cache)
    if in_sweep and not model:
        with stopwatch("preprocess"):
            key = _digest(inputs, settings.output.text)
            corpus = cached(cache, key, lambda: _read(settings, None, stopwatch))
    else:
        corpus = _read(settings, model, stopwatch)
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
        results = analyse(model, corpus, settings, resample=not in_sweep, stopwatch=stopwatch)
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
    sessions = corpus.transcripts.turns["session"]
    starts = sessions.searchsorted(range(len(corpus.transcripts.sessions) + 1))
    with SummaryWriter(folder / "tensorboard") as writer:

        def on_round(fit: Fit) -> None:
            with stopwatch("coherence"):
                log_round(fit, writer, corpus.tokens, starts, corpus.vocabulary, settings.coherence)

        model = train(
            corpus, settings, watch=watch._replace(on_round=on_round), stopwatch=stopwatch
        )
    save_model(model, folder / "model")
    return model


def _agreed(seen: bool, device: torch.device) -> bool:
    """Whether any process saw it. Only the first one looks in the folder."""
    return bool(sum_over_shards(torch.tensor(int(seen), device=device)))


def _digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()

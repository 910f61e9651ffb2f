"""Fitting PLDA: rounds of sweeps, each opened by an exact one that measures what still moves."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor
from tqdm import tqdm

from tdt_torch.plda.checkpoint import Checkpoint
from tdt_torch.plda.layout import Documents, Tuning, lay_out, tuning_for
from tdt_torch.plda.memory import check_memory, place
from tdt_torch.plda.options import ModelOptions
from tdt_torch.plda.shards import own_shard, rank, sum_over_shards
from tdt_torch.plda.sweeper import Sweeper

log = logging.getLogger(__name__)

ROUND = 10  # sweeps
# Resting turns saves nothing on a smaller corpus, or while more of the work is unsettled.
MIN_CELLS_TO_REST, MAX_UNSETTLED = 2_000_000, 0.7


class Fit(NamedTuple):
    word_topic: Tensor  # W, [num_topics, num_words]
    sweeps: int
    changes: list[float]  # how far the average turn moved in sweeps 1, 11, 21, ...


class Watch(NamedTuple):
    """What goes on beside a fit, without changing its result."""

    progress: bool = False
    on_round: Callable[[Fit], None] | None = None
    checkpoints: Path | None = None
    checkpoint_seconds: float = 0


UNWATCHED = Watch()


def fit(
    documents: Documents,
    num_topics: int,
    options: ModelOptions,
    seed: int,
    device: torch.device,
    watch: Watch = UNWATCHED,
) -> Fit:
    tuning = tuning_for(device)
    # Choosing the unsettled turns would make a GPU wait, so there every sweep is exact.
    may_rest = device.type == "cpu" and documents.cells.sum() >= MIN_CELLS_TO_REST
    documents = own_shard(documents)
    check_memory(documents, num_topics, device)
    sweeper = start(documents, num_topics, options, seed, device, tuning)

    changes: list[float] = []
    checkpoint = None
    if watch.checkpoints:
        settings = (options, seed, num_topics, tuning)
        checkpoint = Checkpoint(watch.checkpoints, watch.checkpoint_seconds, documents, settings)
        changes = checkpoint.restore(sweeper)

    done = min(ROUND * len(changes), options.sweeps)
    if done:
        log.info("Resuming from the checkpoint at sweep %d.", done)
    hidden = not watch.progress or rank() > 0
    with tqdm(desc="CVB0", unit="sweep", total=options.sweeps, initial=done, disable=hidden) as bar:
        while done < options.sweeps and not _below_peak(changes, options.tolerance):
            sweeps = min(ROUND, options.sweeps - done)
            changes = _round(sweeper, sweeps, changes, options.settled if may_rest else 0)
            done += sweeps
            bar.update(sweeps)
            if watch.on_round:
                watch.on_round(Fit(sweeper.word_topic, done, changes))
            if checkpoint:
                checkpoint.save_if_due(sweeper, changes)
    if checkpoint:
        checkpoint.path.unlink(missing_ok=True)
    return Fit(sweeper.word_topic.cpu(), done, changes)


def start(
    documents: Documents,
    num_topics: int,
    options: ModelOptions,
    seed: int,
    device: torch.device,
    tuning: Tuning,
) -> Sweeper:
    # Drawn on the CPU, so that every device starts alike.
    generator = torch.Generator().manual_seed(seed)
    noise = torch.rand(num_topics, documents.bags.shape[1], generator=generator)
    word_topic = (options.eta * (1 + noise / 10)).to(device)
    blocks = place(lay_out(documents, num_topics, tuning), device, tuning, word_topic.numel())
    return Sweeper(blocks, word_topic, options.alpha, options.eta, tuning.fixed_point)


def _round(sweeper: Sweeper, sweeps: int, changes: list[float], settled: float) -> list[float]:
    movements = sweeper.sweep_and_measure()
    unsettled = [movement >= settled for movement in movements]
    sums = sweeper.table.new_zeros(4, dtype=torch.float64)
    for block, movement, marks in zip(sweeper.blocks, movements, unsettled, strict=True):
        cells = block.shares[..., 0].numel()
        sums[0] += movement.sum()
        sums[1] += len(movement)
        sums[2] += marks.sum() * cells
        sums[3] += len(movement) * cells
    moved, turns, unsettled_cells, cells = sum_over_shards(sums).tolist()
    changes = [*changes, moved / turns]

    if _below_peak(changes, 1) and unsettled_cells < MAX_UNSETTLED * cells:
        sweeper.sweep_unsettled(unsettled, sweeps - 1)
    else:
        sweeper.sweep(sweeps - 1)
    return changes


def _below_peak(changes: list[float], limit: float) -> bool:
    """Whether movement is under the limit and falling.

    Latent topics start alike, and barely move until they part. That lull is not convergence.
    The first change is only the step from zero.
    """
    return len(changes) > 2 and changes[-1] < min(limit, max(changes[1:-1]))

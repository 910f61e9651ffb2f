"""Fitting PLDA, in rounds of sweeps with logging and checkpoints between them."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor
from tqdm import tqdm

from tdt_torch.compute.heap import release_freed_memory
from tdt_torch.compute.lanes import ONE_LANE, Lanes, lanes_for
from tdt_torch.compute.shards import in_step
from tdt_torch.plda.checkpoint import Checkpoint
from tdt_torch.plda.layout import Documents, Tuning, plan_slabs, tuning_for
from tdt_torch.plda.memory import check_memory, place
from tdt_torch.plda.options import ModelOptions
from tdt_torch.plda.slabs import pack
from tdt_torch.plda.sweeper import Sweeper

log = logging.getLogger(__name__)

ROUND = 10  # A fit reports its progress, and may save a checkpoint, after this many sweeps.
# The first sweeps decide which topics form, so they are never grouped.
EXACT_SWEEPS = 30
# A corpus whose turns have fewer distinct words than this, added up, gets only exact sweeps. Its
# fit is quick anyway, and a few turns can move its counts too abruptly for a forecast.
MIN_ENTRIES_TO_GROUP = 1_000_000


class Fit(NamedTuple):
    """The word-topic counts after some sweeps.

    `changes` has, for each round, how far its last sweep moved the average turn's proportions.
    """

    word_topic: Tensor  # W, [num_topics, num_words]
    sweeps: int
    changes: list[float]


class Watch(NamedTuple):
    """A progress bar, a call after each round and checkpoints, none of which changes the result."""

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
    """Fit `num_topics` topics to the documents. Returns the word-topic counts, on the CPU."""
    num_turns = len(documents.sessions)
    may_group = not options.exact and documents.lengths.sum() >= MIN_ENTRIES_TO_GROUP
    shard, tuning = documents.shard(), tuning_for(device)
    release_freed_memory()
    check_memory(shard, num_topics, device)
    with in_step(), lanes_for(device, int(shard.cells.sum())) as lanes:
        sweeper = start(shard, num_topics, options, seed, device, tuning, lanes, may_group)
        changes: list[float] = []
        checkpoint = None
        if watch.checkpoints:
            settings = (options, seed, num_topics, tuning)
            checkpoint = Checkpoint(
                watch.checkpoints, watch.checkpoint_seconds, documents, settings
            )
            changes = checkpoint.restore(sweeper)
        done = min(ROUND * len(changes), options.sweeps)
        if done:
            log.info("Resuming from the checkpoint at sweep %d.", done)

        hidden = not watch.progress
        with tqdm(None, "CVB0", options.sweeps, unit="sweep", initial=done, disable=hidden) as bar:
            while done < options.sweeps and not _converged(changes, options.tolerance):
                sweeps = min(ROUND, options.sweeps - done)
                sweeper.advance(sweeps, grouped=may_group and done >= EXACT_SWEEPS)
                changes = [*changes, sweeper.movement.item() / num_turns]
                done += sweeps
                bar.update(sweeps)
                if watch.on_round:
                    watch.on_round(Fit(sweeper.word_topic, done, changes))
                if checkpoint:
                    checkpoint.save_if_due(sweeper, changes)
    return Fit(sweeper.word_topic.cpu(), done, changes)


def start(
    documents: Documents,
    num_topics: int,
    options: ModelOptions,
    seed: int,
    device: torch.device,
    tuning: Tuning,
    lanes: Lanes = ONE_LANE,
    grouping: bool = False,
) -> Sweeper:
    """Pack the documents into slabs, and return a sweeper at the random start."""
    # The noise lets latent topics part. It is drawn on the CPU, so that every device starts alike.
    generator = torch.Generator().manual_seed(seed)
    noise = torch.rand(num_topics, documents.bags.shape[1], generator=generator)
    word_topic = (options.eta * (1 + noise / 10)).to(device)
    packed = [pack(plan, documents, num_topics) for plan in plan_slabs(documents, tuning)]
    slabs = place(packed, device, word_topic.numel())
    return Sweeper(
        slabs, word_topic, options.alpha, options.eta, tuning.fixed_point, lanes, grouping
    )


def _converged(changes: list[float], tolerance: float) -> bool:
    """Whether the movement is small and falling. It is also small before latent topics part."""
    return len(changes) > 2 and changes[-1] < min(tolerance, changes[-2])

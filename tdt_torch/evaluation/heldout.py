"""Scores on sessions that a model has not seen."""

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from tdt_torch.errors import require
from tdt_torch.evaluation.options import HoldoutOptions
from tdt_torch.plda.infer import infer
from tdt_torch.plda.topics import Topics

SCORED_CELLS = 4_000_000  # at once


def splits(num_units: int, options: HoldoutOptions, unit: str = "session") -> list[np.ndarray]:
    """For each split, which sessions or other units it holds out. Every seed gets the same ones."""
    positions = np.arange(num_units)
    held = [positions % options.folds == remainder for remainder in range(options.folds)]
    if options.share:
        held = [np.diff(np.floor(np.arange(num_units + 1) * options.share + 1e-9)) > 0]
    require(
        all(0 < split.sum() < num_units for split in held),
        f"There are too few {unit}s ({num_units}) for this holdout.share or holdout.folds."
        + " A split keeps each one's sessions together; see statistics.unit." * (unit != "session"),
    )
    return held


def completion_likelihood(
    bags: csr_array,
    sessions: np.ndarray,
    label_slots: np.ndarray,
    topics: Topics,
    phi: Tensor,
    alpha: float,
) -> tuple[float, float]:
    """The log-likelihood of half of each turn's words given the rest, and how many those are."""
    given, hidden = bags.copy(), bags.copy()
    given.data = np.random.default_rng(0).binomial(bags.data.astype(int), 0.5).astype(bags.dtype)
    hidden.data -= given.data
    given.eliminate_zeros()
    hidden.eliminate_zeros()
    proportions = infer(given, sessions, label_slots, topics, phi, alpha)
    lengths = given.sum(axis=1)

    allowed = np.zeros((len(label_slots), len(topics) + 1), np.float32)
    np.put_along_axis(allowed, topics.topic_slots(label_slots), 1, axis=1)  # padding: the last
    allowed[:, : topics.num_latent] = 1
    allowed[(label_slots < 0).all(axis=1)] = 1

    entries, total, by_word = hidden.tocoo(), 0.0, phi.T.contiguous()
    step = max(1, SCORED_CELLS // len(topics))
    for start in range(0, entries.nnz, step):
        turns, words, counts = (a[start : start + step] for a in (*entries.coords, entries.data))
        theta = proportions[turns].toarray() * lengths[turns, None]
        theta = torch.from_numpy(theta + alpha * allowed[sessions[turns], :-1]).to(phi.device)
        chance = (theta * by_word[torch.from_numpy(words)]).sum(dim=1) / theta.sum(dim=1)
        total += float(chance.double().log().cpu().numpy() @ counts)
    return total, float(hidden.sum(dtype=float))

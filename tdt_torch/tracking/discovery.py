"""Finding the subjects of talk that has no labels, for the chain to start from.

Single turns cluster into kinds of remark, such as questions and thanks. A subject is what lasts:
so each turn is averaged with its neighbours, and only the directions are kept in which the talk
before a turn agrees with the talk after it.
"""

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import normalize

from tdt_torch.tracking.dialogue import Dialogue
from tdt_torch.tracking.space import Space

SAMPLED_TURNS = 3_000  # that are clustered; the time for that grows as their square
DECAY, REACH = 2.0, 6  # in turns: a neighbour counts e^(−distance / DECAY), up to REACH away
LASTING_DIRECTIONS = 24
FIRST_CLUSTERS = 60  # these are then merged, so that a few odd turns do not use up a topic
SAME_SUBJECT = 0.4  # the cosine from which two clusters are one subject
SKETCH_WIDTH = 512  # the random directions that stand in for an encoder's


def find_subjects(dialogue: Dialogue, space: Space | None, most: int, seed: int) -> np.ndarray:
    """[num_turns]: which of up to `most` subjects, largest first, or -1 for a turn not sampled.

    Without a `space` of vectors, the words themselves are compared.
    """
    from scipy.cluster.hierarchy import fcluster, linkage  # slow to import

    random, worded = np.random.default_rng(seed), np.flatnonzero(dialogue.weights)
    turns = np.sort(random.choice(worded, min(SAMPLED_TURNS, len(worded)), replace=False))
    before, own, after = _surroundings(dialogue, turns, space, random)
    agreement = ((before + own).T @ after).double()
    lasting = torch.linalg.eigh(agreement + agreement.T).eigenvectors.float()
    points = normalize((before + own + after) @ lasting[:, -LASTING_DIRECTIONS:])

    clusters = np.zeros(len(turns), int)
    if len(turns) > 1:
        tree = linkage(points.double().numpy(), "ward")
        clusters = fcluster(tree, max(most, FIRST_CLUSTERS), "maxclust") - 1
    of_turn = np.full(len(dialogue.roles), -1)
    of_turn[turns] = _merged(clusters, points, most)
    return of_turn


def _surroundings(
    dialogue: Dialogue, turns: np.ndarray, space: Space | None, random: np.random.Generator
) -> list[Tensor]:
    """For each of the turns: the sum of the vectors before it, its own, and the sum after it."""
    lags = np.arange(-REACH, REACH + 1)
    near = (turns[:, None] + lags).clip(0, len(dialogue.roles) - 1)
    within = (dialogue.sessions[near] == dialogue.sessions[turns, None]) & (
        near - lags == turns[:, None]
    )
    rows, columns = np.unique(near, return_inverse=True)
    weights = torch.from_numpy(dialogue.weights[rows, None])
    if space:
        assert dialogue.meanings.vectors is not None
        vectors = space.place(torch.from_numpy(dialogue.meanings.vectors[rows]), weights)
    else:
        vectors = _sketch(dialogue.bags[rows], random)
        vectors = normalize(vectors - (weights * vectors).sum(dim=0) / weights.sum()) * weights
    counts = (within * np.exp(-abs(lags) / DECAY)).astype(np.float32)
    return [
        torch.nn.functional.embedding_bag(
            torch.from_numpy(columns.reshape(near.shape)[:, side]),
            vectors,
            mode="sum",
            per_sample_weights=torch.from_numpy(counts[:, side]),
        )
        for side in (lags < 0, lags == 0, lags > 0)
    ]


def _sketch(bags: csr_array, random: np.random.Generator) -> Tensor:
    """Each word gets a random vector, the longer the rarer the word, and a turn adds its words'."""
    rarity = np.log(bags.shape[0] / (1 + np.bincount(bags.indices, minlength=bags.shape[1])))
    by_word = random.standard_normal((bags.shape[1], SKETCH_WIDTH), np.float32)
    return normalize(torch.from_numpy(bags @ (by_word * np.float32(rarity[:, None]))))


def _merged(clusters: np.ndarray, points: Tensor, most: int) -> np.ndarray:
    """Join the closest two clusters until there are few enough, and no two are one subject.

    Returns each point's cluster, numbered by size.
    """
    centres = _sums(clusters, points)
    while len(centres) > 1:
        cosines = (normalize(centres) @ normalize(centres).T).fill_diagonal_(-2)
        if cosines.max() < SAME_SUBJECT and len(centres) <= most:
            break
        kept, gone = sorted(divmod(int(cosines.argmax()), len(centres)))
        clusters = np.where(clusters == gone, kept, clusters - (clusters > gone))
        centres = _sums(clusters, points)
    return np.argsort(np.argsort(-np.bincount(clusters), kind="stable"))[clusters]


def _sums(clusters: np.ndarray, vectors: Tensor) -> Tensor:
    sums = vectors.new_zeros(clusters.max() + 1, vectors.shape[1])
    return sums.index_add_(0, torch.from_numpy(clusters), vectors)

from itertools import product

import numpy as np
import pytest
import torch

from tdt_torch.tracking.chain import Chain, forward_backward, sample


def enumerate_paths(likelihood, weights, stay, aside):
    """Every choice of thread, of jumping and of asides in one session."""
    num_turns, num_states = likelihood.shape
    about, jumps = np.zeros((2, num_turns, num_states))
    asides, changes, total = np.zeros(num_turns), np.zeros(num_turns - 1), 0
    # At each turn: the state that the thread draws, and the state of an aside, or None for neither.
    choices = [None, *range(num_states)]
    for path in product(product(choices, choices), repeat=num_turns):
        chance, thread, topics = 1.0, 0, []
        for turn, (drawn, stray) in enumerate(path):
            chance *= stay[turn] if drawn is None else (1 - stay[turn]) * weights[drawn]
            chance *= 1 - aside if stray is None else aside * weights[stray]
            thread = thread if drawn is None else drawn
            topics.append(thread if stray is None else stray)
            chance *= likelihood[turn, topics[-1]]
        total += chance
        changes += chance * (np.diff(topics) != 0)
        for turn, (drawn, stray) in enumerate(path):
            about[turn, topics[turn]] += chance
            asides[turn] += chance * (stray is not None)
            if drawn is not None:
                jumps[turn, drawn] += chance
    return about / total, jumps / total, asides / total, changes / total


def packed_sessions(seed, aside):
    """Sessions of 3, 2 and 1 turns; the second has a state that it may not use."""
    random = np.random.default_rng(seed)
    rows = [[0, 3, 5], [1, 4], [2]]
    sessions = [0, 1, 2, 0, 1, 0]
    weights = random.dirichlet(np.ones(3), 3)
    weights[1] = [0.3, 0, 0.7]
    stay = random.random(6) * (np.arange(6) >= 3)
    likelihood = random.random((6, 3)) ** 3
    tensors = map(torch.from_numpy, (np.log(likelihood), weights[sessions], stay))
    truths = [
        enumerate_paths(likelihood[at], weights[s], stay[at], aside) for s, at in enumerate(rows)
    ]
    return Chain([3, 2, 1], *tensors, aside), rows, truths


@pytest.mark.parametrize(("seed", "aside"), [(0, 0.0), (1, 0.1), (2, 0.5), (3, 0.02)])
def test_forward_backward_agrees_with_enumeration(seed, aside):
    chain, rows, truths = packed_sessions(seed, aside)
    posterior = forward_backward(chain)
    for at, truth in zip(rows, truths, strict=True):
        for found, expected in zip(posterior, truth, strict=False):
            np.testing.assert_allclose(found[at], expected, atol=1e-12)


def test_drawn_paths_follow_the_posterior():
    chain, rows, truths = packed_sessions(5, 0.2)
    uniform = torch.rand(
        4, 6, 40_000, dtype=torch.float64, generator=torch.Generator().manual_seed(0)
    )
    paths = sample(chain, uniform)[1].numpy()
    for at, (about, *_, changes) in zip(rows, truths, strict=True):
        np.testing.assert_allclose(
            (paths[at, :, None] == np.arange(3)).mean(axis=1), about, atol=0.01
        )
        np.testing.assert_allclose(
            (np.diff(paths[at], axis=0) != 0).mean(axis=1), changes, atol=0.01
        )


def test_ten_thousand_turns_are_stable_in_float32():
    scores = 60 * torch.randn(10_000, 4, generator=torch.Generator().manual_seed(0))
    scores[2000:8000] = 0
    stay = torch.full((10_000,), 0.9999).index_fill(0, torch.tensor(0), 0)
    parts = scores, torch.full((10_000, 4), 0.25), stay
    single, double = (
        forward_backward(Chain([1] * 10_000, *(part.to(dtype) for part in parts), 1e-4)).about
        for dtype in (torch.float32, torch.float64)
    )
    np.testing.assert_allclose(single, double, atol=1e-3)

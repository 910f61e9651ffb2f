from itertools import product

import numpy as np
import pytest
import torch

from tdt_torch.tracking import chain as module
from tdt_torch.tracking.chain import Chain, forward, forward_backward, sample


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


def tiled(sizes, length):
    """Each session's places in arrays of [tile_length, num_tiles], and the chain's levels."""
    levels = [sum(size > start for size in sizes) for start in range(0, sizes[0], length)]
    firsts = np.cumsum([0, *levels])
    turns = [np.arange(size) for size in sizes]
    return [(at % length, firsts[at // length] + s) for s, at in enumerate(turns)], levels


def made_up_chain(seed, aside, sizes=(3, 2, 1), length=1, dtype=torch.float64, spread=3):
    """The second session has a state that it may not use."""
    random, (places, levels) = np.random.default_rng(seed), tiled(sizes, length)
    scores, stay = np.zeros((length, sum(levels), 3)), np.ones((length, sum(levels)))
    weights, sessions = np.zeros((sum(levels), 3)), []
    for number, (size, at) in enumerate(zip(sizes, places, strict=True)):
        own = [0.3, 0, 0.7] if number == 1 else random.dirichlet(np.ones(3))
        likelihood, stays = random.random((size, 3)) ** spread, random.random(size)
        stays[0] = 0
        scores[at], stay[at], weights[at[1]] = np.log(likelihood), stays, own
        sessions.append((likelihood, np.array(own), stays, aside))
    tensors = (torch.from_numpy(part).to(dtype) for part in (scores, weights, stay))
    return Chain(levels, *tensors, aside), places, sessions


@pytest.fixture(params=["turn by turn", "all tiles at once"])
def either_way(request, monkeypatch):
    monkeypatch.setattr(module, "_tables_pay", lambda *_: request.param != "turn by turn")


@pytest.mark.parametrize(
    ("seed", "aside", "length"), [(0, 0.0, 1), (1, 0.1, 2), (2, 0.5, 3), (3, 0.02, 1)]
)
def test_forward_backward_agrees_with_enumeration(seed, aside, length, either_way):
    chain, places, sessions = made_up_chain(seed, aside, length=length)
    posterior = forward_backward(chain)
    for at, session in zip(places, sessions, strict=True):
        for found, expected in zip(posterior, enumerate_paths(*session), strict=False):
            np.testing.assert_allclose(found.numpy()[at], expected, atol=1e-12)


def test_the_forward_pass_knows_only_the_turns_so_far(either_way):
    chain, places, [(likelihood, weights, stay, aside), *_] = made_up_chain(4, 0.1, length=2)
    past = forward(chain)
    for end, found in enumerate(past.about(past.belief)[0].numpy()[places[0]], 1):
        expected = enumerate_paths(likelihood[:end], weights, stay[:end], aside)[0][-1]
        np.testing.assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize("length", [1, 2])
def test_drawn_paths_follow_the_posterior(length, either_way):
    chain, places, sessions = made_up_chain(5, 0.2, length=length)
    generator = torch.Generator().manual_seed(0)
    uniform = torch.rand(5, *chain.stay.shape, 40_000, dtype=torch.float64, generator=generator)
    paths = sample(chain, uniform).numpy()
    for at, session in zip(places, sessions, strict=True):
        about, *_, changes = enumerate_paths(*session)
        drawn = (paths[at][..., None] == np.arange(3)).mean(axis=1)
        np.testing.assert_allclose(drawn, about, atol=0.01)
        switched = (np.diff(paths[at], axis=0) != 0).mean(axis=1)
        np.testing.assert_allclose(switched, changes, atol=0.01)


def test_long_sessions_are_stable_in_float32_however_they_are_cut(either_way):
    found = []
    for dtype, length in ((torch.float32, 64), (torch.float64, 7)):
        chain, places, _ = made_up_chain(6, 1e-4, (3000, 1100), length, dtype, spread=30)
        sticky = chain._replace(stay=chain.stay**0.001)
        found.append(np.vstack([forward_backward(sticky).about.numpy()[at] for at in places]))
    np.testing.assert_allclose(*found, atol=1e-3)

"""A plain hidden Markov chain that knows the truth but for each session's own switch rates.

It stands in for the tracker, so that the statistics can be tested apart from it, and quickly.
"""

import numpy as np
import pandas as pd

import tdt_torch as tdt
from tdt_torch.tracking.tracks import Tracks

NUM_TOPICS = 4


def alternating(num_sessions, num_turns=60, **metadata):
    """Transcripts in which the patient and the counselor take turns."""
    session, turn = np.divmod(np.arange(num_sessions * num_turns), num_turns)
    speaker = np.array(["patient", "counselor"])[(session + turn) % 2]
    about = {name: np.asarray(values)[session] for name, values in metadata.items()}
    table = pd.DataFrame({"session": session, "speaker": speaker, "text": "Talk.", **about})
    return tdt.read_transcripts(table)


def tracked(transcripts, switch, seed, clearness=2.0, num_draws=40):
    """The true topics, and tracks under the pooled rates. `switch` is [num_sessions, num_roles].

    A turn is its topic's mean plus noise.
    """
    random, size = np.random.default_rng(seed), NUM_TOPICS
    roles = transcripts.turns["role"].to_numpy().reshape(len(switch), -1)
    switches = random.random(roles.shape) < np.take_along_axis(switch, roles, axis=1)
    switches[:, 0] = False
    steps = switches * random.integers(1, size, roles.shape)
    truth = (random.integers(size, size=(len(roles), 1)) + steps.cumsum(axis=1)) % size
    means = clearness * np.eye(size)
    heard = means[truth] + random.normal(size=(*roles.shape, size))
    evidence = np.exp(heard @ means.T - (means**2).sum(axis=1) / 2)

    pooled = np.array([switches[:, 1:][roles[:, 1:] == role].mean() for role in (0, 1)])
    moving = np.where(np.eye(size), 1 - pooled[:, None, None], pooled[:, None, None] / (size - 1))
    for turn in range(1, roles.shape[1]):
        before = evidence[:, turn - 1] / evidence[:, turn - 1].sum(axis=1, keepdims=True)
        evidence[:, turn] *= np.einsum("si,sij->sj", before, moving[roles[:, turn]])
    draws, onward = np.zeros((num_draws, *roles.shape), int), np.ones((num_draws, 1, 1))
    for turn in reversed(range(roles.shape[1])):
        chances = (evidence[:, turn] * onward).cumsum(axis=2)
        dice = random.random((num_draws, len(roles), 1)) * chances[..., -1:]
        draws[..., turn] = (chances < dice).sum(axis=2)
        onward = moving[roles[:, turn], :, draws[..., turn]]

    draws = draws.reshape(num_draws, -1)
    label = (draws[..., None] == np.arange(size)).sum(axis=0).argmax(axis=1)
    everywhere, names = np.ones(len(label), bool), [f"T{topic}" for topic in range(size)]
    return truth.ravel(), Tracks(names, label, everywhere, ~everywhere, everywhere, None, draws)

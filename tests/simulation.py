"""Made-up sessions with known topics and known dynamics, as a table of turns."""

from itertools import islice, product

import numpy as np
import pandas as pd

ROLES = np.array(["patient", "counselor"])
WORDS = np.array(["q" + "".join(p) for p in islice(product("bcdfgklmnprstvz", repeat=3), 600)])


def simulate(
    seed,
    sessions=100,
    turns=80,
    switch=(0.15, 0.15),
    successor=0.0,
    second_group=None,
    signal=0.25,
    back_channels=0.2,
    quiet_switches=False,
    num_labels=6,
    labels_each=4,
):
    """`switch` is each role's chance of changing topic; None puts the turns in random order.

    A switch from T0 goes to T1 with an extra chance of `successor`. Odd sessions, which are group
    B, switch at the rates of `second_group`. `signal` is the share of words that tell the topic.
    With `quiet_switches`, the topic can change during a back-channel too.
    """
    random = np.random.default_rng(seed)
    background = 1 / np.arange(20, len(WORDS) + 20)
    tables = signal * random.dirichlet(np.full(len(WORDS), 0.04), num_labels)
    cumulative = (tables + (1 - signal) * background / background.sum()).cumsum(axis=1)
    rows = []
    for session in range(sessions):
        labels = random.choice(num_labels, labels_each, replace=False).tolist()
        names = "; ".join(f"T{label}" for label in labels)
        rates = second_group if second_group and session % 2 else switch
        topic, opener = labels[0], random.integers(2)
        for turn in range(turns):
            role, quiet = (turn + opener) % 2, random.random() < back_channels
            if rates is None:
                topic = labels[random.integers(len(labels))]
            elif (quiet_switches or not quiet) and random.random() < rates[role]:
                others = [label for label in labels if label != topic]
                planted = topic == 0 and 1 in labels and random.random() < successor
                topic = 1 if planted else others[random.integers(len(others))]
            dice = random.random(1 + random.geometric(1 / 7)) * cumulative[topic, -1]
            text = "Mm-hmm." if quiet else " ".join(WORDS[cumulative[topic].searchsorted(dice)])
            rows.append((session, ROLES[role], text, names, f"T{topic}", "AB"[session % 2]))
    return pd.DataFrame(rows, columns=["session", "speaker", "text", "labels", "gold", "group"])

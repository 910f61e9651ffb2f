"""Harder corpora, made from tables of `session, speaker, text, labels, gold`."""

from collections import Counter

import numpy as np
import pandas as pd

OUTSIDE = "outside the labels"


def label_sets(turns):
    return turns.groupby("session", sort=False)["labels"].first().str.split("; ")


def shuffled(turns, seed):
    """Texts and their gold change places within each session, so that there is no continuity."""
    dice = np.random.default_rng(seed).random(len(turns))
    order = np.lexsort((dice, pd.factorize(turns["session"])[0]))
    return turns.assign(text=turns["text"].to_numpy()[order], gold=turns["gold"].to_numpy()[order])


def withheld(turns, hidden):
    """Without those labels, in the sessions that keep one. Their gold stays."""
    kept = label_sets(turns).map(lambda labels: "; ".join(sorted(set(labels) - set(hidden))))
    turns = turns.assign(labels=turns["session"].map(kept))
    return turns[turns["labels"] != ""]


def many_labels(turns, num_sessions=800, sessions_each=4):
    """Each label split into many that have a few sessions each."""
    seen, names = Counter(), {}
    for session, labels in label_sets(turns).sample(num_sessions, random_state=0).items():
        names[session] = {label: f"{label} {seen[label] // sessions_each}" for label in labels}
        seen.update(labels)
    turns = turns[turns["session"].isin(names)]
    gold = [names[s].get(g, "") for s, g in zip(turns["session"], turns["gold"], strict=True)]
    return turns.assign(labels=["; ".join(names[s].values()) for s in turns["session"]], gold=gold)


def mostly_off_label(turns, filler, num_sessions=200):
    """Sessions of ten dialogues: two on the five labels kept, and eight from the filler on none."""
    kept, random = (
        {"Flights", "Homes", "Music", "Restaurants", "Services"},
        np.random.default_rng(0),
    )
    sets = label_sets(turns)
    on = random.permutation(sets.index[sets.map(kept.issuperset)])
    off = random.permutation(label_sets(filler).loc[lambda s: s.map(kept.isdisjoint)].index)
    own, others = turns.groupby("session"), filler.assign(gold=OUTSIDE).groupby("session")
    parts = []
    for number in range(num_sessions):
        chosen = on[2 * number : 2 * number + 2]
        labels = "; ".join(sorted({label for session in chosen for label in sets[session]}))
        dialogues = [*map(own.get_group, chosen), *map(others.get_group, off[8 * number :][:8])]
        parts += [
            dialogues[at].assign(session=number, labels=labels) for at in random.permutation(10)
        ]
    return pd.concat(parts, ignore_index=True)

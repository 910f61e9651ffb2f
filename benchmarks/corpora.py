"""A made-up raw corpus of the paper's shape: python -m benchmarks.corpora FILE [scale] [labels]

At scale 1 it has 1,729 sessions, 340,455 turns and 9 million words, of which about 2.85 million
pass the paper's filters. A session has about 5 labels. Its talk stays on one of them for a while,
and mixes in latent subjects, common words, rare words and stop words.
"""

import sys
from itertools import islice, product
from pathlib import Path

import numpy as np
import pandas as pd

from tdt_torch.text.english import STOP_WORDS

SESSIONS, TURNS, WORDS = 1729, 340_455, 9_000_000
VOCABULARY, RARE, COMMONEST, LATENT = 14_300, 120_000, 100, 20
KEPT_SHARE = 0.317
SWITCH_RATES = (0.10, 0.06)  # patient, counselor


def made_up_words(number):
    syllables = [c + v for c in "bdfgklmnprstvz" for v in "aeiou"]
    words = ("".join(parts) + "x" for parts in product(syllables, repeat=3))
    return np.array(list(islice(words, number)), object)


def paper_scale(scale=1.0, num_labels=34, seed=0):
    random = np.random.default_rng(seed)
    num_sessions, num_turns = round(SESSIONS * scale), round(TURNS * scale)
    sizes = random.multinomial(num_turns, random.dirichlet(np.full(num_sessions, 5.0)))
    session = np.repeat(np.arange(num_sessions), sizes)
    role = (np.arange(num_turns) - np.repeat(sizes.cumsum() - sizes, sizes)) % 2

    popularity = 1 / np.arange(4, num_labels + 4) ** 0.8
    counts = 1 + random.poisson(4, num_sessions).clip(max=num_labels - 1)
    order = np.argsort(-random.gumbel(np.log(popularity), size=(num_sessions, num_labels)))
    jumps = (random.random(num_turns) < np.take(SWITCH_RATES, role)) | (
        np.diff(session, prepend=-1) > 0
    )
    gold = order[session[jumps], random.integers(counts[session[jumps]])][jumps.cumsum() - 1]
    subject = random.integers(LATENT, size=num_turns)

    weights = random.lognormal(0, 1.2, num_turns)
    lengths = 1 + random.multinomial(round(WORDS * scale) - num_turns, weights / weights.sum())
    turn = np.repeat(np.arange(num_turns, dtype=np.int32), lengths)
    stop_words = sorted(STOP_WORDS)
    words = np.concatenate([made_up_words(VOCABULARY + COMMONEST + RARE), stop_words])
    tokens = random.integers(len(words) - len(stop_words), len(words), len(turn), np.int32)
    dice = random.random(len(turn), np.float32)
    for low, high, first, number in ((0.8, 0.99, 0, COMMONEST), (0.99, 1, COMMONEST, RARE)):
        chosen = (low <= dice) & (dice < high)
        tokens[chosen] = VOCABULARY + first + random.integers(number, size=chosen.sum())

    zipf = 1 / np.arange(120, VOCABULARY + 120)
    kept = np.flatnonzero(dice < KEPT_SHARE)
    source = random.choice(3, len(kept), p=[0.4, 0.35, 0.25])  # the label, the subject, neither
    topic = np.choose(source, [1 + LATENT + gold[turn[kept]], 1 + subject[turn[kept]], 0])
    for number, places in pd.Series(kept).groupby(topic):
        table = random.dirichlet(800 * zipf / zipf.sum()) if number else zipf / zipf.sum()
        tokens[places] = random.choice(VOCABULARY, len(places), p=table)

    names = np.array([f"Label {number + 1}" for number in range(num_labels)], object)
    labels = np.array(
        ["; ".join(names[row[:n]]) for row, n in zip(order, counts, strict=True)], object
    )
    ends = lengths.cumsum()
    return pd.DataFrame(
        {
            "session": session + 1,
            "speaker": np.array(["patient", "counselor"], object)[role],
            "text": [
                " ".join(words[tokens[start:end]]).capitalize() + "."
                for start, end in zip(ends - lengths, ends, strict=True)
            ],
            "labels": labels[session],
            "gold": names[gold],
            "school": np.array(["A", "B"], object)[session % 2],
        }
    )


def saved(folder, scale=1.0, num_labels=34):
    path = Path(folder) / f"paper-{scale:g}x-{num_labels}.csv"
    if not path.exists():
        paper_scale(scale, num_labels).to_csv(path, index=False)
    return path


if __name__ == "__main__":
    file, *sizes = sys.argv[1:]
    paper_scale(*(kind(size) for kind, size in zip((float, int), sizes, strict=False))).to_csv(
        file, index=False
    )

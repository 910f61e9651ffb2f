"""CVB0 as a plain float64 loop, and small random corpora to compare it on."""

from collections import Counter

import numpy as np
from scipy.sparse import csr_array

from tdt_torch.plda.layout import Documents


def train(turns, allowed, word_topic, alpha, eta, sweeps):
    num_topics, num_words = word_topic.shape
    counts = [Counter(turn) for turn in turns]
    g = [{word: np.zeros(num_topics) for word in bag} for bag in counts]
    for _ in range(sweeps):
        totals, rebuilt = word_topic.sum(axis=1), np.zeros_like(word_topic)
        for bag, shares, topics in zip(counts, g, allowed, strict=True):
            turn_topic = sum(x * shares[word] for word, x in bag.items())
            for word, x in bag.items():
                old, new = shares[word], np.zeros(num_topics)
                for k in topics:
                    new[k] = (word_topic[k, word] - old[k] + eta) * (turn_topic[k] - old[k] + alpha)
                    new[k] /= totals[k] - old[k] + num_words * eta
                shares[word] = new / new.sum()
                rebuilt[:, word] += x * shares[word]
        word_topic = rebuilt
    return word_topic


def infer(turn, topics, phi, alpha, passes):
    bag, mask = Counter(turn), np.isin(range(len(phi)), topics)
    shares = {word: np.zeros(len(phi)) for word in bag}
    for _ in range(passes):
        turn_topic = sum(x * shares[word] for word, x in bag.items())
        for word in bag:
            new = mask * phi[:, word] * (turn_topic - shares[word] + alpha)
            shares[word] = new / new.sum()
    return sum(x * shares[word] for word, x in bag.items()) / len(turn)


def documents(turns, own_topics, num_latent, num_words):
    """Each turn is a session of its own."""
    bags = csr_array(np.array([np.bincount(turn, minlength=num_words) for turn in turns], "f4"))
    width = max(map(len, own_topics))
    slots = np.array([[*own, *[-1] * (width - len(own))] for own in own_topics], int)
    return Documents(bags, np.arange(len(turns)), slots.reshape(len(turns), width), num_latent)


def random_corpus(seed, num_turns=25, num_words=12, num_labels=4):
    """Turns, each one's label topics, the number of latent topics, and all that each may use."""
    random = np.random.default_rng(seed)
    num_latent = seed % 3
    turns = [
        random.integers(num_words, size=random.integers(1, 15)).tolist() for _ in range(num_turns)
    ]
    sizes = random.integers(0 if num_latent else 1, num_labels, num_turns)
    own = [sorted(num_latent + random.choice(num_labels, size, replace=False)) for size in sizes]
    return turns, own, num_latent, [[*range(num_latent), *topics] for topics in own]

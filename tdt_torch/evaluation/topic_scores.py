"""A model's top words, and their coherence beside that of random words."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from tdt_torch.compute.lanes import lanes_for
from tdt_torch.evaluation.coherence import score
from tdt_torch.evaluation.cooccurrence import Cooccurrence, TokenBatch
from tdt_torch.evaluation.options import WINDOWS, CoherenceOptions
from tdt_torch.text.vocabulary import Vocabulary

# A reference gives its text in batches, numbered by the counter's words.
Reference = Callable[[Cooccurrence], Iterable[TokenBatch]]


@dataclass(frozen=True)
class TopicScores:
    """The coherence of a model's topics, and what is needed to judge it."""

    by_topic: pd.DataFrame  # a row for each topic, a column for each measure
    random: pd.DataFrame  # the same for lists of random words
    missing: list[list[str]]  # each topic's words that the reference lacks


def top_words(word_topic: Tensor, vocabulary: Vocabulary, number: int) -> np.ndarray:
    """Each topic's likeliest words among those that may be shown, from the word-topic counts.

    Returns positions in the vocabulary, best first, as [num_topics, up to `number`].
    """
    shown = torch.from_numpy(~vocabulary.hidden).to(word_topic.device)
    weights = torch.where(shown, word_topic, -1)
    return weights.topk(min(number, int(shown.sum())), dim=1).indices.cpu().numpy()


def score_topics(
    tops: np.ndarray,
    vocabulary: Vocabulary,
    reference: Reference,
    options: CoherenceOptions,
    seed: int,
    device: torch.device,
) -> TopicScores:
    """Score the words that `top_words` gave in the reference, and random lists drawn by `seed`."""
    num_topics, size = tops.shape
    if size < 2:  # One word makes no pair to score.
        nothing = pd.DataFrame(np.nan, range(num_topics), options.measures)
        return TopicScores(nothing, nothing[:0], [[] for _ in tops])
    random, shown = np.random.default_rng(seed), np.flatnonzero(~vocabulary.hidden)
    baseline = [random.choice(shown, size, replace=False) for _ in range(options.random_topics)]
    topics = [[vocabulary.words[word] for word in words] for words in [*tops, *baseline]]

    windows = dict.fromkeys(WINDOWS[measure] for measure in options.measures)
    counter = Cooccurrence(topics, windows)
    batches = iter(reference(counter))
    with lanes_for(device) as lanes:
        # The reference may be a huge stream, so only one batch for each lane is read at a time.
        while some := list(islice(batches, lanes.size)):
            for counted in lanes.map(partial(counter.count, device=device), some):
                counter.add(counted)
    # Sessions of a few words leave a context window nothing to count in.
    countable = [measure for measure in options.measures if counter.totals[WINDOWS[measure]] > 0]
    scores = pd.DataFrame(
        {name: score(counter, name, [size] * len(topics), options).tolist() for name in countable},
        index=range(len(topics)),
    ).reindex(columns=options.measures)
    absent = (counter.counts(next(iter(windows))).diagonal(dim1=1, dim2=2) == 0).numpy()
    missing = [np.array(topics[at])[absent[at]].tolist() for at in range(num_topics)]
    return TopicScores(scores[:num_topics], scores[num_topics:], missing)

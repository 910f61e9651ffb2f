"""What a reader should know about the topics before trusting them."""

import numpy as np

from tdt_torch.pipeline.model import Model
from tdt_torch.text.corpus import Corpus
from tdt_torch.tracking.tracks import Tracks

MOST_NAMED = 10  # topics in one sentence


def notices(model: Model, tracks: Tracks) -> list[str]:
    """Sentences on topics that cannot be told apart, and on themes that the tracks never use."""
    names, sentences = np.array(tracks.labels, object), []
    reason, mend = (
        ("are described so alike that they cannot be told apart", "Merge them, or reword them")
        if model.settings.codebook
        else ("always come together, and may be swapped", "Merge them, or add sessions with one")
    )
    groups = model.tracker.twins.in_doubt() if model.tracker else []
    sentences += [f"{_listed(names[group])} {reason}. {mend}." for group in groups[:MOST_NAMED]]
    if len(groups) > MOST_NAMED:
        sentences.append(f"So do {len(groups) - MOST_NAMED:,} more sets of topics.")
    unused = names[np.bincount(tracks.topic, minlength=len(names))[: len(names)] == 0]
    if model.settings.codebook and len(unused):
        sentences.append(f"No turn was found to be about {_listed(unused, 'or')}.")
    return sentences


def other_words(corpus: Corpus, tracks: Tracks, number: int) -> list[str]:
    """Up to `number` words that may be shown, and that most set the talk in Other apart."""
    inside, everywhere = (
        (tracks.off_label & tracks.contentful) @ corpus.bags,
        corpus.bags.sum(axis=0),
    )
    expected = everywhere * inside.sum() / everywhere.sum()
    surprise = inside * np.log((inside + 1) / (expected + 1)) * ~corpus.vocabulary.hidden
    best = np.argsort(-surprise, kind="stable")[:number]
    return [corpus.vocabulary.words[word] for word in best if surprise[word] > 0]


def _listed(names: np.ndarray, joint: str = "and") -> str:
    quoted = [f"“{name}”" for name in names[:MOST_NAMED]]
    quoted += [f"{len(names) - MOST_NAMED:,} more"] * (len(names) > MOST_NAMED)
    return f" {joint} ".join(filter(None, [", ".join(quoted[:-1]), quoted[-1]]))

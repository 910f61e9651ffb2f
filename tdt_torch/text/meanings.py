"""What the tracker knows of each turn beside its counted words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from tdt_torch.text.encoders import Encoder
from tdt_torch.text.languages import language_of
from tdt_torch.text.options import TextOptions
from tdt_torch.text.tokens import Tokens, tokenise
from tdt_torch.text.vocabulary import Vocabulary, content_words, count_words


@dataclass(frozen=True)
class Meanings:
    """Rare words count here, since an encoder knows them though the corpus does not."""

    lengths: np.ndarray  # [num_turns], in content words
    asks: np.ndarray  # [num_turns], whether the turn holds a question
    vectors: np.ndarray | None  # [num_turns, num_dimensions], from the encoder if there is one
    phrases: csr_array | None = None  # from `count_phrases`

    def part(self, turns: np.ndarray) -> "Meanings":
        """The meanings of the marked turns."""
        vectors = None if self.vectors is None else self.vectors[turns]
        phrases = None if self.phrases is None else self.phrases[turns]
        return Meanings(self.lengths[turns], self.asks[turns], vectors, phrases)


def meanings_of(
    texts: Sequence[str],
    tokens: Tokens,
    vocabulary: Vocabulary,
    options: TextOptions,
    encoder: Encoder,
) -> Meanings:
    """The meanings of the texts, given their tokens."""
    words = content_words(tokens.types, vocabulary, options)
    if encoder.reads_greetings:
        greetings = language_of(vocabulary.language).greetings.intersection(tokens.types)
        words += sorted(greetings.difference(words))
    bags = count_words(tokens, words)
    asks = np.array(["?" in text or "？" in text or "؟" in text for text in texts], bool)
    return Meanings(bags.sum(axis=1), asks, encoder.vectors(texts, bags, words))


def described(
    texts: Sequence[str], vocabulary: Vocabulary, options: TextOptions, encoder: Encoder
) -> np.ndarray | None:
    """The vectors of labels' names or themes' descriptions. A code such as L7 gets 0."""
    tokens = tokenise(texts, language_of(vocabulary.language), drop_notes=False)
    return meanings_of(texts, tokens, vocabulary, options, encoder).vectors

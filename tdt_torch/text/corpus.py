"""Transcripts as the models see them: counted words, with curated labels."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from tdt_torch.text.meanings import Meanings
from tdt_torch.text.options import TextOptions
from tdt_torch.text.tokens import Tokens
from tdt_torch.text.vocabulary import Vocabulary
from tdt_torch.transcripts.codebook import Codebook
from tdt_torch.transcripts.options import LabelOptions
from tdt_torch.transcripts.tables import Transcripts


@dataclass(frozen=True)
class Corpus:
    """What `prepare` returns. It keeps the options that shaped it, for a model to save."""

    transcripts: Transcripts
    label_options: LabelOptions
    text_options: TextOptions
    encoder: str
    codebook: Codebook | None
    label_renames: dict[str, str]
    digests: dict[str, str]  # of each part of the transcripts, as they were read
    tokens: Tokens
    vocabulary: Vocabulary
    bags: csr_array  # [num_turns, num_words]
    contentful: np.ndarray  # [num_turns], false for Meaningless talk
    meanings: Meanings
    label_vectors: dict[str, np.ndarray]  # of each label's name and description, if encoded

    def part(self, sessions: np.ndarray, words: np.ndarray) -> "Corpus":
        """The marked sessions in the numbered words, to train or track on. `tokens` is uncut."""
        whole = self.transcripts
        kept = sessions[whole.turns["session"]]
        turns = whole.turns[kept].reset_index(drop=True)
        turns["session"] = (sessions.cumsum() - 1)[turns["session"]]
        vocabulary = replace(
            self.vocabulary,
            words=[self.vocabulary.words[word] for word in words],
            hidden=self.vocabulary.hidden[words],
        )
        return replace(
            self,
            transcripts=replace(
                whole, turns=turns, sessions=whole.sessions[sessions].reset_index(drop=True)
            ),
            vocabulary=vocabulary,
            bags=self.bags[kept][:, words],
            contentful=self.contentful[kept],
            meanings=self.meanings.part(kept),
        )

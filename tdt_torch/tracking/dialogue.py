"""Sessions as the tracker sees them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from tdt_torch.plda.topics import Topics
from tdt_torch.text.corpus import Corpus
from tdt_torch.text.meanings import Meanings
from tdt_torch.transcripts.tables import ROLES

FULL_TURN = 8  # content words; a longer turn mostly goes on about the same thing
EDGE_TURNS = 2.0  # greetings and goodbyes take about this many turns
# A kind of turn is a role, whether it asks, and one of four sizes: a back-channel, a turn with
# under 2 content words, one with under 5, and a longer one.
LENGTH_CUTS, NUM_SIZES = (2, 5), 4
NUM_KINDS = len(ROLES) * 2 * NUM_SIZES
FIRST, PADDING = NUM_KINDS, NUM_KINDS + 1  # a session's first turn, and the place past its last


@dataclass(frozen=True)
class Dialogue:
    """Turns are grouped by session, in order."""

    bags: csr_array  # [num_turns, num_words]
    meanings: Meanings
    contentful: np.ndarray  # [num_turns], false for Meaningless talk
    roles: np.ndarray  # [num_turns]
    starts: np.ndarray  # [num_sessions + 1], where each session's turns begin
    label_slots: np.ndarray  # [num_sessions, most labels], padded with -1
    # A live session is seen a piece at a time, after this many turns, and its end is not known.
    turns_before: int | None = None

    @classmethod
    def of(cls, corpus: Corpus, topics: Topics) -> "Dialogue":
        """The corpus's turns, with its sessions' labels numbered as in `topics`."""
        transcripts = corpus.transcripts
        roles = transcripts.turns["role"].to_numpy(np.int64)
        slots = topics.label_slots(transcripts.sessions["labels"])
        return cls(
            corpus.bags, corpus.meanings, corpus.contentful, roles, transcripts.starts, slots
        )

    @property
    def terms(self) -> csr_array:
        """What the word tables count: the bags, or their words in phrases if there are any."""
        return self.bags if self.meanings.phrases is None else self.meanings.phrases

    @property
    def labelled(self) -> np.ndarray:
        """[num_sessions], whether each has a label."""
        return (self.label_slots >= 0).sum(axis=1) > 0

    @cached_property
    def sessions(self) -> np.ndarray:
        """[num_turns], each turn's session."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    @cached_property
    def positions(self) -> np.ndarray:
        """[num_turns], how many turns of its session came before each."""
        return np.arange(len(self.roles)) - self.starts[self.sessions] + (self.turns_before or 0)

    @cached_property
    def weights(self) -> np.ndarray:
        """[num_turns], from 0 to 1: how much each turn can show. Noise falls as a square root."""
        return np.sqrt(np.minimum(self.meanings.lengths / FULL_TURN, 1), dtype=np.float32)

    @cached_property
    def edges(self) -> np.ndarray:
        """[num_turns]: 1 at a session's first and last turn, and falling to 0 toward its middle."""
        distance = self.positions
        if self.turns_before is None:
            distance = np.minimum(distance, np.diff(self.starts)[self.sessions] - 1 - distance)
        return np.exp(-np.minimum(distance / EDGE_TURNS, 30), dtype=np.float32)

    @cached_property
    def kinds(self) -> np.ndarray:
        """[num_turns], each turn's kind. The chance of a change of topic is learned for each."""
        size = self.contentful * (1 + np.searchsorted(LENGTH_CUTS, self.meanings.lengths, "right"))
        kinds = (2 * self.roles + self.meanings.asks) * NUM_SIZES + size
        return np.where(self.positions == 0, FIRST, kinds)

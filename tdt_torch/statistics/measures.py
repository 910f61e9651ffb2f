"""The measures of a conversation, each a ratio of two counts of turns.

They are defined once, here, for any topics: the tracker's likeliest, its draws or a coder's.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from tdt_torch.statistics.moves import PARTIES, Moves
from tdt_torch.tracking.tracks import Tracks
from tdt_torch.transcripts.tables import ROLES

ALL_TOPICS = "All topics"
BOTH = "both"  # the role of a topic's share


class Marks(NamedTuple):
    """The turns that can count toward one role's measure, and how each does on each path."""

    role: str
    measure: str
    turn: np.ndarray  # [num_marks]
    deciding: tuple[np.ndarray, ...]  # each [num_marks]: the turns whose topics decide a mark
    topic: np.ndarray  # [num_paths, num_marks], the topic that a mark is filed under
    part: np.ndarray  # [num_paths, num_marks]
    whole: np.ndarray  # [num_paths, num_marks]

    def only(self, kept: np.ndarray) -> "Marks":
        """The marks for which `kept` is true."""
        deciding = tuple(turns[kept] for turns in self.deciding)
        by_path = (cells[:, kept] for cells in (self.topic, self.part, self.whole))
        return Marks(self.role, self.measure, self.turn[kept], deciding, *by_path)


def posterior_paths(tracks: Tracks) -> np.ndarray:
    """[num_paths, num_turns]: the tracker's draws or, where it has none, its likeliest topics."""
    if tracks.draws is None:
        return tracks.topic[None]
    return tracks.draws[0] if tracks.draws.ndim == 3 else tracks.draws


def mark(moves: Moves, paths: np.ndarray) -> Iterator[Marks]:
    """Each role's measures and then the topics' shares, on topics of [num_paths, num_turns].

    `switch` goes by the topic left; `followed` and `lead` go by the topic brought in.
    """
    earlier, now, reply = (paths[:, turns] for turns in (moves.earlier, moves.turn, moves.reply))
    switched, answered = now != earlier, moves.reply >= 0
    followed = switched & (reply == now)
    pair, triple = (moves.earlier, moves.turn), (moves.earlier, moves.turn, moves.reply)
    for role in PARTIES:
        name, own, every = ROLES[role], moves.role == role, np.broadcast_to(True, now.shape)
        yield Marks(name, "switch", moves.turn, pair, earlier, switched, every).only(own)
        yield Marks(name, "followed", moves.turn, triple, now, followed, switched).only(
            own & answered
        )
        yield Marks(name, "lead", moves.turn, triple, now, followed & own, followed).only(answered)
    topic = paths[:, moves.contentful]
    every = np.broadcast_to(True, topic.shape)
    yield Marks(BOTH, "share", moves.contentful, (moves.contentful,), topic, every, every)


def tally(marks: Marks, cells: np.ndarray, shape: tuple[int, int]) -> tuple[csr_array, csr_array]:
    """The part and the whole, as means over the paths. `cells` gives each turn's session, say.

    For a `shape` of (num_topics, num_cells), both are [1 + num_topics, num_cells]. Row 0 is all
    topics, and row 1 + k is topic k.
    """
    cell = cells[marks.turn]

    def by_topic(marked: np.ndarray) -> csr_array:
        counts = csr_array(shape)
        for chosen, topic in zip(marked, marks.topic, strict=True):
            counts += csr_array((np.ones(chosen.sum()), (topic[chosen], cell[chosen])), shape)
        return counts / len(marked)

    part = by_topic(marks.part)
    if marks.measure == "share":
        # Each topic's share is out of all the turns, and there is no share of all topics.
        nothing, turns = csr_array((1, shape[1])), csr_array(part.sum(axis=0)[None])
        whole = csr_array(np.ones((shape[0], 1))) @ turns
        return vstack([nothing, part], "csr"), vstack([nothing, whole], "csr")
    return _with_total(part), _with_total(by_topic(marks.whole))


def _with_total(by_topic: csr_array) -> csr_array:
    return vstack([csr_array(by_topic.sum(axis=0)[None]), by_topic], "csr")

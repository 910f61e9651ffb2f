"""The measures of a conversation, each a ratio of two counts of turns.

They are defined once, here, for any topics: the tracker's likeliest, its draws or a coder's.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tdt_torch.statistics.moves import Moves
from tdt_torch.tracking.tracks import Tracks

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
    return tracks.topic[None] if tracks.draws is None else tracks.draws


def mark(moves: Moves, paths: np.ndarray) -> Iterator[Marks]:
    """Each role's measures and then the topics' shares, on topics of [num_paths, num_turns].

    `switch` goes by the topic left; `followed` and `lead` go by the topic brought in.
    """
    earlier, now, reply = (paths[:, turns] for turns in (moves.earlier, moves.turn, moves.reply))
    switched, answered = now != earlier, moves.reply >= 0
    followed = switched & (reply == now)
    pair, triple = (moves.earlier, moves.turn), (moves.earlier, moves.turn, moves.reply)
    for party, name in enumerate(moves.parties):
        own, every = moves.role == party, np.broadcast_to(True, now.shape)
        yield Marks(name, "switch", moves.turn, pair, earlier, switched, every).only(own)
        yield Marks(name, "followed", moves.turn, triple, now, followed, switched).only(
            own & answered
        )
        yield Marks(name, "lead", moves.turn, triple, now, followed & own, followed).only(answered)
    topic = paths[:, moves.contentful]
    every = np.broadcast_to(True, topic.shape)
    yield Marks(BOTH, "share", moves.contentful, (moves.contentful,), topic, every, every)


def tally(marks: Marks, cells: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The part and the whole, as means over the paths. `cells` gives each turn's session, say.

    For a `shape` of (num_topics, num_cells), the result is [2, 1 + num_topics, num_cells]. Row 0 is
    all topics, and row 1 + k is topic k.
    """
    places = (marks.topic + 1) * np.int64(shape[1]) + cells[marks.turn]
    size = (1 + shape[0]) * shape[1]
    counts = [np.bincount(places[marked], minlength=size) for marked in (marks.part, marks.whole)]
    halves = np.reshape(counts, (2, -1, shape[1])) / len(places)
    if marks.measure == "share":
        # Each topic's share is out of all the turns, and there is no share of all topics.
        halves[1, 1:] = halves[1].sum(axis=0)
    else:
        halves[:, 0] = halves.sum(axis=1)
    return halves

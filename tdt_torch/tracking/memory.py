"""What each training turn taught, so that a session can be judged without its own lesson later.

A session is known again by its turns' words, and not by a hash of the whole. So it is still known
after a word is mended or a turn is added, and its other turns keep their topics.
"""

import hashlib
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import torch
from scipy.sparse import csr_array

from tdt_torch.tracking.batches import Batch
from tdt_torch.tracking.dialogue import Dialogue
from tdt_torch.tracking.evidence import Lesson

SAME_SESSION = 0.5  # the share of a session's words that must be in turns of one training session


@dataclass(frozen=True)
class Memory:
    """A row for each turn of the training corpus."""

    keys: np.ndarray  # [num_turns], a hash of the turn's words, or 0 if it has none
    sessions: np.ndarray  # [num_turns]
    taught: csr_array  # [num_turns, num_states], the `Lesson`
    # A model of format 1 kept no turn's words. Its key is the session's hash plus the turn's place.
    by_whole_session: bool = False

    @classmethod
    def of(cls, dialogue: Dialogue, taught: csr_array) -> Self:
        """The memory of what the dialogue's turns taught."""
        return cls(_keys(dialogue), dialogue.sessions.astype(np.int32), taught)

    @classmethod
    def empty(cls, num_states: int) -> Self:
        """A memory to which every session is new."""
        nothing = csr_array((0, num_states), dtype=np.float32)
        return cls(np.zeros(0, np.int64), np.zeros(0, np.int32), nothing)

    def rows(self, dialogue: Dialogue) -> np.ndarray:
        """[num_turns]: the row that each turn was in training, or -1."""
        sessions = dialogue.sessions
        if self.by_whole_session:
            keys = session_hashes(dialogue)[sessions] + dialogue.positions
        else:
            keys = _keys(dialogue)
        if np.array_equal(sessions, self.sessions) and np.array_equal(keys, self.keys):
            return np.arange(len(keys))
        known, worded = np.flatnonzero(self.keys), np.flatnonzero(keys)
        words = dialogue.bags.sum(axis=1)

        # Each turn that only one training session has votes for that session.
        holders = pd.DataFrame({"key": self.keys[known], "was": self.sessions[known]})
        holders = holders.drop_duplicates().drop_duplicates("key", keep=False)
        votes = pd.DataFrame({"key": keys, "session": sessions, "words": words}).merge(holders)
        votes = votes.groupby(["session", "was"])["words"].sum().sort_values(kind="stable")
        was = np.full(len(dialogue.starts) - 1, -1)
        was[votes.index.get_level_values("session")] = votes.index.get_level_values("was")

        old = _numbered(self.keys[known], self.sessions[known], self.sessions[known])
        new = _numbered(keys[worded], was[sessions[worded]], sessions[worded])
        rows = np.full(len(keys), -1)
        rows[worded] = np.append(known, -1)[old.get_indexer(new)]
        found = np.bincount(sessions, words * (rows >= 0), len(was))
        rows[(found < SAME_SESSION * np.bincount(sessions, words, len(was)))[sessions]] = -1
        return self._with_edited(rows, sessions)

    def lesson(self, batch: Batch, rows: np.ndarray) -> Lesson | None:
        """What a batch's turns taught, given their `rows`. None if all are new."""
        rows = np.where(batch.turns < 0, -1, rows[batch.turns]).ravel()
        if (rows < 0).all():
            return None
        states = np.tile(batch.by_tile(batch.states).cpu().numpy(), (len(batch.turns), 1))
        about = self.taught[np.repeat(rows, states.shape[1]), states.ravel()].reshape(states.shape)
        about = torch.from_numpy(about * (rows >= 0)[:, None]).unflatten(0, batch.turns.shape)
        is_state = batch.is_theme.index_fill(1, batch.states.new_tensor(-1), True)
        return Lesson(about.to(batch.device) * batch.by_tile(is_state))

    def _with_edited(self, rows: np.ndarray, sessions: np.ndarray) -> np.ndarray:
        """A turn that was not found takes the row that its neighbours leave free for it."""
        offsets = pd.Series(np.where(rows < 0, np.nan, rows - np.arange(len(rows))))
        was = pd.Series(np.where(rows < 0, np.nan, np.append(self.sessions, -1)[rows]))
        offsets, was = (
            known.groupby(sessions).ffill().groupby(sessions).bfill() for known in (offsets, was)
        )
        beside = (offsets + np.arange(len(rows))).fillna(-1).to_numpy(int).clip(-1, len(self.keys))
        is_free = (np.append(self.sessions, -1)[beside] == was.to_numpy()) & ~np.isin(beside, rows)
        return np.where(is_free, beside, rows)


def session_hashes(dialogue: Dialogue) -> np.ndarray:
    """[num_sessions]: the hash that format 1 saved of each session's counted words and labels."""
    bags, starts, hashes = dialogue.bags, dialogue.starts, []
    for labels, first, end in zip(dialogue.label_slots, starts[:-1], starts[1:], strict=True):
        ends = bags.indptr[first : end + 1]
        entries = slice(ends[0], ends[-1])
        parts = [labels[labels >= 0], ends - ends[0], bags.indices[entries], bags.data[entries]]
        content = np.concatenate(parts, dtype="<f8").tobytes()
        hashes.append(hashlib.blake2b(content, digest_size=8).digest())
    return np.frombuffer(b"".join(hashes), "<i8")


def _keys(dialogue: Dialogue) -> np.ndarray:
    """The sum of a scrambled number for each word of a turn (SplitMix64's mixing step)."""
    salts = np.arange(1, dialogue.bags.shape[1] + 1, dtype=np.uint64)
    for factor in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        salts *= np.uint64(factor)
        salts ^= salts >> np.uint64(30)
    return (dialogue.bags.astype(np.uint64) @ salts).view(np.int64)


def _numbered(keys: np.ndarray, was: np.ndarray, sessions: np.ndarray) -> pd.MultiIndex:
    """Turns by their training session, their words, and how often their session has said those."""
    repeats = pd.Series(keys).groupby([sessions, keys]).cumcount()
    return pd.MultiIndex.from_arrays([was, keys, repeats])

"""The contentful turns, each linked to the one before it, looking through back-channels."""

from typing import NamedTuple

import numpy as np

from tdt_torch.transcripts.tables import COUNSELOR, PATIENT, THIRD_PARTY, Transcripts

PARTIES = (PATIENT, COUNSELOR)


class Moves(NamedTuple):
    """A move is a contentful turn that has an earlier one to stay with or switch from."""

    turn: np.ndarray
    earlier: np.ndarray  # the last contentful turn, by either role
    reply: np.ndarray  # the partner's next contentful turn, or -1
    session: np.ndarray
    role: np.ndarray
    contentful: np.ndarray  # every contentful turn, whether it is a move or not


def find_moves(transcripts: Transcripts, contentful: np.ndarray) -> Moves:
    """The moves among the turns that `contentful` marks."""
    sessions, roles = (transcripts.turns[name].to_numpy(np.int64) for name in ("session", "role"))
    stretches = sessions + np.cumsum(roles == THIRD_PARTY)  # nothing crosses a third party
    turns = np.flatnonzero(contentful & (roles != THIRD_PARTY))
    linked = np.diff(stretches[turns], prepend=-1) == 0

    # A run is one speaker's contentful turns in a row. The next run's first turn replies to it.
    opens_run = ~linked | (np.diff(roles[turns], prepend=-1) != 0)
    openers = np.append(np.where(linked, turns, -1)[opens_run], -1)
    reply = openers[np.cumsum(opens_run)]
    moves = np.flatnonzero(linked)
    turn = turns[moves]
    spoken = np.flatnonzero(contentful)
    return Moves(turn, turns[moves - 1], reply[moves], sessions[turn], roles[turn], spoken)

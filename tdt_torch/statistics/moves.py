"""The contentful turns, each linked to the one before it, looking through back-channels."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from tdt_torch.transcripts.tables import ROLES, THIRD_PARTY, Transcripts


class Moves(NamedTuple):
    """A move is a contentful turn that has an earlier one to stay with or switch from."""

    turn: np.ndarray
    earlier: np.ndarray  # the last contentful turn, by any party
    reply: np.ndarray  # the next contentful turn by another party, or -1
    session: np.ndarray
    role: np.ndarray  # a position in `parties`
    parties: list[str]  # the two roles, or their single speakers
    contentful: np.ndarray  # every contentful turn, whether it is a move or not

    def emptied(self) -> "Moves":
        """The same parties and contentful turns, with no moves."""
        columns = ("turn", "earlier", "reply", "session", "role")
        return self._replace(**{name: getattr(self, name)[:0] for name in columns})


def find_moves(transcripts: Transcripts, contentful: np.ndarray) -> Moves:
    """The two roles' moves, among the turns that `contentful` marks."""
    roles = transcripts.turns["role"].to_numpy(np.int64)
    return _moves(transcripts, contentful, roles, list(ROLES[:THIRD_PARTY]))


def speakers_moves(transcripts: Transcripts, contentful: np.ndarray) -> Moves | None:
    """Each speaker's moves, in the sessions where a role has several. None if there is none."""
    turns = transcripts.turns
    party = (turns["role"] != THIRD_PARTY).to_numpy()
    voices = turns[party].groupby(["session", "role"])["speaker"].nunique()
    several = np.isin(turns["session"], voices[voices > 1].reset_index()["session"])
    if not several.any():
        return None
    speakers = speaker_names(transcripts)
    parties = speakers[several & party].remove_unused_categories().categories.tolist()
    codes = speakers.set_categories(parties).codes
    return _moves(transcripts, contentful & several, codes, parties)


def speaker_names(transcripts: Transcripts) -> pd.Categorical:
    """Each turn's speaker by role and number, such as `patient 2`."""
    roles, numbers = (transcripts.turns[name].to_numpy(np.int64) for name in ("role", "speaker"))
    most = numbers.max()
    names = [f"{role} {number}" for role in ROLES for number in range(1, most + 1)]
    return pd.Categorical.from_codes(roles * most + numbers - 1, names)


def _moves(
    transcripts: Transcripts, contentful: np.ndarray, party: np.ndarray, parties: list[str]
) -> Moves:
    sessions, roles = (transcripts.turns[name].to_numpy(np.int64) for name in ("session", "role"))
    stretches = sessions + np.cumsum(roles == THIRD_PARTY)  # Nothing crosses a third party.
    turns = np.flatnonzero(contentful & (roles != THIRD_PARTY))
    linked = np.diff(stretches[turns], prepend=-1) == 0

    # A run is one party's contentful turns in a row. The next run's first turn replies to it.
    opens_run = ~linked | (np.diff(party[turns], prepend=-1) != 0)
    openers = np.append(np.where(linked, turns, -1)[opens_run], -1)
    reply = openers[np.cumsum(opens_run)]
    moves = np.flatnonzero(linked)
    turn, spoken = turns[moves], np.flatnonzero(contentful)
    return Moves(turn, turns[moves - 1], reply[moves], sessions[turn], party[turn], parties, spoken)

"""What every reader ends in."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

ROLES = ("patient", "counselor", "other")
PATIENT, COUNSELOR, THIRD_PARTY = range(3)


@dataclass(frozen=True, eq=False)
class Transcripts:
    """Sessions and their turns.

    `turns` is grouped by session, in speaking order, with a default index:

        session   position of the turn's session in `sessions`
        turn      1, 2, ... within the session
        role      position in ROLES
        speaker   1, 2, ... among the session's speakers in that role; a person keeps one number
                  throughout the study, so a session that someone misses can skip theirs
        text      as transcribed
        gold      a coder's topic, or ""
        start     seconds into the recording, or NaN
        row       sorting by it gives the input's order, in which sessions may interleave

    `sessions` and `metadata` have a row for each session, in the same order:

        session   the user's id
        labels    a tuple of names
        from_file whether the id is a file's name, and so perhaps a person's
    """

    turns: pd.DataFrame
    sessions: pd.DataFrame
    metadata: pd.DataFrame
    label_kinds: dict[str, str] = field(default_factory=dict)  # "subject", "symptom" or "label"
    speaker_names: frozenset[str] = frozenset()  # speakers that are not a usual word for a role
    left_out: dict[str, int] = field(default_factory=dict)  # counts by reason; names nobody

    @property
    def starts(self) -> np.ndarray:
        """[num_sessions + 1], where each session's turns begin."""
        return np.searchsorted(self.turns["session"], np.arange(len(self.sessions) + 1))

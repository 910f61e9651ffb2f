"""Who takes part in each session: each speaker's role, and a number in place of the name."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tdt_torch.errors import require
from tdt_torch.transcripts.roles import SPEECH, UNKNOWN, GivenRole
from tdt_torch.transcripts.session_tables import SessionIndex
from tdt_torch.transcripts.speakers import (
    RELATIVE,
    Person,
    person,
    plain_key,
    speaker_key,
    usual_role,
)
from tdt_torch.transcripts.tables import COUNSELOR, PATIENT, THIRD_PARTY

_RoleTable = dict[tuple[int | None, str], int]  # by session, or None for all, and speaker's key


@dataclass(frozen=True)
class Cast:
    role: np.ndarray  # of each turn; UNKNOWN where the user must be asked
    number: np.ndarray  # of each turn's speaker, among the session's speakers in that role
    families: list[int]  # the sessions whose patients are a wife, a father or the like


def find_cast(turns: pd.DataFrame, names: list[str], given: Iterable[GivenRole]) -> Cast:
    """Decide roles by the user's table, else by a usual word, and never by a guess.

    `turns` has the columns `session`, `name` and `stated`, which is what a table's `role` column
    says of the speaker. `names` holds the sessions' ids, and `given` the rows of the roles table.
    """
    table = _role_table(given, SessionIndex(names))
    columns = ["session", "name", "stated"]
    member = turns.groupby(columns, sort=False).ngroup().to_numpy()
    members = turns[columns].iloc[np.unique(member, return_index=True)[1]]
    roles: list[int] = []
    people: list[tuple[int, Person]] = []
    families = []
    sessions, speakers, words = (members[column].tolist() for column in columns)
    starts = np.searchsorted(sessions, np.arange(len(names) + 1)).tolist()
    for session in range(len(names)):
        here = slice(starts[session], starts[session + 1])
        found = _roles(session, speakers[here], words[here], table)
        # A speaker of unknown role may yet turn out to be the patient, such as a child.
        is_family = RELATIVE in found and PATIENT not in found and UNKNOWN not in found
        families += [session] * is_family
        found = [(PATIENT if is_family else THIRD_PARTY) if r == RELATIVE else r for r in found]
        roles += found
        people += zip(found, _people(speakers[here], found), strict=True)
    numbers = np.array(_numbers(sessions, people), dtype=np.int32)
    return Cast(np.array(roles, dtype=np.int8)[member], numbers[member], families)


def _role_table(given: Iterable[GivenRole], index: SessionIndex) -> _RoleTable:
    table: _RoleTable = {}
    for row in given:
        role = None if row.role == SPEECH else usual_role(row.role)
        if role is None:
            continue
        sessions: list[int | None] = [*index.find(row.session)] if row.session else [None]
        require(len(sessions) <= 1, f"{row.place}: fits several sessions. Write the id in full.")
        for session in sessions:
            require(
                table.setdefault((session, speaker_key(row.speaker)), role) == role,
                f"{row.place}: gives a speaker a second, different role. Keep one.",
            )
    return table


def _roles(session: int, speakers: list[str], words: list[str], table: _RoleTable) -> list[int]:
    keys = [speaker_key(speaker) for speaker in speakers]
    roles: list[int | None] = []
    initials = []
    for key, word in zip(keys, words, strict=True):
        spellings = (key, plain_key(key), speaker_key(word)) if table else ()
        rows = [(scope, k) for k in spellings for scope in (session, None) if (scope, k) in table]
        usual = usual_role(word or key) if word or key else THIRD_PARTY
        roles.append(table[rows[0]] if rows else usual)
        if not rows and not word and re.fullmatch(r"p ?\d*", key):
            initials.append(len(roles) - 1)
    # Beside another patient and no counselor, P may be a psychologist, or P1 just the first person.
    if (
        COUNSELOR not in roles
        and len({k for k, r in zip(keys, roles, strict=True) if r == PATIENT}) > 1
    ):
        roles = [None if i in initials else role for i, role in enumerate(roles)]
    by_company = {}
    # C is the client beside a therapist and the counselor beside a patient. Beside P, who may be
    # a psychologist, it could be either.
    if (PATIENT in roles) != (COUNSELOR in roles) and "p" not in keys:
        by_company["c"] = COUNSELOR if PATIENT in roles else PATIENT
    if PATIENT in roles and COUNSELOR not in roles:
        by_company["co"] = COUNSELOR  # Japanese transcripts set Co beside Cl.
    if set(keys) == {"ellie", "participant"}:  # Ellie is DAIC-WOZ's interviewer.
        by_company["ellie"] = COUNSELOR
    return [
        by_company.get(key, UNKNOWN) if role is None else role
        for key, role in zip(keys, roles, strict=True)
    ]


def _people(speakers: list[str], roles: list[int]) -> list[Person]:
    """`Client (laughing)` is the session's `Client`. With no plain one, `Client (Ann)` is Ann."""
    short = {PATIENT: "patient", COUNSELOR: "therapist"}
    found = [
        who._replace(word=short.get(role, "c")) if who.word == "c" else who
        for who, role in zip(map(person, speakers), roles, strict=True)
    ]
    return [plain if (plain := who._replace(aside="")) in found else who for who in found]


def _numbers(sessions: list[int], people: list[tuple[int, Person]]) -> list[int]:
    """Give each person, for the whole study, the lowest number that is free in all their sessions.

    So a husband who is patient 2 beside his wife is also patient 2 when he comes alone.
    """
    attends = defaultdict(set)
    for session, who in zip(sessions, people, strict=True):
        attends[who].add(session)
    taken: dict[tuple[int, int], set[int]] = defaultdict(set)
    numbers = {}
    for who in sorted(attends, key=lambda who: (who[1].number, -len(attends[who]))):
        places = [taken[session, who[0]] for session in attends[who]]
        used = set().union(*places)
        numbers[who] = min(set(range(1, len(used) + 2)) - used)
        for place in places:
            place.add(numbers[who])
    return [numbers[who] for who in people]

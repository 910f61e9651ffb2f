"""The user's table of roles: reading it, and asking for one."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import pandas as pd

from tdt_torch.csv_files import csv_text, from_spreadsheet_text
from tdt_torch.errors import InputError, require
from tdt_torch.transcripts.sheets import Sheet
from tdt_torch.transcripts.speakers import (
    RELATIVE,
    is_anonymous,
    plain_key,
    speaker_key,
    usual_role,
)
from tdt_torch.transcripts.spelling import fold
from tdt_torch.transcripts.tables import ROLES

UNKNOWN = -1
SPEECH = "speech"  # the user's word for a "speaker" that is only words before a colon


class RolesNeeded(InputError):
    """Some speakers have no role. `table` is for the user to fill in; the message names nobody."""

    def __init__(self, message: str, table: pd.DataFrame) -> None:
        super().__init__(message)
        self.table = table

    def __reduce__(self) -> tuple[type, tuple[str, pd.DataFrame]]:
        return RolesNeeded, (str(self), self.table)  # a multirun's workers send errors home


@dataclass(frozen=True)
class GivenRole:
    session: str  # empty for all
    speaker: str
    role: str  # one of ROLES, a word such as `wife`, or SPEECH
    place: str


def read_roles(sheet: Sheet) -> list[GivenRole]:
    """The rows of a roles table that are filled in."""
    given = []
    rows = zip(sheet.cells("session"), sheet.cells("person"), sheet.cells("role"), strict=True)
    for index, (session, speaker, word) in enumerate(rows):
        if not word:
            continue
        place, role = sheet.place(index), usual_role(word)
        require(bool(speaker), f"{place}: has a role and no speaker. Fill in the speaker.")
        require(
            role is not None or fold(word) == SPEECH,
            f"{place}: the role must be patient, counselor or other.",
        )
        session, speaker = from_spreadsheet_text(session), from_spreadsheet_text(speaker)
        word = SPEECH if role is None else word if role == RELATIVE else ROLES[role]
        given.append(GivenRole(session, speaker, word, place))
    return given


def personal_names(speakers: Iterable[str]) -> frozenset[str]:
    """The speakers that may be a person's name, with the Ann of `Therapist (Ann)`."""
    names: set[str] = set()
    for speaker in speakers:
        if usual_role(speaker) is not None:
            names.update(name for name in re.findall(r"\(([^()]+)\)", speaker) if name.istitle())
        elif speaker:
            names.add(speaker)
    return frozenset(names)


def request_roles(turns: pd.DataFrame, names: list[str], given: list[GivenRole]) -> RolesNeeded:
    """The error that asks about the speakers of UNKNOWN role, with evidence that quotes no speech.

    `turns` has each speaker's `name`, and `names` the sessions' ids. The `given` rows are repeated.
    """
    turns = turns[turns["session"].isin(turns["session"][turns["role"] == UNKNOWN])]
    company = turns[["session", "role"]].drop_duplicates().groupby("session")["role"].agg(frozenset)
    words = turns["text"].str.count(" ") + (turns["text"] != "")
    # `Ann (laughing)` is asked about as Ann, if there is a plain Ann.
    spelt = {speaker_key(name): name for name in reversed(turns["name"].unique().tolist())}
    keys = {key: plain_key(key) if plain_key(key) in spelt else key for key in spelt}
    turns = turns.assign(
        key=turns["name"].map(speaker_key).map(keys),
        words=words,
        all_words=words.groupby(turns["session"]).transform("sum"),
        asks=turns["text"].str.contains("?", regex=False),
        opens=turns["turn"] == 1,
    )[turns["role"] == UNKNOWN]
    parts = turns.groupby(["session", "key"], sort=False).agg(
        turns=("turn", "size"),
        words=("words", "sum"),
        all_words=("all_words", "first"),
        asks=("asks", "sum"),
        opens=("opens", "sum"),
    )
    parts = parts.reset_index().assign(name=lambda parts: [names[i] for i in parts["session"]])
    parts["scope"] = parts["name"].where(_may_change_places(parts, company), "")
    groups = parts.groupby(["scope", "key"], sort=False)
    totals = groups[["turns", "words", "all_words", "asks", "opens"]].sum()
    asked = pd.DataFrame(
        {
            "session": groups["scope"].first(),
            "speaker": groups["key"].first().map(spelt),
            "role": "",
            "turns": totals["turns"],
            "share_of_words": (totals["words"] / totals["all_words"].clip(lower=1)).round(2),
            "share_of_turns_that_ask": (totals["asks"] / totals["turns"]).round(2),
            "sessions_opened": totals["opens"],
            "sessions": groups.size(),
            "appears_in": groups["name"].agg(lambda names: "; ".join(names.iloc[:5])),
        }
    ).astype(object)
    rows = dict.fromkeys((row.session, row.speaker, row.role) for row in given)
    filled = pd.DataFrame(list(rows), columns=["session", "speaker", "role"], dtype=object)
    return RolesNeeded(
        f"Speakers of unknown role: {len(asked):,}. Give each its role (patient, counselor or "
        "other) in a table, as data.roles.",
        pd.concat([asked, filled], ignore_index=True).fillna(""),
    )


def _may_change_places(parts: pd.DataFrame, company: pd.Series) -> pd.Series:
    """Whether each speaker may be someone else in each session, and so needs a row for each.

    A program numbers its speakers, or letters them from A, in the order in which it hears them.
    A name or an initial such as `D` is one role throughout. `company` has each session's roles.
    """
    key, session = parts["key"], parts["session"]
    lettered = session.isin(set(session[key == "a"]) & set(session[key == "b"]))
    numbered = key.map(is_anonymous) | key.str.fullmatch(r"\D+\d\d?")
    counted = numbered & (lettered | ~key.str.fullmatch("[a-z]"))
    # So is a session's one stranger, if the others' roles are always the same.
    roles = session.map(company)
    settled = ~session.duplicated(keep=False) & (roles.map(len) > 1)
    same = settled.groupby(key).transform("all") & (roles.groupby(key).transform("nunique") == 1)
    return counted & ~same


def write_roles_request(error: RolesNeeded, folder: Path | None = None) -> Path:
    """Write the table to fill in as roles.csv, or roles-2.csv and so on, in the current folder."""
    content = "".join(csv_text(error.table)).encode("utf-8-sig")  # Excel needs the mark
    folder = folder or Path.cwd()
    numbers = count(1)
    while True:
        number = next(numbers)
        path = folder / ("roles.csv" if number == 1 else f"roles-{number}.csv")
        try:
            with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(content)
            return path
        except FileExistsError:
            if path.is_file() and os.access(path, os.R_OK) and path.read_bytes() == content:
                return path  # the same request, still unanswered
        except OSError as failure:
            raise InputError(
                f"{error} It cannot be written in {folder} ({failure.strerror}): "
                "run from a folder that you can write to."
            ) from None

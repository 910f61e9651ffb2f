"""A study's design: how its sessions nest, and what they are to be related to."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from tdt_torch.errors import require
from tdt_torch.statistics.columns import (
    categories,
    column_named,
    groups_in,
    holds_dates,
    numbers_in,
)
from tdt_torch.statistics.options import StatisticsOptions
from tdt_torch.statistics.resampling import MIN_UNITS
from tdt_torch.text.headings import CLIENTS, heading_words, names_one_of
from tdt_torch.transcripts.spelling import fold

THERAPISTS = frozenset("therapist psychotherapist counselor counsellor clinician".split())


class Level(NamedTuple):
    name: str
    units: np.ndarray  # [num_sessions], numbered from 0

    @property
    def size(self) -> int:
        return int(self.units.max()) + 1


class Term(NamedTuple):
    """A number for each session, which the measures are related to."""

    name: str
    values: np.ndarray  # [num_sessions], NaN where it is missing
    step: str  # what one of it is called


@dataclass(frozen=True)
class Design:
    options: StatisticsOptions
    levels: list[Level]  # outermost first; the last is the sessions themselves
    groups: pd.Categorical | None = None
    outcome: Term | None = None
    time: Term | None = None

    @property
    def independent(self) -> Level:
        """The units that intervals and tests go over: the outermost of which there are enough.

        With too few therapists, the results are about these therapists and go over their clients.
        """
        named = [level for level in self.levels[:-1] if level.size > 1] or self.levels[-1:]
        return next((level for level in named if level.size >= MIN_UNITS), named[-1])

    @property
    def outermost(self) -> Level:
        """The largest units that the sessions can be divided among."""
        return next((level for level in self.levels if level.size > 1), self.levels[-1])


def study_design(
    metadata: pd.DataFrame,
    options: StatisticsOptions,
    compare_by: str | None = None,
    outcome: str | None = None,
    time: str | None = None,
) -> Design:
    """The design that these settings give to sessions with this metadata."""
    require(not time or fold(time) != fold(outcome or ""), "outcome and time name the same column.")
    columns = options.unit_columns
    if not columns and (outcome or time):
        # Taking one client's sessions for independent would make up effects.
        named = (_named_like(metadata, people) for people in (THERAPISTS, CLIENTS))
        columns = [found[0] for found in named if found]

    alone, levels = np.arange(len(metadata)), []
    within = np.zeros(len(metadata), int)
    for name in columns:
        column = column_named(metadata, name, "statistics.unit")
        codes = categories(column).codes
        # A session with an empty cell is a unit alone, and so is `client 1` of each therapist.
        within = pd.factorize(within * 2 * len(alone) + np.where(codes < 0, -1 - alone, codes))[0]
        levels.append(Level(str(column.name), within))

    def term(name: str | None, key: str, step: str) -> Term | None:
        if not name:
            return None
        column = column_named(metadata, name, key)
        values = numbers_in(column, key)
        return Term(str(column.name), values, "week" if holds_dates(column) else step)

    return Design(
        options,
        [*levels, Level("session", alone)],
        groups_in(column_named(metadata, compare_by, "compare_by")) if compare_by else None,
        term(outcome, "outcome", "point"),
        term(time, "time", "step"),
    )


def _named_like(metadata: pd.DataFrame, people: frozenset[str]) -> list[str]:
    return [name for name in metadata if names_one_of(heading_words(name), people)]

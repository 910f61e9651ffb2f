"""A study's design: how its sessions nest, and what they are to be related to."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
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
WITHIN, BETWEEN, OVERALL = "within", "between", "overall"


class Level(NamedTuple):
    """One level of nesting, such as the clients."""

    name: str
    units: np.ndarray  # [num_sessions], numbered from 0

    @property
    def size(self) -> int:
        return int(self.units.max()) + 1

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Each unit's sum of its sessions' values, without the missing ones."""
        return np.bincount(self.units, np.nan_to_num(values))

    def means(self, values: np.ndarray, weights: np.ndarray | float = 1.0) -> np.ndarray:
        """Each unit's weighted mean of its sessions' values, or NaN where it has none."""
        total = self.sums(weights * ~np.isnan(values))
        return self.sums(weights * values) / np.where(total > 0, total, np.nan)

    def within(self, outer: "Level") -> np.ndarray:
        """For each unit, the unit of `outer` that it lies in."""
        return outer.units[np.unique(self.units, return_index=True)[1]]


class Term(NamedTuple):
    """A number for each session, which the measures are related to."""

    name: str
    values: np.ndarray  # [num_sessions], NaN where it is missing
    step: str  # what one of it is called


class Contrast(NamedTuple):
    """A term compared among the units of one level, within each unit of the level above."""

    term: Term
    name: str  # the `level` of effects.csv
    unit: Level
    parent: Level
    of_sessions: bool
    innermost: bool  # whether the term varies at no lower level

    def family(self, of_shares: bool) -> str:
        """The family of tests that the contrast's rates, or its topics' shares, belong to.

        A study has most to say at a term's innermost level, so that level gets families of its
        own. The shares are kept apart, since they are many and would take the rates' power.
        """
        return f"{of_shares} {self.term.name}" if self.innermost else ""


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

    def contrasts(self) -> Iterator[Contrast]:
        """For the outcome and then time, each level at which it varies, innermost first."""
        study = Level("session", np.zeros_like(self.levels[-1].units))
        for term in filter(None, (self.outcome, self.time)):
            innermost = True
            for depth, (unit, parent) in enumerate(pairwise([*self.levels[::-1], study])):
                means = pd.Series(unit.means(term.values)).round(9)
                if means.groupby(unit.within(parent)).nunique().max() < 2:
                    continue
                names = [OVERALL if parent is study else WITHIN, BETWEEN, f"{BETWEEN}_{unit.name}"]
                yield Contrast(term, names[min(depth, 2)], unit, parent, depth == 0, innermost)
                innermost = False
                if term is self.time:
                    break  # That some clients came for longer than others is no change over time.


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

    levels: list[Level] = []
    alone, within = np.arange(len(metadata)), np.zeros(len(metadata), int)
    for name in columns:
        column = column_named(metadata, name, "statistics.unit")
        codes = categories(column).codes
        # A session with an empty cell is a unit alone, and so is `client 1` of each therapist.
        within = pd.factorize(within * 2 * len(alone) + np.where(codes < 0, -1 - alone, codes))[0]
        level = Level(str(column.name), within)
        if levels:
            require(
                not 1 < codes.max() + 1 < level.size == levels[-1].size,
                f"statistics.unit: each {levels[-1].name} lies within one {level.name}. Put the "
                "outermost column first.",
            )
        levels.append(level)

    def term(name: str | None, key: str, step: str) -> Term | None:
        if not name:
            return None
        column = column_named(metadata, name, key)
        step = "week" if key == "time" and holds_dates(column) else step
        return Term(str(column.name), numbers_in(column, key), step)

    return Design(
        options,
        [*levels, Level("session", alone)],
        groups_in(column_named(metadata, compare_by, "compare_by")) if compare_by else None,
        term(outcome, "outcome", "point"),
        term(time, "time", "step"),
    )


def _named_like(metadata: pd.DataFrame, people: frozenset[str]) -> list[str]:
    return [name for name in metadata if names_one_of(heading_words(name), people)]

"""Which results count as findings, and how large an effect the others could have been."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from tdt_torch.errors import require
from tdt_torch.statistics.design import Design
from tdt_torch.statistics.measures import ALL_TOPICS, BOTH
from tdt_torch.transcripts.spelling import fold, fold_label

FAMILIES = 4  # of tests: switches, the lead, the lead by topic, and groups
POWER = 0.8  # an effect could have been found if it would be, this often
MEASURES = {"lead": "lead", "switch": "switch", "stay": "switch", "follow": "followed"}


@dataclass(frozen=True)
class Rules:
    """What a p-value must reach to be a finding."""

    level: float
    threshold: float  # the level, shared out among the families; a finding's q is at most this
    primary: tuple[str, str | None, str] | None  # its measure, its role if named, and its topic

    @classmethod
    def of(cls, design: Design, topics: list[str]) -> "Rules":
        """The rules for a design, whose primary measure may be the share of one of `topics`."""
        effects = {one.family(shares) for one in design.contrasts() for shares in (False, True)}
        # Where no groups are compared, their part of the level goes to the effects.
        families = FAMILIES + len(effects) - (bool(effects) and design.groups is None)
        level, name = design.options.level, design.options.primary
        primary = _primary(name, topics) if name else None
        require(
            not primary or primary[0] == "lead" or bool(effects) or design.groups is not None,
            f"statistics.primary={name} has nothing to be tested against. Add compare_by, outcome "
            "or time.",
        )
        return cls(level, level / families, primary)

    def is_primary(self, table: pd.DataFrame) -> pd.Series:
        """Which rows of `measure, role, topic` were named beforehand."""
        measure, role, topic = self.primary or ("", None, "")
        # One role's lead is one less the other's, so the two are one hypothesis.
        any_role = role is None or measure == "lead"
        named = (table["measure"] == measure) & (table["topic"] == topic)
        return named & ((table["role"] == role) | any_role)

    def alone(self, table: pd.DataFrame) -> pd.Series:
        """The level that one row's p-value must reach, if the other rows show nothing."""
        measure, role, _ = self.primary or ("", None, "")
        roles = 2 if role is None and measure != "lead" else 1
        primary = self.is_primary(table)
        tests = max(1, (table["p"].notna() & ~primary).sum())
        return primary.map({True: self.level / roles, False: self.threshold / tests})

    def judged(self, table: pd.DataFrame) -> pd.DataFrame:
        """The table with its `finding`s. A primary row's q is adjusted only for the two roles."""
        if "measure" not in table:
            return table.assign(finding=table["q"] <= self.threshold)
        primary = self.is_primary(table)
        q = table["q"].mask(primary, (table["p"] * self.level / self.alone(table)).clip(upper=1))
        return table.assign(q=q, finding=q <= np.where(primary, self.level, self.threshold))


def detectable(
    error: np.ndarray, freedom: np.ndarray | float, level: np.ndarray | float
) -> np.ndarray:
    """The least effect that a t-test at `level` finds with POWER, from its standard error."""
    return error * (stdtrit(freedom, POWER) - stdtrit(freedom, level / 2))


def _primary(name: str, topics: list[str]) -> tuple[str, str | None, str]:
    found = re.fullmatch(
        r"(?:(patient|counselor)[\W_]+)?(lead|switch|stay|follow)(?:ed|ing)?(?:[\W_]rate)?",
        fold(name),
    )
    if found:
        return MEASURES[found[2]], found[1], ALL_TOPICS
    known = {fold_label(topic): topic for topic in topics}
    require(
        fold_label(name) in known,
        f"statistics.primary={name} names no measure. Choose lead, switch or followed, perhaps "
        "with a role as in patient_switch, or a topic's name for its share.",
    )
    return "share", BOTH, known[fold_label(name)]

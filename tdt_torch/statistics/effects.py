"""How each measure goes with an outcome and with time, within clients and between them.

The measure is the response. A session's rate is a noisy count, and noise in a response widens a
slope's interval, where noise in a predictor would shrink the slope itself.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from tdt_torch.statistics.design import Design, Level, Term
from tdt_torch.statistics.rates import Rates
from tdt_torch.statistics.resampling import benjamini_hochberg
from tdt_torch.statistics.slopes import departures, fit_slope
from tdt_torch.statistics.verdicts import Rules, detectable

WITHIN, BETWEEN, OVERALL = "within", "between", "overall"


class Effects(NamedTuple):
    table: pd.DataFrame  # as effects.csv
    points: pd.DataFrame  # `x, y, weight` of each slope, indexed by its row in `table`


def relate(rates: Rates, design: Design, rules: Rules) -> Effects:
    """Each measure's slope on the design's outcome, at every level, and on its time."""
    effects, points = [], []
    for term in filter(None, (design.outcome, design.time)):
        for name, unit, parent in _contrasts(design, term):
            of_sessions = unit is design.levels[-1]
            for measure, value, chances in _session_values(rates):
                rows = _rows(value, chances, term, unit, parent)
                if of_sessions and design.time:
                    rows = rows.assign(trend=design.time.values).sort_values(["parent", "trend"])
                    # An outcome and a measure that both drift would otherwise seem related.
                    rows = rows.drop(columns="trend") if term is design.time else rows
                elif of_sessions:
                    rows = rows.sort_values("parent", kind="stable")
                rows = departures(rows)
                slope = fit_slope(rows, of_sessions, rules.level)
                about = {"unit": (parent if of_sessions else unit).name, "n": len(rows)}
                effects.append(
                    {"term": term.name, "level": name} | measure | slope._asdict() | about
                )
                points.append(rows[["x", "y", "weight"]])

    table = pd.DataFrame(effects)
    # The rates at a term's innermost level are what the study can best answer, so they are a
    # family of their own. The many shares would otherwise take most of their power.
    innermost = table["level"] == table.groupby("term")["level"].transform("first")
    family = table["term"].where(innermost & (table["measure"] != "share"), "")
    tested = table["p"].groupby([family, rules.is_primary(table)])
    table["q"] = tested.transform(lambda p: benjamini_hochberg(p.to_numpy()))
    levels = pd.concat([rules.alone(rows) for _, rows in table.groupby(family)]).sort_index()
    table["detectable"] = detectable(table.pop("error"), table.pop("freedom"), levels)
    table = rules.judged(table)
    extra = ["detectable", "correlation", "unit", "n"]
    table = table[[*table.columns.drop(extra), *extra]]
    return Effects(table, pd.concat(points, keys=table.index).droplevel(1))


def _contrasts(design: Design, term: Term) -> Iterator[tuple[str, Level, Level]]:
    """Each level at which the term varies, innermost first, with its units and their parents."""
    study = Level("session", np.zeros(len(term.values), int))
    levels = [study, *design.levels][::-1]
    for depth, (unit, parent) in enumerate(pairwise(levels)):
        means = pd.Series(term.values).groupby([parent.units, unit.units]).mean().round(9)
        if (means.groupby(level=0).nunique() < 2).all():
            continue
        if depth == 0:
            yield OVERALL if parent is study else WITHIN, unit, parent
        else:
            yield BETWEEN if depth == 1 else f"{BETWEEN}_{unit.name}", unit, parent
        if term is design.time:
            return  # That some clients came for longer than others is no change over time.


def _session_values(rates: Rates) -> Iterator[tuple[dict[str, str], np.ndarray, np.ndarray]]:
    """Each compared measure, with its value and its chances in every session.

    A rate's value is the pooled rate plus the session's pull on it, which undoes the pooling.
    """
    compared = rates.compared().reshape(len(rates.rates), -1)
    for rate, rows in zip(rates.rates, compared, strict=True):
        for row in np.flatnonzero(rows):
            part, whole = rate.expected[:, row]
            chances = np.where(whole > 0, whole, np.nan)
            value = part / chances
            if rate.measure != "share" and whole.any():
                value = part.sum() / whole.sum() + rate.influence / chances
            measure = {"measure": rate.measure, "role": rate.role, "topic": rates.topics[row]}
            yield measure, value, chances


def _rows(
    value: np.ndarray, chances: np.ndarray, term: Term, unit: Level, parent: Level
) -> pd.DataFrame:
    """A row for each unit, with its means of the term and of the measure."""
    sessions = pd.DataFrame(
        {"x": term.values, "y": value * chances, "chances": chances, "parent": parent.units}
    )
    rows = sessions.groupby(unit.units).agg(
        {"x": "mean", "y": "sum", "chances": "sum", "parent": "first"}
    )
    chances = rows.pop("chances").replace(0, np.nan)
    # Units differ in truth as well as by chance, so a unit's weight levels off as it grows.
    return rows.assign(y=rows["y"] / chances, weight=chances / (chances + chances.mean()))

"""How each measure goes with an outcome and with time, within clients and between them.

The measure is the response. A session's rate is a noisy count, and noise in a response widens a
slope's interval, where noise in a predictor would shrink the slope itself.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from tdt_torch.statistics.design import Contrast, Design
from tdt_torch.statistics.rates import Rates
from tdt_torch.statistics.resampling import benjamini_hochberg
from tdt_torch.statistics.slopes import Points, departures, fit_slope
from tdt_torch.statistics.verdicts import Rules, detectable


class Effects(NamedTuple):
    table: pd.DataFrame  # as effects.csv
    points: pd.DataFrame  # `x, y, weight` of each slope, indexed by its row in `table`


def relate(rates: Rates, design: Design, rules: Rules) -> Effects:
    """Each measure's slope on the design's outcome, at every level, and on its time."""
    effects, all_points, measures = [], [], list(_session_values(rates))
    for contrast in design.contrasts():
        for measure, value, chances in measures:
            points = _points(value, chances, contrast)
            if contrast.of_sessions and design.time:
                # An outcome and a measure that both drift would otherwise seem related.
                if contrast.term is not design.time:
                    points = points._replace(trend=design.time.values)
                points = points.take(np.argsort(design.time.values, kind="stable"))
            all_points.append(points := departures(points))
            unit = contrast.parent if contrast.of_sessions else contrast.unit
            effects.append(
                {"term": contrast.term.name, "level": contrast.name, **measure}
                | fit_slope(points, contrast.of_sessions, rules.level)._asdict()
                | {"unit": unit.name, "n": len(points.x)}
                | {"family": contrast.family(measure["measure"] == "share")}
            )

    table = pd.DataFrame(effects)
    family = table.pop("family")
    tested = table["p"].groupby([family, rules.is_primary(table)])
    table["q"] = tested.transform(lambda p: benjamini_hochberg(p.to_numpy()))
    levels = pd.concat([rules.alone(rows) for _, rows in table.groupby(family)]).sort_index()
    table["detectable"] = detectable(table.pop("error"), table.pop("freedom"), levels)
    table, extra = rules.judged(table), ["detectable", "correlation", "unit", "n"]
    rows = table.index.repeat(table["n"])
    drawn = pd.DataFrame(np.hstack([one[:3] for one in all_points]).T, rows, ["x", "y", "weight"])
    return Effects(table[[*table.columns.drop(extra), *extra]], drawn)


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


def _points(value: np.ndarray, chances: np.ndarray, contrast: Contrast) -> Points:
    """A point for each of the contrast's units, with its means of the term and of the measure."""
    unit = contrast.unit
    total, y = unit.sums(chances), unit.means(value, chances)
    # Units differ in truth as well as by chance, so a unit's weight levels off as it grows.
    weight = total / (total + total.sum() / max(np.count_nonzero(total), 1) + 1e-12)
    x = unit.means(contrast.term.values)
    return Points(x, y, weight, unit.within(contrast.parent), np.zeros(unit.size))

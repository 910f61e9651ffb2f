"""The slope of a measure on a number, within one level of a nested design.

Both are taken as departures from the means of the enclosing units, which is least squares with a
fixed effect for each. So no difference between therapists can pass for an effect within them.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from tdt_torch.statistics.resampling import MIN_UNITS

MIN_FREEDOM = 3


class Points(NamedTuple):
    """The sessions, clients or therapists that a slope is fitted to. Each field is [num_points]."""

    x: np.ndarray
    y: np.ndarray
    weight: np.ndarray
    parent: np.ndarray  # the enclosing unit
    trend: np.ndarray  # a number to hold constant, or zeros

    def take(self, chosen: np.ndarray) -> "Points":
        """The points at these positions, or under this mask."""
        return Points(*(field[chosen] for field in self))


class Slope(NamedTuple):
    estimate: float = np.nan
    low: float = np.nan
    high: float = np.nan
    p: float = np.nan
    correlation: float = np.nan
    error: float = np.nan
    freedom: float = np.nan


def departures(points: Points) -> Points:
    """The points that bear on a slope, with `x` and `y` less their parent's mean and the trend.

    They come in the order of their parents. A parent in which `x` never varies is left out.
    """
    points = points.take(~np.isnan(points.x + points.y + points.trend))
    _, first, parent = np.unique(points.parent, return_index=True, return_inverse=True)
    varies = np.bincount(parent, ~np.isclose(points.x, points.x[first][parent], 1e-12, 0)) > 0
    order = np.argsort(parent, kind="stable")
    x, y, weight, parent, trend = points.take(order[varies[parent[order]]])
    parent = np.unique(parent, return_inverse=True)[1]
    x, y, trend = (
        values - (np.bincount(parent, weight * values) / np.bincount(parent, weight))[parent]
        for values in (x, y, trend)
    )
    along = weight * trend / max(weight @ trend**2, 1e-12)
    return Points(x - (along @ x) * trend, y - (along @ y) * trend, weight, parent, trend)


def fit_slope(points: Points, in_sequence: bool, level: float) -> Slope:
    """The slope of `y` on `x` in points from `departures`, with its interval and p-value.

    Points `in_sequence` are sessions in the order of time, whose errors may be alike.
    """
    from statsmodels.regression.linear_model import WLS  # slow to import

    x, y, weight, parent, trend = points
    num_parents = int(parent.max(initial=-1)) + 1
    freedom = len(x) - num_parents - 1.0 - bool(trend.any())
    if freedom < MIN_FREEDOM or min(weight @ x**2, weight @ y**2) < 1e-12:
        return Slope()
    fit = WLS(y, x, weight, hasconst=False).fit()
    estimate, lost = fit.params[0], np.sqrt(fit.df_resid / freedom)
    # Each pair is a standard error and its degrees of freedom, and the most cautious one counts.
    errors = [(fit.bse[0] * lost, freedom)]
    if in_sequence and num_parents >= MIN_UNITS:
        # The slope is also a mean of the clients' own, whose spread allows for any dependence.
        spread = np.bincount(parent, weight * x**2).clip(min=1e-12)
        own = np.bincount(parent, weight * x * y) / spread
        by_client = WLS(own, np.ones(num_parents), spread).fit()
        errors.append((by_client.HC2_se[0], max(1, spread.sum() ** 2 / (spread @ spread) - 1)))
    else:
        worth = _worth(x * np.sqrt(weight), fit.wresid, parent) if in_sequence else 1.0
        error = max(fit.bse[0], fit.HC2_se[0]) * lost / np.sqrt(worth)
        errors.append((error, max(1, freedom * worth)))

    p = max(2 * stdtr(freedom, -abs(estimate) / max(error, 1e-12)) for error, freedom in errors)
    error, freedom = max(errors, key=lambda pair: -stdtrit(pair[1], level / 2) * pair[0])
    reach = -stdtrit(freedom, level / 2) * error
    correlation = np.sign(estimate) * np.sqrt(max(fit.rsquared, 0))
    return Slope(estimate, estimate - reach, estimate + reach, p, correlation, error, freedom)


def _worth(x: np.ndarray, residuals: np.ndarray, parent: np.ndarray) -> float:
    """What a session is worth where neighbouring ones are alike, by Bartlett's formula."""
    adjacent = parent[1:] == parent[:-1]
    of_x, of_errors = (
        (one[1:] * one[:-1]) @ adjacent / (one @ one + 1e-12) for one in (x, residuals)
    )
    # Fitting a line makes a short series' residuals look less alike than its errors are.
    of_errors += (2 + 4 * max(of_errors, 0)) * (parent.max() + 1) / len(x)
    alike = np.clip(of_x * of_errors, 0, 0.99)
    return float((1 - alike) / (1 + alike))

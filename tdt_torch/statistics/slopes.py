"""The slope of a measure on a number, within one level of a nested design.

Both are taken as departures from the means of the enclosing units, which is least squares with a
fixed effect for each. So no difference between therapists can pass for an effect within them.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from tdt_torch.statistics.resampling import MIN_UNITS

MIN_FREEDOM = 3


class Slope(NamedTuple):
    estimate: float = np.nan
    low: float = np.nan
    high: float = np.nan
    p: float = np.nan
    correlation: float = np.nan
    error: float = np.nan
    freedom: float = np.nan


def departures(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows that bear on a slope, with `x` and `y` less their `parent`'s mean and any `trend`.

    Each row has a `weight`. A parent in which `x` never varies says nothing, and is left out.
    """
    rows = rows.dropna()
    rows = rows[rows.groupby("parent")["x"].transform("nunique") > 1]
    weight, parent = rows["weight"].to_numpy(), pd.factorize(rows["parent"])[0]
    centred = {}
    for name in rows.columns.intersection(["x", "y", "trend"]):
        means = np.bincount(parent, weight * rows[name]) / np.bincount(parent, weight)
        centred[name] = rows[name] - means[parent]
    if "trend" in centred:
        trend = centred["trend"]
        for name in ("x", "y"):
            slope = (weight * trend) @ centred[name] / max(weight @ trend**2, 1e-12)
            centred[name] = centred[name] - slope * trend
    return rows.assign(**centred)


def fit_slope(rows: pd.DataFrame, in_sequence: bool, level: float) -> Slope:
    """The slope of `y` on `x` in rows from `departures`, with its interval and p-value.

    Rows `in_sequence` are sessions in the order of time, whose errors may be alike.
    """
    from statsmodels.regression.linear_model import WLS  # slow to import

    x, y, weight = (rows[name].to_numpy(float) for name in ("x", "y", "weight"))
    parent = pd.factorize(rows["parent"])[0]
    freedom = len(rows) - rows["parent"].nunique() - 1 - ("trend" in rows)
    if freedom < MIN_FREEDOM or min(weight @ x**2, weight @ y**2) < 1e-12:
        return Slope()
    fit = WLS(y, x, weight).fit()
    estimate, lost = fit.params[0], np.sqrt(fit.df_resid / freedom)
    # Each pair is a standard error and its degrees of freedom, and the most cautious one counts.
    errors = [(fit.bse[0] * lost, freedom)]
    if in_sequence and parent.max() + 1 >= MIN_UNITS:
        # The slope is also a mean of the clients' own, whose spread allows for any dependence.
        spread = np.bincount(parent, weight * x**2)
        own = np.bincount(parent, weight * x * y) / spread.clip(min=1e-12)
        by_client = WLS(own, np.ones(len(own)), spread).fit(cov_type="HC2")
        errors.append((by_client.bse[0], max(1, spread.sum() ** 2 / (spread @ spread) - 1)))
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

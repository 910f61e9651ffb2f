"""Who leads: how often each role stays, switches and is followed, and each topic's share."""

import numpy as np
import pandas as pd
from scipy.special import stdtr

from tdt_torch.statistics.rates import Rate, Rates, between_units
from tdt_torch.statistics.resampling import MIN_UNITS, benjamini_hochberg
from tdt_torch.statistics.verdicts import Rules, detectable


def leading_table(rates: Rates, units: np.ndarray, rules: Rules) -> pd.DataFrame:
    """The columns of `Rates.estimates`, and for the lead `p, q, detectable`.

    A lead is tested against one half, and `detectable` is its distance from that.
    """
    tables = []
    everyone = np.ones(len(units), bool)
    for rate, table in zip(rates.rates, rates.estimates(everyone, units, rules.level), strict=True):
        if rate.measure == "switch":
            tables.append(_staying(table))
        if rate.measure == "lead":
            table = table.assign(**_against_half(rate, table, units, rules))
        tables.append(table)
    table = pd.concat(tables).sort_index(kind="stable")
    share = table["measure"] == "share"
    seen = np.where(share, *(table.filter(like=name).sum(axis=1) for name in ("count", "out_of")))
    table = table[(seen > 0) | ((table.index == 0) & ~share)].reset_index(drop=True)
    return rules.judged(table)


def _staying(switching: pd.DataFrame) -> pd.DataFrame:
    """The same rows for the turns that keep the topic."""
    table = switching.assign(measure="stay")
    for count, out_of, estimate, low, high in (
        ("count", "out_of", "estimate", "low", "high"),
        ("coded_count", "coded_out_of", "corrected", "corrected_low", "corrected_high"),
    ):
        if count in table:
            table[count] = table[out_of] - table[count]
            table[[estimate, low, high]] = 1 - table[[estimate, high, low]].to_numpy()
    return table


def _against_half(
    rate: Rate, table: pd.DataFrame, units: np.ndarray, rules: Rules
) -> dict[str, np.ndarray]:
    """A t-test over the units. Its variance is never taken below a fair coin's."""
    counts, inflation = rate.tested()
    part, whole = counts.sum(axis=2).clip(min=1e-9)
    residuals = rate._replace(inflation=inflation).residuals(counts)
    variance, freedom, informing = between_units(counts[1], residuals, units)
    error = np.sqrt(np.maximum(variance, inflation / whole / 4))
    estimated = table["corrected" if rate.correction else "estimate"].notna()
    error[(informing < MIN_UNITS) | ~estimated] = np.nan
    p = 2 * stdtr(freedom, -np.abs(part / whole - 0.5) / error)

    overall, by_topic = (table.assign(p=p)[rows] for rows in (slice(0, 1), slice(1, None)))
    levels = np.append(rules.alone(overall), rules.alone(by_topic))
    q = np.append(p[0], benjamini_hochberg(p[1:]))
    return {"p": p, "q": q, "detectable": detectable(error, freedom, levels)}

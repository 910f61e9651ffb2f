"""How large a result is, on one scale for all kinds: the factor by which it moves the odds.

In a large corpus a difference of one in a hundred passes any test. So findings are ranked by their
size, and those that are too slight to matter get no star.
"""

import numpy as np
import pandas as pd

SLIGHT = 1.2
RAREST = 0.005  # A rate of zero is taken for this, or its odds would make any difference infinite.
STARRED, TOO_SLIGHT, UNCLEAR, UNTESTED = "★ finding", "slight", "not clear", "not tested"
VERDICTS = (STARRED, TOO_SLIGHT, UNCLEAR, UNTESTED)


def ranked_switches(table: pd.DataFrame) -> pd.DataFrame:
    """The switches with `size` and `verdict`: the findings by size, and the others by count."""
    table = table.sort_values("count", ascending=False, kind="stable")
    return _ranked(table, np.log((table["count"] + 0.5) / (table["expected"] + 0.5)))


def ranked_leads(table: pd.DataFrame) -> pd.DataFrame:
    """Rows of the lead with `size` and `verdict`: the findings by size, and the others by count."""
    table = table.sort_values("out_of", ascending=False, kind="stable")
    return _ranked(table, _log_odds(table["estimate"]))


def ranked_groups(table: pd.DataFrame) -> pd.DataFrame:
    """The groups' rows with `size` and `verdict`. A measure's rows stay together.

    The findings come first, by size, then the rates, and then the shares of the commonest topics.
    """
    measures = [table[column] for column in ("measure", "role", "topic")]
    odds = _log_odds(table["estimate"]).groupby(measures)
    turns = table["count"].groupby(measures).transform("sum").astype(float)
    order = np.argsort(-turns.where(table["measure"] == "share", np.inf).to_numpy(), kind="stable")
    return _ranked(table.iloc[order], (odds.transform("max") - odds.transform("min")).iloc[order])


def ranked_effects(table: pd.DataFrame) -> pd.DataFrame:
    """The effects with `size` and `verdict`: the findings by size, then the rates, then shares."""
    table = table.sort_values("measure", key=lambda measure: measure == "share", kind="stable")
    correlation = table["correlation"].clip(-0.99, 0.99)
    # A correlation gives Cohen's d, and a logistic variable's spread turns that into log odds.
    return _ranked(table, 2 * correlation / np.sqrt(1 - correlation**2) * np.pi / np.sqrt(3))


def _log_odds(rates: pd.Series) -> pd.Series:
    rates = rates.clip(RAREST, 1 - RAREST)
    return np.log(rates / (1 - rates))


def _ranked(table: pd.DataFrame, log_odds: pd.Series) -> pd.DataFrame:
    size, found = np.exp(log_odds.abs()), table["finding"]
    cases = [found & ~(size < SLIGHT), found, table["q"].notna()]
    table = table.assign(size=size, verdict=np.select(cases, VERDICTS[:-1], UNTESTED))
    return table.iloc[np.argsort(-size.where(found, 0).fillna(1).to_numpy(), kind="stable")]

"""A row for each session, for analyses of the user's own."""

import re

import numpy as np
import pandas as pd

from tdt_torch.statistics.rates import Rates


def session_measures(rates: list[Rates]) -> pd.DataFrame:
    """`session` (a position), each party's counts and rates, and then the topics' shares.

    `rates` are the roles', then any speakers'. A rate out of no chances is missing.
    """
    *_, shares = rates[0].rates
    turns = shares.counted[1, 1].astype(int)
    columns = {"session": np.arange(len(turns)), "contentful_turns": turns}
    for rate in (rate for found in rates for rate in found.rates[:-1]):
        (count, out_of), (part, whole) = rate.counted[:, 0], rate.expected[:, 0]
        name = _plain(f"{rate.role} {rate.measure}")
        columns[f"{name}_count"], columns[f"{name}_out_of"] = count.astype(int), out_of.astype(int)
        columns[f"{name}_rate"] = pd.Series(count) / out_of
        columns[f"{name}_estimate"] = pd.Series(part) / whole
    for topic, count, out_of in zip(rates[0].topics[1:], *shares.counted[:, 1:], strict=True):
        name = _plain(f"share {topic}")
        while name in columns:
            name += "_2"
        columns[name] = pd.Series(count) / out_of
    return pd.DataFrame(columns)


def _plain(name: str) -> str:
    """A name that R and SPSS take as it is."""
    return re.sub(r"\W+", "_", name)[:56].rstrip("_")

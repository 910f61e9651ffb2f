"""Measures, rates and effects in words."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd

from tdt_torch.statistics.design import OVERALL, WITHIN, Design

MEASURES = {
    "switch": "the {role}'s rate of switching topic",
    "followed": "the {role}'s rate of being followed",
    "lead": "the {role}'s share of the followed switches",
    "share": "the share of talk on {topic}",
}
COHERENCE_NAMES = {"c_v": "C_V", "c_npmi": "NPMI", "c_uci": "UCI", "c_p": "C_P", "c_a": "C_A"}
COHERENCE_NAMES |= {"c_umass": "UMass"}
MOST_DECIMALS = 3


class RateWords(NamedTuple):
    """A rate's name as a heading, its verb after a role, and what it is a percentage of."""

    name: str
    verb: str
    base: str


RATES = {
    "stay": RateWords("Stays on the topic", "stays", "the speaker's turns with content"),
    "switch": RateWords("Switches topic", "switches topic", "the speaker's turns with content"),
    "followed": RateWords("Is followed", "is followed", "the speaker's switches that get a reply"),
    "lead": RateWords("Leads", "leads", "all followed switches"),
}


def name_measure(row: Any, shown: Callable[[str], str] = str) -> str:
    """A row's measure as a short heading, with its topic as `shown` gives it."""
    if row["measure"] == "share":
        return f"Share of {shown(row['topic'])}"
    return f"{row['role'].title()} {RATES[row['measure']].verb}"


def describe_measure(row: Any) -> str:
    """A row's `measure`, `role` and `topic` in words."""
    return MEASURES[row["measure"]].format(role=row["role"], topic=f"“{row['topic']}”")


def name_unit(column: str) -> str:
    """What one of a column's units is called, such as "client" for `Client_ID`."""
    return column.lower().replace("_", " ").removesuffix("id").strip() or "unit"


def describe_level(row: Any) -> str:
    """What a row of effects compares, such as "Within each client"."""
    if row["level"] == OVERALL:
        return "Across sessions"
    unit = name_unit(row["unit"])
    return f"Within each {unit}" if row["level"] == WITHIN else f"Between {unit}s"


def describe_effect(row: Any, design: Design) -> str:
    """A row of effects as a sentence. It speaks of what goes with what, and never of a cause."""
    level, measure, term = describe_level(row), describe_measure(row), row["term"]
    is_time = design.time is not None and design.time.name == term
    step = design.time.step if design.time and is_time else "point"
    if pd.isna(row["estimate"]):
        return f"{level}, there is too little to relate the talk to {term}."
    if not row["finding"]:
        relation = "clearly change over" if is_time else "clearly go with"
        null = f"{level}, {measure} does not {relation} {term}"
        if row["low"] * row["high"] > 0:
            null += ", once the number of tests is allowed for"
        size = f"{points(row['detectable'])} for each {step}"
        # Such a slope would take more spread than the measure has.
        if row["detectable"] * abs(row["correlation"]) > abs(row["estimate"]):
            return f"{null}. The study could only have found a very large difference, of {size}."
        return f"{null}. The study could have found a difference of {size}."
    up, size = row["estimate"] > 0, points(abs(row["estimate"]))
    nearer, further = sorted(abs(row[end]) for end in ("low", "high"))
    interval = f"(interval {points(nearer, '')} to {points(further, '')})"
    if is_time:
        change = f"{'rises' if up else 'falls'} over {term}, by {size} for each {step}"
        return f"{level}, {measure} {change} {interval}."
    return (
        f"{level}, {measure} is {'higher' if up else 'lower'} where {term} is higher, by {size} "
        f"for each point of {term} {interval}. This is an association, and shows no cause."
    )


def departs_from_count(row: Any) -> bool:
    """Whether a row's estimate has under half, or over twice, the odds of its plain count."""
    estimated = row["estimate"] * (row["out_of"] - row["count"])
    plain = row["count"] * (1 - row["estimate"])
    return max(estimated, plain) > 2 * min(estimated, plain) + 0.5  # Half a turn is rounding.


def rate_and_count(row: Any) -> str:
    """A row's estimate, with the plain count that stands beside it."""
    return f"{percent(row['estimate'])} (counted {row['count']:,} of {row['out_of']:,})"


def percent(share: float) -> str:
    """A share as a percentage, or a dash where it is missing."""
    return percents(share)[0]


def percents(*shares: float) -> list[str]:
    """Shares as percentages, with enough decimals to tell those that differ apart."""
    different = len({round(share, 9) for share in shares if not pd.isna(share)})
    for decimals in range(MOST_DECIMALS + 1):
        written = [_percent(share, decimals) for share in shares]
        if len({float(text[:-1]) for text in written if text != "–"}) >= different:
            break
    return written


def _percent(share: float, decimals: int) -> str:
    if pd.isna(share):
        return "–"
    value = round(100 * share, 7) + 0
    if value in (0, 100):
        return f"{value:.0f}%"
    decimals = max(decimals, int(not 9.95 <= value < 99))
    # Only none may read as 0%, and only all as 100%.
    while round(value, decimals) in (0, 100) and decimals < MOST_DECIMALS:
        decimals += 1
    return f"{value:.{decimals}f}%"


def rate_with_interval(row: Any) -> tuple[str, str]:
    """A row's `estimate` as a percentage, and its `low` and `high` in brackets if it has them."""
    estimate, low, high = percents(row["estimate"], row["low"], row["high"])
    return estimate, "" if pd.isna(row["low"]) else f"({low} to {high})"


def number(value: float | None, decimals: int = 0) -> str:
    """A number with commas and a true minus sign, or a dash where it is missing."""
    if value is None or pd.isna(value) or math.isinf(value):
        return "–"
    return f"{round(value, decimals) + 0:,.{decimals}f}".replace("-", "−")


def counted(count: int, noun: str, plural: str = "") -> str:
    """A count with its noun, such as "1 turn" or "1,200 turns"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def points(difference: float, unit: str = " percentage points") -> str:
    """A difference of two shares, to two digits, or a dash where it is missing."""
    if pd.isna(difference):
        return "–"
    return f"{float(f'{100 * difference:.2g}'):g}{unit}".replace("-", "−")

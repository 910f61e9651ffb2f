"""Measures, rates and effects in words."""

from typing import Any

import pandas as pd

from tdt_torch.statistics.design import OVERALL, WITHIN, Design

MEASURES = {
    "switch": "the {role}'s rate of switching topic",
    "followed": "the {role}'s rate of being followed",
    "lead": "the {role}'s share of the followed switches",
    "share": "the share of talk on {topic}",
}


def describe_measure(row: Any) -> str:
    """A row's `measure`, `role` and `topic` in words."""
    return MEASURES[row["measure"]].format(role=row["role"], topic=f"“{row['topic']}”")


def describe_level(row: Any) -> str:
    """What a row of effects compares, such as "Within each client"."""
    if row["level"] == OVERALL:
        return "Across sessions"
    unit = row["unit"].lower().replace("_", " ").removesuffix("id").strip() or "unit"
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
        # No slope can be steeper than that of a perfect correlation.
        if row["detectable"] * abs(row["correlation"]) > abs(row["estimate"]):
            return f"{null}, but the study is too small to have found any such effect."
        size = f"{points(row['detectable'])} for each {step}"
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


def rate_and_count(row: Any) -> str:
    """A row's estimate, with the plain count that stands beside it."""
    return f"{percent(row['estimate'])} (counted {row['count']:,} of {row['out_of']:,})"


def percent(share: float) -> str:
    """A share as a percentage, or a dash where it is missing."""
    if pd.isna(share):
        return "–"
    return f"{share:.1%}".replace(".0", "") if share < 0.1 else f"{share:.0%}"


def points(difference: float, unit: str = " percentage points") -> str:
    """A difference of two shares, to two digits, or a dash where it is missing."""
    if pd.isna(difference):
        return "–"
    return f"{float(f'{100 * difference:.2g}'):g}{unit}".replace("-", "−")

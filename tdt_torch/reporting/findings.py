"""The findings, in plain sentences made from the numbers."""

import pandas as pd

from tdt_torch.statistics.measures import ALL_TOPICS
from tdt_torch.statistics.patterns import Statistics, as_reported

MOST_OF_A_KIND = 3
MEASURES = {
    "switch": "the {role}'s rate of switching topic",
    "followed": "how often the {role} is followed",
    "lead": "the {role}'s share of the followed switches",
    "share": "the share of talk on {topic}",
}


def findings(statistics: Statistics, compare_by: str | None) -> list[str]:
    """Only results that pass the corrected level. With none, the list is empty."""
    rates, successors = _leads(as_reported(statistics.leading)), _successors(statistics.switches)
    if statistics.groups is not None:
        rates += _differences(as_reported(statistics.groups), compare_by)
    if "corrected" not in statistics.leading:
        return rates + successors
    return [f"By the coder's topics: {sentence}" for sentence in rates] + [
        f"By the tracker's topics alone: {sentence}" for sentence in successors
    ]


def describe_measure(row: pd.Series) -> str:
    """The row's `measure`, `role` and `topic` in words."""
    return MEASURES[row["measure"]].format(role=row["role"], topic=f"“{row['topic']}”")


def percent(share: float) -> str:
    """A share as a percentage, or a dash where it is missing."""
    if pd.isna(share):
        return "–"
    return f"{share:.1%}".replace(".0", "") if share < 0.1 else f"{share:.0%}"


def _leads(table: pd.DataFrame) -> list[str]:
    leads = table[table["finding"] & (table["estimate"] > 0.5)]
    sentences = [
        f"The {row.role} leads the conversation, making {percent(row.estimate)} of the changes of "
        f"topic that the partner follows (interval {percent(row.low)} to {percent(row.high)})."
        for row in leads[leads["topic"] == ALL_TOPICS].itertuples()
    ]
    for role, rows in leads[leads["topic"] != ALL_TOPICS].sort_values("q").groupby("role"):
        topics = [f"“{topic}”" for topic in rows["topic"]]
        more = f", and {len(topics) - MOST_OF_A_KIND} more" if len(topics) > MOST_OF_A_KIND else ""
        sentences.append(
            f"It is mostly the {role} who brings in {', '.join(topics[:MOST_OF_A_KIND])}{more}."
        )
    return sentences


def _successors(table: pd.DataFrame) -> list[str]:
    found = table[table["finding"]].sort_values("z", ascending=False)
    sentences = [
        f"From “{row.from_topic}”, the {row.role} moves to “{row.to_topic}” "
        f"{'more' if row.z > 0 else 'less'} often than expected: {row.count:,} times, against "
        f"{row.expected:,.1f}."
        for row in found[:MOST_OF_A_KIND].itertuples()
    ]
    return sentences + _and_more(len(found), "switches that differ from chance")


def _differences(table: pd.DataFrame, column: str | None) -> list[str]:
    found = table[table["finding"]].sort_values("q", kind="stable")
    sentences = []
    for _, rows in found.groupby(["measure", "role", "topic"], sort=False):
        ends = rows.dropna(subset="estimate").sort_values("estimate").iloc[[-1, 0]]
        rates = " and ".join(f"{percent(r.estimate)} in “{r.group}”" for r in ends.itertuples())
        sentences.append(
            f"The groups of {column} differ in {describe_measure(rows.iloc[0])}: {rates}."
        )
    return sentences[:MOST_OF_A_KIND] + _and_more(len(sentences), "differences between the groups")


def _and_more(number: int, what: str) -> list[str]:
    return [f"In all there are {number:,} {what}; see below."] if number > MOST_OF_A_KIND else []

"""The findings and the null results, in plain sentences made from the numbers."""

import pandas as pd

from tdt_torch.reporting.wording import (
    describe_effect,
    describe_measure,
    percent,
    points,
    rate_and_count,
)
from tdt_torch.statistics.measures import ALL_TOPICS
from tdt_torch.statistics.patterns import Statistics, as_reported

MOST_OF_A_KIND = 3


def findings(statistics: Statistics, compare_by: str | None) -> list[str]:
    """Only results that pass the corrected level. With none, the list is empty."""
    rates, tracked = _leads(as_reported(statistics.leading)), _successors(statistics.switches)
    if statistics.groups is not None:
        rates += _differences(as_reported(statistics.groups), compare_by)
    if statistics.effects is not None:
        found = statistics.effects[statistics.effects["finding"]].sort_values("p")
        sentences = [describe_effect(row, statistics.design) for _, row in found.iterrows()]
        tracked = _first(sentences, "effects") + tracked
    if "corrected" not in statistics.leading:
        return rates + tracked
    return [f"By the coder's topics: {sentence}" for sentence in rates] + [
        f"By the tracker's topics alone: {sentence}" for sentence in tracked
    ]


def null_results(statistics: Statistics, compare_by: str | None) -> list[str]:
    """What could not be measured and, for each question with no finding, what could have been."""
    sentences = _unmeasured(statistics)
    if not sentences or "corrected" in statistics.leading:
        sentences += _no_lead(statistics)
    if not statistics.one_label:
        sentences += _no_successor(statistics)
    if statistics.groups is not None and _is_null(statistics.groups, statistics):
        row = _foremost(statistics.groups, statistics)
        if row is None:
            sentences.append(f"The groups of {compare_by} are too small to be compared.")
        elif row["detectable"] > 1:
            sentences.append(
                f"The groups of {compare_by} do not clearly differ in {describe_measure(row)}, but "
                "they are too small for the study to have found any difference."
            )
        else:
            sentences.append(
                f"The groups of {compare_by} do not clearly differ in {describe_measure(row)}. The "
                f"study could have found a difference of {points(row['detectable'])}."
            )
    if statistics.effects is not None:
        for _, rows in statistics.effects.groupby(["term", "level"], sort=False):
            if _is_null(rows, statistics):
                row = _foremost(rows, statistics)
                row = rows.iloc[-1] if row is None else row
                sentences.append(describe_effect(row, statistics.design))
    return sentences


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
        for row in found.itertuples()
    ]
    return _first(sentences, "switches that differ from chance")


def _differences(table: pd.DataFrame, column: str | None) -> list[str]:
    found = table[table["finding"]].sort_values("q", kind="stable")
    sentences = []
    for _, rows in found.groupby(["measure", "role", "topic"], sort=False):
        ends = rows.dropna(subset="estimate").sort_values("estimate").iloc[[-1, 0]]
        rates = " and ".join(f"{rate_and_count(r)} in “{r['group']}”" for _, r in ends.iterrows())
        sentences.append(
            f"The groups of {column} differ in {describe_measure(rows.iloc[0])}: {rates}."
        )
    return _first(sentences, "differences between the groups")


def _first(sentences: list[str], what: str) -> list[str]:
    more = [f"In all there are {len(sentences):,} {what}; see below."]
    return sentences[:MOST_OF_A_KIND] + more * (len(sentences) > MOST_OF_A_KIND)


def _unmeasured(statistics: Statistics) -> list[str]:
    """Why the tracker gives no rates of leading, if the study's size is not the reason."""
    if statistics.one_label:
        return [
            f"{statistics.one_label:,} of the {len(statistics.sessions):,} sessions have one "
            "label. Such labels cannot show changes of topic, so nothing is claimed from them "
            "about staying, switching or leading. To see changes of topic, leave the labels aside "
            "and track common themes: tdt train PATH codebook=therapy"
        ]
    moves = statistics.leading.query("topic == @ALL_TOPICS and measure == 'switch'")
    return [
        f"The {role} has no turn that could keep or change a topic, so there is no lead to "
        "measure. Check the speakers' roles with: tdt check PATH"
        for role in moves.loc[moves["out_of"] == 0, "role"][:1]
    ]


def _no_lead(statistics: Statistics) -> list[str]:
    table = statistics.leading
    lead = table[(table["topic"] == ALL_TOPICS) & (table["measure"] == "lead")].iloc[0]
    if lead["finding"]:
        return []
    if pd.isna(lead["p"]):
        return ["There are too few followed switches, or too few sessions, to say who leads."]
    if lead["detectable"] > 0.5:
        return ["No lead was found, but the study is too small to have found any."]
    return [
        "Neither speaker clearly leads. The study could have found one who makes "
        f"{percent(0.5 + lead['detectable'])} of the followed switches."
    ]


def _no_successor(statistics: Statistics) -> list[str]:
    switches = statistics.switches
    if switches["finding"].any():
        return []
    if switches["p"].isna().all():
        return ["No change of topic was seen often enough to be tested."]
    return [
        "No change of topic is clearly more or less common than chance. The study could typically "
        f"have found one that is {switches['detectable'].median():.1f} times as common."
    ]


def _is_null(table: pd.DataFrame, statistics: Statistics) -> bool:
    """Whether the primary measure is no finding or, if it was not tested, nothing is."""
    primary = table[statistics.rules.is_primary(table) & table["p"].notna()]
    return not (primary if len(primary) else table)["finding"].any()


def _foremost(table: pd.DataFrame, statistics: Statistics) -> pd.Series | None:
    """The tested row to speak for a table: the primary measure, else the lead, else the first."""
    tested = table.dropna(subset="p")
    lead = (tested["measure"] == "lead") & (tested["detectable"] <= 1)
    rank = 2 * statistics.rules.is_primary(tested) + lead
    return tested.iloc[rank.argmax()] if len(tested) else None

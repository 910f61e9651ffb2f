"""The findings and the null results, in plain sentences made from the numbers."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from tdt_torch.reporting import sizes
from tdt_torch.reporting.wording import (
    counted,
    departs_from_count,
    describe_effect,
    describe_measure,
    name_unit,
    percent,
    percents,
    points,
    rate_and_count,
)
from tdt_torch.statistics.measures import ALL_TOPICS
from tdt_torch.statistics.patterns import Statistics, as_reported
from tdt_torch.statistics.resampling import MIN_UNITS

MOST_OF_A_KIND = 3
LEADS, GROUPS, EFFECTS, SWITCHES = "who leads", "the groups", "outcome and time", "changes of topic"


class Finding(NamedTuple):
    sentence: str
    row: dict[str, Any]  # This is the table's row behind it, with its `size` and `verdict`.


def ranked_findings(statistics: Statistics, compare_by: str | None) -> dict[str, list[Finding]]:
    """Every result that passes the corrected level, by its question and with the largest first."""
    found = {LEADS: _leads(as_reported(statistics.leading))}
    if statistics.groups is not None:
        found[GROUPS] = _differences(as_reported(statistics.groups), compare_by)
    if statistics.effects is not None:
        found[EFFECTS] = (
            Finding(describe_effect(row, statistics.design), row)
            for row in _found(sizes.ranked_effects(statistics.effects))
        )
    found[SWITCHES] = _successors(statistics.switches)

    def qualified(question: str, sentence: str, row: dict[str, Any]) -> Finding:
        if "corrected" in statistics.leading:
            whose = "coder's topics" if question in (LEADS, GROUPS) else "tracker's topics alone"
            sentence = f"By the {whose}: {sentence}"
        return Finding(sentence + " This is slight." * (row["verdict"] == sizes.TOO_SLIGHT), row)

    ranked = {
        question: [qualified(question, *one) for one in found[question]] for question in found
    }
    return {question: own for question, own in ranked.items() if own}


def findings(statistics: Statistics, compare_by: str | None) -> list[str]:
    """The sentences of each question's largest findings. With none, the list is empty."""
    sentences = []
    for question, found in ranked_findings(statistics, compare_by).items():
        sentences += [finding.sentence for finding in found[:MOST_OF_A_KIND]]
        if len(found) > MOST_OF_A_KIND:
            sentences.append(f"The report lists all {len(found):,} findings on {question}.")
    return sentences


def null_results(statistics: Statistics, compare_by: str | None) -> list[str]:
    """What could not be measured and, for each question with no finding, what could have been."""
    sentences = _unmeasured(statistics)
    if not sentences or "corrected" in statistics.leading:
        sentences += _no_lead(statistics)
    if not statistics.one_label:
        sentences += _no_successor(statistics)
    if statistics.groups is not None and _is_null(statistics.groups, statistics):
        row = _foremost(sizes.ranked_groups(statistics.groups), statistics)
        if row is None:
            lack = (
                "have too few coded turns" if "corrected" in statistics.groups else "are too small"
            )
            sentences.append(f"The groups of {compare_by} {lack} to be compared.")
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


def _found(table: pd.DataFrame) -> list[dict[str, Any]]:
    return table[table["finding"]].to_dict("records")


def _leads(table: pd.DataFrame) -> Iterator[Finding]:
    rows = _found(sizes.ranked_leads(table[table["estimate"] > 0.5]))
    # The lead over all topics is the question itself, so it comes first whatever its size.
    for row in sorted(rows, key=lambda row: row["topic"] != ALL_TOPICS):
        share, low, high = percents(row["estimate"], row["low"], row["high"])
        if row["topic"] == ALL_TOPICS:
            opening, changes = f"The {row['role']} leads the conversation", "changes of topic"
        else:
            opening = f"It is mostly the {row['role']} who brings in “{row['topic']}”"
            changes = "changes to it"
        making = f"making {share} of the {changes} that the partner follows"
        yield Finding(f"{opening}, {making} (interval {low} to {high}).", row)


def _successors(table: pd.DataFrame) -> Iterator[Finding]:
    for row in _found(sizes.ranked_switches(table)):
        yield Finding(
            f"From “{row['from_topic']}”, the {row['role']} moves to “{row['to_topic']}” "
            f"{'more' if row['z'] > 0 else 'less'} often than expected: "
            f"{counted(row['count'], 'time')}, against {row['expected']:,.1f}.",
            row,
        )


def _differences(table: pd.DataFrame, column: str | None) -> Iterator[Finding]:
    found = sizes.ranked_groups(table).query("finding").dropna(subset="estimate")
    for _, rows in found.groupby(["measure", "role", "topic"], sort=False):
        high, low = rows.sort_values("estimate").iloc[[-1, 0]].to_dict("records")
        rates = " and ".join(f"{rate_and_count(row)} in “{row['group']}”" for row in (high, low))
        sentence = f"The groups of {column} differ in {describe_measure(high)}: {rates}."
        if "corrected" not in table and any(map(departs_from_count, (high, low))):
            sentence += " The counts take doubtful switches as certain; the rates weigh them."
        yield Finding(sentence, high)


def _unmeasured(statistics: Statistics) -> list[str]:
    """Why the tracker gives no rates of leading, if the study's size is not the reason."""
    if statistics.one_label:
        return [
            f"{statistics.one_label:,} of the {len(statistics.sessions):,} sessions have one "
            "label. Such labels cannot show changes of topic, so nothing is claimed from them "
            "about staying, switching or leading. To see changes of topic, track common themes "
            "with “tdt train PATH codebook=therapy”. If the labels are themes of that codebook, "
            "take them out of the study first."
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
        unit, kinds = name_unit(statistics.design.independent.name), (switches["count"] > 0).sum()
        total = counted(switches["count"].sum(), "switch", "switches")
        seen = f"{total} of {counted(kinds, 'kind')}"
        return [
            f"No change of topic was seen often enough to be tested: the study has {seen}. A test "
            f"needs {counted(MIN_UNITS, unit)} in which a kind could have gone another way."
        ]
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

"""Rates with their intervals, for the two roles and for groups of sessions."""

from collections.abc import Iterator
from itertools import cycle
from typing import Any

import pandas as pd

from tdt_torch.pipeline.results import Results
from tdt_torch.reporting.drawing.axes import AXIS_HEIGHT, TICK_SIZE, Scale, percentage, x_axis
from tdt_torch.reporting.drawing.lettering import short, width_of
from tdt_torch.reporting.drawing.shapes import (
    FAINT,
    GRAY,
    GREEN,
    PURPLE,
    ROLE_COLOURS,
    SKY,
    SLATE,
    YELLOW,
    Dot,
    Drawing,
    Line,
    Link,
    Shape,
    Text,
)
from tdt_torch.reporting.figures.figure import Figure, confidence, the_first
from tdt_torch.reporting.sizes import STARRED, ranked_groups
from tdt_torch.reporting.topic_list import TopicList
from tdt_torch.reporting.wording import RATES, name_measure, rate_with_interval
from tdt_torch.statistics.measures import ALL_TOPICS
from tdt_torch.statistics.patterns import Statistics, as_reported

ROW, GAP, WIDTH = 20, 10, 360
MAX_MEASURES, MAX_LINES = 8, 30
GROUP_COLOURS = (SLATE, GREEN, PURPLE, YELLOW, SKY)

# A block is a heading and its lines. A line is a name, a colour, a link and a table's row.
Block = tuple[str, list[tuple[str, str, str, Any]]]


def who_leads(results: Results, statistics: Statistics, topics: TopicList) -> Iterator[Figure]:
    """Each role's switching, following and lead, if any could be estimated."""
    table = as_reported(statistics.leading)
    table = table[(table["topic"] == ALL_TOPICS) & (table["measure"] != "stay")]
    if table["estimate"].isna().all():
        return
    blocks = [
        (
            RATES[measure].name,
            [
                (row["role"].title(), ROLE_COLOURS[row["role"]], topics.measure_link(row), row)
                for row in rows.to_dict("records")
            ],
        )
        for measure, rows in table.groupby("measure", sort=False)
    ]
    bases = " ".join(f"“{RATES[at].name}” is of {RATES[at].base}." for at in table["measure"][:3])
    yield Figure(
        "who_leads",
        "Who leads" + ", by the coder's topics" * ("corrected" in table),
        f"Each speaker's rates, with {confidence(results)} intervals. {bases} The dashed line "
        "marks an even lead.",
        _intervals(blocks),
    )


def groups(results: Results, statistics: Statistics, topics: TopicList) -> Iterator[Figure]:
    """The groups side by side, in the measures that head their table."""
    if statistics.groups is None or statistics.design.groups is None:
        return
    table = ranked_groups(as_reported(statistics.groups))
    names = statistics.design.groups.categories
    measures = table.groupby(["measure", "role", "topic"], sort=False)
    blocks: list[Block] = []
    for _, rows in measures:
        records = rows.to_dict("records")[:MAX_LINES]
        lines = [
            (short(str(row["group"])), colour, topics.measure_link(row, group=at), row)
            for at, (row, colour) in enumerate(zip(records, cycle(GROUP_COLOURS)))
        ]
        heading = name_measure(records[0], lambda topic: short(topics.shown[topic]))
        if rows["estimate"].notna().any():
            blocks.append((heading + " (a finding)" * (records[0]["verdict"] == STARRED), lines))
        if len(blocks) == MAX_MEASURES or (len(blocks) + 1) * len(names) > MAX_LINES:
            break
    if blocks:
        yield Figure(
            "groups",
            f"The groups of {short(results.settings['compare_by'])}",
            f"Each group's rates and shares of the talk, with {confidence(results)} intervals. "
            "Findings come first."
            + the_first(len(blocks), len(measures), "foremost measures")
            + the_first(min(len(names), MAX_LINES), len(names), "foremost groups"),
            _intervals(blocks),
        )


def _intervals(blocks: list[Block]) -> Drawing:
    lines = [line for _, own in blocks for line in own]
    names_end = width_of(name for name, *_ in lines) + 12
    written = [" ".join(rate_with_interval(row)) for *_, row in lines]
    left = names_end + width_of(written, TICK_SIZE) + 26
    scale, y = Scale(0, 1, left, left + WIDTH), 0.0
    width = max(scale.end + 20, *(1.15 * width_of([heading]) for heading, _ in blocks))
    grid: list[Shape] = []
    shapes: list[Shape] = []
    for heading, own in blocks:
        shapes.append(Text(0, y + ROW / 2, heading, bold=True))
        top = y = y + ROW + 2
        for name, colour, address, row in own:
            middle, figures = y + ROW / 2, " ".join(rate_with_interval(row))
            marks: list[Shape] = [Text(12, middle, name)]
            if pd.notna(row["low"]):
                marks.append(Line(scale(row["low"]), middle, scale(row["high"]), middle, colour, 2))
            if pd.notna(row["estimate"]):
                marks.append(Dot(scale(row["estimate"]), middle, 4.5, colour))
            marks.append(Text(names_end + 12, middle, figures, colour=SLATE, size=TICK_SIZE))
            shapes.append(Link(address, f"{heading}, {name}: {figures}", marks))
            y += ROW
        # The grid is broken at each heading, so that no line runs through its words.
        grid += [Line(scale(tick), top, scale(tick), y, FAINT) for tick in scale.ticks()]
        if row["measure"] == "lead":
            grid.append(Line(scale(0.5), top, scale(0.5), y, GRAY, dashed=True))
        y += GAP
    bottom = y - GAP
    axis = x_axis(scale, bottom, bottom, "Rate", percentage)
    return Drawing(width, bottom + AXIS_HEIGHT, [*grid, *axis, *shapes])

"""The commonest changes of topic, and who made them."""

from collections.abc import Iterator

from tdt_torch.pipeline.results import Results
from tdt_torch.reporting.drawing.axes import TICK_SIZE
from tdt_torch.reporting.drawing.lettering import short, width_of
from tdt_torch.reporting.drawing.shapes import (
    FAINT,
    GRAY,
    ROLE_COLOURS,
    Box,
    Drawing,
    Line,
    Link,
    Shape,
    Text,
)
from tdt_torch.reporting.figures.figure import Figure, the_first
from tdt_torch.reporting.topic_list import TopicList
from tdt_torch.statistics.patterns import Statistics

MAX_CHANGES = 20
ROW, TOP, LONGEST_BAR = 25, 28, 95
SIDES = {"patient": -1, "counselor": 1}


def changes(results: Results, statistics: Statistics, topics: TopicList) -> Iterator[Figure]:
    """A row for each pair of topics, with the two roles' bars back to back."""
    seen = statistics.switches[statistics.switches["count"] > 0]
    if seen.empty:
        return
    counts = seen.set_index(["from_topic", "to_topic", "role"])["count"]
    totals = counts.groupby(level=[0, 1], observed=True).sum()
    pairs = totals.sort_values(ascending=False, kind="stable").index[:MAX_CHANGES]
    names = {topic: short(topics.shown[topic]) for pair in pairs for topic in pair}

    most = counts.max()
    half = LONGEST_BAR + width_of([f"{most:,}"]) + 12
    arrow = width_of(names[source] for source, _ in pairs) + 20
    middle = arrow + 24 + width_of(names[target] for _, target in pairs) + half
    shapes: list[Shape] = [
        Text(arrow - 16, 10, "From", "end", GRAY, TICK_SIZE, bold=True),
        Text(arrow + 16, 10, "To", "start", GRAY, TICK_SIZE, bold=True),
    ]
    for role, side in SIDES.items():
        style = "end" if side < 0 else "start", ROLE_COLOURS[role], TICK_SIZE, True
        shapes.append(Text(middle + 8 * side, 10, f"By the {role}", *style))

    for row, (source, target) in enumerate(pairs):
        y = TOP + (row + 0.5) * ROW
        about = f"{names[source]} → {names[target]}"
        words: list[Shape] = [
            Text(arrow - 16, y, names[source], "end"),
            *(Line(arrow + 7, y, arrow + x, y + up, GRAY) for x, up in ((-7, 0), (3, 3), (3, -3))),
            Text(arrow + 16, y, names[target]),
        ]
        shapes.append(Line(0, y - ROW / 2, middle + half, y - ROW / 2, FAINT))
        shapes.append(Link(topics.link("switch", source, target), about, words))
        for role, side in SIDES.items():
            count = counts.get((source, target, role), 0)
            length, anchor = LONGEST_BAR * count / most, "end" if side < 0 else "start"
            number = Text(middle + side * (length + 6), y, f"{count:,}", anchor)
            start = middle + min(side, side * (1 + length))
            bar: list[Shape] = [Box(start, y - 7, length, 14, ROLE_COLOURS[role]), number]
            address = topics.link("switch", source, target, role=role)
            shapes.append(
                Link(address, f"{about}, by the {role}: {count:,}", bar)
                if count
                else number._replace(colour=GRAY)
            )
    yield Figure(
        "changes",
        "The commonest changes of topic",
        "How often each speaker moved the talk from one topic to another, looking through "
        f"back-channels.{the_first(len(pairs), len(totals), 'commonest pairs of topics')}",
        Drawing(middle + half, TOP + len(pairs) * ROW + 4, shapes),
    )

"""The topics' shares of the talk, and their coherence."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tdt_torch.pipeline.results import Results
from tdt_torch.reporting.drawing.axes import (
    AXIS_HEIGHT,
    TICK_SIZE,
    Scale,
    key,
    percentage,
    x_axis,
)
from tdt_torch.reporting.drawing.lettering import short, width_of
from tdt_torch.reporting.drawing.shapes import (
    FAINT,
    INK,
    RULE,
    SLATE,
    YELLOW,
    Box,
    Dot,
    Drawing,
    Line,
    Link,
    Shape,
    Text,
)
from tdt_torch.reporting.figures.figure import Figure, confidence, the_first
from tdt_torch.reporting.topic_list import TopicList
from tdt_torch.reporting.wording import COHERENCE_NAMES, percent
from tdt_torch.statistics.patterns import Statistics, as_reported
from tdt_torch.tracking.tracks import OTHER

MAX_SHARES, MAX_SCORES = 20, 60
WIDTH = 420
BAR = "#9db6bf"


def ranked_shares(statistics: Statistics) -> pd.DataFrame:
    """The topics' shares as reported, largest first.

    A topic of too few sessions has no estimate, and takes its place by its count.
    """
    table = as_reported(statistics.leading)
    table = table[table["measure"] == "share"]
    table = table.assign(estimate=table["estimate"].fillna(table["count"] / table["out_of"]))
    return table.sort_values("estimate", ascending=False, kind="stable")


def shares(results: Results, statistics: Statistics, topics: TopicList) -> Iterator[Figure]:
    """The largest topics' shares of the turns with content, as bars."""
    table = ranked_shares(statistics).dropna(subset="estimate")
    if table.empty:
        return
    rows = table[:MAX_SHARES].to_dict("records")
    names = [short(topics.shown[row["topic"]]) for row in rows]
    left, step = width_of(names) + 58, 24
    most = np.nanmax(table[["estimate", "high"]][:MAX_SHARES])
    scale, bottom = Scale(0, most, left, left + WIDTH), step * len(rows) + 4
    shapes = x_axis(scale, 0, bottom, "Share of the turns with content", percentage)
    for at, (name, row) in enumerate(zip(names, rows, strict=True)):
        y, share = (at + 0.5) * step, percent(row["estimate"])
        colour = RULE if row["topic"] == OTHER else BAR
        bar: list[Shape] = [
            Text(left - 54, y, name, "end"),
            Text(left - 8, y, share, "end", SLATE, TICK_SIZE),
            Box(left, y - 8, scale(row["estimate"]) - left, 16, colour),
        ]
        if pd.notna(row["low"]):
            bar.append(Line(scale(row["low"]), y, scale(row["high"]), y, INK, 1.2))
        shapes.append(Link(topics.measure_link(row), f"{name}: {share}", bar))
    yield Figure(
        "shares",
        "What was talked about" + ", by the coder's topics" * ("corrected" in table),
        f"Each topic's share of the turns with content, with its {confidence(results)} interval."
        + the_first(len(rows), len(table), "largest topics"),
        Drawing(scale.end + 20, bottom + AXIS_HEIGHT, shapes),
    )


def coherence(results: Results, topics: TopicList) -> Iterator[Figure]:
    """The largest topics' coherence, against the range that random words give."""
    scores, model = results.scores, results.model_topics
    measure = "c_npmi" if "c_npmi" in scores.by_topic else scores.by_topic.columns[0]
    largest = np.argsort(-results.proportions.sum(axis=0), kind="stable")[:MAX_SCORES]
    values = scores.by_topic[measure].iloc[largest].dropna()
    if values.empty:
        return
    values, every = values.sort_values(ascending=False, kind="stable"), model.names
    names = [short(topics.shown.get(every[at], every[at])) for at in values.index]
    low, high = scores.random[measure].quantile([0.05, 0.95]).fillna(values.min())
    least, most = min(low, values.min()), max(high, values.max())
    left, top, step, margin = width_of(names) + 14, 28, 18, 0.04 * (most - least) + 1e-3
    scale, bottom = (
        Scale(least - margin, most + margin, left, left + WIDTH),
        top + step * len(names),
    )

    shapes: list[Shape] = [Box(scale(low), top, scale(high) - scale(low), bottom - top, FAINT)]
    shapes += x_axis(scale, top, bottom, f"Coherence, {COHERENCE_NAMES[measure]}")
    colours = np.where(model.tracked_of_topic[values.index] < 0, YELLOW, SLATE).tolist()
    for at, (name, value, colour) in enumerate(zip(names, values, colours, strict=True)):
        y = top + (at + 0.5) * step
        shapes.append(Text(left - 10, y, name, "end", size=TICK_SIZE))
        shapes += [Line(left, y, scale(value), y, RULE, 0.5), Dot(scale(value), y, 4, colour)]
    kinds = [("tracked topic", SLATE), ("discovered, not tracked", YELLOW)]
    kinds = [kind for kind in kinds if kind[1] in colours]
    shapes += key(left, 10, [*kinds, ("random words", FAINT)])
    yield Figure(
        "coherence",
        "Coherence of the topics' words",
        "Further right, a topic's top words occur together more. Nine in ten lists of random words "
        f"lie in the grey band.{the_first(len(names), len(model), 'largest topics')}",
        Drawing(scale.end + 20, bottom + AXIS_HEIGHT, shapes),
    )

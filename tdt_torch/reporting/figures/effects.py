"""How the measures go with an outcome and with time."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tdt_torch.pipeline.results import Results
from tdt_torch.reporting.drawing.axes import AXIS_HEIGHT, TICK_SIZE, Scale, axis_name, plain, x_axis
from tdt_torch.reporting.drawing.lettering import short, width_of
from tdt_torch.reporting.drawing.shapes import (
    FAINT,
    GRAY,
    INK,
    SLATE,
    Dot,
    Drawing,
    Line,
    Shape,
    Text,
)
from tdt_torch.reporting.figures.figure import Figure, confidence, the_first
from tdt_torch.reporting.topic_list import TopicList
from tdt_torch.reporting.wording import describe_level, name_measure
from tdt_torch.statistics.design import Term
from tdt_torch.statistics.patterns import Statistics

MAX_MEASURES, MAX_SCATTERS = 20, 3
ROW, TOP, GAP = 22, 28, 28


def effects(results: Results, statistics: Statistics, topics: TopicList) -> Iterator[Figure]:
    """For the outcome and for time: every slope with its interval, and the data behind a few."""
    if statistics.effects is None or statistics.effect_points is None:
        return
    for name, term in (("outcome", statistics.design.outcome), ("time", statistics.design.time)):
        table = statistics.effects.dropna(subset="estimate")
        table = table[table["term"] == (term and term.name)]
        if not term or table.empty:
            continue
        rows = table.to_dict("records")
        table["name"] = [name_measure(row, lambda at: short(topics.shown[at])) for row in rows]
        rates_first = 2 * table["finding"] + (table["measure"] != "share")
        kept = rates_first.groupby(table["name"], sort=False).max().nlargest(MAX_MEASURES).index
        yield Figure(
            name,
            f"How the talk goes with {short(term.name)}",
            f"Each measure's slope, with its {confidence(results)} interval. A filled dot is a "
            "finding. An interval that reaches the edge goes on beyond it."
            + the_first(len(kept), table["name"].nunique(), "foremost measures"),
            _slopes(table[table["name"].isin(kept)], term),
        )
        # Without a finding or a primary measure the lead is shown, so that none is picked for
        # looking best.
        merit = 4 * statistics.rules.is_primary(table) + 2 * table["finding"]
        merit += table["measure"] == "lead"
        chosen = merit[(merit > 1) | (merit == merit.max())].nlargest(MAX_SCATTERS).index
        yield Figure(
            f"{name}_sessions",
            f"The data behind the slopes on {short(term.name)}",
            "A dot is a session, or a unit where units are compared, and is larger where its rate "
            "rests on more turns. Both axes show the distance from the mean. The line is the "
            "slope, and is solid for a finding.",
            _scatters(table.loc[chosen], statistics.effect_points, term),
        )


def _slopes(table: pd.DataFrame, term: Term) -> Drawing:
    """A panel for each level of the design, and a row for each measure."""
    names, levels = table["name"].unique().tolist(), table.groupby("level", sort=False)
    left, bottom = width_of(names) + 14, TOP + ROW * len(names)
    width = 420 if len(levels) == 1 else 220
    middles = {name: TOP + (at + 0.5) * ROW for at, name in enumerate(names)}
    shapes: list[Shape] = [Text(left - 12, y, name, "end") for name, y in middles.items()]
    for panel, (_, rows) in enumerate(levels):
        # One rate with few chances would squeeze all the others together, so a wide interval is
        # cut off, unless it is a finding's.
        reach = np.maximum(-rows["low"], rows["high"])
        reach = reach.where(rows["finding"], reach.clip(upper=3 * reach.median()))
        edge = 110 * np.fmax(reach.max(), rows["estimate"].abs().max())
        start = left + panel * (width + GAP)
        scale = Scale(-edge, edge, start, start + width)
        shapes += x_axis(scale, TOP, bottom, "")
        shapes.append(Text(scale(0), 10, short(describe_level(rows.iloc[0])), "middle", bold=True))
        shapes.append(Line(scale(0), TOP, scale(0), bottom, GRAY, dashed=True))
        for row in rows.itertuples():
            y, colour = middles[row.name], INK if row.finding else SLATE
            if pd.notna(row.low):
                shapes.append(Line(scale(100 * row.low), y, scale(100 * row.high), y, colour, 1.5))
            shapes.append(Dot(scale(100 * row.estimate), y, 4, colour, hollow=not row.finding))
    label = f"Percentage points for each {term.step} of {short(term.name)}"
    shapes.append(axis_name((left + scale.end) / 2, bottom, label))
    return Drawing(scale.end + 20, bottom + AXIS_HEIGHT, shapes)


def _scatters(table: pd.DataFrame, points: pd.DataFrame, term: Term) -> Drawing:
    """A panel for each of the table's slopes."""
    top, bottom, left = 46, 256, 64
    width = max(240, 1.1 * width_of(table["name"]) - GAP)
    shapes: list[Shape] = [
        Text(8, (top + bottom) / 2, "Percentage points", "middle", GRAY, TICK_SIZE, angle=90)
    ]
    for panel, row in enumerate(table.itertuples()):
        own, start = points.loc[[row.Index]], left + panel * (width + left)
        x, y = _around(own["x"], start, start + width), _around(100 * own["y"], bottom, top)
        shapes.append(Text(start, 10, row.name, bold=True))
        shapes.append(Text(start, 28, short(describe_level(row._asdict())), colour=GRAY))
        shapes += x_axis(x, top, bottom, short(term.name))
        for tick in y.ticks():
            shapes.append(Line(x.start, y(tick), x.end, y(tick), FAINT))
            shapes.append(Text(start - 6, y(tick), plain(tick), "end", GRAY, TICK_SIZE))
        radii = 1 + 2.5 * np.sqrt(own["weight"] / own["weight"].max())
        # Of the dots that fall on one pixel, one is enough.
        dots = {
            (round(x(across)), round(y(100 * up))): radius
            for across, up, radius in zip(own["x"], own["y"], radii, strict=True)
        }
        shapes += [Dot(*place, radius, SLATE, opacity=0.5) for place, radius in dots.items()]
        first, last = (
            (x(end), y(100 * row.estimate * end)) for end in (own["x"].min(), own["x"].max())
        )
        shapes.append(Line(*first, *last, INK, 1.5, dashed=not row.finding))
    return Drawing(x.end + GAP, bottom + AXIS_HEIGHT, shapes)


def _around(values: pd.Series, start: float, end: float) -> Scale:
    margin = 0.1 * (values.max() - values.min())
    return Scale(values.min() - margin, values.max() + margin, start, end)

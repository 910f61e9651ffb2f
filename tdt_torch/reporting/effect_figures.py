"""Pictures of how the measures go with an outcome and with time."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tdt_torch.reporting.drawing import BLUE, DPI, GRAY, ORANGE, name_rows, room_for, short
from tdt_torch.reporting.wording import describe_level
from tdt_torch.statistics.design import Term
from tdt_torch.statistics.patterns import Statistics

MAX_MEASURES = 20
MAX_SCATTERS = 3
NAMES = {"switch": "switches topic", "followed": "is followed", "lead": "leads"}


def effect_figures(statistics: Statistics) -> Iterator[tuple[str, Figure]]:
    """For the outcome and for time: every slope with its interval, and the data of the clearest."""
    design, effects = statistics.design, statistics.effects
    for key, term in (("outcome", design.outcome), ("time", design.time)):
        if term and effects is not None and statistics.effect_points is not None:
            table = effects[effects["term"] == term.name].dropna(subset="estimate")
            if len(table):
                table = table.assign(name=[_name(row) for _, row in table.iterrows()])
                yield key, _slopes(table, term)
                chosen = 4 * statistics.rules.is_primary(table) + 2 * table["finding"]
                chosen += table["measure"] == "lead"
                # Without a finding or a primary measure, the lead is shown, so that none is picked
                # for looking best.
                shown = table.assign(rank=-chosen)[(chosen > 1) | (chosen == chosen.max())]
                shown = shown.sort_values("rank", kind="stable")[:MAX_SCATTERS]
                yield f"{key}_sessions", _scatters(shown, statistics.effect_points, term)


def _slopes(table: pd.DataFrame, term: Term) -> Figure:
    rates_first = 2 * table["finding"] + (table["measure"] != "share")
    kept = rates_first.groupby(table["name"], sort=False).max().nlargest(MAX_MEASURES).index
    names = [name for name in table["name"].unique() if name in kept]
    levels = table[table["name"].isin(names)].groupby("level", sort=False)
    figure, panels = _panels(len(levels), 0.24 * len(names) + 0.2, room_for(names), 0.3)
    for axes, (_, rows) in zip(panels, levels, strict=True):
        at, colours = rows["name"].map(names.index), np.where(rows["finding"], ORANGE, BLUE)
        axes.axvline(0, color=GRAY, linestyle="dashed", linewidth=1)
        axes.hlines(at, 100 * rows["low"], 100 * rows["high"], colours.tolist(), linewidth=1.5)
        for found, marker, colour in ((False, "o", BLUE), (True, "*", ORANGE)):
            own = rows["finding"] == found
            axes.plot(100 * rows["estimate"][own], at[own], marker, color=colour, ms=5 + 5 * found)
        # One rate with few chances would otherwise squeeze all the others together.
        reach = np.maximum(-rows["low"], rows["high"])
        edge = 110 * max(min(reach.max(), 3 * reach.median()), rows["estimate"].abs().max())
        axes.set(
            xlim=(-edge, edge),
            ylim=(len(names) - 0.5, -0.5),
            yticks=[],
            title=describe_level(rows.iloc[0]),
        )
    name_rows(panels[0], names)
    label = f"Percentage points for each {term.step} of {short(term.name)}; ★ marks a finding"
    figure.text(0.5, 0.1 / figure.get_figheight(), label, ha="center")
    return figure


def _scatters(table: pd.DataFrame, points: pd.DataFrame, term: Term) -> Figure:
    figure, panels = _panels(len(table), 2.3, 0.8, 0.8)
    for axes, (index, row) in zip(panels, table.iterrows(), strict=True):
        own = points.loc[[index]]
        sizes = 18 * own["weight"] / own["weight"].max()
        axes.scatter(own["x"], 100 * own["y"], sizes, BLUE, alpha=0.5, linewidths=0)
        ends = np.array([own["x"].min(), own["x"].max()])
        axes.plot(ends, 100 * row["estimate"] * ends, color=ORANGE if row["finding"] else GRAY)
        axes.set_title(describe_level(row) + " ★" * row["finding"])
        axes.set(
            xlabel=f"{short(term.name)}, less its mean", ylabel=f"{row['name']}, less its mean (%)"
        )
    return figure


def _panels(number: int, height: float, left: float, gap: float) -> tuple[Figure, list[Axes]]:
    """Axes side by side. The sizes are in inches."""
    width, bottom = 2.5 if number > 1 else 4, 0.6
    wide, high = left + number * (width + gap) - gap + 0.3, bottom + height + 0.4
    figure = Figure((wide, high), dpi=DPI)
    starts = left + np.arange(number) * (width + gap)
    return figure, [
        figure.add_axes((start / wide, bottom / high, width / wide, height / high))
        for start in starts
    ]


def _name(row: pd.Series) -> str:
    if row["measure"] == "share":
        return short(f"Share of {row['topic']}")
    return f"{row['role'].title()} {NAMES[row['measure']]}"

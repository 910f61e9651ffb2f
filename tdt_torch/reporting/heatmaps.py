"""Heatmaps of topics by topics."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import Colormap, ListedColormap, Normalize, SymLogNorm
from matplotlib.figure import Figure

from tdt_torch.pipeline.results import Results
from tdt_torch.reporting.drawing import canvas, name_rows, room_for, short
from tdt_torch.statistics.transitions import DIRECTIONS

MAX_TOPICS = 40
MAX_WITH_COUNTS = 14  # beyond this, numbers in the cells would be too small to read


def heatmaps(results: Results) -> Iterator[tuple[str, Figure]]:
    used = np.flatnonzero(results.topic_turns)
    shown = np.sort(used[np.argsort(-results.topic_turns[used], kind="stable")[:MAX_TOPICS]])
    topics = [results.tracks.names[topic] for topic in shown]
    # The number matches the report's table, and tells apart names that are cut short.
    names = [f"{number + 1}. {short(name)}" for name, number in zip(topics, shown, strict=True)]
    if not results.model_topics.labels and not results.settings["topic_names"]:
        names = topics  # which are numbers already
    note = f"\nthe {len(shown)} commonest of {len(used)} topics" if len(shown) < len(used) else ""

    table = results.transitions
    counts = [
        _matrix(table[table["direction"] == direction], "from_topic", "to_topic", topics)
        for direction in DIRECTIONS
    ]
    most = max(matrix.max(initial=1) for matrix in counts)
    for direction, matrix in zip(DIRECTIONS, counts, strict=True):
        first, second = direction.split("_to_")
        title = f"{first.title()} → {second}{note}"
        axis_names = (f"{first.title()}'s turn", f"{second.title()}'s next turn")
        yield direction, _counts(matrix, names, most, title, axis_names)

    gap, cut = counts[0] - counts[1], results.output.difference_cut
    title = f"(patient → counselor) − (counselor → patient){note}"
    axis_names = ("Earlier turn", "Next turn")
    widest = np.abs(gap).max(initial=1)
    scale = SymLogNorm(2, vmin=-widest, vmax=widest)
    steps = _steps(widest)
    ticks = {step: f"{step:+,}" for step in [*steps, *(-step for step in steps)]} | {0: "0"}
    yield (
        "difference",
        _heatmap(gap, gap, names, colormaps["RdBu"], scale, ticks, title, axis_names),
    )

    tones = np.sign(gap) * (np.abs(gap) > cut)
    three = ListedColormap(["black", "#999999", "white"]), Normalize(-1.5, 1.5)
    ticks = {-1: f"under −{cut}", 0: "between", 1: f"over +{cut}"}
    yield "difference_three_tone", _heatmap(tones, gap, names, *three, ticks, title, axis_names)

    if results.confusion is not None and "gold/accuracy" in results.metrics and results.statistics:
        size = sum(topic < len(results.tracks.labels) for topic in shown)
        matrix = _matrix(results.confusion, "gold", "label", topics[:size])
        axis_names = ("The coder's topic", "Tracked label")
        if size:
            title = f"Agreement with the coder{note}"
            yield (
                "confusion",
                _counts(matrix, names[:size], matrix.max(initial=1), title, axis_names),
            )


def _matrix(table: pd.DataFrame, rows: str, columns: str, topics: list[str]) -> np.ndarray:
    row, column = (
        pd.Index(topics).get_indexer(table[key].astype(object)) for key in (rows, columns)
    )
    matrix = np.zeros((len(topics) + 1, len(topics) + 1), int)  # the last is for those not shown
    matrix[row, column] = table["count"]
    return matrix[:-1, :-1]


def _steps(most: int) -> list[int]:
    return [10**power for power in range(len(str(most)))]


def _counts(
    matrix: np.ndarray, names: list[str], most: int, title: str, axis_names: tuple[str, str]
) -> Figure:
    # Staying on a topic is far commoner than any switch, so the scale is logarithmic.
    scale = SymLogNorm(1, linscale=0.3, vmin=0, vmax=most)
    ticks = {step: f"{step:,}" for step in [0, *_steps(most)]}
    return _heatmap(matrix, matrix, names, colormaps["Blues"], scale, ticks, title, axis_names)


def _heatmap(
    values: np.ndarray,
    counts: np.ndarray,
    names: list[str],
    colours: Colormap,
    scale: Normalize,
    ticks: dict[int, str],
    title: str,
    axis_names: tuple[str, str],
) -> Figure:
    size = len(names)
    side = max(3.2, size * (0.44 if size <= MAX_WITH_COUNTS else 0.17), 5.5 * (size > 12))
    margin = room_for(names)
    figure, axes = canvas(side, side, margin + 0.3, 0.75 * margin + 0.4, right=1.25, top=0.6)
    edges = np.arange(size + 1) - 0.5
    mesh = axes.pcolormesh(edges, edges, values, cmap=colours, norm=scale)
    axes.hlines(edges, -0.5, size - 0.5, "#bbbbbb", linewidth=0.4)
    axes.vlines(edges, -0.5, size - 0.5, "#bbbbbb", linewidth=0.4)
    axes.set(xlim=(-0.5, size - 0.5), ylim=(size - 0.5, -0.5), xticks=[])
    axes.spines[:].set_visible(False)
    name_rows(axes, names)
    slanted = {"ha": "right", "va": "center", "rotation": 45, "rotation_mode": "anchor"}
    for column, name in enumerate(names):
        axes.text(column, -0.015, name, transform=axes.get_xaxis_transform(), **slanted)  # type: ignore[arg-type]
    if size <= MAX_WITH_COUNTS:
        dark = colours(scale(values))[..., :3] @ [0.3, 0.6, 0.1] < 0.5
        for row, column in np.argwhere(counts):
            ink = "white" if dark[row, column] else "black"
            axes.text(column, row, counts[row, column], c=ink, size=7.5, ha="center", va="center")

    box = axes.get_position()
    middle, inch = (box.x0 + box.x1) / 2, 1 / figure.get_figwidth()
    figure.text(middle, 0.985, title, size=11, ha="center", va="top")
    figure.text(
        0.012, (box.y0 + box.y1) / 2, axis_names[0], rotation=90, va="center", weight="bold"
    )
    figure.text(middle, 0.015, axis_names[1], ha="center", weight="bold")
    key = figure.add_axes((box.x1 + 0.15 * inch, box.y0, 0.15 * inch, box.height))
    bar = figure.colorbar(mesh, cax=key, ticks=list(ticks))
    bar.set_ticklabels(list(ticks.values()))
    bar.minorticks_off()
    return figure

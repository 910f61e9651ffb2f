"""Matrices of topics by topics, with the count written in every cell that has one."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from tdt_torch.evaluation.agreement import reported_pairs
from tdt_torch.pipeline.results import Results
from tdt_torch.reporting.drawing.axes import key
from tdt_torch.reporting.drawing.lettering import short, width_of
from tdt_torch.reporting.drawing.shapes import (
    FAINT,
    GRAY,
    INK,
    WHITE,
    Box,
    Drawing,
    Line,
    Link,
    Shape,
    Text,
)
from tdt_torch.reporting.figures.figure import Figure, the_first
from tdt_torch.reporting.topic_list import TopicList
from tdt_torch.statistics.transitions import DIRECTIONS
from tdt_torch.tracking.tracks import MEANINGLESS, OTHER

MAX_TOPICS = 40
NAME_SIZE, COUNT_SIZE = 12, 11
# Each ramp runs from the colour of a count of one to that of the largest count.
BLUES = ((222, 236, 246), (107, 174, 214), (0, 75, 125))
ORANGES = ((253, 232, 216), (244, 160, 100), (150, 60, 0))
SLATES = ((227, 234, 236), (140, 167, 177), (42, 66, 76))
TONES = {-1: "#000000", 0: "#a6a6a6", 1: WHITE}

Ramp = tuple[tuple[int, int, int], ...]


class Sides(NamedTuple):
    """What stands along a matrix's sides."""

    names: list[str]
    rows: str
    columns: str
    note: str  # This says which topics are left out, if any are.


def transition_matrices(results: Results, topics: TopicList) -> Iterator[Figure]:
    """The paper's two matrices of adjacent turns, and their difference in two renderings."""
    shown, names, note = _commonest(topics)
    table = results.transitions
    counts = [
        _matrix(table[table["direction"] == direction], "from_topic", "to_topic", shown)
        for direction in DIRECTIONS
    ]
    most = max(matrix.max(initial=1) for matrix in counts)

    def links(role: str | None) -> Callable[[int, int], str]:
        return lambda row, column: topics.link("reply", shown[row], shown[column], role=role)

    for direction, matrix, ramp in zip(DIRECTIONS, counts, (ORANGES, BLUES), strict=True):
        first, second = direction.split("_to_")
        sides = Sides(names, f"{first.title()}'s turn", f"{second.title()}'s next turn", note)
        yield Figure(
            direction,
            f"From the {first}'s topic to the {second}'s",
            f"How often a turn by the {first} (row) was followed at once by one by the {second} "
            f"(column). The diagonal is staying on a topic, and an empty cell is zero.",
            _grid(matrix, _shades(matrix, most, ramp), sides, links(second)),
        )

    gap, cut = counts[0] - counts[1], results.output.difference_cut
    sides, widest = Sides(names, "Earlier turn", "Next turn", note), np.abs(gap).max(initial=1)
    colours = np.where(gap > 0, _shades(gap, widest, ORANGES), _shades(-gap, widest, BLUES))
    meanings = [
        ("more often the counselor's reply", _colour(ORANGES[1])),
        ("more often the patient's", _colour(BLUES[1])),
    ]
    caption = "The patient-to-counselor counts, less the counselor-to-patient counts"
    yield Figure(
        "difference",
        "The difference between the two directions",
        f"{caption}.",
        _grid(gap, colours, sides, links(None), meanings),
    )
    tones = np.array(list(TONES.values()))[1 + np.sign(gap) * (np.abs(gap) > cut)]
    meanings = [(f"under −{cut}", TONES[-1]), ("between", TONES[0]), (f"over {cut}", TONES[1])]
    yield Figure(
        "difference_three_tone",
        "The difference in three tones",
        f"{caption}, as Chaoua et al. (2018) draw them: black under −{cut}, white over {cut}, and "
        f"grey between.",
        _grid(gap, tones, sides, links(None), meanings, ground=TONES[0]),
    )


def confusion(results: Results, topics: TopicList) -> Iterator[Figure]:
    """The `gold` column against the reported topics, if it uses their names."""
    if "gold/accuracy" not in results.metrics:
        return
    pairs = reported_pairs(results.transcripts, results.tracks)
    shown, names, note = _commonest(topics, set(pairs["gold"]))
    matrix = _matrix(pairs, "gold", "topic", shown)
    sides = Sides(names, "The gold column", "Reported topic", note)
    yield Figure(
        "confusion",
        "Agreement with the gold column",
        "Coded turns by their code (row) and by the topic that this report gives them (column). "
        "The diagonal is agreement. A code that is none of the topics counts as Other.",
        _grid(matrix, _shades(matrix, matrix.max(initial=1), SLATES), sides),
    )


def _commonest(topics: TopicList, also: set[str] | None = None) -> tuple[list[str], list[str], str]:
    """The topics to show, their names along an axis, and a sentence on any that are left out."""
    used = [name for name in topics.ranked if topics.turns[name] or name in (also or ())]
    kept = set(sorted(used, key=lambda name: -topics.turns[name])[:MAX_TOPICS])
    shown, names = [], []
    for number, name in enumerate(topics.ranked, 1):
        if name in kept:
            # The number is that of the report's table, and tells apart names that are cut short.
            numbered = topics.shown[name] == name and name not in (OTHER, MEANINGLESS)
            shown.append(name)
            names.append(f"{number}. " * numbered + short(topics.shown[name]))
    return shown, names, the_first(len(shown), len(used), "commonest topics").strip()


def _matrix(table: pd.DataFrame, rows: str, columns: str, topics: list[str]) -> np.ndarray:
    row, column = (pd.Index(topics).get_indexer(table[at].astype(object)) for at in (rows, columns))
    # Topics that are not shown land in a last row and column, which are then cut off.
    matrix = np.zeros((len(topics) + 1, len(topics) + 1), int)
    matrix[row, column] = table["count"]
    return matrix[:-1, :-1]


def _shades(counts: np.ndarray, most: int, ramp: Ramp) -> np.ndarray:
    """Each cell's colour. The scale is logarithmic, as staying is far commoner than any switch."""
    values, cells = np.unique(counts.clip(min=1), return_inverse=True)
    depth, stops = np.log(values) / np.log(max(most, 2)), np.linspace(0, 1, len(ramp))
    channels = np.column_stack([np.interp(depth, stops, channel) for channel in np.array(ramp).T])
    return np.array(list(map(_colour, channels)))[cells].reshape(counts.shape)


def _colour(channels: np.ndarray | tuple[int, ...]) -> str:
    return "#" + bytes(round(channel) for channel in channels).hex()


def _ink_on(colour: str) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return WHITE if 0.3 * red + 0.6 * green + 0.1 * blue < 135 else INK


def _grid(
    counts: np.ndarray,
    colours: np.ndarray,
    sides: Sides,
    link: Callable[[int, int], str] | None = None,
    meanings: list[tuple[str, str]] | None = None,
    ground: str = WHITE,
) -> Drawing:
    """The cells are as wide as the longest count needs."""
    names, size = sides.names, len(sides.names)
    written = {
        (row, column): str(counts[row, column]).replace("-", "−")
        for row, column in np.argwhere(counts).tolist()
    }
    high = 32 if size <= 12 else 25 if size <= 24 else 20
    wide = max(high, round(width_of(set(written.values()), COUNT_SIZE)) + 4)
    lengths = [width_of([name], NAME_SIZE) for name in names]
    left, top = round(max(lengths)) + 32, round(0.71 * max(lengths)) + 40
    right, bottom = left + size * wide, top + size * high

    shapes: list[Shape] = [
        Box(left, top, size * wide, size * high, ground),
        Text(8, (top + bottom) / 2, sides.rows, "middle", GRAY, bold=True, angle=90),
        Text(left, 10, sides.columns, "start", GRAY, bold=True),
    ]
    for at, name in enumerate(names):
        shapes.append(Text(left - 7, top + (at + 0.5) * high, name, "end", size=NAME_SIZE))
        shapes.append(Text(left + (at + 0.5) * wide, top - 8, name, size=NAME_SIZE, angle=45))
    for at in range(size + 1):
        shapes.append(Line(left, top + at * high, right, top + at * high, FAINT))
        shapes.append(Line(left + at * wide, top, left + at * wide, bottom, FAINT))
    for (row, column), count in written.items():
        x, y, colour = left + column * wide, top + row * high, str(colours[row, column])
        cell: list[Shape] = [
            Box(x + 0.5, y + 0.5, wide - 1, high - 1, colour),
            Text(x + wide / 2, y + high / 2, count, "middle", _ink_on(colour), COUNT_SIZE),
        ]
        about = f"{names[row]} → {names[column]}: {count}"
        shapes += [Link(link(row, column), about, cell)] if link else cell

    slanted = max(left + (at + 1) * wide + 0.71 * length for at, length in enumerate(lengths))
    width = max(right + 2, slanted, left + 170, 420 if meanings else 0)
    # A very small matrix is shorter than the name of its rows' side.
    bottom = max(bottom, round(top + bottom + 1.15 * width_of([sides.rows])) // 2)
    if meanings:
        shapes += key(24, bottom + 20, meanings)
        bottom += 28
    if sides.note:
        shapes.append(Text(24, bottom + 16, sides.note, colour=GRAY, size=NAME_SIZE))
        bottom += 24
    return Drawing(width, bottom + 4, shapes)

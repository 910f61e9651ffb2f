"""A drawing is a list of shapes, placed in pixels from its top left corner.

The figures need only these few shapes. A plotting library takes longer to import and lay them out
than a small study takes to analyse, and its pictures cannot link to the turns behind them.
"""

from collections.abc import Iterable
from typing import NamedTuple

# These are Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PURPLE, SKY, YELLOW = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#e69f00",
)
INK, SLATE, GRAY, RULE, FAINT = "#1f2a30", "#4f6b76", "#66727a", "#c9cfd2", "#eceff0"
WHITE = "#ffffff"
ROLE_COLOURS = {"patient": BLUE, "counselor": ORANGE, "other": GRAY}
TEXT_SIZE = 13
BASELINE = 0.35  # A text's baseline lies this many times its size below its middle.


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    colour: str


class Line(NamedTuple):
    x1: float
    y1: float
    x2: float
    y2: float
    colour: str = RULE
    width: float = 1
    dashed: bool = False


class Dot(NamedTuple):
    x: float
    y: float
    radius: float
    colour: str
    hollow: bool = False
    opacity: float = 1


class Text(NamedTuple):
    """One line of text. `y` is its middle, and it turns anticlockwise about `x, y`."""

    x: float
    y: float
    text: str
    anchor: str = "start"  # The others are "middle" and "end".
    colour: str = INK
    size: float = TEXT_SIZE
    bold: bool = False
    angle: float = 0


class Link(NamedTuple):
    """Shapes that lead to an address in the report. Elsewhere they are only shapes."""

    address: str
    description: str
    shapes: list["Shape"]


Shape = Box | Line | Dot | Text | Link


class Drawing(NamedTuple):
    width: float
    height: float
    shapes: list[Shape]


def unlinked(shapes: Iterable[Shape]) -> list[Shape]:
    """The same shapes, taken out of their links."""
    return [one for shape in shapes for one in (shape.shapes if type(shape) is Link else [shape])]

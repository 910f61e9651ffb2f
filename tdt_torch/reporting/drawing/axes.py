"""What charts share: a scale, its ticks, and a key to the colours."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

from tdt_torch.reporting.drawing.lettering import width_of
from tdt_torch.reporting.drawing.shapes import FAINT, GRAY, RULE, Box, Line, Shape, Text

TICK_SIZE = 12
TICK_ROOM = 40  # Ticks stand at least this many pixels apart.
AXIS_HEIGHT = 46  # This is the room that an axis and its name need below a chart.


class Scale(NamedTuple):
    """Called with a value from `low` to `high`, it gives a pixel from `start` to `end`."""

    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: float) -> float:
        """The value's pixel. A value beyond the scale stops at its end."""
        part = (value - self.low) / (self.high - self.low or 1)
        return self.start + min(max(part, 0), 1) * (self.end - self.start)

    def ticks(self, least_step: float = 0) -> list[float]:
        """Round values on the scale, with room for a number at each."""
        rough = (self.high - self.low or 1) * TICK_ROOM / abs(self.end - self.start)
        rough = max(rough, least_step)
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * times for times in (1, 2, 5, 10) if power * times >= rough)
        first, last = math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9)
        return [step * number for number in range(first, last + 1)]


def plain(value: float) -> str:
    """A tick's value as a number."""
    return f"{value:,g}".replace("-", "−")


def percentage(value: float) -> str:
    """A tick's share as a percentage."""
    return f"{100 * value:g}%"


def x_axis(
    scale: Scale,
    top: float,
    bottom: float,
    name: str,
    written: Callable[[float], str] = plain,
    least_step: float = 0,
) -> list[Shape]:
    """A grid from `top` to `bottom`, with the ticks' values and the axis's name below it."""
    shapes: list[Shape] = []
    for tick in scale.ticks(least_step):
        shapes.append(Line(scale(tick), top, scale(tick), bottom, FAINT))
        shapes.append(Text(scale(tick), bottom + 12, written(tick), "middle", GRAY, TICK_SIZE))
    middle = (scale.start + scale.end) / 2
    return [*shapes, Line(scale.start, bottom, scale.end, bottom), axis_name(middle, bottom, name)]


def axis_name(x: float, bottom: float, name: str) -> Text:
    """An axis's name, centred below the ticks of a chart that ends at `bottom`."""
    return Text(x, bottom + 33, name, "middle", GRAY, TICK_SIZE)


def key(x: float, y: float, colours: Iterable[tuple[str, str]]) -> list[Shape]:
    """A row of swatches, from pairs of a name and a colour."""
    shapes: list[Shape] = []
    for name, colour in colours:
        shapes += [Box(x - 0.5, y - 5.5, 11, 11, RULE), Box(x, y - 5, 10, 10, colour)]
        shapes.append(Text(x + 15, y, name, size=TICK_SIZE))
        x += 32 + width_of([name], TICK_SIZE)
    return shapes

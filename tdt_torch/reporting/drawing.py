"""What all figures share: their style, labels that fit, and one rendering for every use."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tdt_torch.reporting.fonts import USUAL_FONT, make_legible

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GRAY = "#0072b2", "#d55e00", "#777777"
ROLE_COLOURS = {"patient": BLUE, "counselor": ORANGE, "other": GRAY}
MAX_CHARACTERS = 30
DPI = 120


class Picture(NamedTuple):
    """A rendered figure, and its size in pixels."""

    png: bytes
    pdf: bytes | None
    width: int
    height: int


@contextmanager
def house_style() -> Iterator[None]:
    """Within it, matplotlib draws in the style of the report, whatever the user's own is."""
    style: Any = {
        "font.family": [USUAL_FONT],
        "font.size": 9,
        "text.parse_math": False,  # a label such as $x^$ is text
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlelocation": "left",
        "axes.titlesize": 11,
        "axes.titley": 1.0,  # saves a search for a free place
        "legend.frameon": False,
    }
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(style)
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        yield


def canvas(
    width: float, height: float, left: float, bottom: float, right: float = 0.3, top: float = 0.5
) -> tuple[Figure, Axes]:
    """Axes of a given size, with margins, in inches. Automatic layout draws everything twice."""
    wide, high = left + width + right, bottom + height + top
    figure = Figure((wide, high), dpi=DPI)
    return figure, figure.add_axes((left / wide, bottom / high, width / wide, height / high))


def short(name: str) -> str:
    """A name on one line, with its middle cut out if it is too long for an axis."""
    name = " ".join(name.split())
    half = MAX_CHARACTERS // 2
    return name if len(name) <= MAX_CHARACTERS else f"{name[:half]}…{name[1 - half :]}"


def room_for(names: list[str]) -> float:
    """The inches that the longest name needs. Characters past U+2E80 are mostly twice as wide."""
    widths = (sum(2 if letter > "\u2e80" else 1 for letter in name) for name in names)
    return 0.25 + 0.072 * max(widths, default=0)


def name_rows(axes: Axes, names: list[str]) -> None:
    """Label the rows with plain text, which draws several times as fast as ticks."""
    axes.set_yticks([])
    for row, name in enumerate(names):
        axes.text(-0.012, row, name, ha="right", va="center", transform=axes.get_yaxis_transform())


def render(figure: Figure, with_pdf: bool) -> Picture:
    """The figure as a PNG and, if asked, a PDF. Call it within `house_style`."""
    make_legible(figure)
    png, pdf = io.BytesIO(), io.BytesIO()
    figure.savefig(png, format="png", pil_kwargs={"compress_level": 3})
    if with_pdf:
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    width, height = figure.canvas.get_width_height()
    return Picture(png.getvalue(), pdf.getvalue() or None, width, height)

"""A drawing with the words that go with it."""

from typing import NamedTuple

from tdt_torch.pipeline.results import Results
from tdt_torch.reporting.drawing.shapes import Drawing


class Figure(NamedTuple):
    name: str  # Its files have this name.
    title: str
    caption: str
    drawing: Drawing


def confidence(results: Results) -> str:
    """What the intervals cover, such as "95%"."""
    return f"{100 - 100 * results.settings['statistics.level']:g}%"


def the_first(shown: int, of: int, what: str) -> str:
    """A caption's sentence on what a figure leaves out, or nothing if it shows all."""
    return f" It shows the {shown} {what}, of {of:,}." if shown < of else ""

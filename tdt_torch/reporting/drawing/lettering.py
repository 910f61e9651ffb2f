"""The usual font, and how much room a text needs in it."""

import unicodedata
from collections.abc import Iterable
from functools import cache

from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont

from tdt_torch.reporting.drawing.shapes import TEXT_SIZE

MAX_CHARACTERS = 36
# A PDF embeds Vera, which comes with reportlab, and a browser draws the SVG in Arial. At this
# multiple of the size, the two are about as wide.
VERA_SCALE = 0.9


@cache
def usual_font(bold: bool = False) -> TTFont:
    """Bitstream Vera, made known to reportlab."""
    name = "VeraBd" if bold else "Vera"
    font = TTFont(name, f"{name}.ttf")
    pdfmetrics.registerFont(font)
    return font


def is_usual(text: str) -> bool:
    """Whether the usual font has all of the text's characters."""
    return all(usual_font().face.charToGlyph.get(ord(letter)) for letter in text)


def width_of(texts: Iterable[str], size: float = TEXT_SIZE) -> float:
    """The pixels that the widest of these texts needs, in a PDF or in a browser."""
    return size * max((sum(map(_width, text)) for text in texts), default=0)


def short(name: str) -> str:
    """A name on one line, with its middle cut out if it is too long for an axis."""
    name = "".join(filter(str.isprintable, " ".join(name.split())))
    half = MAX_CHARACTERS // 2
    return name if len(name) <= MAX_CHARACTERS else f"{name[:half]}…{name[1 - half :]}"


@cache
def _width(letter: str) -> float:
    if not is_usual(letter):
        return 1 if unicodedata.east_asian_width(letter) in "WF" else 0.68
    in_arial = pdfmetrics.stringWidth(letter, "Helvetica", 1)
    return max(in_arial, usual_font().stringWidth(letter, VERA_SCALE))

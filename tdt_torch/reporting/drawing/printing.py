"""A drawing as a PDF, and that PDF as a PNG."""

import io
from functools import cache
from typing import NamedTuple

import pypdfium2
from PIL.Image import Quantize
from reportlab.lib.colors import HexColor
from reportlab.pdfgen.canvas import FILL_NON_ZERO, Canvas

from tdt_torch.reporting.drawing.lettering import VERA_SCALE, is_usual, usual_font, width_of
from tdt_torch.reporting.drawing.shapes import (
    BASELINE,
    WHITE,
    Box,
    Dot,
    Drawing,
    Line,
    Shape,
    Text,
    unlinked,
)

POINTS_PER_PIXEL = 0.75
TITLE_SIZE, TITLE_HEIGHT, MARGIN = 15, 30, 10
# A PNG has this many pixels for each of the drawing's, unless its longer side would be too long.
ZOOM, LONGEST_SIDE = 1.5, 1600
ANCHORS = {"start": 0, "middle": 0.5, "end": 1}

_colour = cache(HexColor)


class Picture(NamedTuple):
    """A rendered figure, and the size of its PNG in pixels."""

    pdf: bytes
    png: bytes
    width: int
    height: int


def as_picture(drawing: Drawing, title: str) -> Picture:
    """The drawing under its title, as a PDF with its fonts inside and as a PNG."""
    width = 2 * MARGIN + max(drawing.width, width_of([title], TITLE_SIZE))
    height = 2 * MARGIN + TITLE_HEIGHT + drawing.height
    size = POINTS_PER_PIXEL * width, POINTS_PER_PIXEL * height
    # `invariant` leaves out the date, so that the same results give the same file.
    page = Canvas(None, size, invariant=True, initialFontName=usual_font().fontName)
    page.setTitle(title)
    page.scale(POINTS_PER_PIXEL, POINTS_PER_PIXEL)
    # A PDF's y runs upwards, so the shapes go below this origin.
    page.translate(MARGIN, MARGIN + drawing.height)
    for shape in [Text(0, 8 - TITLE_HEIGHT, title, size=TITLE_SIZE), *unlinked(drawing.shapes)]:
        page.saveState()
        _paint(page, shape)
        page.restoreState()
    pdf, png = page.getpdfdata(), io.BytesIO()

    zoom = min(ZOOM, LONGEST_SIDE / max(width, height)) / POINTS_PER_PIXEL
    with pypdfium2.PdfDocument(pdf) as document:
        image = document[0].render(zoom, rev_byteorder=True).to_pil()
    # A palette makes the file a third of the size, which TensorBoard is much quicker to take in.
    image = image.quantize(method=Quantize.FASTOCTREE)
    # The palette's white is a mean of the palest colours, and would show on a white page.
    image.putpalette([255 if channel > 252 else channel for channel in image.getpalette()])
    image.save(png, "png", compress_level=3, dpi=(72 * zoom, 72 * zoom))
    return Picture(pdf, png.getvalue(), *image.size)


def _paint(page: Canvas, shape: Shape) -> None:
    match shape:
        case Text():
            _write(page, shape)
        case Box(x, y, width, height, colour):
            page.setFillColor(_colour(colour))
            page.rect(x, -y - height, width, height, stroke=False, fill=True)
        case Line(x1, y1, x2, y2, colour, width, dashed):
            page.setStrokeColor(_colour(colour))
            page.setLineWidth(width)
            page.setDash([4] * dashed)
            page.line(x1, -y1, x2, -y2)
        case Dot(x, y, radius, colour, hollow, opacity):
            page.setStrokeColor(_colour(colour))
            page.setFillColor(_colour(WHITE if hollow else colour), opacity)
            page.circle(x, -y, radius, stroke=hollow, fill=True)


def _write(page: Canvas, shape: Text) -> None:
    x, y, text, anchor, colour, size, bold, angle = shape
    page.setFillColor(_colour(colour))
    if angle:
        page.translate(x, -y)
        page.rotate(angle)
        x = y = 0
    baseline = -y - BASELINE * size
    if is_usual(text):
        font = usual_font(bold)
        page.setFont(font.fontName, VERA_SCALE * size)
        start = x - ANCHORS[anchor] * font.stringWidth(text, VERA_SCALE * size)
        page.drawString(start, baseline, text)
        return

    from tdt_torch.reporting.drawing.fonts import outlines  # It is slow to import.

    rings, path = outlines(text, VERA_SCALE * size), page.beginPath()
    for first, *others in rings:
        path.moveTo(*first)
        for corner in others:
            path.lineTo(*corner)
    if rings:
        page.translate(x - ANCHORS[anchor] * max(ring[:, 0].max() for ring in rings), baseline)
        page.drawPath(path, stroke=False, fill=True, fillMode=FILL_NON_ZERO)

"""Drawings as SVG, PDF and PNG."""

import io
from xml.etree import ElementTree

import numpy as np
import pypdfium2
import pytest
from matplotlib import font_manager
from PIL import Image

from tdt_torch.reporting.drawing import fonts
from tdt_torch.reporting.drawing.axes import Scale
from tdt_torch.reporting.drawing.lettering import short, width_of
from tdt_torch.reporting.drawing.printing import MARGIN, TITLE_HEIGHT, ZOOM, as_picture
from tdt_torch.reporting.drawing.shapes import BLUE, Box, Dot, Drawing, Line, Link, Text
from tdt_torch.reporting.drawing.svg import as_svg


def inked(*shapes):
    """The left, top, right and bottom of what the shapes put on a PNG, in the drawing's pixels."""
    picture = as_picture(Drawing(400, 200, list(shapes)), "")
    rows, columns = np.nonzero(np.asarray(Image.open(io.BytesIO(picture.png)).convert("L")) < 200)
    edges = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])
    return edges / ZOOM - [MARGIN, MARGIN + TITLE_HEIGHT] * 2


@pytest.mark.parametrize(
    ("shape", "edges"),
    [
        (Link("#", "", [Box(10, 20, 30, 40, BLUE)]), [10, 20, 40, 60]),
        (Dot(50, 60, 10, BLUE), [40, 50, 60, 70]),
        (Line(10, 100, 90, 100, BLUE, 4), [10, 98, 90, 102]),
    ],
)
def test_a_shape_is_printed_where_it_is_placed(shape, edges):
    assert inked(shape) == pytest.approx(edges, abs=1.5)


@pytest.mark.parametrize("text", ["Work stress", "WWW illicit", "Ängste", "Тревога", "睡眠问题"])
def test_a_text_stays_in_the_room_measured_for_it(text):
    left, top, right, bottom = inked(Text(300, 100, text, "end"))
    assert 0.6 * width_of([text]) < right - left <= 1.05 * width_of([text])
    assert (right, (top + bottom) / 2) == pytest.approx((300, 100), abs=3)
    _, top, _, bottom = inked(Text(100, 190, text, angle=90))
    assert (bottom, bottom - top) == pytest.approx((190, right - left), abs=3)


def test_a_label_stays_text_in_the_svg_and_the_pdf():
    label = short('<b>&"(x) \\ \x00\x1b')
    drawing = Drawing(200, 40, [Link('#"', label, [Text(0, 20, label)])])
    assert list(ElementTree.fromstring(as_svg(drawing, label)).itertext()) == [label, label]
    pdf = as_picture(drawing, "Title").pdf
    with pypdfium2.PdfDocument(pdf) as document:
        assert label.strip() in document[0].get_textpage().get_text_bounded()
    assert pdf == as_picture(drawing, "Title").pdf


def test_ticks_are_round_and_inside_the_scale():
    assert Scale(-0.13, 0.47, 0, 300).ticks() == pytest.approx([-0.1, 0, 0.1, 0.2, 0.3, 0.4])
    assert Scale(0.5, 3.5, 0, 600).ticks(least_step=1) == [1, 2, 3]


def test_chinese_and_japanese_labels_get_a_font_that_has_them():
    if not any("CJK" in path for path in font_manager.findSystemFonts()):
        pytest.skip("needs a CJK font")
    # A font that lacks them draws one and the same box for each.
    drawn = {np.concatenate(fonts.outlines(letter, 13)).tobytes() for letter in "睡眠问题スト"}
    assert len(drawn) == 6


def test_a_character_that_no_font_has_is_reported(caplog, monkeypatch):
    monkeypatch.setattr(fonts, "_installed", dict)
    monkeypatch.setattr(fonts.log, "handlers", [caplog.handler])
    fonts._warn_of_boxes.cache_clear()
    inked(Text(10, 10, "焦虑"))
    assert "Install Noto Sans" in caplog.text

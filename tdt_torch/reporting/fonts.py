"""Fonts for labels in any script, found among those installed by the characters that they have."""

import logging
import re
from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

log = logging.getLogger(__name__)

USUAL_FONT = "DejaVu Sans"  # it comes with matplotlib, and covers the alphabets of Europe
SANS_SERIF = re.compile(r"Sans|Gothic|Hei|PingFang|Arial|UI\b")
PLACEHOLDERS = re.compile(r"Last ?Resort")  # these draw a box for every character


def make_legible(figure: Figure) -> None:
    """Give the figure's texts further fonts, for the characters that the usual one lacks."""
    texts = [text for text in figure.findobj(Text) if not text.get_text().isascii()]
    characters = {
        ord(letter) for text in texts for letter in text.get_text() if letter.isprintable()
    }
    missing = frozenset(characters - _characters(font_manager.findfont(USUAL_FONT)))
    for text in texts if missing else ():
        text.set_fontfamily([USUAL_FONT, *_fonts_with(missing)])


@cache
def _fonts_with(characters: frozenset[int]) -> list[str]:
    """Few fonts that together have these characters, so that a label does not mix styles."""
    missing, names = set(characters), []
    has = {name: missing & _characters(path) for name, path in _installed().items()}
    while useful := [name for name in has if has[name] & missing]:
        names.append(max(useful, key=lambda n: (len(has[n] & missing), bool(SANS_SERIF.search(n)))))
        missing -= has[names[-1]]
    if missing:
        _warn_of_boxes()
    return names


@cache
def _installed() -> dict[str, str]:
    """A file of each font, by its name."""
    manager = font_manager.fontManager
    # matplotlib lists the fonts once, and never sees one that is installed later.
    for path in set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}:
        with suppress(OSError, RuntimeError):  # a font of bitmaps, or a broken file
            manager.addfont(path)
    fonts = sorted(manager.ttflist, key=lambda font: font.name)
    return {font.name: font.fname for font in fonts if not PLACEHOLDERS.search(font.name)}


def _characters(path: str) -> set[int]:
    try:
        return set(FT2Font(path).get_charmap())
    except OSError:  # it was removed after matplotlib listed it
        return set()


@cache
def _warn_of_boxes() -> None:
    log.warning(
        "No installed font has all the labels' characters, so the figures draw some as boxes. "
        "Install Noto Sans for that script (fonts-noto-cjk on Debian), and run tdt evaluate RUN."
    )

"""Labels in any script, drawn in whichever installed fonts have their characters."""

import logging
import re
import warnings
from contextlib import suppress
from functools import cache

import numpy as np
from matplotlib import font_manager
from matplotlib.font_manager import FontProperties
from matplotlib.ft2font import FT2Font
from matplotlib.path import Path
from matplotlib.textpath import text_to_path

log = logging.getLogger(__name__)

USUAL_FONT = "DejaVu Sans"  # It comes with matplotlib, and covers the alphabets of Europe.
SANS_SERIF = re.compile(r"Sans|Gothic|Hei|PingFang|Arial|UI\b")
PLACEHOLDERS = re.compile(r"Last ?Resort")  # These draw a box for every character.


@cache
def outlines(text: str, size: float) -> list[np.ndarray]:
    """The text's letters as polygons of [num_corners, 2], upwards from its baseline's start."""
    missing = frozenset(map(ord, text)) - _characters(font_manager.findfont(USUAL_FONT))
    font = FontProperties(family=[USUAL_FONT, *(_fonts_with(missing) if missing else [])])
    with warnings.catch_warnings():
        # `_fonts_with` has said once what matplotlib would say for every letter.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        corners, codes = text_to_path.get_text_path(font, text)
    rings = Path(corners, codes).to_polygons() if len(corners) else []
    return [np.asarray(ring) * size / text_to_path.FONT_SCALE for ring in rings]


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
        with suppress(OSError, RuntimeError):  # The font is of bitmaps, or is broken.
            manager.addfont(path)
    fonts = sorted(manager.ttflist, key=lambda font: font.name)
    return {font.name: font.fname for font in fonts if not PLACEHOLDERS.search(font.name)}


@cache
def _characters(path: str) -> frozenset[int]:
    try:
        return frozenset(FT2Font(path).get_charmap())
    except OSError:  # The font was removed after matplotlib listed it.
        return frozenset()


@cache
def _warn_of_boxes() -> None:
    log.warning(
        "No installed font has all the labels' characters, so the figures draw some as boxes. "
        "Install Noto Sans for that script (fonts-noto-cjk on Debian), and run tdt evaluate RUN."
    )

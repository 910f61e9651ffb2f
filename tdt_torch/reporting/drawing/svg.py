"""A drawing as SVG."""

from html import escape

from tdt_torch.reporting.drawing.shapes import (
    BASELINE,
    INK,
    TEXT_SIZE,
    Box,
    Dot,
    Drawing,
    Line,
    Link,
    Shape,
    Text,
)

FONTS = "Arial, Helvetica, 'Liberation Sans', sans-serif"


def as_svg(drawing: Drawing, title: str) -> str:
    """The text of an SVG file, which can also stand inside a page."""
    width, height = round(drawing.width), round(drawing.height)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="{FONTS}" font-size="{TEXT_SIZE}" '
        f'fill="{INK}" role="group" aria-label="{escape(title)}">'
        f'<rect width="{width}" height="{height}" fill="#fff"/>'
        f"{''.join(map(_element, drawing.shapes))}</svg>"
    )


def _element(shape: Shape) -> str:
    match shape:
        case Text():
            return _text(shape)
        case Box(x, y, width, height, colour):
            size = f'width="{width:.4g}" height="{height:.4g}"'
            return f'<rect x="{x:.4g}" y="{y:.4g}" {size} fill="{colour}"/>'
        case Line(x1, y1, x2, y2, colour, width, dashed):
            stroke = f'stroke="{colour}" stroke-width="{width}"' + ' stroke-dasharray="4"' * dashed
            return f'<path d="M{x1:.4g} {y1:.4g}L{x2:.4g} {y2:.4g}" {stroke}/>'
        case Dot(x, y, radius, colour, hollow, opacity):
            paint = f'fill="#fff" stroke="{colour}"' if hollow else f'fill="{colour}"'
            paint += f' opacity="{opacity}"' * (opacity < 1)
            return f'<circle cx="{x:.4g}" cy="{y:.4g}" r="{radius:.2g}" {paint}/>'
        case Link(address, description, shapes):
            inside = "".join(map(_element, shapes))
            return f'<a href="{escape(address)}"><title>{escape(description)}</title>{inside}</a>'


def _text(shape: Text) -> str:
    x, y, text, anchor, colour, size, bold, angle = shape
    style = (
        f' text-anchor="{anchor}"' * (anchor != "start")
        + f' fill="{colour}"' * (colour != INK)
        + f' font-size="{size}"' * (size != TEXT_SIZE)
        + ' font-weight="bold"' * bold
        + f' transform="rotate({-angle} {x:.4g} {y:.4g})"' * (angle != 0)
    )
    return f'<text x="{x:.4g}" y="{y + BASELINE * size:.4g}"{style}>{escape(text)}</text>'

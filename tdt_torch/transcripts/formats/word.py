"""The text of a Word document, with a table's cells separated by tabs."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tdt_torch.transcripts import opening

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"


def read_text(path: Path) -> str:
    import docx

    with opening.checked_office(path):
        return "\n".join(_lines(docx.Document(str(path)).element.body))


def _lines(element: Any) -> Iterator[str]:
    for child in element:
        if child.tag == f"{_W}p":
            # Paragraph.text would miss tracked insertions and content controls.
            runs = child.xpath(".//w:r[not(ancestor::w:del or ancestor::w:moveFrom)]")
            yield "".join(run.text for run in runs if not _in_text_box(run, child))
        elif child.tag == f"{_W}tr":
            cells = ["\n".join(_lines(cell)) for cell in child.iterchildren(f"{_W}tc")]
            yield cells[0] if len(cells) == 1 else "\t".join(" ".join(c.split()) for c in cells)
        else:
            yield from _lines(child)


def _in_text_box(run: Any, paragraph: Any) -> bool:
    """A box floats beside the talk, and Word stores it twice."""
    return next(run.iterancestors(f"{_W}p")) is not paragraph

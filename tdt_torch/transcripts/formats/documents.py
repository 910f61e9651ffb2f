"""The text of a Word or RTF document, with a table's cells separated by tabs."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tdt_torch.errors import InputError, require
from tdt_torch.transcripts import opening

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
# f5 makes each time mark a link, and the library would give its address in place of its text.
_LINK = re.compile(r"\{\\\*\\fldinst(?:[^{}]++|\{[^{}]*+\})*+\}")


def word_text(path: Path) -> str:
    """The text of a .docx file, with tracked changes accepted."""
    import docx

    with opening.checked_office(path):
        return "\n".join(_lines(docx.Document(str(path)).element.body))


def rtf_text(path: Path) -> str:
    """The text of an .rtf file."""
    from striprtf.striprtf import rtf_to_text

    with opening.checked(path):
        source = path.read_text(encoding="cp1252", errors="replace")
    # The library would keep the deleted words.
    require("\\deleted" not in source, f"{path}: has tracked changes. Accept them and save it.")
    damaged = f"{path}: is damaged or is no .rtf file. Save it again as .docx."
    require("{\\rtf" in source[:20] and source.rstrip("\0 \n").endswith("}"), damaged)
    try:
        text = rtf_to_text(re.sub(r"(?<!\\)\\cell\b", r"\\tab", _LINK.sub("", source)))
        return text.encode("utf-16", "surrogatepass").decode("utf-16")  # RTF halves an emoji.
    except (LookupError, TypeError, ValueError):
        raise InputError(damaged) from None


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

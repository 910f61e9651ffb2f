"""Alexander Street's .txt files: `SPEAKER: text` in a fragment of HTML."""

import re

from tdt_torch.transcripts.formats.captions import unescape
from tdt_torch.transcripts.formats.lines import Line

_PARAGRAPH = re.compile(r"(</?(?:p|br|div|h\d)(?:[\s/][^<>]{0,500})?>)", re.IGNORECASE)
# Tags are named, because `<laughter>` and a bare `<` belong to the speech.
_TAG = re.compile(
    r"</?(?:[abiu]|em|strong|span|font|su[bp]|html|head|body)(?:\s\w+=[^<>]{0,500})?>",
    re.IGNORECASE,
)


def is_html(text: str) -> bool:
    """Whether the text starts with paragraphs of HTML."""
    return bool(re.search(r"(?:^|>) {0,20}<p[\s>]", text[:2000], re.IGNORECASE | re.MULTILINE))


def paragraphs(text: str) -> list[Line]:
    """The HTML's paragraphs as plain text, each with the line on which it starts."""
    lines, number = [], 1
    for i, piece in enumerate(_PARAGRAPH.split(text)):
        paragraph = " ".join(unescape(_TAG.sub("", piece)).split())
        if i % 2 == 0 and paragraph:
            lines.append(Line(number, paragraph))
        number += piece.count("\n")
    return lines

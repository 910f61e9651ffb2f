"""The text that coherence is counted in: the transcripts, or files read as a stream."""

import bz2
import gzip
import io
import json
import zlib
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from tdt_torch.errors import InputError, require
from tdt_torch.evaluation.cooccurrence import BATCH_TOKENS, TokenBatch
from tdt_torch.text.languages import language_of
from tdt_torch.text.tokens import Tokens, counted_words
from tdt_torch.transcripts.opening import read_text

# Text files that people save by hand may be in any usual encoding. Larger dumps are UTF-8.
MAX_UNSTREAMED_BYTES = 10_000_000


def reference_files(path: str) -> list[Path]:
    """The file at `path`, or the visible files under it. There must be at least one."""
    root = Path(path).expanduser()
    found = sorted(root.rglob("[!.]*")) if root.is_dir() else [root]
    files = [file for file in found if file.is_file()]
    require(bool(files), f"coherence.reference: there is no file at {path}.")
    return files


def read_reference(path: str, language: str = "en") -> Iterator[list[str]]:
    """Each document's words, counted as in transcripts of the language with that code.

    A document is a line of JSON Lines, a line of a lone text file, or a folder's text file.
    """
    lone = not Path(path).expanduser().is_dir()
    for file in reference_files(path):
        try:
            for document in _documents(file, lone):
                yield counted_words(document, language_of(language))
        except (OSError, EOFError, zlib.error, UnicodeError):
            raise InputError(
                f"{file}: cannot be read as text. Save it as UTF-8, plain or as .gz or .bz2."
            ) from None


def session_documents(
    tokens: Tokens, session_starts: np.ndarray, words: dict[str, int]
) -> Iterator[TokenBatch]:
    """Each session as one unfiltered document, in batches, with the `words` by their numbers."""
    numbers = np.array([words.get(word, -1) for word in tokens.types], np.int32)
    ends = tokens.offsets[session_starts]
    cuts = np.flatnonzero(np.diff(ends // BATCH_TOKENS)) + 1
    for first, last in zip([0, *cuts], [*cuts, len(ends) - 1], strict=True):
        ids = tokens.ids[ends[first] : ends[last]]
        yield TokenBatch(numbers[ids], np.diff(ends[first : last + 1]))


def _documents(file: Path, lone: bool) -> Iterator[str]:
    opener = {".gz": gzip.open, ".bz2": bz2.open}.get(file.suffix.lower(), open)
    small_text = file.suffix.lower() == ".txt" and 0 < file.stat().st_size < MAX_UNSTREAMED_BYTES
    with (
        io.StringIO(read_text(file))
        if small_text
        else opener(file, "rt", encoding="utf-8-sig") as lines  # type: ignore[operator]
    ):
        first = lines.readline()
        if first.startswith("{"):
            for number, line in enumerate(chain([first], lines), 1):
                if line.strip():
                    yield _article(line, f"{file}, line {number}")
        elif lone:
            yield from chain([first], lines)
        else:
            yield first + lines.read()


def _article(line: str, place: str) -> str:
    try:
        return str(json.loads(line)["text"])
    except (ValueError, KeyError, TypeError):
        raise InputError(f'{place}: should be a JSON object with a "text".') from None

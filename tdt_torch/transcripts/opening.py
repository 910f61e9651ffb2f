"""Finding the files in a folder, and opening them within the limits."""

import gzip
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tdt_torch.errors import InputError, require
from tdt_torch.transcripts.decoding import decode

MAX_FILE_BYTES = 2_000_000_000  # 100 million words take about 700 MB
MAX_UNPACKED_BYTES = {".docx": 100_000_000, ".xlsx": 1_000_000_000}
MAX_TURN_CHARACTERS = 1_000_000  # an hour of speech is about 50,000

TABLE_ENDINGS = {".csv", ".tsv", ".xlsx"}
JSON_ENDINGS = {".json", ".jsonl", ".ndjson"}
_FIRST_CHOICE = TABLE_ENDINGS | JSON_ENDINGS | {".txt", ".docx", ".vtt", ".srt"}
READABLE = _FIRST_CHOICE | {".rtf", ".cha"}  # These two are often kept beside an export.
# These may well be transcripts, so passing over them could lose a session.
SAVE_AS = {
    **dict.fromkeys((".doc", ".docm", ".odt", ".pages"), ".docx"),
    **dict.fromkeys((".xls", ".xlsm", ".ods", ".numbers"), ".xlsx"),
    # In ELAN, Praat, EXMARaLDA, FOLKER and Transcriber, only the user knows which tiers are speech.
    **dict.fromkeys((".eaf", ".textgrid", ".exb", ".flk", ".trs"), "a table of speaker and text"),
}
_SECOND_CHOICE = (READABLE | SAVE_AS.keys()) - _FIRST_CHOICE
_RUN_MARKS = (".hydra", "multirun.yaml", "metrics.json", "tensorboard")
_NO_TRANSCRIPT = re.compile(r"(read[ _]?me|licen[cs]e)\b|meeting_saved_chat|.*newchat\.txt", re.I)


def ending(path: Path) -> str:
    """The ending that tells the format: `.csv` for `talk.CSV.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def stem(path: Path) -> str:
    """The file's name less its ending: `talk` for `talk.csv.gz`."""
    return (path.with_suffix("") if path.suffix.lower() == ".gz" else path).stem.strip()


def list_files(root: Path) -> tuple[list[Path], dict[Path, str]]:
    """The files to read, `2` before `10`, and those passed over with the reason."""
    if not root.is_dir():
        return [root], {}
    found, skipped, visited = [], {}, set()
    for name, folders, names in os.walk(root, onerror=_refuse_folder, followlinks=True):
        folder = Path(name)
        reason = _folder_clutter(folder) if folder != root else None
        if reason or folder.resolve() in visited:
            skipped[folder] = reason or "links to a folder already read"
            folders.clear()
            continue
        visited.add(folder.resolve())
        folders.sort()
        readable = {stem(Path(name)) for name in names if ending(Path(name)) in _FIRST_CHOICE}
        for path in (folder / name for name in names):
            if reason := _clutter(path, readable):
                skipped[path] = reason
            else:
                found.append(path)
    return sorted(found, key=_natural_order), dict(sorted(skipped.items()))


def _refuse_folder(error: OSError) -> None:
    raise InputError(f"{error.filename}: cannot be opened ({error.strerror}).")


def _folder_clutter(folder: Path) -> str | None:
    if folder.name.startswith((".", "__MACOSX")):
        return "hidden folders"
    if any(os.path.lexists(folder / mark) for mark in _RUN_MARKS):
        return "folders of earlier runs"
    return None


def _clutter(path: Path, readable: set[str]) -> str | None:
    if path.name.startswith((".", "~$")):
        return "hidden and lock files"
    if ending(path) in _SECOND_CHOICE and stem(path) in readable:
        return "files that are also there in a readable format"
    if _NO_TRANSCRIPT.match(path.name) or ending(path) not in READABLE | SAVE_AS.keys():
        return "files of other kinds, such as audio and PDF"
    return None


def _natural_order(path: Path) -> tuple[list[str], Path]:
    parts = re.split(r"(\d+)", str(path.parent / stem(path)).casefold())
    return [part.zfill(20) if part.isdigit() else part for part in parts], path


@contextmanager
def checked(path: Path) -> Iterator[None]:
    """Check the file's size, and turn a failure to open it into one line."""
    try:
        _require_within(path, path.stat().st_size, MAX_FILE_BYTES, "a file")
        require(path.is_file(), f"{path}: is not a file.")
        yield
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path}: is damaged or not gzipped. Pack it again.") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be opened ({error.strerror}).") from None


@contextmanager
def checked_office(path: Path) -> Iterator[None]:
    """Like `checked`, for a DOCX or XLSX file, which is a zip archive."""
    kind = ending(path)
    with checked(path):
        path.open("rb").close()
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        _require_within(path, size, MAX_UNPACKED_BYTES[kind], f"an unpacked {kind} file")
        yield
    except (InputError, MemoryError):
        raise
    except Exception:  # the libraries raise a dozen kinds, and some quote the content
        raise InputError(
            f"{path}: is damaged, has a password or is no {kind} file. Save it again as {kind}."
        ) from None


def read_text(path: Path) -> str:
    """The file's text, with `\\n` between its lines."""
    with checked(path):
        data = _gunzip(path) if path.suffix.lower() == ".gz" else path.read_bytes()
    text = decode(data)
    if text is None or "\0" in text:
        raise InputError(f"{path}: is not plain text in a known encoding. Save it again as UTF-8.")
    require(bool(text) and not text.isspace(), f"{path}: is empty. Remove or replace it.")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _gunzip(path: Path) -> bytes:
    with gzip.open(path) as packed:
        while packed.read(2**20):  # measure the content before holding it
            _require_within(path, packed.tell(), MAX_FILE_BYTES, "an unpacked file")
        packed.seek(0)
        return packed.read()


def _require_within(path: Path, size: int, limit: int, what: str) -> None:
    require(
        size <= limit,
        f"{path}: is over the limit of {limit // 10**6:,} MB for {what}. Split it into several.",
    )

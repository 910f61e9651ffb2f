"""Preprocessed corpora kept between a multirun's jobs, in a folder that only its owner can read."""

import hashlib
import logging
import os
import pickle
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

from tdt_torch.atomic import atomically
from tdt_torch.errors import InputError
from tdt_torch.pipeline.settings import Settings
from tdt_torch.text.corpus import Corpus
from tdt_torch.transcripts.codebook import codebook_file
from tdt_torch.transcripts.read import input_files

log = logging.getLogger(__name__)

NAME = "tdt_torch-cache"
OWN_FILES = ("/*.corpus", "/*/*.safetensors", "/**/.*.partial/draft")
# The files are as sensitive as the transcripts, so they are deleted this long after their last use.
KEPT_SECONDS = 7 * 24 * 3600
# Another version of one of these could make another corpus of the same files.
LIBRARIES = (
    "faker icu4py nltk numpy pandas py3langid scipy simplemma stopwordsiso textblob torch wordllama"
).split()


def cache_folder(chosen: str | None) -> Path:
    """Return the cache's folder, under `chosen` or in the usual place, and clear out old files.

    Each version of the code has a folder of its own, so that it never uses what another one made.
    """
    home = Path(chosen or os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / NAME
    folder = home / _code_digest()[:16]
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        home.chmod(0o700)  # This fails on someone else's folder, which would not be safe to use.
        folder.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"{home}: cannot hold the cache ({error.strerror}). Name a folder with cache=FOLDER."
        ) from None
    for file in (file for pattern in OWN_FILES for file in home.glob("[0-9a-f]" * 16 + pattern)):
        with suppress(OSError):  # Another job may be clearing up too.
            if time.time() - file.stat().st_mtime > KEPT_SECONDS:
                file.unlink()
    return folder


def input_digest(settings: Settings) -> str:
    """A digest of the input files' names and content, and of the settings that they are read by."""
    digest = hashlib.sha256(repr((settings.data, settings.labels, settings.text)).encode())
    codebook = settings.codebook and str(codebook_file(settings.codebook))
    tables = filter(None, (settings.labels.merge, settings.topic_names, settings.coded, codebook))
    for path in [*input_files(settings.data), *map(Path, tables)]:
        if path.is_file():  # If it is not, the reader will say what is wrong.
            with path.open("rb") as file:
                digest.update(os.fsencode(path) + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def cached(folder: Path, key: str, make: Callable[[], Corpus]) -> Corpus:
    """The corpus that is kept in the folder under `key`, or else the one that `make` returns.

    Of jobs that ask at once, one makes the corpus and the others wait for it.
    """
    path = folder / f"{key[:32]}.corpus"
    with FileLock(path.with_suffix(".lock"), mode=0o600):
        content = _read_checked(path)
        if content is None:
            corpus = make()
            _write_checked(path, pickle.dumps(corpus))
            return corpus
    # Unpickling is safe here, because this code wrote the file where nobody else can write.
    return pickle.loads(content)


def _read_checked(path: Path) -> bytes | None:
    """The content after the file's checksum, or None if the file is absent or damaged."""
    with suppress(OSError), path.open("rb") as file:
        checksum, content = file.read(hashlib.sha256().digest_size), file.read()
        if hashlib.sha256(content).digest() == checksum:
            path.touch()  # A file's age counts from its last use.
            return content
    return None


def _write_checked(path: Path, content: bytes) -> None:
    try:
        with atomically(path) as draft:
            draft.touch(0o600)
            with draft.open("wb") as file:
                file.writelines([hashlib.sha256(content).digest(), content])
    except OSError as error:
        log.warning("%s: cannot keep the corpus (%s). Each job will make it.", path, error.strerror)


@cache
def _code_digest() -> str:
    digest = hashlib.sha256(repr([version(name) for name in LIBRARIES]).encode())
    package = Path(__file__).parents[1]
    for source in sorted([*package.rglob("*.py"), *package.rglob("*.toml")]):
        digest.update(source.read_bytes())
    return digest.hexdigest()

"""Preprocessed corpora kept between a multirun's jobs, in a folder that only its owner can read."""

import hashlib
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
from tdt_torch.transcripts.read import input_files

NAME = "tdt_torch-cache"
OWN_FILES = ("/*.corpus", "/*/*.safetensors", "/**/.*.partial/draft")
KEPT_SECONDS = 7 * 24 * 3600  # since the last use; the files are as sensitive as the transcripts
LIBRARIES = (
    "faker icu4py nltk numpy pandas py3langid scipy simplemma stopwordsiso textblob torch"
).split()


def cache_folder(chosen: str | None) -> Path:
    """A folder for this code, so that no other release's corpus or checkpoint is ever used."""
    home = Path(chosen or os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / NAME
    folder = home / _code_digest()[:16]
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        home.chmod(0o700)  # fails on someone else's folder
        folder.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"{home}: cannot hold the cache ({error.strerror}). Name a folder with cache=FOLDER."
        ) from None
    for file in (file for pattern in OWN_FILES for file in home.glob("[0-9a-f]" * 16 + pattern)):
        with suppress(OSError):  # another job may be clearing up too
            if time.time() - file.stat().st_mtime > KEPT_SECONDS:
                file.unlink()
    return folder


def input_digest(settings: Settings) -> str:
    """Changes with the name or the content of any input file, and with how they are read."""
    digest = hashlib.sha256(repr((settings.data, settings.labels, settings.text)).encode())
    tables = filter(None, (settings.labels.merge, settings.topic_names, settings.coded))
    for path in [*input_files(settings.data), *map(Path, tables)]:
        if path.is_file():  # else the reader will say what is wrong
            with path.open("rb") as file:
                digest.update(os.fsencode(path) + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def cached(folder: Path, key: str, make: Callable[[], Corpus]) -> Corpus:
    """Of jobs that ask at once, one makes the corpus and the others wait for it."""
    path = folder / f"{key[:32]}.corpus"
    with FileLock(path.with_suffix(".lock"), mode=0o600):
        if not path.exists():
            corpus = make()
            with atomically(path) as draft:
                draft.touch(0o600)
                draft.write_bytes(pickle.dumps(corpus))
            return corpus
        path.touch()
    return pickle.loads(path.read_bytes())  # written by this code, where nobody else can write


@cache
def _code_digest() -> str:
    digest = hashlib.sha256(repr([version(name) for name in LIBRARIES]).encode())
    package = Path(__file__).parents[1]
    for source in sorted([*package.rglob("*.py"), *package.rglob("*.toml")]):
        digest.update(source.read_bytes())
    return digest.hexdigest()

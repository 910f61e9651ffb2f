"""A model's folder of safetensors and JSON."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.numpy import load, save

from tdt_torch.atomic import atomically
from tdt_torch.errors import InputError, require
from tdt_torch.pipeline import format_1
from tdt_torch.pipeline.model import Model
from tdt_torch.pipeline.settings import Settings
from tdt_torch.plda.topics import Topics
from tdt_torch.text.vocabulary import Vocabulary
from tdt_torch.tracking.saving import pack_tracker, unpack_tracker

FORMAT_VERSION = 2
HEADER, WEIGHTS = "model.json", "model.safetensors"


def save_model(model: Model, folder: str | Path) -> None:
    """Write a new folder, readable by its owner alone. It appears whole or not at all."""
    folder = Path(folder)
    require(not folder.exists() or not any(folder.iterdir()), f"{folder}: is in use. Name another.")
    arrays = {"word_topic": model.word_topic.numpy(), "hidden": model.vocabulary.hidden}
    if len(model.vocabulary.phrases):
        arrays["phrases"] = model.vocabulary.phrases
    header: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "settings": asdict(model.settings),
        "topics": asdict(model.topics),
        "label_kinds": model.label_kinds,
        "label_renames": model.label_renames,
        "sweeps": model.sweeps,
        "sessions": model.sessions,
        "digests": model.digests,
        "descriptions": model.descriptions,
        "tracker": None,
        "vocabulary": model.vocabulary.words,
        "removed_words": model.vocabulary.removed,
        "language": model.vocabulary.language,
        "vetted": model.vocabulary.vetted,
    }
    if model.tracker:
        header["tracker"], more = pack_tracker(model.tracker)
        arrays |= more
    tensors = save({name: np.ascontiguousarray(array) for name, array in arrays.items()})
    header["sha256"] = _checksum(header, tensors)
    with atomically(folder) as draft:
        draft.mkdir(mode=0o700)
        (draft / WEIGHTS).write_bytes(tensors)
        (draft / HEADER).write_text(json.dumps(header, indent=1, ensure_ascii=False), "utf-8")


def load_model(folder: str | Path) -> Model:
    """Open a model's folder, or the run that holds it."""
    folder = Path(folder).expanduser()
    folder = folder / "model" if (folder / "model").is_dir() else folder
    require(
        (folder / HEADER).exists() or (folder / WEIGHTS).exists(),
        f"{folder}: holds no model. Name a finished training run, or one job of a sweep.",
    )
    try:
        header = json.loads((folder / HEADER).read_text("utf-8"))
        require(
            header["format_version"] <= FORMAT_VERSION,
            f"{folder}: has model format {header['format_version']}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade tdt_torch.",
        )
        tensors = (folder / WEIGHTS).read_bytes()
        if header.pop("sha256") == _checksum(header, tensors):
            return _unpack(header, load(tensors))
    except InputError:
        raise
    except (FileNotFoundError, ValueError, KeyError, TypeError, SafetensorError):
        pass
    raise InputError(f"{folder}: the model is damaged. Restore it from a copy, or train it again.")


def _checksum(header: dict[str, Any], tensors: bytes) -> str:
    """Of all but the settings, which hold paths that a user may need to mend."""
    content = {key: value for key, value in header.items() if key != "settings"}
    digest = hashlib.sha256(json.dumps(content, sort_keys=True).encode())
    digest.update(tensors)
    return digest.hexdigest()


def _unpack(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Model:
    if header["format_version"] == 1:
        header, arrays = format_1.migrated(header, arrays)
    return Model(
        settings=Settings.from_dict(header["settings"]),
        vocabulary=Vocabulary(
            header["vocabulary"],
            arrays["hidden"],
            header["removed_words"],
            header["language"],
            header["vetted"],
            arrays.get("phrases", np.zeros(0, np.int64)),
        ),
        topics=Topics(**header["topics"] | {"labels": tuple(header["topics"]["labels"])}),
        label_kinds=header["label_kinds"],
        label_renames=header["label_renames"],
        word_topic=torch.tensor(arrays["word_topic"]),
        sweeps=header["sweeps"],
        sessions=header["sessions"],
        digests=header["digests"],
        descriptions=header["descriptions"],
        tracker=header["tracker"] and unpack_tracker(header["tracker"], arrays),
    )

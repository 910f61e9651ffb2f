"""A tracker as numbers for JSON and named arrays, and back."""

from dataclasses import fields
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array

from tdt_torch.tracking.blend import TABLES, VECTORS
from tdt_torch.tracking.directions import Directions
from tdt_torch.tracking.memory import Memory
from tdt_torch.tracking.tracker import PARTS, Tracker
from tdt_torch.tracking.word_tables import WordTables

EVIDENCE = {TABLES: WordTables, VECTORS: Directions}
SPARSE = ("data", "indices", "indptr")


def pack_tracker(tracker: Tracker) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The tracker's numbers and its arrays."""
    memory = tracker.memory
    header: dict[str, Any] = {"blend": tracker.blend, "by_whole_session": memory.by_whole_session}
    arrays = {"memory.keys": memory.keys, "memory.sessions": memory.sessions}
    arrays |= {f"memory.{name}": getattr(memory.taught, name) for name in SPARSE}
    parts: dict[str, Any] = tracker.evidence | {key: getattr(tracker, key) for key in PARTS}
    for name, part in ((name, part) for name, part in parts.items() if part):
        values = {field.name: getattr(part, field.name) for field in fields(part)}
        header[name] = {key: x for key, x in values.items() if not torch.is_tensor(x)}
        arrays |= {f"{name}.{key}": x.numpy() for key, x in values.items() if torch.is_tensor(x)}
    return header, arrays


def unpack_tracker(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Tracker:
    """The tracker that `pack_tracker` gave these of. Other arrays are passed over."""

    def part(name: str, kind: Any) -> Any:
        own = {key: array for key, array in arrays.items() if key.startswith(f"{name}.")}
        tensors = {key.partition(".")[2]: torch.tensor(array) for key, array in own.items()}
        return kind(**header[name], **tensors)

    evidence = {name: part(name, EVIDENCE[name]) for name in header["blend"]}
    parts = {name: part(name, kind) for name, kind in PARTS.items() if name in header}
    keys, sessions = arrays["memory.keys"], arrays["memory.sessions"]
    shape = len(keys), len(parts["other"].room)
    taught = csr_array(tuple(arrays[f"memory.{name}"] for name in SPARSE), shape=shape)
    memory = Memory(keys, sessions, taught, header["by_whole_session"])
    return Tracker(evidence, header["blend"], memory=memory, **parts)

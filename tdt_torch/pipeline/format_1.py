"""Opening a model of format 1, whose tracker had word tables and no other evidence."""

import hashlib
from typing import Any

import numpy as np
import torch

from tdt_torch.text.options import NO_ENCODER
from tdt_torch.tracking.blend import TABLES
from tdt_torch.tracking.dialogue import NUM_KINDS, NUM_SIZES, Dialogue
from tdt_torch.tracking.dynamics import Dynamics
from tdt_torch.tracking.memory import Memory
from tdt_torch.tracking.other import Other
from tdt_torch.tracking.saving import pack_tracker
from tdt_torch.tracking.tracker import Tracker
from tdt_torch.tracking.twins import Twins
from tdt_torch.tracking.word_tables import WordTables

DIGEST = "words or labels"  # format 1 recorded nothing else of its transcripts


def migrated(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> tuple[dict, dict]:
    """The header and the arrays of the same model in format 2."""
    settings = header["settings"] | {"encoder": NO_ENCODER}
    kept = {name: array for name, array in arrays.items() if not name.startswith("tracker.")}
    tracker = None
    if header["tracker"]:
        tracker, more = pack_tracker(_tracker(header["tracker"], arrays))
        kept |= more
        # That default made Meaningless talk of "I want to die". Any other value was a choice.
        if settings.get("text", {}).get("min_turn_words") == 2:
            settings["text"] = settings["text"] | {"min_turn_words": None}
    return header | {
        "settings": settings,
        "digests": {DIGEST: header["corpus_digest"]},
        "language": "en",
        "vetted": False,
        "descriptions": {},
        "tracker": tracker,
    }, kept


def digests_of(dialogue: Dialogue) -> dict[str, str]:
    """The digest that format 1 saved of its sessions' counted words and labels."""
    bags, starts, sessions = dialogue.bags, dialogue.starts, []
    for labels, first, end in zip(dialogue.label_slots, starts[:-1], starts[1:], strict=True):
        ends = bags.indptr[first : end + 1]
        entries = slice(ends[0], ends[-1])
        parts = [labels[labels >= 0], ends - ends[0], bags.indices[entries], bags.data[entries]]
        content = np.concatenate(parts, dtype="<f8").tobytes()
        sessions.append(hashlib.blake2b(content, digest_size=8).digest())
    ordered = np.sort(np.frombuffer(b"".join(sessions), "<i8"))
    return {DIGEST: hashlib.sha256(ordered.tobytes()).hexdigest()}


def _tracker(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Tracker:
    names = ("counts", "other_without", "background")
    counts, other_without, background = (torch.tensor(arrays[f"tracker.{name}"]) for name in names)
    learned, moves, num_states = header["tables"], header["with_other"], counts.shape[1]
    tables = WordTables(counts, other_without, background, learned["strength"], learned["trust"])
    # It knew two kinds of turn for each role: those with under 2 words, and the rest.
    role, kind = np.divmod(np.arange(NUM_KINDS), 2 * NUM_SIZES)
    stay = torch.tensor(moves["stay"])[2 * role + (kind % NUM_SIZES >= 2)]
    even = torch.ones(num_states)
    dynamics = Dynamics(1 - stay, moves["aside"], moves["other"], even, 0 * even)
    other, twins = Other(even), Twins.none(num_states)
    evidence, memory = {TABLES: tables}, Memory.empty(num_states)
    return Tracker({**evidence}, {TABLES: 1.0}, dynamics, other, twins, memory)

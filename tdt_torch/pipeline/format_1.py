"""Opening a model of format 1, whose tracker had word tables and no other evidence."""

import hashlib
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array

from tdt_torch.text.options import NO_ENCODER
from tdt_torch.tracking.blend import TABLES
from tdt_torch.tracking.dialogue import NUM_KINDS, NUM_SIZES, Dialogue
from tdt_torch.tracking.dynamics import Dynamics
from tdt_torch.tracking.memory import Memory, session_hashes
from tdt_torch.tracking.other import CHAT, Other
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
    return {DIGEST: hashlib.sha256(np.sort(session_hashes(dialogue)).tobytes()).hexdigest()}


def _tracker(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Tracker:
    names = ("counts", "other_without", "background")
    counts, other_without, background = (torch.tensor(arrays[f"tracker.{name}"]) for name in names)
    learned, moves, num_states = header["tables"], header["labels_only"], counts.shape[1]
    smoothing = learned["strength"], learned["trust"]
    tables = WordTables(counts, other_without, background, *smoothing, full_turn=1e9)
    # It knew two kinds of turn for each role: those with under 2 words, and the rest.
    role, kind = np.divmod(np.arange(NUM_KINDS), 2 * NUM_SIZES)
    stay = torch.tensor(moves["stay"])[2 * role + (kind % NUM_SIZES >= 2)]
    even, other = torch.ones(num_states), header["with_other"]["other"]
    return Tracker(
        {TABLES: tables},
        {TABLES: 1.0},
        Dynamics(1 - stay, moves["aside"], other, even, 0 * even, prior_jumps=3.0),
        Other(even, chat=CHAT if other else None),
        Twins.none(num_states),
        _memory(arrays, num_states),
    )


def _memory(arrays: dict[str, np.ndarray], num_states: int) -> Memory:
    data, indices, indptr, hashes, firsts = (
        arrays[f"tracker.{name}"]
        for name in ("data", "indices", "indptr", "fingerprints", "first_turns")
    )
    rows = np.arange(len(indptr) - 1)
    # A session that it did not train on has empty rows, and joins a neighbour's.
    sessions = (np.searchsorted(firsts, rows, "right") - 1).clip(min=0)
    taught = csr_array((data, indices, indptr), shape=(len(rows), num_states))
    return Memory(hashes[sessions] + rows - firsts[sessions], sessions, taught, True)

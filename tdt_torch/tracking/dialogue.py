"""Sessions as the tracker sees them, and the same in batches of tensors."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from tdt_torch.compute.sums import SparseRows
from tdt_torch.plda.topics import Topics
from tdt_torch.text.corpus import Corpus
from tdt_torch.transcripts.tables import ROLES

NUM_KINDS = 2 * len(ROLES)  # of turn: each role's, without content and with
# Of words by states, which bounds the temporaries. A GPU wants few batches, and so few launches.
BATCH_CELLS, GPU_BATCH_CELLS = 2_000_000, 100_000_000


@dataclass(frozen=True)
class Dialogue:
    """Turns are grouped by session, in order."""

    bags: csr_array  # [num_turns, num_words]
    sessions: np.ndarray  # [num_turns]
    starts: np.ndarray  # [num_sessions + 1], where each session's turns begin
    roles: np.ndarray  # [num_turns]
    contentful: np.ndarray  # [num_turns], false for back-channels and other Meaningless talk
    label_slots: np.ndarray  # [num_sessions, most labels], padded with -1

    @classmethod
    def of(cls, corpus: Corpus, topics: Topics) -> "Dialogue":
        """The corpus's turns, with its sessions' labels numbered as in `topics`."""
        transcripts = corpus.transcripts
        sessions, roles = (transcripts.turns[c].to_numpy(np.int64) for c in ("session", "role"))
        slots = topics.label_slots(transcripts.sessions["labels"])
        return cls(corpus.bags, sessions, transcripts.starts, roles, corpus.contentful, slots)

    @property
    def labelled(self) -> np.ndarray:
        return (self.label_slots >= 0).sum(axis=1) > 0

    @property
    def digest(self) -> str:
        return hashlib.sha256(np.sort(self.fingerprints).tobytes()).hexdigest()

    @cached_property
    def fingerprints(self) -> np.ndarray:
        """A number for each session that changes with its words or labels."""
        bags, starts = self.bags, self.starts
        digests = []
        for labels, first, end in zip(self.label_slots, starts[:-1], starts[1:], strict=True):
            ends = bags.indptr[first : end + 1]
            entries = slice(ends[0], ends[-1])
            parts = [labels[labels >= 0], ends - ends[0], bags.indices[entries], bags.data[entries]]
            content = np.concatenate(parts, dtype="<f8").tobytes()
            digests.append(hashlib.blake2b(content, digest_size=8).digest())
        return np.frombuffer(b"".join(digests), "<i8").copy()


@dataclass(frozen=True)
class Batch:
    """Sessions with about as many states as each other. A session's last state is Other.

    A `use` is one word in one session. Turns are packed by time, as `chain` wants them.
    """

    labelled: bool
    steps: list[int]
    states: Tensor  # [num_sessions, num_states]; padding repeats the session's first label
    is_label: Tensor  # [num_sessions, num_states]; false for padding and Other
    turns: np.ndarray  # [num_turns], rows of the dialogue
    turn_sessions: Tensor  # [num_turns], rows of `states`
    kinds: Tensor  # [num_turns], of NUM_KINDS
    lengths: Tensor  # [num_turns], in words
    use_sessions: Tensor  # [num_uses]
    use_words: Tensor  # [num_uses]
    use_cells: Tensor  # [num_uses, num_states], flat positions in a table of words by states
    turn_by_use: SparseRows
    use_by_turn: SparseRows
    session_by_turn: SparseRows


def batches(
    dialogue: Dialogue, sessions: np.ndarray, num_labels: int, device: torch.device
) -> Iterator[Batch]:
    """Batches of the given sessions. One with no label has every label as a state."""
    starts = dialogue.starts
    sizes, entries = np.diff(starts), np.diff(dialogue.bags.indptr[starts])
    counts = (dialogue.label_slots >= 0).sum(axis=1)
    most = BATCH_CELLS if device.type == "cpu" else GPU_BATCH_CELLS
    for labelled in (True, False):
        chosen = sessions[((counts[sessions] > 0) == labelled) & (sizes[sessions] > 0)]
        chosen = chosen[np.lexsort((-sizes[chosen], counts[chosen]))]
        widths = 1 + (counts[chosen] if labelled else np.full(len(chosen), num_labels))
        cells = widths * (entries[chosen] + sizes[chosen])
        # A session's batch is decided by the work before it, and by its width to within double.
        groups = (cells.cumsum() - cells) // most + np.ceil(np.log2(np.maximum(widths, 8)))
        for group in np.unique(groups):
            members = chosen[groups == group]
            members = members[np.argsort(-sizes[members], kind="stable")]
            slots = dialogue.label_slots[members, : counts[members].max()]
            if not labelled:
                slots = np.tile(np.arange(num_labels), (len(members), 1))
            yield _batch(
                dialogue, starts[members], sizes[members], slots, labelled, num_labels, device
            )


def _batch(
    dialogue: Dialogue,
    starts: np.ndarray,
    sizes: np.ndarray,
    slots: np.ndarray,
    labelled: bool,
    num_labels: int,
    device: torch.device,
) -> Batch:
    steps = np.searchsorted(-sizes, -np.arange(sizes[0]))
    times = np.repeat(np.arange(len(steps)), steps)
    turn_sessions = np.arange(len(times)) - (steps.cumsum() - steps)[times]
    turns = starts[turn_sessions] + times

    bags = dialogue.bags[turns]
    num_words = bags.shape[1]
    keys = np.repeat(turn_sessions, np.diff(bags.indptr)) * num_words + bags.indices
    uses, use_of_entry = torch.from_numpy(keys).unique(return_inverse=True)
    turn_by_use = csr_array(
        (bags.data, use_of_entry.int().numpy(), bags.indptr), shape=(len(turns), len(uses))
    )
    session_by_turn = csr_array((np.ones(len(turns), "f4"), (turn_sessions, np.arange(len(turns)))))

    def tensor(array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(device)

    last = ((0, 0), (0, 1))
    states = np.pad(np.where(slots < 0, slots[:, :1], slots), last, constant_values=num_labels)
    index = np.int32 if num_words * (num_labels + 1) < 2**31 else np.int64
    use_sessions, use_words = (part.astype(index) for part in np.divmod(uses.numpy(), num_words))
    return Batch(
        labelled=labelled,
        steps=steps.tolist(),
        states=tensor(states),
        is_label=tensor(np.pad(slots >= 0, last)),
        turns=turns,
        turn_sessions=tensor(turn_sessions),
        kinds=tensor(2 * dialogue.roles[turns] + dialogue.contentful[turns]),
        lengths=tensor(bags.sum(axis=1)),
        use_sessions=tensor(use_sessions),
        use_words=tensor(use_words),
        use_cells=tensor(
            states.astype(index)[use_sessions] + use_words[:, None] * (num_labels + 1)
        ),
        turn_by_use=SparseRows.of(turn_by_use, device),
        use_by_turn=SparseRows.of(turn_by_use.T, device),
        session_by_turn=SparseRows.of(session_by_turn, device),
    )

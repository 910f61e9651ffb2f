"""Sessions in batches of tensors, cut into tiles as `chain` wants them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from tdt_torch.compute.sums import SparseRows
from tdt_torch.tracking.dialogue import PADDING, Dialogue

# A batch holds this many words by states, which bounds its temporary arrays. A GPU gets larger
# batches, because starting an operation costs it more than doing one.
BATCH_CELLS, GPU_BATCH_CELLS = 2_000_000, 100_000_000
MIN_TILE, MAX_TILE = 8, 128  # turns


class Entries(NamedTuple):
    """Some cells of a sparse table."""

    values: np.ndarray
    rows: np.ndarray
    columns: np.ndarray

    @staticmethod
    def joined(pieces: "list[Entries]", shape: tuple[int, int]) -> csr_array:
        """The table that holds all the pieces' cells."""
        values, rows, columns = map(np.concatenate, zip(*pieces, strict=True))
        return csr_array((values, (rows.astype(np.int32), columns.astype(np.int32))), shape=shape)


@dataclass(frozen=True)
class Batch:
    """Sessions with about as many states as each other. A session's last state is Other."""

    dialogue: Dialogue
    sessions: np.ndarray  # [num_sessions], longest first
    labelled: bool  # else every theme is a state of every session
    states: Tensor  # [num_sessions, num_states]; padding repeats the session's first theme
    is_theme: Tensor  # [num_sessions, num_states]; false for padding and Other
    levels: list[int]
    turns: np.ndarray  # [tile_length, num_tiles], rows of the dialogue; -1 past a session's end
    tile_sessions: Tensor  # [num_tiles], rows of `states`
    session_by_tile: SparseRows  # sums over each session's tiles
    state_by_slot: SparseRows  # sums [num_sessions * num_states, ...] into all the states there are
    kinds: Tensor  # [tile_length, num_tiles], as the dialogue's
    weights: Tensor  # [tile_length, num_tiles, 1], as the dialogue's
    edges: Tensor  # [tile_length, num_tiles, 1], as the dialogue's

    @property
    def device(self) -> torch.device:
        return self.states.device

    def laid_out(self, by_turn: np.ndarray, padding: float = 0) -> Tensor:
        """A value for each of the dialogue's turns, as [tile_length, num_tiles]."""
        return _laid_out(by_turn, self.turns, padding).to(self.device)

    def vectors(self) -> Tensor:
        """[tile_length, num_tiles, num_dimensions], the encoder's."""
        assert self.dialogue.meanings.vectors is not None
        return torch.from_numpy(self.dialogue.meanings.vectors[self.turns]).to(self.device)

    def fill_in(self, by_turn: np.ndarray, values: Tensor) -> None:
        """The reverse of `laid_out`: write the batch's values into an array of all turns."""
        real = self.turns >= 0
        by_turn[self.turns[real]] = values.cpu().numpy()[real]

    def by_session(self, values: Tensor) -> Tensor:
        """Sum [tile_length, num_tiles, width] over each session's turns."""
        return self.session_by_tile.times(values.sum(dim=0))

    def entries(self, values: Tensor) -> "Entries":
        """The cells of [tile_length, num_tiles, num_states] that are not 0, by turn and state."""
        dense = values.cpu().numpy()
        step, tile, slot = dense.nonzero()
        states = self.by_tile(self.states).cpu().numpy()
        return Entries(dense[step, tile, slot], self.turns[step, tile], states[tile, slot])

    def by_tile(self, by_session: Tensor) -> Tensor:
        """Repeat each session's row for each of its tiles."""
        return by_session.index_select(0, self.tile_sessions)


def batches(
    dialogue: Dialogue, sessions: np.ndarray, num_themes: int, device: torch.device
) -> Iterator[Batch]:
    """Batches of the numbered sessions. One without labels has every theme as a state."""
    slots = dialogue.label_slots
    sizes, entries = np.diff(dialogue.starts), np.diff(dialogue.bags.indptr[dialogue.starts])
    counts = (slots >= 0).sum(axis=1)
    most = BATCH_CELLS if device.type == "cpu" else GPU_BATCH_CELLS
    for labelled in (True, False):
        chosen = sessions[((counts[sessions] > 0) == labelled) & (sizes[sessions] > 0)]
        chosen = chosen[np.lexsort((-sizes[chosen], counts[chosen]))]
        widths = 1 + (counts[chosen] if labelled else np.full(len(chosen), num_themes))
        cells = widths * (entries[chosen] + sizes[chosen])
        # A session's batch is decided by the work before it, and by its width to within double.
        groups = (cells.cumsum() - cells) // most + np.ceil(np.log2(np.maximum(widths, 16)))
        for group in np.unique(groups):
            members = chosen[groups == group]
            members = members[np.argsort(-sizes[members], kind="stable")]
            own = slots[members, : counts[members].max()]
            if not labelled:
                own = np.tile(np.arange(num_themes), (len(members), 1))
            yield _batch(dialogue, members, own, labelled, num_themes, device)


def _batch(
    dialogue: Dialogue,
    sessions: np.ndarray,
    slots: np.ndarray,
    labelled: bool,
    num_themes: int,
    device: torch.device,
) -> Batch:
    starts, ends = dialogue.starts[sessions], dialogue.starts[sessions + 1]
    sizes = ends - starts
    # The chain takes a step for each turn of a tile and for each level, and this evens the two.
    length = min(int(np.clip(np.sqrt(sizes[0]), MIN_TILE, MAX_TILE)), sizes[0])
    levels = np.searchsorted(-sizes, -np.arange(0, sizes[0], length))
    level = np.repeat(np.arange(len(levels)), levels)
    tiles = np.arange(len(level))
    owners = tiles - (levels.cumsum() - levels)[level]
    turns = starts[owners] + level * length + np.arange(length)[:, None]
    turns[turns >= ends[owners]] = -1

    last = ((0, 0), (0, 1))
    states = np.pad(np.where(slots < 0, slots[:, :1], slots), last, constant_values=num_themes)
    return Batch(
        dialogue=dialogue,
        sessions=sessions,
        labelled=labelled,
        states=torch.from_numpy(states).to(device),
        is_theme=torch.from_numpy(np.pad(slots >= 0, last)).to(device),
        levels=levels.tolist(),
        turns=turns,
        tile_sessions=torch.from_numpy(owners).to(device),
        session_by_tile=_sums(owners, len(sessions), device),
        state_by_slot=_sums(states.ravel(), num_themes + 1, device),
        kinds=_laid_out(dialogue.kinds, turns, PADDING).to(device),
        weights=_laid_out(dialogue.weights, turns, 0)[..., None].to(device),
        edges=_laid_out(dialogue.edges, turns, 0)[..., None].to(device),
    )


def _laid_out(by_turn: np.ndarray, turns: np.ndarray, padding: float) -> Tensor:
    values = by_turn[turns]
    values[turns < 0] = padding
    return torch.from_numpy(values)


def _sums(owners: np.ndarray, num_owners: int, device: torch.device) -> SparseRows:
    """The matrix that adds each row of another to its owner's."""
    members = torch.from_numpy(np.argsort(owners, kind="stable"))
    sizes = torch.from_numpy(np.bincount(owners, minlength=num_owners))
    parts = members, sizes.cumsum(0) - sizes, torch.ones(len(owners))
    return SparseRows(*(part.to(device) for part in parts))

"""Drawing excerpts for a coder, so that every turn has the same chance of being counted.

Each session's contentful turns are cut into short blocks, and blocks are drawn at random. A switch
needs the contentful turn before it, and following needs the partner's reply. So an excerpt is its
block and the two turns beyond the edges that those need. The two are coded, but count only if
their own block is drawn too. The blocks depend on the transcripts alone, and never on the tracker.
"""

from dataclasses import dataclass

import numpy as np

from tdt_torch.statistics.moves import Moves

BLOCK_TURNS = 8  # shorter blocks spend more on their edges, and longer ones see fewer topics
BUNCHED = 0.001  # the p-value under which the coded blocks are taken to be no random sample


@dataclass(frozen=True)
class Blocks:
    of_turn: np.ndarray  # [num_turns], each turn's block, or -1 where it is not contentful
    # A pair for each turn that a block's excerpt holds, its edges included.
    block: np.ndarray
    turn: np.ndarray

    def __len__(self) -> int:
        return int(self.of_turn.max(initial=-1)) + 1


@dataclass(frozen=True)
class Coding:
    """What coders made of some excerpts."""

    by_coder: np.ndarray  # [num_coders, num_turns], positions in `Tracks.names`, or -1
    cluster: np.ndarray  # [num_turns], the drawn block from 0, or -1 where the turn does not count
    bunched: bool  # whether the coded blocks crowd into some sessions, which are then the clusters

    @property
    def topic(self) -> np.ndarray:
        """[num_turns]: each turn's code from the first coder who gave one, or -1."""
        first = (self.by_coder >= 0).argmax(axis=0)
        return np.take_along_axis(self.by_coder, first[None], axis=0)[0]

    @property
    def num_clusters(self) -> int:
        return int(self.cluster.max()) + 1


def cut_blocks(moves: Moves, sessions: np.ndarray) -> Blocks:
    """Cut each session evenly into blocks. `sessions` gives each turn's session."""
    spoken = moves.contentful
    session = sessions[spoken]
    sizes = np.bincount(session)
    pieces = -(-sizes // BLOCK_TURNS)
    position = np.arange(len(spoken)) - (sizes.cumsum() - sizes)[session]
    of_turn = np.full(len(sessions), -1)
    first = (pieces.cumsum() - pieces)[session]
    of_turn[spoken] = first + position * pieces[session] // sizes[session]

    answered = moves.reply >= 0
    block = of_turn[np.concatenate([spoken, moves.turn, moves.turn[answered]])]
    turn = np.concatenate([spoken, moves.earlier, moves.reply[answered]])
    return Blocks(of_turn, *np.divmod(np.unique(block * len(sessions) + turn), len(sessions)))


def draw_excerpts(
    blocks: Blocks, sessions: np.ndarray, num_turns: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The turns to code and their excerpts' numbers, in a random order of the excerpts.

    Blocks are drawn until they hold `num_turns` turns. Drawn blocks that touch become one excerpt.
    """
    random = np.random.default_rng(seed)
    rank = random.permutation(len(blocks))[blocks.block]
    needed_at = np.full(len(sessions), len(blocks))
    np.minimum.at(needed_at, blocks.turn, rank)
    last = np.bincount(needed_at, minlength=len(blocks))[: len(blocks)].cumsum()
    turns = np.flatnonzero(needed_at <= min(last.searchsorted(num_turns), len(blocks) - 1))

    # An excerpt goes on for as long as its turns are in the same or the next block of a session.
    apart = (np.diff(blocks.of_turn[turns], prepend=-2) > 1) | (
        np.diff(sessions[turns], prepend=-1) > 0
    )
    excerpt = random.permutation(apart.sum())[apart.cumsum() - 1] + 1
    order = np.argsort(excerpt, kind="stable")
    return turns[order], excerpt[order]


def coding_of(by_coder: np.ndarray, blocks: Blocks, sessions: np.ndarray) -> Coding:
    """The coding that these codes, of [num_coders, num_turns], make of the blocks."""
    from scipy.stats import kstest  # slow to import

    # A code on a turn that no other block's excerpt holds shows that its own block was drawn.
    inner = np.bincount(blocks.turn, minlength=len(sessions)) == 1
    drawn = np.unique(blocks.of_turn[inner & (by_coder >= 0).any(axis=0)])
    bunched = len(drawn) > 0 and kstest((drawn + 0.5) / len(blocks), "uniform").pvalue < BUNCHED
    counted = np.isin(blocks.of_turn, drawn)
    cluster = np.full(len(sessions), -1)
    clusters = (sessions if bunched else blocks.of_turn)[counted]
    cluster[counted] = np.unique(clusters, return_inverse=True)[1]
    return Coding(by_coder, cluster, bool(bunched))

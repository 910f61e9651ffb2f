"""Forward–backward for a stay-or-jump Markov chain with asides, batched over sessions.

At turn t the thread keeps its state with probability stay_t, and else draws one from the session's
weights π (perhaps the same again). The turn is about the thread's state or, with probability ε, is
an aside about another draw from π:

    P(z_t = k | z_t−1 = j) = stay_t [j = k] + (1 − stay_t) π_k
    P(y_t = k | z_t = j)   = (1 − ε) [j = k] + ε π_k

Both are a diagonal plus rank one, so a turn costs O(num_states). Messages are normalised at every
turn, so length does not matter to the arithmetic.

Sessions are cut into tiles of equal length, and arrays are [tile_length, num_tiles, ...]. Every
session's first tile comes first, then every second tile, and so on, with longer sessions first.
Where sessions are few and long, going through their turns in order would be mostly the overhead of
tiny operations. Then each tile is first summed up as a table from the state at one end to the state
at the other, which tells all tiles where to start, and they run at once with the same result.
"""

from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import NamedTuple

import torch
from torch import Tensor

MIN_LOG_LIKELIHOOD = -40.0  # against the best state's; keeps float32 clear of denormals
# Starting an operation takes about as long as working through this many cells.
CPU_OVERHEAD, GPU_OVERHEAD = 5_000, 500_000

Crossing = Callable[[slice, Tensor], Tensor]  # takes a message across some tiles


class Chain(NamedTuple):
    levels: list[int]  # how many sessions have a first tile, a second, and so on
    log_likelihood: Tensor  # [tile_length, num_tiles, num_states], up to a constant for each turn
    weights: Tensor  # [num_tiles, num_states], π
    stay: Tensor  # [tile_length, num_tiles]; 0 at a session's first turn, and 1 past its last
    aside: float  # ε


class Posterior(NamedTuple):
    about: Tensor  # [tile_length, num_tiles, num_states], P(y_t = k)
    jumps: Tensor  # [tile_length, num_tiles, num_states], P(the thread drew k at t)
    asides: Tensor  # [tile_length, num_tiles], P(t is an aside)


class Filtered(NamedTuple):
    """What the turns up to each one show."""

    on_thread: Tensor  # (1 − ε) P(words | k)
    as_aside: Tensor  # ε π_k P(words | k)
    evidence: Tensor  # P(words | z_t = k)
    if_stayed: Tensor
    if_jumped: Tensor
    belief: Tensor  # P(z_t | turns up to t)
    scale: Tensor
    entering: Tensor  # [num_tiles, num_states], the belief just before each tile
    transfer: Tensor | None  # [num_tiles, num_states, num_states], if the tiles ran at once

    def about(self, thread: Tensor) -> tuple[Tensor, Tensor]:
        """Given P(z_t), return P(y_t = k) and P(t is an aside)."""
        per_evidence = thread / self.evidence
        asides = self.as_aside * per_evidence.sum(dim=2, keepdim=True)
        return torch.addcmul(asides, per_evidence, self.on_thread), asides.sum(dim=2)


@torch.inference_mode()
def forward(chain: Chain, belief_before: Tensor | None = None) -> Filtered:
    """Filter the chain. `belief_before` lets sessions go on from turns that came earlier."""
    scores = chain.log_likelihood.masked_fill(chain.weights == 0, -torch.inf)
    likelihood = scores.sub_(scores.amax(dim=2, keepdim=True)).clamp_(min=MIN_LOG_LIKELIHOOD).exp_()
    as_aside = chain.aside * chain.weights * likelihood
    on_thread = likelihood.mul_(1 - chain.aside)
    evidence = on_thread + as_aside.sum(dim=2, keepdim=True)
    if_stayed = evidence * chain.stay[..., None]
    if_jumped = (evidence - if_stayed).mul_(chain.weights)
    belief, scale = if_jumped.clone(), torch.empty_like(evidence[..., :1])

    def turn_by_turn(tiles: slice, earlier: Tensor) -> Tensor:
        for later, stay, total in _turns(tiles, belief, if_stayed, scale):
            later.addcmul_(stay, earlier).div_(torch.sum(later, dim=1, keepdim=True, out=total))
            earlier = later
        return earlier

    def at_once(tiles: slice, earlier: Tensor) -> Tensor:
        assert transfer is not None
        later = torch.bmm(earlier[:, None], transfer[tiles])[:, 0]
        return later.div_(later.sum(dim=1, keepdim=True))

    transfer = _transfer(if_stayed, if_jumped) if _tables_pay(chain, evidence.shape[2]) else None
    entering = (chain.weights if belief_before is None else belief_before).clone()
    _cross(_level_slices(chain), entering, turn_by_turn, None if transfer is None else at_once)
    parts = on_thread, as_aside, evidence, if_stayed, if_jumped
    return Filtered(*parts, belief, scale, entering, transfer)


@torch.inference_mode()
def forward_backward(chain: Chain) -> Posterior:
    """What each turn is about, and where the thread jumped, given the whole of its session."""
    past = forward(chain)
    stayed, jumped = past.if_stayed.div_(past.scale), past.if_jumped.div_(past.scale)
    future, transfer = torch.empty_like(past.belief), past.transfer
    if transfer is not None:
        transfer = transfer / torch.bmm(past.entering[:, None], transfer).sum(dim=2, keepdim=True)

    def turn_by_turn(tiles: slice, later: Tensor) -> Tensor:
        futures, leaving = future[:, tiles].unbind(), torch.empty_like(later)
        futures[-1].copy_(later)
        turns = zip((leaving, *futures), futures, _turns(tiles, stayed, jumped), strict=False)
        for earlier, later, (stay, jump) in reversed(list(turns)):
            torch.addcmul((jump * later).sum(dim=1, keepdim=True), stay, later, out=earlier)
        return leaving

    def at_once(tiles: slice, later: Tensor) -> Tensor:
        assert transfer is not None
        return torch.bmm(transfer[tiles], later[..., None])[..., 0]

    at_end = torch.ones_like(past.entering)
    _cross(_level_slices(chain)[::-1], at_end, turn_by_turn, None if transfer is None else at_once)
    future.div_((past.belief * future).sum(dim=2, keepdim=True))  # by 1, but for rounding
    about, asides = past.about(past.belief.mul_(future))
    return Posterior(about, jumped.mul_(future), asides)


@torch.inference_mode()
def sample(chain: Chain, uniform: Tensor) -> Tensor:
    """Paths of y from the posterior, given `uniform` [5, tile_length, num_tiles, num_draws].

    Returns [tile_length, num_tiles, num_draws]. Paths are drawn backwards: the thread was in the
    same state a turn earlier or, if it jumped, in one drawn from the belief at that time.
    """
    past, num_draws = forward(chain), uniform.shape[3]
    before_jump = _draw(torch.cat([past.entering[None], past.belief[:-1]]), uniform[0])[:, :, None]
    chance_stayed = 1 - past.if_jumped / (past.belief * past.scale).clamp(min=1e-37)
    chances, dice = chance_stayed[..., None].expand(-1, -1, -1, num_draws), uniform[1, :, :, None]
    thread = torch.empty_like(before_jump)

    def walk(tiles: slice, states: Tensor) -> list[Tensor]:
        path = [states]
        for chance, die, fresh in reversed(_turns(tiles, chances, dice, before_jump)):
            path.append(torch.where(die < chance.gather(1, path[-1]), path[-1], fresh))
        return path[::-1]

    def turn_by_turn(tiles: slice, states: Tensor) -> Tensor:
        leaving, *path = walk(tiles, states)
        thread[:, tiles] = torch.stack(path)
        return leaving

    def at_once(tiles: slice, states: Tensor) -> Tensor:
        return origins[tiles].gather(1, states)

    if tabled := _tables_pay(chain, 4 * num_draws):  # a step on states is slower than on floats
        each_state = torch.arange(chances.shape[2], device=uniform.device)
        origins = walk(slice(None), each_state[:, None].expand(chances.shape[1:]))[0]
    at_end = _draw(past.belief[-1], uniform[2, -1])[:, None]
    _cross(_level_slices(chain)[::-1], at_end, turn_by_turn, at_once if tabled else None)
    kept = uniform[3] < (past.on_thread / past.evidence).gather(2, thread[:, :, 0])
    return torch.where(kept, thread[:, :, 0], _draw(past.as_aside, uniform[4]))


def _cross(
    levels: list[slice], messages: Tensor, turn_by_turn: Crossing, at_once: Crossing | None
) -> None:
    """Pass each session's message from tile to tile, and have `turn_by_turn` visit every tile.

    `messages` starts as what enters each session, and ends as what entered each tile.
    """
    for tiles, onward in pairwise(levels):
        leaving = (at_once or turn_by_turn)(tiles, messages[tiles])
        going_on = min(len(leaving), onward.stop - onward.start)
        messages[onward.start : onward.start + going_on] = leaving[:going_on]
    remaining = slice(None) if at_once else levels[-1]
    turn_by_turn(remaining, messages[remaining])


def _transfer(if_stayed: Tensor, if_jumped: Tensor) -> Tensor:
    """[num_tiles, j, k]: P(a tile's words, and state k at its end | state j before it), scaled."""
    table = torch.eye(if_stayed.shape[2], dtype=if_stayed.dtype, device=if_stayed.device)
    totals = []
    for stay, jump in zip(if_stayed[:, :, None], if_jumped[:, :, None], strict=True):
        table = torch.addcmul(jump, stay, table)
        totals.append(table.sum(dim=2, keepdim=True))
        table.div_(totals[-1])
    log_totals = torch.stack(totals).log_().sum(dim=0)
    return table.mul_(log_totals.sub_(log_totals.amax(dim=1, keepdim=True)).exp_())


def _tables_pay(chain: Chain, width: int) -> bool:
    """Whether `width` cells for each turn and state cost less than the operations they save."""
    overhead = CPU_OVERHEAD if chain.stay.device.type == "cpu" else GPU_OVERHEAD
    return chain.weights.numel() * width < 2 * overhead * (len(chain.levels) - 2)


def _level_slices(chain: Chain) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate(chain.levels, initial=0))]


def _turns(tiles: slice, *arrays: Tensor) -> list[tuple[Tensor, ...]]:
    return list(zip(*(array[:, tiles].unbind() for array in arrays), strict=True))


def _draw(weights: Tensor, uniform: Tensor) -> Tensor:
    cumulative = weights.cumsum(dim=-1)
    return torch.searchsorted(cumulative, (1 - uniform) * cumulative[..., -1:])

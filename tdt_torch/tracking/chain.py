"""Forward–backward for a stay-or-jump Markov chain with asides, batched over sessions.

At turn t the thread keeps its state with probability stay_t, and else draws one from the session's
weights π (perhaps the same again). The turn is about the thread's state or, with probability ε, is
an aside about another draw from π:

    P(z_t = k | z_t−1 = j) = stay_t [j = k] + (1 − stay_t) π_k
    P(y_t = k | z_t = j)   = (1 − ε) [j = k] + ε π_k

Both are a diagonal plus rank one, so a turn costs O(num_states). Messages are normalised at every
turn, so length does not matter to the arithmetic.

Rows are packed by time: every session's first turn, then every second turn, and so on, with longer
sessions first. `steps[t]` is the number of sessions that have a turn t.
"""

from typing import NamedTuple

import torch
from torch import Tensor

MIN_LOG_LIKELIHOOD = -40.0  # against the best state's; keeps float32 clear of denormals


class Chain(NamedTuple):
    steps: list[int]
    log_likelihood: Tensor  # [num_turns, num_states], up to a constant for each turn
    weights: Tensor  # [num_turns, num_states], π
    stay: Tensor  # [num_turns], 0 at a session's first turn
    aside: float  # ε


class Posterior(NamedTuple):
    about: Tensor  # [num_turns, num_states], P(y_t = k)
    jumps: Tensor  # [num_turns, num_states], P(the thread drew k at t)
    asides: Tensor  # [num_turns], P(t is an aside)


class _Filtered(NamedTuple):
    on_thread: Tensor  # (1 − ε) P(words | k)
    as_aside: Tensor  # ε π_k P(words | k)
    evidence: Tensor  # P(words | z_t = k)
    if_stayed: Tensor
    if_jumped: Tensor
    belief: Tensor  # P(z_t | turns up to t)
    scale: Tensor


@torch.inference_mode()
def forward_backward(chain: Chain) -> Posterior:
    past = _forward(chain)
    stayed, jumped = past.if_stayed / past.scale, past.if_jumped / past.scale
    future = torch.ones_like(past.belief)
    for earlier, later, stay, jump in reversed(_moves(chain.steps, future, stayed, jumped)):
        torch.addcmul((jump * later).sum(dim=1, keepdim=True), stay, later, out=earlier)

    thread = past.belief * future
    total = thread.sum(dim=1, keepdim=True)  # 1, but for rounding
    per_evidence = thread / (total * past.evidence)
    asides = past.as_aside * per_evidence.sum(dim=1, keepdim=True)
    about = torch.addcmul(asides, per_evidence, past.on_thread)
    return Posterior(about, jumped * future / total, asides.sum(dim=1))


@torch.inference_mode()
def sample(chain: Chain, uniform: Tensor) -> tuple[Tensor, Tensor]:
    """Paths of z and of y, each [num_turns, num_draws], given [4, num_turns, num_draws]."""
    past = _forward(chain)
    thread = _draw(past.belief, uniform[0])  # right at a session's end, and before a jump
    chance_stayed = 1 - past.if_jumped / (past.belief * past.scale).clamp(min=1e-37)
    moves = _moves(chain.steps, thread, chance_stayed, uniform[1])
    for earlier, later, chance, dice in reversed(moves):
        torch.where(dice < chance.gather(1, later), later, earlier, out=earlier)
    kept = uniform[2] < (past.on_thread / past.evidence).gather(1, thread)
    return thread, torch.where(kept, thread, _draw(past.as_aside, uniform[3]))


def _forward(chain: Chain) -> _Filtered:
    scores = chain.log_likelihood.masked_fill(chain.weights == 0, -torch.inf)
    likelihood = (scores - scores.amax(dim=1, keepdim=True)).clamp_(min=MIN_LOG_LIKELIHOOD).exp_()
    on_thread, as_aside = (1 - chain.aside) * likelihood, chain.aside * chain.weights * likelihood
    evidence = on_thread + as_aside.sum(dim=1, keepdim=True)
    if_stayed = evidence * chain.stay[:, None]
    if_jumped = (evidence - if_stayed) * chain.weights

    belief, scale = if_jumped.clone(), torch.empty_like(evidence[:, :1])
    opening = slice(chain.steps[0])
    belief[opening] /= torch.sum(belief[opening], dim=1, keepdim=True, out=scale[opening])
    for earlier, later, stay, total in _moves(chain.steps, belief, if_stayed, scale):
        later.addcmul_(stay, earlier).div_(torch.sum(later, dim=1, keepdim=True, out=total))
    return _Filtered(on_thread, as_aside, evidence, if_stayed, if_jumped, belief, scale)


def _moves(steps: list[int], state: Tensor, *others: Tensor) -> list[tuple[Tensor, ...]]:
    """For each t after the first: `state` at t − 1 and at t, and the others at t.

    Making views costs about as much as the arithmetic, so there are as few as can be.
    """
    states = state.split(steps)
    going_on = [
        earlier if now == before else earlier[:now]
        for earlier, before, now in zip(states, steps, steps[1:], strict=False)
    ]
    return list(zip(going_on, states[1:], *(part.split(steps)[1:] for part in others), strict=True))


def _draw(weights: Tensor, uniform: Tensor) -> Tensor:
    cumulative = weights.cumsum(dim=1)
    return torch.searchsorted(cumulative, (1 - uniform) * cumulative[:, -1:])

"""Rates for some of the sessions, freed from the pull of the pooled rates.

The tracker's draws come from its posterior under the rates of the whole corpus, θ₀. Where words say
little, they follow those rates, so plain means over draws make groups look alike. But the
likelihood of other rates θ is known from the same draws, by importance sampling:

    L(θ) / L(θ₀) = mean over draws of Π (θ / θ₀)^switches ((1 − θ) / (1 − θ₀))^stays

The product is over four kinds of move: each role's, after the partner has switched and otherwise.
A group's θ maximises this, and its rates are the counts in the draws as reweighted for that θ. They
cannot leave [0, 1]. The spread of the stretches' scores says how much the words really tell.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, logit, logsumexp, softmax

from tdt_torch.statistics.measures import Marks
from tdt_torch.statistics.moves import Moves

PRIOR_SD = 1.0  # of a group's log odds about the pooled ones, so few events cannot reach an extreme
STRETCH_MOVES = 12  # the least that are weighed together, which bounds the memory


class Reweighted(NamedTuple):
    """Each field is [num_rates, num_sessions], and zero outside the chosen sessions."""

    part: np.ndarray
    whole: np.ndarray
    influence: np.ndarray  # a session's pull on the rate, times the sum of `whole`


@dataclass(frozen=True)
class Stretches:
    """Counts in stretches of talk whose draws are independent, so that each is weighed alone.

    A few draws can stand for a short stretch's posterior, but not for that of a whole session.
    """

    switches: np.ndarray  # [num_stretches, num_draws, num_kinds]
    moves: np.ndarray
    part: np.ndarray  # [num_stretches, num_draws, num_rates]
    whole: np.ndarray
    session: np.ndarray  # [num_stretches]

    @classmethod
    def of(cls, moves: Moves, paths: np.ndarray, rates: list[Marks]) -> "Stretches":
        """The counts of `rates`, which were marked on these moves and paths."""
        earlier = paths[:, moves.earlier]
        switched = paths[:, moves.turn] != earlier
        # The chain forgets its past at a turn whose topic is certain.
        certain = np.flatnonzero((earlier == earlier[0]).all(axis=0))
        opens = np.diff(moves.session, prepend=-1) > 0
        opens[certain[np.unique(certain // STRETCH_MOVES, return_index=True)[1]]] = True
        stretch = opens.cumsum() - 1

        def sums(marked: np.ndarray, turns: np.ndarray) -> np.ndarray:
            rows = stretch[moves.turn.searchsorted(turns)]
            ones, columns = np.ones(len(rows), np.float32), np.arange(len(rows))
            return csr_array((ones, (rows, columns)), (opens.sum(), len(rows))) @ marked.T

        answers = (np.roll(moves.turn, 1) == moves.earlier) & (np.roll(moves.role, 1) != moves.role)
        after_switch = np.roll(switched, 1, axis=1) & answers
        by_kind = [
            [sums((kind & switched)[:, own], moves.turn[own]), sums(kind[:, own], moves.turn[own])]
            for own in (moves.role == party for party in range(len(moves.parties)))
            for kind in (after_switch, ~after_switch)
        ]
        by_rate = [[sums(rate.part, rate.turn), sums(rate.whole, rate.turn)] for rate in rates]
        switches, chances = np.stack(by_kind, axis=-1)
        part, whole = np.stack(by_rate, axis=-1)
        return cls(switches, chances, part, whole, moves.session[opens])

    def reweighted(self, members: np.ndarray) -> Reweighted:
        """The rates' counts under the likeliest θ for the sessions that `members` marks."""
        own = members[self.session]
        switches, moves, part, whole = (
            counts[own].astype(float)
            for counts in (self.switches, self.moves, self.part, self.whole)
        )
        pooled = self.switches.sum(axis=(0, 1), dtype=float)
        pooled /= self.moves.sum(axis=(0, 1), dtype=float).clip(min=1)
        weights, rates = _likeliest(switches, moves, pooled.clip(1e-6, 1 - 1e-6))

        def mean(counts: np.ndarray) -> np.ndarray:
            return np.einsum("sd,sdk->sk", weights, counts)

        def covariance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
            centred = (first - mean(first)[:, None]) * weights[..., None]
            return np.tensordot(centred, second, axes=([0, 1], [0, 1]))

        scores = switches - moves * rates
        information = mean(scores).T @ mean(scores) + np.eye(len(rates)) / PRIOR_SD**2
        residuals = part - whole * mean(part).sum(axis=0) / mean(whole).sum(axis=0).clip(min=1e-9)
        # A session pulls on a rate by its own counts, and through θ by those of all the others.
        through_rates = mean(scores) @ np.linalg.solve(information, covariance(scores, residuals))
        to_sessions = csr_array(
            (np.ones(own.sum()), (self.session[own], np.arange(own.sum()))),
            (len(members), own.sum()),
        )
        counts = mean(part), mean(whole), mean(residuals) + through_rates
        return Reweighted(*((to_sessions @ by_stretch).T for by_stretch in counts))


def _likeliest(
    switches: np.ndarray, moves: np.ndarray, pooled: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The draws' weights, [num_stretches, num_draws], and the rates that give them."""
    from scipy.optimize import minimize  # slow to import

    # Real switches come in bursts, and so tell less of a rate than as many binomial ones would.
    plain = switches.sum(axis=(0, 1)) / moves.sum(axis=(0, 1)).clip(min=1)
    binomial = (moves * plain * (1 - plain)).sum()
    dispersion = max(1, ((switches - moves * plain) ** 2).sum() / max(binomial, 1e-9))

    def log_ratios(shift: np.ndarray) -> np.ndarray:
        return (switches @ shift - moves @ np.log1p(pooled * np.expm1(shift))) / dispersion

    def loss(shift: np.ndarray) -> tuple[float, np.ndarray]:
        log_likelihood, weights = _weighed(log_ratios(shift))
        score = np.tensordot(weights, switches - moves * expit(logit(pooled) + shift), axes=2)
        prior = shift / PRIOR_SD**2
        return prior @ shift / 2 - log_likelihood, prior - score / dispersion

    shift = minimize(loss, np.zeros(len(pooled)), jac=True, method="L-BFGS-B").x
    return _weighed(log_ratios(shift))[1], expit(logit(pooled) + shift)


def _weighed(log_ratios: np.ndarray) -> tuple[float, np.ndarray]:
    """The log of the likelihood ratio, up to a constant, and its gradient, the draws' weights.

    The log of a mean of few draws is too low by half the mean's relative variance, which would
    leave the rates too near the pooled ones. So that much is added.
    """
    weights = softmax(log_ratios, axis=1)
    squares = (weights**2).sum(axis=1, keepdims=True)
    total = logsumexp(log_ratios, axis=1).sum() + squares.sum() / 2
    return total, weights * (1 + weights - squares)

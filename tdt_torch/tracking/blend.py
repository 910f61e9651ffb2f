"""How much each kind of evidence counts. The word tables take over as they prove themselves.

The weights lie on a line from `VECTORS_LEAD` to `TABLES_ALONE`. The place on it is that at which a
turn's own words best predict what its whole session shows it to be about, found by Newton's method.
It is never less than the tables' size warrants.
"""

import torch
from torch import Tensor

TABLES, VECTORS = "word_tables", "directions"
VECTORS_LEAD, TABLES_ALONE = {TABLES: 0.2, VECTORS: 1.0}, {TABLES: 1.0, VECTORS: 0.0}
# The tables must gain this much log-likelihood to take over. A few sessions can agree by chance.
BURDEN = 100.0
HALFWAY_WORDS = 5_000  # tables with this many words for each theme are at least halfway
AMPLE_WORDS = 3 * HALFWAY_WORDS  # with this many, the vectors are no longer worth their time

Blend = dict[str, float]


def blended(scores: dict[str, Tensor], blend: Blend) -> Tensor:
    """The weighted sum of each kind's scores."""
    return sum((blend[kind] * scores[kind] for kind in blend), torch.zeros(()))


def slope_on(scores: dict[str, Tensor], alone: Tensor, about: Tensor) -> Tensor:
    """The slope and the curvature, along the line, of the fit to the posterior `about`.

    `alone` is each turn's log-odds of the states by its own words and its session's mix.
    """
    change = blended(scores, {kind: TABLES_ALONE[kind] - VECTORS_LEAD[kind] for kind in scores})
    guess = alone.softmax(dim=2)
    change -= (guess * change).sum(dim=2, keepdim=True)
    return torch.stack([(about * change).sum(), (guess * change * change).sum()])


def improved(blend: Blend, slopes: list[Tensor], words_each: float) -> Blend:
    """The next round's weights, given each batch's `slope_on` and the tables' words a theme."""
    slope, curvature = torch.stack(slopes).sum(dim=0).tolist()
    place = 1 - blend[VECTORS] + (slope - BURDEN) / (curvature + 1)
    place = min(max(place, words_each / (words_each + HALFWAY_WORDS)), 1)
    return {kind: (1 - place) * VECTORS_LEAD[kind] + place * TABLES_ALONE[kind] for kind in blend}

"""Which topic each role moves to from which, against what the session's own topics predict.

Each session uses its own labels and topics persist, so the textbook test of a pooled table finds
patterns in random talk. Here the expected counts e are fitted to each session's and role's row and
column totals, with a zero diagonal, and the residuals are summed over the units:

    z = Σ (x − e) / √V,   V the larger of Σ (x − e)² and the variance that the fit itself implies

The second variance matters in rare cells, where many small negative residuals look like a trend.

A tracker that confuses two topics flickers between them, which adds as many switches one way as the
other, and takes as many from the neighbouring cells. So what the reverse shows too is taken off.
"""

import numpy as np
import pandas as pd
import torch
from scipy.special import ndtr
from torch import Tensor

from tdt_torch.statistics.moves import Moves
from tdt_torch.statistics.resampling import MIN_UNITS, benjamini_hochberg
from tdt_torch.statistics.verdicts import Rules, detectable
from tdt_torch.tracking.tracks import Tracks
from tdt_torch.transcripts.tables import ROLES

CLEAR_Z = 2.0  # a reverse switch that lies this far out is taken off in full
FITTING_ROUNDS = 200
FITTED_CELLS = 4_000_000  # at once
SWITCH_COLUMNS = ["role", "from_topic", "to_topic"]


def switch_table(
    moves: Moves, tracks: Tracks, units: np.ndarray, rules: Rules, device: torch.device
) -> pd.DataFrame:
    """A row for each role and kind of switch, as in switches.csv. `units` are the sessions'."""
    topic, size = tracks.topic, len(tracks.names)
    switched = topic[moves.turn] != topic[moves.earlier]
    source, target = topic[moves.earlier][switched], topic[moves.turn][switched]
    tables, table = np.unique((moves.session * 2 + moves.role)[switched], return_inverse=True)

    # Each table has only the topics that it uses, in slots of its own.
    used, at = np.unique(np.tile(table, 2) * size + np.append(source, target), return_inverse=True)
    first = np.searchsorted(used // size, np.arange(len(tables) + 1))
    from_slot, to_slot = at.reshape(2, -1) - first[table]
    widths, pieces = np.diff(first), [np.empty((0, 7))]
    for width in np.unique(widths):
        alike = np.flatnonzero(widths == width)
        for chosen in np.array_split(alike, -(-len(alike) * width**2 // FITTED_CELLS)):
            mine = np.isin(table, chosen)
            observed = np.zeros((len(chosen), width, width))
            np.add.at(
                observed, (chosen.searchsorted(table[mine]), from_slot[mine], to_slot[mine]), 1
            )
            expected, variance = (
                part.cpu().numpy() for part in fit_margins(torch.from_numpy(observed).to(device))
            )
            cells = which, row, column = expected.nonzero()
            key, start = tables[chosen][which], first[chosen][which]
            names = key % 2, used[start + row] % size, used[start + column] % size, units[key // 2]
            pieces.append(
                np.column_stack([*names, observed[cells], expected[cells], variance[cells]])
            )

    columns = [*SWITCH_COLUMNS, "unit", "count", "expected", "variance"]
    by_unit = (
        pd.DataFrame(np.concatenate(pieces), columns=columns)
        .groupby([*SWITCH_COLUMNS, "unit"])
        .sum()
    )
    by_unit["squares"] = (by_unit["count"] - by_unit["expected"]) ** 2
    by_unit["units"] = (by_unit["variance"] > 0).astype(int)
    cells = by_unit.groupby(SWITCH_COLUMNS).sum()
    excess, variance = _one_way(
        cells["count"] - cells["expected"], np.maximum(cells["squares"], cells["variance"])
    )
    cells = cells.assign(excess=excess, spread=np.sqrt(variance))
    cells = cells[(cells["count"] > 0) | (cells["units"] >= MIN_UNITS)].reset_index()
    z = (cells["excess"] / cells["spread"]).where(cells["units"] >= MIN_UNITS)
    p = 2 * ndtr(-np.abs(z.to_numpy()))
    error = (cells["spread"] / cells["expected"]).where(z.notna()).to_numpy()
    level = rules.threshold / max(z.count(), 1)
    return pd.DataFrame(
        {
            "role": pd.Categorical.from_codes(cells["role"].astype(int), ROLES),
            "from_topic": pd.Categorical.from_codes(cells["from_topic"].astype(int), tracks.names),
            "to_topic": pd.Categorical.from_codes(cells["to_topic"].astype(int), tracks.names),
            "count": cells["count"].astype(int),
            "expected": cells["expected"],
            "ratio": cells["count"] / cells["expected"],
            "units": cells["units"],
            "z": z,
            "p": p,
            "q": benjamini_hochberg(p),
            "detectable": 1 + detectable(error, np.inf, level),
        }
    ).pipe(rules.judged)


def _one_way(excess: pd.Series, variance: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Each cell's excess beyond a like one in the reverse cell, and the variance of that."""
    cells, sign = pd.DataFrame({"excess": excess, "variance": variance}), np.sign(excess)
    _, source, target = map(cells.index.get_level_values, SWITCH_COLUMNS)
    # Either role can seem to undo a misheard turn, so the reverse cells of both are asked.
    reverse = [
        cells.reindex(pd.MultiIndex.from_arrays([0 * source + role, target, source]), fill_value=0)
        for role in (0, 1)
    ]
    back, spread = (np.array([one[name] for one in reverse], float) for name in cells)
    back *= sign.to_numpy()
    weight = (back.sum(axis=0) / np.sqrt(spread.sum(axis=0).clip(min=1e-9)) / CLEAR_Z).clip(0, 1)
    larger = back.argmax(axis=0), np.arange(len(cells))
    left = (excess.abs() - weight * back[larger]).clip(lower=0)
    return sign * left, variance + weight**2 * spread[larger]


def fit_margins(observed: Tensor) -> tuple[Tensor, Tensor]:
    """Expected counts with these margins and a zero diagonal, and their approximate variances.

    All are [num_tables, num_topics, num_topics]. The fit is iterative proportional fitting.
    """
    rows, columns = observed.sum(dim=2), observed.sum(dim=1)
    total = rows.sum(dim=1, keepdim=True)
    row_factors, column_factors = rows, columns
    for _ in range(FITTING_ROUNDS):
        row_factors = rows / _of_others(column_factors)
        column_factors = columns / _of_others(row_factors)
    expected = row_factors[:, :, None] * column_factors[:, None, :]
    expected.diagonal(dim1=1, dim2=2).zero_()

    # Where one topic takes part in every switch, the margins leave only one table possible.
    forced = (rows + columns == total).any(dim=1)[:, None, None]
    expected = torch.where(forced, observed, expected)
    # As in a 2 x 2 table: the cell, the rest of its row, the rest of its column, and all else.
    row_rest, column_rest = rows[:, :, None] - expected, columns[:, None, :] - expected
    rest = total[:, :, None] - expected - row_rest - column_rest
    parts = torch.stack([expected, row_rest, column_rest, rest])
    free = (parts > 1e-6).all(dim=0) & ~forced
    return expected, torch.where(free, 1 / (1 / parts).sum(dim=0), 0)


def _of_others(factors: Tensor) -> Tensor:
    return (factors.sum(dim=1, keepdim=True) - factors).clamp_(min=1e-300)

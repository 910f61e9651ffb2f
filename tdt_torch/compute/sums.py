"""Look-ups and sums that are fast and repeatable on any device."""

from typing import NamedTuple

import torch
from scipy.sparse import sparray
from torch import Tensor

# CUDA adds scattered floats in no fixed order, but the order does not matter to integers.
# This scale leaves room in int64 for sums up to 8 billion.
FIXED_POINT = 2.0**30


def pick(table: Tensor, cells: Tensor) -> Tensor:
    """The table's values at those flat positions. On a CPU this is much faster than indexing."""
    return table.view(-1).index_select(0, cells.reshape(-1)).view(cells.shape)


def prefetch(values: Tensor, visits: int) -> None:
    """Bring the values into a CPU's cache, if that many visits at random would touch most of them.

    Reading memory in order is about ten times as fast as fetching it piece by piece at random.
    """
    if values.is_cpu and values.numel() <= 2 * visits:
        values.sum()


def to_fixed_point(values: Tensor) -> Tensor:
    """The values as integers, in units of 1 / FIXED_POINT."""
    return (values * FIXED_POINT).long()


def add_at(total: Tensor, cells: Tensor, values: Tensor) -> Tensor:
    """Add the values to those flat positions of the total, in place, and return the total."""
    if total.is_floating_point() and total.device.type != "cpu":
        fixed = add_at(torch.zeros_like(total, dtype=torch.int64), cells, to_fixed_point(values))
        return total.add_(fixed, alpha=1 / FIXED_POINT)
    total.view(-1).scatter_add_(0, cells.reshape(-1), values.reshape(-1))
    return total


class SparseRows(NamedTuple):
    """A sparse matrix whose product needs no atomic adds, and so is the same on every run."""

    columns: Tensor
    starts: Tensor
    values: Tensor

    @classmethod
    def of(cls, matrix: sparray, device: torch.device) -> "SparseRows":
        """The matrix, copied to that device."""
        rows = matrix.tocsr()
        parts = (rows.indices, rows.indptr[:-1].astype(rows.indices.dtype), rows.data)
        return cls(*(torch.from_numpy(part).to(device) for part in parts))

    def times(self, dense: Tensor) -> Tensor:
        """The product of this matrix and a dense one."""
        return torch.nn.functional.embedding_bag(
            self.columns, dense, self.starts, mode="sum", per_sample_weights=self.values
        )

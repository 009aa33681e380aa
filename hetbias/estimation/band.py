"""The matrix of weights that takes values at inner nodes to integrals at outer nodes.

Far from its diagonal it is zero, so it is kept as a few dense tiles. Time and memory then grow
with the number of outer nodes, not its square, which matters when σ₂ is very large.
"""

from dataclasses import dataclass

import numpy as np

from hetbias.arrays import FloatArray
from hetbias.estimation.quadrature import LOG_ROOT_TWO_PI

FLOOR = -300.0
"""The lowest exponent used. It keeps products of two exponentials clear of slow subnormals."""

_TILE = 64
_REACH = np.sqrt(-2 * FLOOR)


@dataclass(frozen=True)
class Band:
    outer_nodes: int
    inner_nodes: int
    tiles: list[tuple[slice, slice, FloatArray]]

    @classmethod
    def gaussian(cls, outer: FloatArray, inner: FloatArray) -> "Band":
        """Trapezoid weights for a standard normal around each outer node, on one even grid."""
        tiles = []
        for start in range(0, len(outer), _TILE):
            rows = slice(start, start + _TILE)
            columns = slice(*np.searchsorted(inner, outer[rows][[0, -1]] + [-_REACH, _REACH]))
            exponent = np.maximum(-0.5 * (inner[columns] - outer[rows, None]) ** 2, FLOOR)
            tiles.append(
                (rows, columns, (inner[1] - inner[0]) * np.exp(exponent - LOG_ROOT_TWO_PI))
            )
        return cls(len(outer), len(inner), tiles)

    @classmethod
    def repeated(cls, outer_nodes: int, weights: FloatArray) -> "Band":
        """The same weights at each outer node, on inner nodes of its own."""
        tiles, each = [], len(weights)
        for start in range(0, outer_nodes, _TILE):
            stop = min(start + _TILE, outer_nodes)
            tile = np.einsum("ij,k->ijk", np.eye(stop - start), weights).reshape(stop - start, -1)
            tiles.append((slice(start, stop), slice(start * each, stop * each), tile))
        return cls(outer_nodes, outer_nodes * each, tiles)

    def integrate(self, values: FloatArray) -> FloatArray:
        """From (…, inner nodes, units) to (…, outer nodes, units)."""
        out = np.empty((*values.shape[:-2], self.outer_nodes, values.shape[-1]))
        for rows, columns, tile in self.tiles:
            np.matmul(tile, values[..., columns, :], out=out[..., rows, :])
        return out

    def spread(self, values: FloatArray) -> FloatArray:
        """The transpose of `integrate`."""
        result = np.zeros((self.inner_nodes, values.shape[-1]))
        for rows, columns, tile in self.tiles:
            result[columns] += tile.T @ values[rows]
        return result

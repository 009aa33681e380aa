"""A matrix that is zero far from its diagonal, kept as a few dense tiles.

Time and memory then grow with its rows, not their square. That matters for the weights of the
inner integrals, which have thousands of rows when σ₂ is very large.
"""

from dataclasses import dataclass

import numpy as np

from hetbias.arrays import FloatArray


@dataclass(frozen=True)
class TiledMatrix:
    rows: int
    columns: int
    tiles: list[tuple[slice, slice, FloatArray]]
    """Each tile's rows, columns and values. Every row is in exactly one tile."""

    def times(self, values: FloatArray) -> FloatArray:
        """From (…, columns, units) to (…, rows, units)."""
        result = np.empty((*values.shape[:-2], self.rows, values.shape[-1]))
        for rows, columns, tile in self.tiles:
            np.matmul(tile, values[..., columns, :], out=result[..., rows, :])
        return result

    def transposed_times(self, values: FloatArray) -> FloatArray:
        """From (rows, units) to (columns, units)."""
        result = np.zeros((self.columns, values.shape[-1]))
        for rows, columns, tile in self.tiles:
            result[columns] += tile.T @ values[rows]
        return result

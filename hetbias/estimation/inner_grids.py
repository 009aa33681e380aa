"""Where to put the nodes of the inner integrals. `inner` defines a, b and d."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hetbias.arrays import FloatArray, IntArray, batches_by_size, padded_slabs, slabs, slices
from hetbias.estimation.integrand import Integrand
from hetbias.estimation.outer_grids import UNIT_COST, OuterGrid
from hetbias.estimation.quadrature import (
    BATCH,
    BATCH_OVERHEAD,
    LOG_ROOT_TWO_PI,
    POLES,
    curvature_bound,
    find_mode,
    hermite_rule,
)
from hetbias.estimation.tiled import TiledMatrix

FLOOR = -300.0
"""The lowest exponent used. It keeps products of two exponentials clear of slow subnormals."""

_TILE_ROWS = 64
_OVERHEAD = 2 * BATCH_OVERHEAD  # a batch here takes twice the calls to NumPy that one level does
_APART = 6
"""Outer nodes this many σ₁ apart give each other's inner nodes a weight below the exact rule's
error, as 6²/2 is its drop. They then have nothing to share."""
_LEEWAY = 10
"""How far moving d off the mode may tilt the levelled likelihood, in logarithms: well within
`FLOOR`, and enough to centre a lopsided window."""
_LEAST_SHARE = 0.5
"""Of the rule's drop, at the ends of a shared grid: a margin for posteriors far from normal."""


@dataclass(frozen=True)
class InnerGrid:
    """Inner nodes that some units share."""

    units: Integrand
    cluster: IntArray
    """Each unit's column in `outer`."""
    outer: OuterGrid
    centre: FloatArray
    """d, for each unit."""
    offset: FloatArray
    """b, for each node."""
    weights: TiledMatrix
    """(outer nodes, inner nodes)."""
    own_v: FloatArray | None = None
    """v − d at each node, if it serves only one outer node."""


def inner_grids(units: Integrand, outer: OuterGrid) -> Iterator[InnerGrid]:
    """Grids for all `units`, whose clusters must be in `outer`."""
    cluster = np.searchsorted(outer.clusters, units.block.cluster)
    apart = outer.offset[1] - outer.offset[0] > _APART
    return (_separate_grids if apart else _shared_grids)(units, cluster, outer)


def _shared_grids(units: Integrand, cluster: IntArray, outer: OuterGrid) -> Iterator[InnerGrid]:
    """One even grid for all the outer nodes, for each batch of units that need a similar one."""
    curvature = curvature_bound(units.block.unit_events, units.block.unit_trials)
    centre, reach = _windows(units, cluster, outer, curvature)
    density = 1 / outer.inner_rule.step(outer.sigma1[cluster], curvature + POLES)
    width, cost = reach.sum(axis=0), units.block.cells + UNIT_COST
    for alike in batches_by_size(density, cost * density @ width, _OVERHEAD):
        step = 1 / density[alike].max()
        for part in padded_slabs(np.ceil(width[alike] / step), cost, _OVERHEAD, BATCH):
            index = alike[part]
            below, above = reach[:, index].max(axis=1)
            count = np.ceil((below + above) / step)
            offset = (above - below) / 2 + step * (np.arange(count) - (count - 1) / 2)
            weights = _trapezoid_weights(outer.offset, offset)
            yield InnerGrid(
                units.take(index), cluster[index], outer, centre[index], offset, weights
            )


def _windows(
    units: Integrand, cluster: IntArray, outer: OuterGrid, curvature: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Each unit's centre d, and how far its grid must reach below and above that.

    It runs from the lower end of v's posterior at the first outer node, to the upper at the last.
    """
    sigma, rule, half_width = outer.sigma1[cluster], outer.inner_rule, outer.offset[-1]
    first_last_middle = np.array([[-half_width], [half_width], [0]])
    shift = outer.middle[cluster] + sigma * first_last_middle
    modes = find_mode(units, sigma, shift)

    # Both effects are never far out at once. Were the posterior normal, the pairs within the drop
    # would fill an ellipse. If u's end carries the peak in t by P, and v reaches W from its peak,
    # that ellipse ends at √(P² + W²), not P + W. So v needs only a share of its drop. With
    # S = 1 + σ₁² × curvature, P = half_width / S and W = √(2 × drop / S); `carried` is P / W.
    carried = half_width / np.sqrt(2 * rule.drop * (1 + sigma**2 * curvature))
    share = np.maximum((np.sqrt(1 + carried**2) - carried) ** 2, _LEAST_SHARE)
    window = rule.edges(units, sigma, shift[:2], modes.at(slice(2)), share) + first_last_middle[:2]

    # Lopsided windows share a grid best about their middles, but d must stay near the mode.
    leeway = _LEEWAY / half_width
    centre = modes.v[2] + (window.mean(axis=0) - modes.v[2]).clip(-leeway, leeway)
    return centre, np.abs(window - centre)


def _trapezoid_weights(outer: FloatArray, inner: FloatArray) -> TiledMatrix:
    """h φ(b − a), for every a in `outer` and b in `inner`."""
    reach, tiles = np.sqrt(-2 * FLOOR), []
    for rows in slices(len(outer), _TILE_ROWS):
        columns = slice(*np.searchsorted(inner, outer[rows][[0, -1]] + [-reach, reach]))
        exponent = np.maximum(-0.5 * (inner[columns] - outer[rows, None]) ** 2, FLOOR)
        tiles.append((rows, columns, (inner[1] - inner[0]) * np.exp(exponent - LOG_ROOT_TWO_PI)))
    return TiledMatrix(len(outer), len(inner), tiles)


def _separate_grids(units: Integrand, cluster: IntArray, outer: OuterGrid) -> Iterator[InnerGrid]:
    """A few Gauss–Hermite nodes around each outer node.

    The outer step resolves f, so over the far shorter range of σ₁v it is nearly flat. Each
    Gauss–Hermite node then divides the error by the square of the distance between outer nodes.
    """
    distance = outer.offset[1] - outer.offset[0]
    points = max(round(outer.inner_rule.drop / np.log(distance**2)), 2)
    nodes, node_weights = hermite_rule(points)
    own_v = np.tile(nodes, len(outer.offset))
    offset = np.repeat(outer.offset, points) + own_v
    weights = _repeated_weights(len(outer.offset), node_weights)
    mode = find_mode(units, outer.sigma1[cluster], outer.middle[cluster][None]).v[0]
    work = len(offset) * (units.block.cells + UNIT_COST)
    for index in slabs(np.arange(len(cluster)), BATCH // work):
        yield InnerGrid(
            units.take(index), cluster[index], outer, mode[index], offset, weights, own_v
        )


def _repeated_weights(outer_nodes: int, weights: FloatArray) -> TiledMatrix:
    """The same `weights` at each outer node, on inner nodes of its own."""
    points, tiles = len(weights), []
    for rows in slices(outer_nodes, _TILE_ROWS):
        columns = slice(rows.start * points, rows.stop * points)
        tiles.append(
            (rows, columns, np.kron(np.eye(rows.stop - rows.start), weights).astype(float))
        )
    return TiledMatrix(outer_nodes, outer_nodes * points, tiles)

"""The inner integrals of the nested model, at all outer nodes at once.

A unit's likelihood f depends only on the total shift t = σ₂u + σ₁v. So f is evaluated once, on a
grid of t, and the integral over v at each outer node is a sum of those values with Gaussian
weights. Measure both grids from their middles in units of σ₁, as `offset` and `outer`; then
v = d + offset − outer, where d is the unit's own posterior mode, and

    φ(v) = φ(offset − outer) · exp(−d·offset) · exp(d·outer − d²/2).

The first factor is one matrix for every unit, cluster and data set, so all the integrals are one
matrix product. The second takes the slope out of f, which keeps it from overflowing.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hetbias.arrays import FloatArray, IntArray
from hetbias.estimation.band import FLOOR, Band
from hetbias.estimation.batching import CACHE, add_products, similar
from hetbias.estimation.integrand import GroupReport, Integrand
from hetbias.estimation.quadrature import (
    POLES,
    SPARE_NODES,
    Mode,
    Trapezoid,
    curvature_bound,
    find_mode,
    hermite_rule,
)

# Outer nodes this many σ₁ apart share no inner nodes worth having. The likelihood is then almost
# flat in v, and a few Gauss–Hermite nodes around each outer node are exact.
_APART = 6
_HERMITE_NODES, _HERMITE_WEIGHTS = hermite_rule(5)


@dataclass(frozen=True)
class OuterGrid:
    """Outer nodes for some clusters: `u` is (nodes, clusters), `outer` is (nodes,)."""

    u: FloatArray
    outer: FloatArray
    sigma1: FloatArray
    sigma2: FloatArray


class InnerIntegrals:
    """Units that share a matrix of weights. `cluster` gives each one's column of the grid."""

    def __init__(
        self,
        units: Integrand,
        cluster: IntArray,
        grid: OuterGrid,
        mode: FloatArray,
        offset: FloatArray,
        weights: Band,
        own_v: FloatArray | None = None,
    ) -> None:
        self.units, self.cluster, self.grid, self.weights = units, cluster, grid, weights
        self._mode, self._offset, self._own_v = mode, offset[:, None], own_v
        t = self._shifts()
        flattened = units.log_likelihood(t, units.one_plus_odds(t))
        flattened -= mode * self._offset
        self._peak = flattened.max(axis=0)
        flattened -= self._peak
        self.values = np.exp(np.maximum(flattened, FLOOR, out=flattened), out=flattened)
        self.sums = np.maximum(weights.integrate(self.values), np.exp(2 * FLOOR))

    def log_integrals(self) -> FloatArray:
        """(outer nodes, units), each counted as often as its unit occurs."""
        result = np.log(self.sums)
        result += self._mode * self.grid.outer[:, None]
        result += self._peak - self._mode**2 / 2
        result *= self.units.block.weight
        return result

    def add_curvature(
        self, hessian: FloatArray, outer_posterior: FloatArray, report: GroupReport | None
    ) -> FloatArray:
        """Add the part of the Hessian that arises within units, given the outer effect.

        Returns the units' expected scores, (parameters, outer nodes, units).
        """
        block, grid, cluster = self.units.block, self.grid, self.cluster
        t, u = self._shifts(), grid.u.take(cluster, axis=1)
        # At every pair of nodes, v = at_node − ratio × u.
        if self._own_v is None:
            at_node, ratio = t / grid.sigma1[cluster], (grid.sigma2 / grid.sigma1)[cluster]
        else:
            at_node, ratio = self._mode + self._own_v[:, None], np.zeros(len(cluster))
        posterior = outer_posterior.take(cluster, axis=1)
        scale = block.weight / self.sums
        share = posterior * scale
        share_u = share * u
        mass, by_u, by_uu = (
            self.values * self.weights.spread(moment) for moment in (share, share_u, share_u * u)
        )
        by_v = at_node * mass - ratio * by_u
        by_uv = at_node * by_u - ratio * by_uu
        by_vv = at_node * by_v - ratio * by_uv
        moments = [[mass], [by_u, by_uu], [by_v, by_uv, by_vv]]
        scores = self.units.add_second_moments(hessian, self.units.one_plus_odds(t), moments)

        scores *= self.values
        expected = np.empty((len(hessian), *u.shape))
        self.weights.integrate(scores, out=expected[:-1])
        expected[-2] *= u
        expected[-1] = self.weights.integrate(scores[-1] * at_node) - ratio * expected[-2]
        expected *= scale
        add_products(hessian, block.dataset, expected * (posterior / -block.weight), expected)
        if report:
            report.moments[1][:, block.unit] = by_v.sum(axis=0), by_vv.sum(axis=0)
        return expected

    def _shifts(self) -> FloatArray:
        sigma1 = self.grid.sigma1[self.cluster]
        return (_middle(self.grid, self.cluster) + sigma1 * self._mode) + sigma1 * self._offset


def inner_integrals(
    units: Integrand, cluster: IntArray, grid: OuterGrid, rule: Trapezoid
) -> Iterator[InnerIntegrals]:
    """The integrals of all `units`, in batches that need similar grids."""
    sigma, outer, work = grid.sigma1[cluster], grid.outer, units.block.cells + 4
    middle = _middle(grid, cluster)
    if outer[1] - outer[0] > _APART:
        mode = find_mode(units, sigma, middle[None]).v[0]
        own_v = np.tile(_HERMITE_NODES, len(outer))
        offset = np.repeat(outer, len(_HERMITE_NODES)) + own_v
        weights = Band.repeated(len(outer), _HERMITE_WEIGHTS)
        needed = np.full(len(cluster), len(offset))
        for index in similar(needed, needed * work, 0, 4 * CACHE):
            some = units.take(index), cluster[index]
            yield InnerIntegrals(*some, grid, mode[index], offset, weights, own_v)
        return

    # The grid runs from the lower end at the first outer node to the upper end at the last.
    ends = np.array([[outer[0]], [outer[-1]]])
    shift = middle + sigma * np.vstack([ends, [0]])
    modes = find_mode(units, sigma, shift)
    at_ends = Mode(modes.v[:2], modes.height[:2], modes.slope[:2], modes.curvature[:2])
    mode = modes.v[2]
    reach = np.abs(rule.edges(units, sigma, shift[:2], at_ends) + ends - mode)
    density = 1 / rule.step(sigma, curvature_bound(units.events, units.trials) + POLES)
    width = reach.sum(axis=0)
    for alike in similar(density, width * density * work, 2 * SPARE_NODES):
        step = 1 / density[alike].max()
        for part in similar(width[alike], width[alike] / step * work, 2 * SPARE_NODES, 4 * CACHE):
            index = alike[part]
            below, above = np.ceil(reach[:, index].max(axis=1) / step - 0.4)
            offset = step * np.arange(-below, above + 1, dtype=float)
            weights = Band.gaussian(outer, offset)
            some = units.take(index), cluster[index]
            yield InnerIntegrals(*some, grid, mode[index], offset, weights)


def _middle(grid: OuterGrid, cluster: IntArray) -> FloatArray:
    """The shift σ₂u at the middle of each unit's outer grid."""
    return grid.sigma2[cluster] * (grid.u[0, cluster] + grid.u[-1, cluster]) / 2

"""The inner integrals of the nested model, at all outer nodes at once.

A unit's likelihood f depends only on the total shift t = σ₂u + σ₁v. So f is evaluated once, on a
grid of t, and the integral over v at each outer node is a sum of those values with Gaussian
weights. Measure both grids from their middles in units of σ₁, as `offset` and `outer`; then
v = d + offset − outer, where d is at or near the unit's own posterior mode, and

    φ(v) = φ(offset − outer) · exp(−d·offset) · exp(d·outer − d²/2).

The first factor is one matrix for every unit, cluster and data set, so all the integrals are one
matrix product. The second takes the slope out of f, which keeps it from overflowing.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hetbias.arrays import FloatArray, IntArray
from hetbias.estimation.band import FLOOR, Band
from hetbias.estimation.batching import BATCH, Runs, similar
from hetbias.estimation.derivatives import Evaluation, GroupReport, Scores
from hetbias.estimation.integrand import Integrand, bounded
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
_LEEWAY = 10  # the exponent that moving d off the mode may add


@dataclass(frozen=True)
class OuterGrid:
    """Outer nodes for some clusters: `u` is (nodes, clusters), `outer` is (nodes,)."""

    u: FloatArray
    outer: FloatArray
    sigma1: FloatArray
    sigma2: FloatArray


class InnerIntegrals:
    """Units that share a matrix of weights. Each has its `cluster` in the grid, and `centre` d."""

    def __init__(
        self,
        units: Integrand,
        cluster: IntArray,
        grid: OuterGrid,
        centre: FloatArray,
        offset: FloatArray,
        weights: Band,
        own_v: FloatArray | None = None,
    ) -> None:
        self.units, self.cluster, self.grid, self.weights = units, cluster, grid, weights
        self._centre, self._own_v = centre, own_v
        self.by_cluster = Runs(cluster)
        sigma1, offset = grid.sigma1[cluster], offset[:, None]
        self._t = t = bounded((_middle(grid, cluster) + sigma1 * centre) + sigma1 * offset)
        flattened = units.log_likelihood(t, units.one_plus_odds(t))
        flattened -= centre * offset
        self._peak = flattened.max(axis=0)
        flattened -= self._peak
        self.values = np.exp(np.maximum(flattened, FLOOR, out=flattened), out=flattened)
        self.sums = np.maximum(weights.integrate(self.values), np.exp(2 * FLOOR))

    def log_integrals(self) -> FloatArray:
        """(outer nodes, units), less `constant`, each counted as often as its unit occurs."""
        result = np.log(self.sums)
        result += self._centre * self.grid.outer[:, None]
        result += self._peak - self._centre**2 / 2
        result *= self.units.block.weight
        return result

    def add_derivatives(
        self,
        total: Evaluation,
        outer_posterior: FloatArray,
        cluster_scores: FloatArray | None,
        report: GroupReport | None,
    ) -> None:
        """Add the gradient, and the part of the Hessian that arises given the outer effect.

        The rest of the Hessian comes from `cluster_scores`, (parameters, outer nodes, clusters),
        to which the units' expected scores are added. Without it, no Hessian is worked out.
        """
        block, grid, cluster = self.units.block, self.grid, self.cluster
        t, u = self._t, grid.u.take(cluster, axis=1)
        # At every pair of nodes, v = at_node − ratio × u.
        if self._own_v is None:
            at_node, ratio = t / grid.sigma1[cluster], (grid.sigma2 / grid.sigma1)[cluster]
        else:
            at_node, ratio = self._centre + self._own_v[:, None], np.zeros(len(cluster))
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
        scores = Scores(self.units, self.units.one_plus_odds(t), moments)
        block.by_dataset.add(total.gradient, scores.mean)
        if report:
            report.moments[1][:, block.unit] = by_v.sum(axis=0), by_vv.sum(axis=0)
            Runs(block.cluster).add(report.scores, scores.mean)
        if cluster_scores is None:
            return

        centred = scores.add_second_moments(total.hessian)
        centred *= self.values
        slope = scores.slope * self.values
        expected = np.empty((len(cluster_scores), *u.shape))
        expected[:-2] = scores.in_terms(self.weights.integrate(centred))
        expected[-2] = self.weights.integrate(slope) * u
        expected[-1] = self.weights.integrate(slope * at_node) - ratio * expected[-2]
        expected *= scale
        weighted = expected * (posterior / -block.weight)
        block.by_dataset.add_products(total.hessian, weighted, expected)
        self.by_cluster.add(cluster_scores, expected)


def inner_integrals(
    units: Integrand, cluster: IntArray, grid: OuterGrid, rule: Trapezoid
) -> Iterator[InnerIntegrals]:
    """The integrals of all `units`, in batches that need similar grids."""
    sigma, outer, work = grid.sigma1[cluster], grid.outer, units.block.cells + 4
    middle = _middle(grid, cluster)
    if (apart := outer[1] - outer[0]) > _APART:
        mode = find_mode(units, sigma, middle[None]).v[0]
        # Each node divides the error by the square of that distance.
        points = max(round(rule.drop / np.log(apart**2)), 2)
        nodes, node_weights = hermite_rule(points)
        own_v = np.tile(nodes, len(outer))
        offset = np.repeat(outer, points) + own_v
        weights = Band.repeated(len(outer), node_weights)
        needed = np.full(len(cluster), len(offset))
        for index in similar(needed, work, 0, BATCH):
            some = units.take(index), cluster[index]
            yield InnerIntegrals(*some, grid, mode[index], offset, weights, own_v)
        return

    # The grid runs from the lower end at the first outer node to the upper end at the last.
    ends = np.array([[outer[0]], [outer[-1]]])
    shift = middle + sigma * np.vstack([ends, [0]])
    modes = find_mode(units, sigma, shift)
    at_ends = Mode(modes.v[:2], modes.height[:2], modes.slope[:2], modes.curvature[:2])
    curvature = curvature_bound(units.block.unit_events, units.block.unit_trials)
    # Both effects are never far out at once, so the ends need only a share of the rule's drop.
    carried = outer[-1] / np.sqrt(2 * rule.drop * (1 + sigma**2 * curvature))
    share = np.maximum((np.sqrt(1 + carried**2) - carried) ** 2, 0.5)
    window = rule.edges(units, sigma, shift[:2], at_ends, share) + ends
    # Lopsided windows share a grid best about their middles, but d must stay near the mode.
    leeway = _LEEWAY / outer[-1]
    centre = modes.v[2] + (window.mean(axis=0) - modes.v[2]).clip(-leeway, leeway)
    reach = np.abs(window - centre)
    density, width = 1 / rule.step(sigma, curvature + POLES), reach.sum(axis=0)
    for alike in similar(density, width * work, 2 * SPARE_NODES):
        step = 1 / density[alike].max()
        needed = np.ceil(width[alike] / step)
        for part in similar(needed, work, 2 * SPARE_NODES, BATCH):
            index = alike[part]
            below, above = reach[:, index].max(axis=1)
            count = np.ceil((below + above) / step + 0.2)
            offset = (above - below) / 2 + step * (np.arange(count) - (count - 1) / 2)
            weights = Band.gaussian(outer, offset)
            some = units.take(index), cluster[index]
            yield InnerIntegrals(*some, grid, centre[index], offset, weights)


def _middle(grid: OuterGrid, cluster: IntArray) -> FloatArray:
    """The shift σ₂u at the middle of each unit's outer grid."""
    return grid.sigma2[cluster] * (grid.u[0, cluster] + grid.u[-1, cluster]) / 2

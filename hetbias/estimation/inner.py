"""The inner integrals of the nested model, at all outer nodes at once.

At an outer node u, a unit's likelihood is I(u) = ∫ f(σ₂u + σ₁v) φ(v) dv. Done node by node, that
would evaluate f at every pair of nodes. But f depends only on the total shift t = σ₂u + σ₁v, so one
grid of t can serve every outer node.

1. Measure shifts in units of σ₁, from the shift m at the middle of the outer grid. An outer node
   lies at a = (σ₂u − m) / σ₁.
2. Put a unit's inner nodes at d + b. The offsets b are shared by a batch of units, and the centre d
   is at or near the unit's own posterior mode. Then t = m + σ₁(d + b), and v = d + b − a.
3. Expand the square in the normal density: φ(v) = φ(b − a) · exp(−db) · exp(da − d²/2).
4. So with a step of h between the offsets,

       I(u) = exp(da − d²/2) × Σ over b of  h φ(b − a) × f(t) exp(−db).

The weights h φ(b − a) are the same for the whole batch, whatever its clusters and data sets, so all
the sums are one matrix product. The factor exp(−db) levels f where it matters, which keeps it
from overflowing.

`inner_grids` chooses d and b. If σ₁ is so small that the outer nodes have no inner ones to share,
it gives each its own, with Gauss–Hermite weights in place of h φ(b − a). Nothing else changes.
"""

from functools import cached_property

import numpy as np

from hetbias.arrays import FloatArray
from hetbias.estimation.derivatives import Posterior, Scores
from hetbias.estimation.inner_grids import FLOOR, InnerGrid
from hetbias.estimation.integrand import bounded
from hetbias.estimation.runs import Runs


class InnerIntegrals:
    """Step 4, for one batch of units. Arrays are (nodes, units)."""

    def __init__(self, grid: InnerGrid) -> None:
        self._grid, self.block = grid, grid.units.block
        self.cluster, self.by_cluster = grid.cluster, Runs(grid.cluster)
        units, centre, offset = grid.units, grid.centre, grid.offset[:, None]
        sigma1, middle = grid.outer.sigma1[grid.cluster], grid.outer.middle[grid.cluster]
        self._t = bounded((middle + sigma1 * centre) + sigma1 * offset)
        log_levelled = units.log_likelihood(self._t, units.one_plus_odds(self._t))
        log_levelled -= centre * offset
        self._peak = log_levelled.max(axis=0)
        log_levelled -= self._peak
        self._levelled = np.exp(np.maximum(log_levelled, FLOOR), out=log_levelled)
        """f(t) exp(−db), as a share of its peak."""
        self._sums = np.maximum(grid.weights.times(self._levelled), np.exp(2 * FLOOR))

    def log_integrals(self) -> FloatArray:
        """log I(u), less the unit's `constant`, counted as often as the unit occurs."""
        centre = self._grid.centre
        result = np.log(self._sums)
        result += centre * self._grid.outer.offset[:, None]
        result += self._peak - centre**2 / 2
        result *= self.block.weight
        return result

    def posterior(self, outer_posterior: FloatArray) -> Posterior:
        """The posterior of each unit's t, with the moments of u and v at each node of it.

        A pair of nodes has the outer node's weight, times the inner node's share of the sum in
        step 4. Adding over the outer nodes is then a product with the transposed weights.
        """
        share = outer_posterior.take(self.cluster, axis=1) * (self.block.weight / self._sums)
        u, (v_at_zero, v_per_u) = self._u, self._v
        share_u = share * u
        weight, times_u, times_uu = (
            self._levelled * self._grid.weights.transposed_times(moment)
            for moment in (share, share_u, share_u * u)
        )
        times_v = v_at_zero * weight + v_per_u * times_u
        times_uv = v_at_zero * times_u + v_per_u * times_uu
        times_vv = v_at_zero * times_v + v_per_u * times_uv
        return Posterior(weight, [times_u, times_v], [[times_uu], [times_uv, times_vv]])

    def scores(self, posterior: Posterior) -> Scores:
        return Scores(self._grid.units, self._grid.units.no_event(self._t), posterior)

    def scores_given_u(self, scores: Scores) -> FloatArray:
        """Each unit's score averaged over v alone, counted as often as the unit occurs.

        The shape is (parameters, outer nodes, units). Those for β are measured from their means.
        """
        weights, (v_at_zero, v_per_u) = self._grid.weights, self._v
        slope = scores.slope * self._levelled
        of_beta = scores.in_terms(weights.times(scores.deviations * self._levelled))
        of_sigma2 = weights.times(slope) * self._u
        of_sigma1 = weights.times(slope * v_at_zero) + v_per_u * of_sigma2
        result = np.concatenate([of_beta, [of_sigma2, of_sigma1]])
        result *= self.block.weight / self._sums
        return result

    @cached_property
    def _u(self) -> FloatArray:
        return self._grid.outer.u.take(self.cluster, axis=1)

    @cached_property
    def _v(self) -> tuple[FloatArray, FloatArray]:
        """v at an inner node is a straight line in u. These are its intercept and slope."""
        grid = self._grid
        if grid.own_v is not None:
            return grid.centre + grid.own_v[:, None], np.zeros(len(grid.cluster))
        sigma1, sigma2 = grid.outer.sigma1[grid.cluster], grid.outer.sigma2[grid.cluster]
        return self._t / sigma1, -sigma2 / sigma1

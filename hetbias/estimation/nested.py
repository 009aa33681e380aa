"""The likelihood with two nested random intercepts.

A cluster has the standardised effect u, and each unit in it has its own, v. Given u the units are
independent, so a cluster's likelihood is

    L = ∫ Π over units of I(u) φ(u) du,    where    I(u) = ∫ f(σ₂u + σ₁v) φ(v) dv.

`outer_grids` places the nodes for u, and `inner` gives every I(u) there.

The Hessian needs the posterior variance of the cluster's score s, which is the sum of its units'
scores sᵢ (see `derivatives`). Split that variance by u, and use the independence again:

    Var(s) = Σ ⟨sᵢsᵢᵀ⟩ − Σ ⟨mᵢmᵢᵀ⟩ + Var(Σ mᵢ),    where    mᵢ(u) = E[sᵢ | u].

The first term involves one unit at a time, just as with one level. The other two are sums over the
outer nodes alone. A variance is the same from any origin, so the scores for β are measured from
their means throughout, which saves digits.
"""

import numpy as np

from hetbias.arrays import BoolArray, FloatArray
from hetbias.estimation.blocks import Block
from hetbias.estimation.derivatives import Evaluation, GroupReport
from hetbias.estimation.inner import InnerIntegrals
from hetbias.estimation.inner_grids import inner_grids
from hetbias.estimation.integrand import Integrand
from hetbias.estimation.outer_grids import Clusters, OuterGrid, OuterWindows, units_within
from hetbias.estimation.quadrature import LOG_ROOT_TWO_PI, Trapezoid
from hetbias.estimation.runs import Runs

_SMALLEST_SIGMA = 1e-6  # the grids are measured in units of σ
_MAX_WINDOWS = 30
_LEAST_LOG_WEIGHT = -100  # with two factors of exp(FLOOR), a product is still not subnormal


class Nested:
    def __init__(self, blocks: list[Block], clusters: int, datasets: int) -> None:
        self.blocks = blocks
        self._dataset = np.repeat(np.arange(datasets), clusters)
        self._clusters = Clusters(blocks, len(self._dataset))

    def evaluate(
        self,
        theta: FloatArray,
        active: BoolArray,
        *,
        rule: Trapezoid,
        hessian: bool,
        report: GroupReport | None = None,
    ) -> Evaluation:
        """The `active` data sets at `theta`. Where no window is found, the likelihood is NaN."""
        total, all_units = Evaluation.zeros(*theta.shape), self._units(theta[:-2], active)
        for units in all_units:  # apart from the integrals, whose digits it would swamp
            units.block.by_dataset.add(total.loglik, units.constant * units.block.weight)
        sigmas = np.maximum(theta[-2:], _SMALLEST_SIGMA).take(self._dataset, axis=1)
        pending = active[self._dataset]
        windows = OuterWindows(self._clusters, all_units, sigmas, rule, pending)
        for _ in range(_MAX_WINDOWS):
            for grid in windows.grids(pending):
                integrals = self._inner_integrals(all_units, grid)
                log_posterior = _log_posterior(grid, integrals)
                covered = windows.refit(grid, log_posterior)
                if covered.any():
                    by_dataset = Runs(self._dataset[grid.clusters])
                    loglik, posterior = _integrate(log_posterior, covered)
                    by_dataset.add(total.loglik, loglik)
                    _add_derivatives(total, by_dataset, integrals, posterior, hessian, report)
                    if report:
                        moments = posterior * grid.u, posterior * grid.u**2
                        report.moments[0][:, grid.clusters] = np.sum(moments, axis=1)
                    pending[grid.clusters[covered]] = False
            if not pending.any():
                break
        total.loglik[self._dataset[pending]] = np.nan
        # The slope in a σ falls to zero with it. Only for huge groups is that felt below the floor.
        if any(block.huge for block in self.blocks):
            total.gradient[-2:] *= np.minimum(theta[-2:] / _SMALLEST_SIGMA, 1)
        return total

    def _units(self, beta: FloatArray, active: BoolArray) -> list[Integrand]:
        wanted = ((block, np.flatnonzero(active[block.dataset])) for block in self.blocks)
        return [Integrand.under(beta, block.take(index)) for block, index in wanted if len(index)]

    def _inner_integrals(self, all_units: list[Integrand], grid: OuterGrid) -> list[InnerIntegrals]:
        chosen = np.zeros(len(self._dataset), dtype=bool)
        chosen[grid.clusters] = True
        return [
            InnerIntegrals(inner)
            for units in units_within(all_units, chosen)
            for inner in inner_grids(units, grid)
        ]


def _log_posterior(grid: OuterGrid, integrals: list[InnerIntegrals]) -> FloatArray:
    """The logarithm of each outer node's term in L, as (nodes, clusters)."""
    result = np.log(grid.u[1] - grid.u[0]) - LOG_ROOT_TWO_PI - grid.u**2 / 2
    for batch in integrals:
        batch.by_cluster.add(result, batch.log_integrals())
    return result


def _integrate(log_posterior: FloatArray, covered: BoolArray) -> tuple[FloatArray, FloatArray]:
    """log L, and the posterior weights of the outer nodes. Both are zero if not `covered`."""
    peak = log_posterior.max(axis=0)
    weight = np.exp(np.maximum(log_posterior - peak, _LEAST_LOG_WEIGHT))
    mass = weight.sum(axis=0)
    return covered * (peak + np.log(mass)), weight * (covered / mass)


def _add_derivatives(
    total: Evaluation,
    by_dataset: Runs,
    integrals: list[InnerIntegrals],
    posterior: FloatArray,
    hessian: bool,
    report: GroupReport | None,
) -> None:
    """Add the gradient and, if it is wanted, the Hessian with the three terms of Var(s)."""
    cluster_given_u = np.zeros((len(total.gradient), *posterior.shape))
    for batch in integrals:
        block, inner_posterior = batch.block, batch.posterior(posterior)
        scores = batch.scores(inner_posterior)
        block.by_dataset.add(total.gradient, scores.mean)
        if report:
            report.moments[1][:, block.unit] = inner_posterior.innermost_moments()
            Runs(block.cluster).add(report.scores, scores.mean)
        if hessian:
            scores.add_second_moments(total.hessian)
            given_u = batch.scores_given_u(scores)
            weighted = given_u * (posterior.take(batch.cluster, axis=1) / -block.weight)
            block.by_dataset.add_products(total.hessian, weighted, given_u)
            batch.by_cluster.add(cluster_given_u, given_u)
    if hessian:
        deviation = cluster_given_u - np.einsum("pjc,jc->pc", cluster_given_u, posterior)[:, None]
        by_dataset.add_products(total.hessian, deviation * posterior, deviation)

"""The likelihood with one random intercept: Πᵢ ∫ fᵢ(σv) φ(v) dv."""

import numpy as np

from hetbias.arrays import CACHE, BoolArray, FloatArray, slabs
from hetbias.estimation.blocks import Block
from hetbias.estimation.derivatives import Evaluation, GroupReport, Posterior, Scores
from hetbias.estimation.integrand import Integrand, bounded
from hetbias.estimation.quadrature import Hermite, Trapezoid


class OneLevel:
    def __init__(self, blocks: list[Block]) -> None:
        self.blocks = blocks

    def evaluate(
        self,
        theta: FloatArray,
        active: BoolArray,
        *,
        rule: Trapezoid | Hermite,
        hessian: bool,
        report: GroupReport | None = None,
    ) -> Evaluation:
        total = Evaluation.zeros(*theta.shape)
        for block in self.blocks:
            wanted = active[block.dataset].nonzero()[0]
            for slab in slabs(wanted, CACHE // (block.cells + 1)):
                units = Integrand.under(theta[:-1], block.take(slab))
                sigma = theta[-1].take(units.block.dataset)
                for index, v, log_weight in rule.nodes(units, sigma):
                    t = bounded(sigma[index] * v)
                    _integrate(total, units.take(index), t, v, log_weight, hessian, report)
        return total


def _integrate(
    total: Evaluation,
    units: Integrand,
    t: FloatArray,
    v: FloatArray,
    log_weight: FloatArray,
    hessian: bool,
    report: GroupReport | None,
) -> None:
    """Add these units' log-likelihood and its derivatives to `total`."""
    block, one_plus_odds = units.block, units.one_plus_odds(t)
    weight = units.log_likelihood(t, one_plus_odds)
    weight += log_weight
    peak = weight.max(axis=0)
    weight -= peak
    np.exp(weight, out=weight)
    mass = weight.sum(axis=0)
    block.by_dataset.add(total.loglik, block.weight * (units.constant + peak + np.log(mass)))

    weight *= block.weight / mass
    times_v = weight * v
    posterior = Posterior(weight, [times_v], [[times_v * v]])
    scores = Scores(units, np.reciprocal(one_plus_odds, out=one_plus_odds), posterior)
    block.by_dataset.add(total.gradient, scores.mean)
    if hessian:
        scores.add_second_moments(total.hessian)
        # Only σ's score was not measured from its mean.
        block.by_dataset.add(total.hessian[-1, -1], scores.mean[-1] ** 2 / -block.weight)
    if report:
        report.moments[0][:, block.unit] = posterior.innermost_moments()
        report.scores[:, block.unit] = scores.mean

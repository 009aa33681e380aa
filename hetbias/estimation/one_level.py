"""The likelihood with one random intercept: Πᵢ ∫ fᵢ(σv) φ(v) dv."""

import numpy as np

from hetbias.arrays import BoolArray, FloatArray
from hetbias.estimation.batching import CACHE, slabs
from hetbias.estimation.blocks import Block
from hetbias.estimation.derivatives import Evaluation, GroupReport, Scores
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
                    some = units.take(index)
                    _integrate(
                        total, some, bounded(sigma[index] * v), v, log_weight, hessian, report
                    )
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
    posterior = units.log_likelihood(t, one_plus_odds)
    posterior += log_weight
    peak = posterior.max(axis=0)
    posterior -= peak
    np.exp(posterior, out=posterior)
    mass = posterior.sum(axis=0)
    posterior *= block.weight / mass
    first = posterior * v
    second = first * v
    scores = Scores(units, one_plus_odds, [[posterior], [first, second]])
    block.by_dataset.add(total.loglik, block.weight * (units.constant + peak + np.log(mass)))
    block.by_dataset.add(total.gradient, scores.mean)
    if hessian:
        scores.add_second_moments(total.hessian)
        block.by_dataset.add(total.hessian[-1, -1], scores.mean[-1] ** 2 / -block.weight)
    if report:
        report.moments[0][:, block.unit] = first.sum(axis=0), second.sum(axis=0)
        report.scores[:, block.unit] = scores.mean

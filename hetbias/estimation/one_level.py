"""The likelihood with one random intercept: Πᵢ ∫ fᵢ(σv) φ(v) dv."""

import numpy as np

from hetbias.arrays import BoolArray, FloatArray
from hetbias.estimation.batching import CACHE, add_by, add_products
from hetbias.estimation.blocks import Block
from hetbias.estimation.integrand import Evaluation, GroupReport, Integrand
from hetbias.estimation.quadrature import Hermite, Trapezoid


class OneLevel:
    def __init__(self, blocks: list[Block]) -> None:
        self.blocks = blocks

    def evaluate(
        self,
        theta: FloatArray,
        active: BoolArray,
        rule: Trapezoid | Hermite,
        report: GroupReport | None = None,
    ) -> Evaluation:
        total = Evaluation.zeros(*theta.shape)
        for block in self.blocks:
            wanted = np.flatnonzero(active[block.dataset])
            slab = max(CACHE // (block.cells + 1), 1)
            for start in range(0, len(wanted), slab):
                units = Integrand(block.take(wanted[start : start + slab]), theta[:-1])
                sigma = theta[-1, units.block.dataset]
                for index, v, log_weight in rule.nodes(units, sigma):
                    _integrate(total, units.take(index), sigma[index] * v, v, log_weight, report)
        return total


def _integrate(
    total: Evaluation,
    units: Integrand,
    t: FloatArray,
    v: FloatArray,
    log_weight: FloatArray,
    report: GroupReport | None,
) -> None:
    """Add these units' log-likelihood, its gradient E[score] and its Hessian to `total`."""
    block = units.block
    one_plus_odds = units.one_plus_odds(t)
    posterior = units.log_likelihood(t, one_plus_odds)
    posterior += log_weight
    peak = posterior.max(axis=0)
    posterior -= peak
    np.exp(posterior, out=posterior)
    mass = posterior.sum(axis=0)
    posterior *= block.weight / mass
    first = posterior * v
    second = first * v
    scores = units.add_second_moments(total.hessian, one_plus_odds, [[posterior], [first, second]])
    score = np.einsum("pkb,kb->pb", scores, posterior)
    score[-1] = np.einsum("kb,kb->b", scores[-1], first)
    add_by(total.loglik, block.dataset, block.weight * (peak + np.log(mass)))
    add_by(total.gradient, block.dataset, score)
    add_products(total.hessian, block.dataset, score[:, None] / -block.weight, score[:, None])
    if report:
        report.moments[0][:, block.unit] = first.sum(axis=0), second.sum(axis=0)
        report.scores[:, block.unit] = score

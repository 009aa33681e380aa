"""The likelihood of each unit as a function of t, the shift that heterogeneity gives its log odds.

Shifts are (nodes, units). Everything a random-intercept model needs is an average over t of the
functions here.
"""

from dataclasses import dataclass

import numpy as np

from hetbias.arrays import FloatArray, IntArray
from hetbias.estimation.batching import add_by, add_products
from hetbias.estimation.blocks import Block

_LARGEST_EXPONENT = 350.0  # so that the product of two exponentials cannot overflow


@dataclass(frozen=True)
class Evaluation:
    """Log-likelihoods with their derivatives, data sets along the last axis.

    Parameters are the coefficients, then one σ a level, outermost first. Only the lower triangle
    of the Hessian is complete.
    """

    loglik: FloatArray
    gradient: FloatArray
    hessian: FloatArray

    @classmethod
    def zeros(cls, parameters: int, datasets: int) -> "Evaluation":
        shape = (parameters, parameters, datasets)
        return cls(np.zeros(shape[2:]), np.zeros(shape[1:]), np.zeros(shape))


@dataclass(frozen=True)
class GroupReport:
    """What an evaluation of one data set learns about each group. Levels run outermost first."""

    moments: list[FloatArray]
    """For each level, (2, groups): posterior E[z] and E[z²] of the standardised effect."""
    scores: FloatArray
    """(parameters, outermost groups): each one's share of the gradient."""


class Integrand:
    """A block of units under given coefficients `beta`, which is (terms, data sets)."""

    def __init__(self, block: Block, beta: FloatArray) -> None:
        self.block, self.beta = block, beta
        coefficients = beta.take(block.dataset, axis=1)
        log_odds = np.einsum("mpb,pb->mb", block.x[:, :-1], coefficients) + block.offset
        self.log_odds = _bounded(log_odds)
        self.odds = np.exp(self.log_odds)
        self.events = block.events.sum(axis=0)
        self.trials = block.trials.sum(axis=0)
        self._constant = np.einsum("mb,mb->b", block.events, self.log_odds)

    def take(self, index: IntArray) -> "Integrand":
        block = self.block.take(index)
        return self if block is self.block else Integrand(block, self.beta)

    def one_plus_odds(self, t: FloatArray) -> FloatArray:
        """(cells, nodes, units), for one exponential a cell and one a node."""
        result = np.multiply(self.odds[:, None], np.exp(_bounded(t)), order=self.block.order)
        result += 1
        return result

    def log_likelihood(self, t: FloatArray, one_plus_odds: FloatArray) -> FloatArray:
        result = self.events * _bounded(t)
        result += self._constant
        result -= self._over_trials(np.log(one_plus_odds))
        return result

    def expansion(self, t: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The log-likelihood, its slope in t, and its curvature (minus the second derivative)."""
        one_plus_odds = self.one_plus_odds(t)
        spared = 1 / one_plus_odds
        expected_spared = self._over_trials(spared)
        return (
            self.log_likelihood(t, one_plus_odds),
            self.events - self.trials + expected_spared,
            np.maximum(expected_spared - self._over_trials(spared * spared), 0),
        )

    def add_second_moments(
        self, hessian: FloatArray, one_plus_odds: FloatArray, moments: list[list[FloatArray]]
    ) -> FloatArray:
        """Add the posterior mean of (second derivative + score × score) into `hessian`.

        With z = (1, then each level's standardised effect), `moments[i][j]` for j ≤ i is each
        node's posterior weight times E[zᵢzⱼ] there. `one_plus_odds` is overwritten. Returns the
        scores, (terms + 1, nodes, units), of which the last is the slope in t.
        """
        block, terms = self.block, len(self.beta)
        spared = np.reciprocal(one_plus_odds, out=one_plus_odds)
        x_trials = block.x * block.trials[:, None]
        if block.order == "F":
            scores = np.ascontiguousarray(
                (x_trials.T @ spared.transpose(2, 0, 1)).transpose(1, 2, 0)
            )
        else:
            scores = np.einsum("mpb,mkb->pkb", x_trials, spared)
        scores += np.einsum("mpb,mb->pb", block.x, block.events - block.trials)[:, None]
        variance = np.subtract(spared, spared * spared, out=spared)
        slope, by_term = scores[-1], scores[:-1]
        x, x_trials = block.x[:, :-1].swapaxes(0, 1), x_trials[:, :-1].swapaxes(0, 1)

        def averaged_variance(weight: FloatArray) -> FloatArray:
            return np.einsum("mkb,kb->mb", variance, weight)

        fixed, weight = hessian[:terms, :terms], moments[0][0]
        add_products(fixed, block.dataset, by_term * weight, by_term)
        add_products(fixed, block.dataset, x_trials * -averaged_variance(weight), x)
        in_t = slope * slope - self._over_trials(variance)
        for level, (first, *second) in enumerate(moments[1:]):
            row = np.empty((terms + level + 1, len(block.unit)))
            row[:terms] = np.einsum("pkb,kb->pb", by_term, slope * first)
            row[:terms] -= np.einsum("pmb,mb->pb", x_trials, averaged_variance(first))
            row[terms:] = [np.einsum("kb,kb->b", in_t, moment) for moment in second]
            add_by(hessian[terms + level, : len(row)], block.dataset, row)
        return scores

    def _over_trials(self, values: FloatArray) -> FloatArray:
        return np.einsum("mb,mkb->kb", self.block.trials, values, order="C")


def _bounded(exponent: FloatArray) -> FloatArray:
    return exponent.clip(-_LARGEST_EXPONENT, _LARGEST_EXPONENT)

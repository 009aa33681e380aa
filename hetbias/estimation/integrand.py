"""The likelihood of each unit as a function of t, the shift that heterogeneity gives its log odds.

Shifts are (nodes, units). Everything a random-intercept model needs is an average over t of the
functions here.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from hetbias.arrays import FloatArray, IntArray
from hetbias.estimation.blocks import Block, pick

_LARGEST_EXPONENT = 350.0  # so that the product of two exponentials cannot overflow
_SAFE_PRODUCT = 680  # leaves room for the 1 in each factor


@dataclass
class Integrand:
    """A block of units under given coefficients."""

    block: Block
    odds: FloatArray
    """(cells, units), at t = 0."""
    mean_log_odds: FloatArray
    constant: FloatArray
    """Σ events × log odds, the part of a unit's log-likelihood that does not depend on t."""
    top: float
    """No log odds is larger."""

    @classmethod
    def under(cls, beta: FloatArray, block: Block) -> "Integrand":
        """`beta` is (terms, data sets)."""
        log_odds = np.einsum("pmb,pb->mb", block.x, beta.take(block.dataset, axis=1))
        log_odds = bounded(log_odds + block.offset)
        mean = np.einsum("mb,mb->b", block.trials, log_odds) / block.unit_trials
        odds = np.exp(log_odds)
        if block.binary:
            odds *= block.trials  # so that padding drops out of a product
        return cls(block, odds, mean, np.einsum("mb,mb->b", block.events, log_odds), log_odds.max())

    def take(self, index: IntArray) -> "Integrand":
        block = self.block.take(index)
        if block is self.block:
            return self
        odds, mean, constant = pick(index, self.odds, self.mean_log_odds, self.constant)
        return Integrand(block, odds, mean, constant, self.top)

    def one_plus_odds(self, t: FloatArray) -> FloatArray:
        """(cells, nodes, units), for one exponential a cell and one a node. `t` is `bounded`."""
        order: Literal["C", "F"] = "F" if self.block.tall else "C"
        result = np.multiply(self.odds[:, None], np.exp(t), order=order)
        result += 1
        return result

    def log_likelihood(self, t: FloatArray, one_plus_odds: FloatArray) -> FloatArray:
        """Less `constant`."""
        block = self.block
        result = block.unit_events * t
        if block.binary and not block.tall and block.cells * (self.top + t.max()) < _SAFE_PRODUCT:
            result -= np.log(one_plus_odds.prod(axis=0))  # one logarithm a unit, not one a cell
        else:
            result -= self.over_trials(np.log(one_plus_odds))
        return result

    def slope(self, spared: FloatArray) -> FloatArray:
        """The log-likelihood's derivative in t, from each cell's probability of no event."""
        result = self.over_trials(spared)
        result += self.block.unit_events - self.block.unit_trials
        return result

    def curvature(self, spared: FloatArray) -> FloatArray:
        """Minus its second derivative."""
        return self.over_trials(spared - spared * spared)

    def over_trials(self, values: FloatArray) -> FloatArray:
        if self.block.tall:
            return np.ascontiguousarray((values.T @ self.block.trials.T[..., None])[..., 0].T)
        return np.einsum("mb,mkb->kb", self.block.trials, values)


def bounded(exponent: FloatArray) -> FloatArray:
    return exponent.clip(-_LARGEST_EXPONENT, _LARGEST_EXPONENT)

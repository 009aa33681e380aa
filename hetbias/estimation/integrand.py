"""The likelihood of each unit as a function of t, the shift that heterogeneity gives its log odds.

Shifts are (nodes, units). Everything a random-intercept model needs is an average over t of the
functions here.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from hetbias.arrays import FloatArray, IntArray
from hetbias.estimation.blocks import Block, pick

_LARGEST_EXPONENT = 350.0  # so that the product of two exponentials cannot overflow
_MAX_ANCHOR_STEPS = 50


@dataclass
class Integrand:
    """A block of units under given coefficients."""

    block: Block
    odds: FloatArray
    """(cells, units), at t = 0."""
    mean_log_odds: FloatArray
    constant: FloatArray
    """Σ events × log odds, the part of a unit's log-likelihood that does not depend on t."""
    anchor: FloatArray | None = None
    """(1, units): the t at which `constant` is the whole log-likelihood, for very large units."""

    @classmethod
    def under(cls, beta: FloatArray, block: Block) -> "Integrand":
        """`beta` is (terms, data sets)."""
        log_odds = np.einsum("pmb,pb->mb", block.x, beta.take(block.dataset, axis=1))
        log_odds = bounded(log_odds + block.offset)
        mean = np.einsum("mb,mb->b", block.trials, log_odds) / block.unit_trials
        constant = np.einsum("mb,mb->b", block.events, log_odds)
        units = cls(block, np.exp(log_odds), mean, constant)
        return units._anchored() if block.huge else units

    def _anchored(self) -> "Integrand":
        """With each unit's log-likelihood measured from near its own peak.

        Otherwise its rounding error grows with the trials, and the Hessian's with their square.
        """
        anchor = np.zeros((1, len(self.constant)))
        for _ in range(_MAX_ANCHOR_STEPS):
            no_event = self.no_event(anchor)
            curvature = self.curvature(no_event) + 1
            step = self.slope(no_event) / curvature
            if (step**2 * curvature).max() < 1:
                break
            anchor = bounded(anchor + np.copysign(np.log1p(np.abs(step)), step))
        height = self.log_likelihood(anchor, self.one_plus_odds(anchor))[0]
        return replace(self, constant=self.constant + height, anchor=anchor)

    def take(self, index: IntArray) -> "Integrand":
        block = self.block.take(index)
        if block is self.block:
            return self
        odds, mean, constant = pick(index, self.odds, self.mean_log_odds, self.constant)
        anchor = None if self.anchor is None else self.anchor[:, index]
        return Integrand(block, odds, mean, constant, anchor)

    def one_plus_odds(self, t: FloatArray) -> FloatArray:
        """(cells, nodes, units), for one exponential a cell and one a node. `t` is `bounded`."""
        order: Literal["C", "F"] = "F" if self.block.tall else "C"
        result = np.multiply(self.odds[:, None], np.exp(t), order=order)
        result += 1
        return result

    def no_event(self, t: FloatArray) -> FloatArray:
        """1 − p, as (cells, nodes, units)."""
        result = self.one_plus_odds(t)
        return np.reciprocal(result, out=result)

    def log_likelihood(self, t: FloatArray, one_plus_odds: FloatArray) -> FloatArray:
        """Less `constant`."""
        block = self.block
        if self.anchor is not None:
            odds, step = (self.odds * np.exp(self.anchor))[:, None], t - self.anchor
            growth = odds / (1 + odds) * np.expm1(step)
            return block.unit_events * step - self.over_trials(np.log1p(growth.clip(1e-16 - 1)))
        if block.single_trials and not block.tall:  # one logarithm a unit, not one a cell
            with np.errstate(over="ignore"):
                product = one_plus_odds.prod(axis=0)
            if product.max() < np.inf:
                return block.unit_events * t - np.log(product)
        return block.unit_events * t - self.over_trials(np.log(one_plus_odds))

    def slope(self, no_event: FloatArray) -> FloatArray:
        """The log-likelihood's derivative in t, from each cell's probability of no event."""
        result = self.over_trials(no_event)
        result += self.block.unit_events - self.block.unit_trials
        return result

    def curvature(self, no_event: FloatArray) -> FloatArray:
        """Minus its second derivative."""
        return self.over_trials(no_event - no_event * no_event)

    def over_trials(self, values: FloatArray) -> FloatArray:
        """The sum over each unit's trials, of values for each cell and node."""
        return np.einsum("mb,mkb->kb", self.block.trials, values)


def bounded(exponent: FloatArray) -> FloatArray:
    return exponent.clip(-_LARGEST_EXPONENT, _LARGEST_EXPONENT)

"""Derivatives of a log-likelihood that is an average over random effects.

The gradient is the posterior mean of the score. The Hessian is the posterior mean of the second
derivative, plus the posterior covariance of the score.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hetbias.arrays import FloatArray
from hetbias.estimation.integrand import Integrand

_WORTH_BLAS = 100  # cells × nodes that repay one call of BLAS for each unit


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


class Scores:
    """The scores of some units at their nodes, and posterior averages of them.

    With z = (1, then each level's standardised effect), `moments[i][j]` for j ≤ i is each node's
    posterior weight times E[zᵢzⱼ] there, counted as often as its unit occurs.
    """

    def __init__(
        self, units: Integrand, one_plus_odds: FloatArray, moments: list[list[FloatArray]]
    ) -> None:
        """`one_plus_odds` is overwritten."""
        self._units, self._moments, block = units, moments, units.block
        self._spared = np.divide(1, one_plus_odds, out=one_plus_odds)
        self.slope = units.slope(self._spared)
        self._mean_spared = _average(self._spared, moments[0][0]) / block.weight
        residual = block.events - block.trials * (1 - self._mean_spared)
        by_term = np.einsum("pmb,mb->pb", block.x, residual) * moments[0][0].sum(axis=0)
        by_level = [np.einsum("kb,kb->b", self.slope, row[0])[None] for row in moments[1:]]
        self.mean = np.concatenate([by_term, *by_level])
        """(parameters, units): each unit's share of the gradient."""
        # Covariances are taken between a unit's cells or between terms, whichever are fewer.
        self._by_cell = block.cells <= len(block.x)

    def add_second_moments(self, hessian: FloatArray) -> FloatArray:
        """Add the posterior mean of (second derivative + score × score) into `hessian`.

        The coefficients' scores are measured from their means, and returned in the form that
        `in_terms` takes. This can be called only once.
        """
        block, spared, weight = self._units.block, self._spared, self._moments[0][0]
        terms, totals = len(block.x), block.by_dataset
        variance = spared * spared
        np.subtract(spared, variance, out=variance)
        spared -= self._mean_spared[:, None]

        x, fixed, bend = self._x_trials, hessian[:terms, :terms], _average(variance, weight)
        if self._by_cell:
            centred = spared
            covariance = np.einsum("mkb,nkb->mnb", centred * weight, centred)
            np.einsum("mmb->mb", covariance)[:] -= bend / np.maximum(block.trials, 1)
            totals.add_products(fixed, _times(x, covariance), x)
        else:
            centred = _times(x, spared)
            totals.add_products(fixed, centred * weight, centred)
            totals.add_products(fixed, block.x * -bend, x)

        in_t = self.slope * self.slope  # a σ acts through t, so its row needs derivatives in t
        in_t -= self._units.over_trials(variance)
        for level, (first, *second) in enumerate(self._moments[1:]):
            row = np.empty((terms + level + 1, len(block.unit)))
            row[:terms] = self.in_terms(_average(centred, self.slope * first)[:, None])[:, 0]
            row[:terms] -= np.einsum("pmb,mb->pb", x, _average(variance, first))
            row[terms:] = [np.einsum("kb,kb->b", in_t, moment) for moment in second]
            totals.add(hessian[terms + level, : len(row)], row)
        return centred

    def in_terms(self, centred: FloatArray) -> FloatArray:
        """(terms, nodes, units), from what `add_second_moments` returns or any average of it."""
        return _times(self._x_trials, centred) if self._by_cell else centred

    @cached_property
    def _x_trials(self) -> FloatArray:
        block = self._units.block
        return block.x if block.binary else block.x * block.trials


def _average(values: FloatArray, weight: FloatArray) -> FloatArray:
    return np.einsum("mkb,kb->mb", values, weight)


def _times(x: FloatArray, by_cell: FloatArray) -> FloatArray:
    """Σ over cells of x[term, cell, unit] · by_cell[cell, node, unit]."""
    if by_cell.shape[0] * by_cell.shape[1] < _WORTH_BLAS:
        return np.einsum("pmb,mkb->pkb", x, by_cell)
    product = x.transpose(2, 0, 1) @ by_cell.transpose(2, 0, 1)
    return np.ascontiguousarray(product.transpose(1, 2, 0))

"""Derivatives of a log-likelihood that is an average over random effects.

Let L = E[f(z)], the average over standardised effects z, and let s = ∂ log f / ∂θ be the score at
given z. Differentiating under the integral, with ⟨ ⟩ for the mean over the posterior f(z) / L,

    ∂ log L / ∂θ = ⟨s⟩,        ∂² log L / ∂θ² = ⟨∂s/∂θ + s sᵀ⟩ − ⟨s⟩⟨s⟩ᵀ.

A unit's rows with equal covariates x form a cell, whose log odds is xβ + t, where t = Σ σz over the
levels. With p for its risk and w = trials × p(1 − p), and with sums over the unit's cells,

    for β:    s = Σ x (events − trials × p),       ∂s/∂β = −Σ x xᵀ w,
    for a σ:  s = z Σ (events − trials × p),       ∂s/∂β = −z Σ x w,       ∂s/∂σ′ = −z z′ Σ w.

The sum in σ's score is the *slope* of log f in t, and Σ w is its *curvature*.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hetbias.arrays import FloatArray
from hetbias.estimation.integrand import Integrand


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


@dataclass(frozen=True)
class Posterior:
    """Weights for the nodes in t, as (nodes, units), counted as often as each unit occurs."""

    weight: FloatArray
    times_z: list[FloatArray]
    """For each level: `weight` × the mean of its z at that node."""
    times_zz: list[list[FloatArray]]
    """For each level, and each level up to it: `weight` × the mean of the product of their z."""

    def innermost_moments(self) -> FloatArray:
        """E[z] and E[z²] of each unit's own effect."""
        return np.sum([self.times_z[-1], self.times_zz[-1][-1]], axis=1)


class Scores:
    """The scores of some units at their nodes, and posterior averages of them."""

    def __init__(self, units: Integrand, no_event: FloatArray, posterior: Posterior) -> None:
        """`no_event` is 1 − p, as (cells, nodes, units)."""
        self._units, self._no_event, self._posterior = units, no_event, posterior
        self._block = block = units.block
        self.slope = units.slope(no_event)
        self._mean_no_event = _average(no_event, posterior.weight) / block.weight
        residual = block.events - block.trials * (1 - self._mean_no_event)
        of_beta = np.einsum("pmb,mb->pb", block.x, residual) * posterior.weight.sum(axis=0)
        of_sigmas = [np.einsum("kb,kb->b", self.slope, times_z) for times_z in posterior.times_z]
        self.mean = np.vstack([of_beta, *of_sigmas])
        """(parameters, units): ⟨s⟩ × the unit's total weight, which is its count or else zero."""
        # Covariances are taken between a unit's cells or between terms, whichever are fewer.
        self._by_cell = block.cells <= len(block.x)

    @cached_property
    def deviations(self) -> FloatArray:
        """The score for β at each node, less its mean. `in_terms` turns it into that score."""
        no_event, mean = self._no_event, self._mean_no_event[:, None]
        if self._by_cell:
            return no_event - mean
        return self._over_cells(no_event) - self._over_cells(mean)

    def in_terms(self, deviations: FloatArray) -> FloatArray:
        """(terms, nodes, units), from `deviations` or any average of them over nodes."""
        return self._over_cells(deviations) if self._by_cell else deviations

    def add_second_moments(self, hessian: FloatArray) -> None:
        """Add ⟨∂s/∂θ + s sᵀ⟩ into `hessian`, with the score for β measured from its mean."""
        binomial_variance = self._no_event * self._no_event
        np.subtract(self._no_event, binomial_variance, out=binomial_variance)
        terms = len(self._block.x)
        self._add_for_beta(hessian[:terms, :terms], binomial_variance)
        self._add_for_sigmas(hessian[terms:], binomial_variance)

    def _add_for_beta(self, hessian: FloatArray, binomial_variance: FloatArray) -> None:
        block, weight, deviations = self._block, self._posterior.weight, self.deviations
        mean_variance = _average(binomial_variance, weight)
        if self._by_cell:
            between = np.einsum("mkb,nkb->mnb", deviations * weight, deviations)
            # The product below has trials on both sides, and w has them only once.
            diagonal = np.einsum("mmb->mb", between)  # a view
            diagonal -= mean_variance / np.maximum(block.trials, 1)
            block.by_dataset.add_products(hessian, self._over_cells(between), self._x_trials)
        else:
            block.by_dataset.add_products(hessian, deviations * weight, deviations)
            block.by_dataset.add_products(hessian, block.x * -mean_variance, self._x_trials)

    def _add_for_sigmas(self, rows: FloatArray, binomial_variance: FloatArray) -> None:
        posterior = self._posterior
        in_t = self.slope**2 - self._units.over_trials(binomial_variance)
        for row, times_z, times_zz in zip(rows, posterior.times_z, posterior.times_zz, strict=True):
            with_beta = self.in_terms(_average(self.deviations, self.slope * times_z)[:, None])[
                :, 0
            ]
            with_beta -= np.einsum(
                "pmb,mb->pb", self._x_trials, _average(binomial_variance, times_z)
            )
            with_sigmas = [np.einsum("kb,kb->b", in_t, moment) for moment in times_zz]
            entries = np.vstack([with_beta, *with_sigmas])
            self._block.by_dataset.add(row[: len(entries)], entries)

    def _over_cells(self, by_cell: FloatArray) -> FloatArray:
        """Σ over cells of x × trials × `by_cell`, from (cells, k, units) to (terms, k, units)."""
        if not self._block.tall:
            return np.einsum("pmb,mkb->pkb", self._x_trials, by_cell)
        by_unit = self._x_trials.transpose(2, 0, 1) @ by_cell.transpose(2, 0, 1)
        return np.ascontiguousarray(by_unit.transpose(1, 2, 0))

    @cached_property
    def _x_trials(self) -> FloatArray:
        return self._block.x * self._block.trials


def _average(values: FloatArray, weight: FloatArray) -> FloatArray:
    """Over the nodes."""
    return np.einsum("mkb,kb->mb", values, weight)

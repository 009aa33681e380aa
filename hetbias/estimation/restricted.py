"""Errors that allow for σ being estimated from few groups.

Maximum likelihood takes the fitted means for the true ones, so its variances τ = σ² are too small,
and Wald's interval then takes them as known. Four steps mend that, all in the `Linearised` model:

1. One scoring step from τ̂ on the restricted likelihood (Cox and Reid's; REML for normal data).
   For equal groups this is exact, and multiplies a group mean's variance by G / (G − terms).
2. The covariance of β grows by as much as the linear model's does over that step.
3. It grows again because β̂ weights the groups by an estimated τ (Kackar and Harville).
4. Satterthwaite's degrees of freedom say how well each variance is known.

The changes are added to the exact Wald covariance, to which they fade as groups grow many.
"""

import itertools
from dataclasses import replace
from functools import cached_property

import numpy as np

from hetbias.arrays import BoolArray, FloatArray
from hetbias.estimation.derivatives import Evaluation
from hetbias.estimation.linearised import Linearised
from hetbias.estimation.models import Fit
from hetbias.estimation.newton import maximise
from hetbias.estimation.quadrature import EXACT

# These two were set by simulation. benchmarks/intervals.py checks them on other designs.
_TRUST_IN_ZERO = 2.0
"""With none, intervals at small σ cover 99%; with no limit, as little as 87%."""
_FEWEST_DF = 2.0
"""Where that many groups are spare. If two large groups dominate, Satterthwaite gives only 1."""

_NOTHING_SPARE = 0.01


class Restricted:
    def __init__(self, fit: Fit, linear: Linearised) -> None:
        self._fit, self._linear, terms = fit, linear, len(fit.sample.basis)
        self._at_estimate = at_estimate = linear.at(fit.variances)
        score = fit.variance_score + at_estimate.penalty_gradient
        self._variances, held_back = _step(fit.variances, score, at_estimate.information)
        self._stepped = stepped = linear.at(self._variances)

        # A τ that the data press hard against zero is better known than its curvature says.
        uncertainty = np.linalg.inv(stepped.information)
        pressure = held_back**2 * np.einsum("rkk->rk", uncertainty)
        self._doubt = (1 + (_TRUST_IN_ZERO * stepped.spare_groups) ** 2 * pressure) ** -0.5
        self._uncertainty = uncertainty * self._doubt[:, None] * self._doubt[..., None]

        self.covariance = fit.working_covariance.copy()
        self.covariance[:, :terms, :terms] += stepped.covariance - at_estimate.covariance
        self.covariance[:, :terms, :terms] += np.einsum(
            "rkl,rklij->rij", self._uncertainty, stepped.reweighting
        )

    def df(self, contrasts: FloatArray) -> FloatArray:
        """(data sets, contrasts), for rows of working coefficients; 0 if nothing can be said."""
        stepped = self._stepped
        variance = np.vecdot(contrasts @ stepped.covariance, contrasts)[:, None] + 1e-300
        gradient = np.vecdot(contrasts @ stepped.slope, contrasts) / variance
        satterthwaite = 2 / ((gradient * (self._uncertainty @ gradient)).sum(axis=1) + 1e-300)
        # Satterthwaite's is too hopeful just when τ came out too small. Equal groups set a ceiling.
        share = np.vecdot(contrasts @ stepped.between, contrasts) / variance
        spare = stepped.spare_groups[..., None].clip(0)
        ceiling = (spare / ((share * self._doubt[..., None]) ** 2 + 1e-100)).min(axis=1)
        df = np.maximum(np.minimum(satterthwaite, ceiling), spare[:, 0].clip(1, _FEWEST_DF))
        unknown = ((spare < _NOTHING_SPARE) & (share > _NOTHING_SPARE)).any(axis=1)
        return np.where(unknown, 0, df)

    def deviance(self, wald: float, groups: float) -> float:
        """The profile deviance at a Wald χ², for normal data in equal groups. For one data set.

        It is the smaller, since σ grows to meet a wrong β. A σ̂ of zero starts to grow only once
        the error has made up the groups' shortfall from the spread that chance would give.
        """
        shortfall = min(self._shortfall(groups), wald)
        return float(shortfall + groups * np.log1p((wald - shortfall) / groups))

    def wald(self, deviance: float, groups: float) -> float:
        """The inverse of `deviance`."""
        shortfall = min(self._shortfall(groups), deviance)
        return float(shortfall + groups * np.expm1(min((deviance - shortfall) / groups, 300)))

    def _shortfall(self, groups: float) -> float:
        linear = self._at_estimate
        information = (linear.information - linear.penalty_hessian)[0, 0, 0]
        return float(-self._fit.variance_score[0, 0] * np.sqrt(2 * groups / information))

    @cached_property
    def fit(self) -> Fit:
        """The peak of the exact likelihood with the restricted one's penalty, for its profile."""
        fit, levels = self._fit, self._fit.levels
        start = np.vstack([fit.optimum.theta[:-levels], np.sqrt(self._variances.T)])
        optimum = maximise(
            self._penalised, start, fit.converged, levels=levels, tolerance=0.003, noise=EXACT.noise
        )
        return replace(fit, optimum=optimum, evaluate=self._penalised)

    def _penalised(self, theta: FloatArray, active: BoolArray, *, hessian: bool) -> Evaluation:
        levels = self._fit.levels
        total, sigma = self._fit.evaluate(theta, active, hessian=hessian), theta[-levels:]
        linear = self._linear.at(sigma.T**2)
        in_variance = linear.penalty_gradient.T
        total.loglik[:] += linear.penalty
        total.gradient[-levels:] += 2 * sigma * in_variance
        total.hessian[-levels:, -levels:] += 4 * sigma * sigma[:, None] * linear.penalty_hessian.T
        total.hessian[-levels:, -levels:] += 2 * np.eye(levels)[..., None] * in_variance
        return total


def _step(
    variances: FloatArray, score: FloatArray, information: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """The peak of a quadratic among variances of at least zero, and the slope that is left there.

    With two levels at most, every choice of which to hold at zero can be tried.
    """
    eye = np.eye(score.shape[1])
    at_zero = score + np.matvec(information, variances)
    best, gain = np.zeros_like(variances), np.zeros(len(variances))
    for free in np.array(list(itertools.product([0, 1], repeat=len(eye))))[1:]:
        system = np.where(np.outer(free, free), information, eye)
        trial = np.linalg.solve(system, (free * at_zero)[..., None])[..., 0]
        better = (trial >= 0).all(axis=1) & (np.vecdot(trial, at_zero) > gain)
        best[better], gain[better] = trial[better], np.vecdot(trial, at_zero)[better]
    return best, at_zero - np.matvec(information, best)

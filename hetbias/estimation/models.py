"""Maximum-likelihood fits with zero, one or two nested random intercepts."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial

import numpy as np

from hetbias.arrays import BoolArray, FloatArray, IntArray
from hetbias.estimation.blocks import pack
from hetbias.estimation.derivatives import Evaluation, GroupReport
from hetbias.estimation.logistic import Logistic
from hetbias.estimation.nested import Nested
from hetbias.estimation.newton import Optimum, maximise
from hetbias.estimation.one_level import OneLevel
from hetbias.estimation.quadrature import CLOSE, EXACT, ROUGH, Hermite
from hetbias.estimation.sample import Sample
from hetbias.estimation.starts import moment_sigmas, with_sigmas

_TOLERANCE = 1e-4
# Each rule with the step that ends its use, and its most steps. Newton's method squares the error,
# so one pass of each is usually enough.
_STAGES = [(ROUGH, 0.25, 12), (CLOSE, 0.02, 6), (EXACT, _TOLERANCE, 100)]
_ZERO_SIGMA = 1e-4
_FLAT = 1e-4


@dataclass(frozen=True)
class Fit:
    """Estimates for each data set, along the last axis; NaN where none exists.

    Parameters are the coefficients of `sample.x`, then one σ a level, outermost first.
    """

    sample: Sample
    optimum: Optimum
    evaluate: Callable[[FloatArray, BoolArray], Evaluation]

    @property
    def levels(self) -> int:
        return len(self.optimum.theta) - len(self.sample.basis)

    @property
    def converged(self) -> BoolArray:
        return self.optimum.converged

    @cached_property
    def basis(self) -> FloatArray:
        """The matrix that turns the optimum's working parameters into the reported ones."""
        terms, basis = len(self.sample.basis), np.eye(len(self.optimum.theta))
        basis[:terms, :terms] = self.sample.basis
        return basis

    @cached_property
    def estimate(self) -> FloatArray:
        estimate = np.where(self._at_zero, 0, self.basis @ self.optimum.theta)
        return np.where(self.converged, estimate, np.nan)

    @property
    def boundary(self) -> BoolArray:
        return self.converged & self._at_zero.any(axis=0)

    @property
    def loglik(self) -> FloatArray:
        return np.where(self.converged, self.optimum.loglik, np.nan)

    @cached_property
    def working_covariance(self) -> FloatArray:
        """The inverse of the observed information, (data sets, parameters, parameters)."""
        # The likelihood is even in each σ, so one at zero is independent of all the rest.
        zero, diagonal = self._at_zero, np.eye(len(self.basis))[..., None]
        alone = diagonal * self._curvature.clip(_FLAT)
        information = np.where(zero | zero[:, None], alone, -self.optimum.hessian).T
        covariance = np.full(information.shape, np.nan)
        covariance[self.converged] = np.linalg.inv(information[self.converged])
        return covariance

    @property
    def covariance(self) -> FloatArray:
        return self.reported(self.working_covariance)

    def reported(self, working_covariance: FloatArray) -> FloatArray:
        """A covariance of the working parameters, as one of the reported ones."""
        return self.basis @ working_covariance @ self.basis.T

    def standard_errors(self, working_covariance: FloatArray) -> FloatArray:
        """(parameters, data sets), from this fit's own covariance or a robust one.

        At σ = 0 every score for σ is zero, so only the curvature can give its standard error. That
        is infinite if groups vary exactly as much as chance, which counts can do.
        """
        se = np.sqrt(np.einsum("rii->ir", self.reported(working_covariance)).clip(0))
        at_zero = np.where(self._curvature > _FLAT, self._curvature.clip(_FLAT) ** -0.5, np.inf)
        return np.where(self._at_zero & self.converged, at_zero, se)

    @property
    def _curvature(self) -> FloatArray:
        return -np.einsum("iir->ir", self.optimum.hessian)

    @cached_property
    def _at_zero(self) -> BoolArray:
        """Which parameters are a σ that is zero, or gains no likelihood over zero."""
        theta = self.optimum.theta
        is_sigma = np.arange(len(theta))[:, None] >= len(theta) - self.levels
        no_gain = self._curvature * theta**2 < -1e-11 * self.optimum.loglik
        return is_sigma & ((theta < _ZERO_SIGMA) | no_gain)


def fit_logistic(sample: Sample) -> Fit:
    model = Logistic(sample.collapse(np.zeros(len(sample.x), dtype=np.int64)))
    optimum = maximise(
        model.evaluate,
        model.start(),
        np.ones(sample.datasets, dtype=bool),
        levels=0,
        tolerance=_TOLERANCE / 20,
        noise=1e-12,
        least_information=1e-12 * sample.trials.sum(),  # well above rounding error
    )
    return Fit(sample, optimum, model.evaluate)


def fit_mixed(logistic: Fit, groups: list[IntArray], hermite: Hermite | None = None) -> Fit:
    """Add a random intercept for each of `groups` to a logistic fit.

    Groups run outermost first, and each gives every row a label from 0 up, with none skipped.
    Inner labels must not recur in different outer groups. Where the logistic estimate does not
    exist, neither does this one.
    """
    model, levels = _likelihood(logistic.sample, groups, merge=True), len(groups)
    beta = logistic.optimum.theta * logistic.converged
    sigmas = moment_sigmas(model.blocks, beta, int(groups[0].max()) + 1 if levels == 2 else None)
    if hermite:
        assert isinstance(model, OneLevel)
        evaluate = partial(model.evaluate, rule=hermite)
        start, wanted = with_sigmas(beta, sigmas), logistic.converged
        optimum = maximise(
            evaluate, start, wanted, levels=1, tolerance=_TOLERANCE, noise=hermite.noise
        )
        return Fit(logistic.sample, optimum, evaluate)

    def climb(sigmas: FloatArray, wanted: BoolArray) -> Optimum:
        theta = with_sigmas(beta, sigmas)
        for rule, tolerance, iterations in _STAGES:
            evaluate = partial(model.evaluate, rule=rule)
            optimum = maximise(
                evaluate,
                theta,
                wanted,
                levels=levels,
                tolerance=tolerance,
                noise=rule.noise,
                iterations=iterations,
            )
            theta = optimum.theta
        return optimum

    optimum = climb(sigmas, logistic.converged)
    # Groups of very different sizes can give one peak at σ = 0 and another further out.
    at_zero = optimum.converged & (optimum.theta[-levels:] < _ZERO_SIGMA).any(axis=0)
    if at_zero.any() and any(_unbalanced(labels, logistic.sample.trials) for labels in groups):
        optimum = _better(optimum, climb(np.maximum(sigmas, 1), at_zero))
    beaten = optimum.converged & (optimum.loglik < logistic.optimum.loglik - 1e-4)
    if beaten.any():
        optimum = _better(optimum, climb(np.zeros_like(sigmas), beaten))
    # Where the likelihood levels off towards σ = ∞, quadrature error can fake a very flat peak.
    converged = optimum.converged.copy()
    if (large := converged & (optimum.theta[-levels:].max(axis=0) >= 2)).any():
        floor = _FLAT * np.minimum(_least_information(logistic.optimum, large), 1)
        converged[large] = _least_information(optimum, large) > floor
    exact = partial(model.evaluate, rule=EXACT)
    return Fit(logistic.sample, replace(optimum, converged=converged), exact)


def describe_groups(fit: Fit, groups: list[IntArray]) -> GroupReport:
    """Posterior moments and scores of every group of a single data set, at the estimate."""
    sizes = [int(labels.max()) + 1 for labels in groups]
    report = GroupReport([np.zeros((2, n)) for n in sizes], np.zeros((len(fit.basis), sizes[0])))
    model = _likelihood(fit.sample, groups, merge=False)
    model.evaluate(fit.optimum.theta, fit.converged, EXACT, hessian=False, report=report)
    return report


def _likelihood(sample: Sample, groups: list[IntArray], merge: bool) -> OneLevel | Nested:
    unit = groups[-1]
    cluster_of_unit = np.zeros(unit.max() + 1, dtype=np.int64)
    if len(groups) == 1:
        return OneLevel(pack(sample.collapse(unit), cluster_of_unit, merge))
    cluster_of_unit[unit] = groups[0]
    blocks = pack(sample.collapse(unit), cluster_of_unit, merge)
    return Nested(blocks, int(groups[0].max()) + 1, sample.datasets)


def _least_information(optimum: Optimum, chosen: BoolArray) -> FloatArray:
    return np.asarray(np.linalg.eigvalsh(-optimum.hessian.T[chosen])[:, 0], dtype=float)


def _unbalanced(labels: IntArray, trials: FloatArray) -> bool:
    sizes = np.bincount(labels, weights=trials)
    return bool(sizes.max() > 2 * sizes.min())


def _better(first: Optimum, second: Optimum) -> Optimum:
    wins = second.converged & (second.loglik > first.loglik + 1e-6)
    pairs = ((getattr(second, f.name), getattr(first, f.name)) for f in fields(Optimum))
    return Optimum(*(np.where(wins, *pair) for pair in pairs))

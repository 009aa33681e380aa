"""Finding the highest peak of a likelihood with random intercepts, in few passes over the data."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

import numpy as np

from hetbias.arrays import BoolArray, FloatArray
from hetbias.estimation.blocks import HUGE
from hetbias.estimation.derivatives import Evaluation
from hetbias.estimation.newton import Optimum, maximise
from hetbias.estimation.quadrature import CLOSE, EXACT, ROUGH, Approximate, Hermite, Trapezoid

TOLERANCE = 1e-4
"""The largest last step. Standard errors are good to about this, and estimates to its square."""
FLAT = 1e-4
"""Information that quadrature error alone could account for."""

# Newton's method squares the error, so each rule stops where one step of the next will do.
_ROUGH_STEP, _CLOSE_STEP = 0.25, 0.02
_CLOSE_STEP_WITH_OLD_HESSIAN = 1e-3  # then the error only shrinks in proportion
_MANY_PARAMETERS = 14
_HARDLY_MOVED = 0.07
_SMALL_GROUP = 500  # trials; a larger group's Hessian magnifies the rough rule's errors

_CLEAR_OF_ZERO = 4  # standard errors, from which a σ has no rival peak at zero
_HOPELESS = 4  # a log-likelihood at σ = 0 this far behind does not climb to a higher peak
_SAME_PEAK = 0.05  # in σ, or as a share of one above 1
_LARGE_SIGMA = 2


@dataclass(frozen=True)
class Search:
    evaluate: Callable[..., Evaluation]
    groups: list[int]
    """How many there are at each level."""
    largest: float
    """Trials in the largest innermost group."""

    @property
    def levels(self) -> int:
        return len(self.groups)

    def using(
        self, rule: Trapezoid | Hermite, start: FloatArray, wanted: BoolArray, **options: Any
    ) -> Optimum:
        if self.largest > HUGE and isinstance(rule, Approximate):
            rule = EXACT  # no other gives a usable Hessian
        options |= {"levels": self.levels, "units": self.groups[-1], "noise": rule.noise}
        return maximise(partial(self.evaluate, rule=rule), start, wanted, **options)

    def climb(self, start: FloatArray, wanted: BoolArray) -> Optimum:
        """The nearest peak, by ever finer rules. The exact one alone decides the result."""
        near = self._roughly(start, wanted)
        closely = partial(self.using, CLOSE, near.theta, wanted)
        # The Hessian is half the work, or most of it with many terms. The last one often serves.
        settled = self.levels == 1 and np.abs(near.theta - start).max() < _HARDLY_MOVED
        if (settled or len(start) >= _MANY_PARAMETERS) and self.largest <= _SMALL_GROUP:
            near = closely(tolerance=_CLOSE_STEP_WITH_OLD_HESSIAN, iterations=4, nearby=near)
        else:
            near = closely(tolerance=_CLOSE_STEP, iterations=6)
        return self.using(EXACT, near.theta, wanted, tolerance=TOLERANCE)

    def other_peaks(self, found: Optimum, row: int, uneven: BoolArray) -> Optimum:
        """The best of `found` and the peaks on either side of it in one σ.

        Where its groups are `uneven` in size, there can be one near σ = 0 and another further out.
        """
        sigma, far = found.theta[row], found.theta[row + 1 :].max(axis=0, initial=1)
        z_squared = -found.hessian[row, row] * sigma**2
        may_be_zero = uneven & (sigma > TOLERANCE) & (z_squared < _CLEAR_OF_ZERO**2)
        may_be_far = uneven & (sigma < far / 2) & (z_squared < 1)
        hopeless = _HOPELESS + ROUGH.noise * self.groups[-1]
        found = self._restarted(found, row, 0, may_be_zero, hopeless)
        return self._restarted(found, row, far, may_be_far, np.inf)

    def _restarted(
        self, found: Optimum, row: int, sigma: Any, doubtful: BoolArray, hopeless: float
    ) -> Optimum:
        """The better of `found` and the peak that is reached from another `sigma` in that `row`."""
        wanted = doubtful & found.converged
        if not wanted.any():
            return found
        theta, first = found.theta.copy(), found.theta[row]
        theta[row] = sigma
        # The rest settle first, or they could carry this σ over the valley.
        near = self._roughly(theta, wanted, free=np.delete(np.eye(len(theta)), row, axis=1))
        wanted &= ~near.converged | (near.loglik > found.loglik - hopeless)
        near = self._roughly(near.theta, wanted, tolerance=2 * _SAME_PEAK)
        wanted &= np.abs(near.theta[row] - first) > _SAME_PEAK * np.maximum(first, 1)
        return _better(found, self.climb(near.theta, wanted))

    def _roughly(self, start: FloatArray, wanted: BoolArray, **options: Any) -> Optimum:
        options = {"tolerance": _ROUGH_STEP, "iterations": 12} | options
        return self.using(ROUGH, start, wanted, **options)

    def checked(self, found: Optimum, logistic: Optimum) -> Optimum:
        """`found`, unless the logistic fit beats it or it is no true peak."""
        beaten = found.converged & (found.loglik < logistic.loglik - TOLERANCE)
        if beaten.any():
            at_zero = np.pad(logistic.theta, [(0, self.levels), (0, 0)])
            found = _better(found, self.climb(at_zero, beaten))
        # Where the likelihood levels off towards σ = ∞, quadrature error can fake a very flat peak.
        converged = found.converged.copy()
        if (large := converged & (found.theta[-self.levels :].max(axis=0) >= _LARGE_SIGMA)).any():
            floor = FLAT * np.minimum(_least_information(logistic, large), 1)
            converged[large] = _least_information(found, large) > floor
        return replace(found, converged=converged)


def _least_information(optimum: Optimum, chosen: BoolArray) -> FloatArray:
    return np.asarray(np.linalg.eigvalsh(-optimum.hessian.T[chosen])[:, 0], dtype=float)


def _better(first: Optimum, second: Optimum) -> Optimum:
    wins = second.converged & (second.loglik > first.loglik + 1e-6)
    pairs = ((getattr(second, f.name), getattr(first, f.name)) for f in fields(Optimum))
    return Optimum(*(np.where(wins, *pair) for pair in pairs))

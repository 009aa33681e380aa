"""Finding the highest peak of a likelihood with random intercepts, in few passes over the data."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

import numpy as np

from hetbias.arrays import BoolArray, FloatArray
from hetbias.estimation.derivatives import Evaluation
from hetbias.estimation.newton import Optimum, maximise
from hetbias.estimation.quadrature import CLOSE, EXACT, ROUGH, Approximate, Hermite, Trapezoid

TOLERANCE = 1e-4
"""The largest last step. Standard errors are good to about this, and estimates to its square."""
FLAT = 1e-4
"""Information that quadrature error alone could account for."""

_MANY_PARAMETERS = 14
_HARDLY_MOVED = 0.07
_CLEAR = 4  # a lead over σ = 0 that no other peak makes up, in standard errors or log-likelihood


@dataclass(frozen=True)
class Search:
    evaluate: Callable[..., Evaluation]
    groups: list[int]
    """How many there are at each level."""
    huge: bool
    """Whether some are so large that only the exact rule gives a usable Hessian."""

    @property
    def levels(self) -> int:
        return len(self.groups)

    def using(
        self, rule: Trapezoid | Hermite, start: FloatArray, wanted: BoolArray, **options: Any
    ) -> Optimum:
        if self.huge and isinstance(rule, Approximate):
            rule = EXACT
        skewed = self.levels == 2 and isinstance(rule, Approximate)
        evaluate = partial(self._halley if skewed else self.evaluate, rule=rule)
        options |= {"levels": self.levels, "units": self.groups[-1], "noise": rule.noise}
        return maximise(evaluate, start, wanted, **options)

    def _halley(self, theta: FloatArray, active: BoolArray, **options: Any) -> Evaluation:
        """An evaluation whose curvature in the clusters' σ is that halfway to the peak.

        With few clusters the likelihood is skewed in that σ, much as for normal data. There the
        third derivative follows from the clusters' reliability, which the curvature gives away.
        """
        result, row = self.evaluate(theta, active, **options), -2
        curvature, sigma = np.maximum(-result.hessian[row, row], 0), np.maximum(theta[row], 1e-6)
        reliability = np.minimum(sigma * np.sqrt(curvature / (2 * self.groups[0])), 1)
        change = np.maximum(4 * reliability - 1.5, 0) / sigma * result.gradient[row]
        result.hessian[row, row] += change.clip(-curvature / 2, curvature / 2)
        return result

    def climb(self, start: FloatArray, wanted: BoolArray) -> Optimum:
        """The nearest peak. Newton's method squares the error, so each rule usually runs once."""
        near = self.using(ROUGH, start, wanted, tolerance=0.25, iterations=12)
        # The Hessian is half the work, or most of it with many terms. The last one often serves.
        settled = self.levels == 1 and np.abs(near.theta - start).max() < _HARDLY_MOVED
        if settled or len(start) >= _MANY_PARAMETERS:
            near = self.using(CLOSE, near.theta, wanted, tolerance=1e-3, iterations=4, nearby=near)
        else:
            near = self.using(CLOSE, near.theta, wanted, tolerance=0.02, iterations=6)
        return self.using(EXACT, near.theta, wanted, tolerance=TOLERANCE)

    def other_peaks(self, found: Optimum, row: int) -> Optimum:
        """The best of `found` and the peaks on either side of it in one σ.

        Groups of very different sizes can give one peak near σ = 0 and another further out.
        """
        sigma, rest = found.theta[row], np.delete(np.eye(len(found.theta)), row, axis=1)
        z_squared = -found.hessian[row, row] * sigma**2
        far = found.theta[row + 1 :].max(axis=0, initial=1)
        sides = (
            (
                0,
                (sigma > TOLERANCE) & (z_squared < _CLEAR**2),
                _CLEAR + ROUGH.noise * self.groups[-1],
            ),
            (far, (sigma < far / 2) & (z_squared < 1), np.inf),
        )
        for value, doubtful, hopeless in sides:
            if (wanted := doubtful & found.converged).any():
                theta = found.theta.copy()
                theta[row] = value
                # The rest settle first, or they could carry this σ over the valley.
                near = self.using(ROUGH, theta, wanted, tolerance=0.25, iterations=12, free=rest)
                wanted &= ~near.converged | (near.loglik > found.loglik - hopeless)
                near = self.using(ROUGH, near.theta, wanted, tolerance=0.1, iterations=12)
                wanted &= np.abs(near.theta[row] - sigma) > 0.05 * np.maximum(sigma, 1)
                found = _better(found, self.climb(near.theta, wanted))
        return found

    def checked(self, found: Optimum, logistic: Optimum) -> Optimum:
        """`found`, unless the logistic fit beats it or it is no true peak."""
        beaten = found.converged & (found.loglik < logistic.loglik - 1e-4)
        if beaten.any():
            at_zero = np.pad(logistic.theta, [(0, self.levels), (0, 0)])
            found = _better(found, self.climb(at_zero, beaten))
        # Where the likelihood levels off towards σ = ∞, quadrature error can fake a very flat peak.
        converged = found.converged.copy()
        if (large := converged & (found.theta[-self.levels :].max(axis=0) >= 2)).any():
            floor = FLAT * np.minimum(_least_information(logistic, large), 1)
            converged[large] = _least_information(found, large) > floor
        return replace(found, converged=converged)


def _least_information(optimum: Optimum, chosen: BoolArray) -> FloatArray:
    return np.asarray(np.linalg.eigvalsh(-optimum.hessian.T[chosen])[:, 0], dtype=float)


def _better(first: Optimum, second: Optimum) -> Optimum:
    wins = second.converged & (second.loglik > first.loglik + 1e-6)
    pairs = ((getattr(second, f.name), getattr(first, f.name)) for f in fields(Optimum))
    return Optimum(*(np.where(wins, *pair) for pair in pairs))

"""Profile-likelihood limits for one parameter of one data set."""

from functools import partial

import numpy as np

from hetbias.arrays import FloatArray
from hetbias.estimation.models import Fit
from hetbias.estimation.newton import MAX_SIGMA, Optimum, maximise
from hetbias.estimation.quadrature import EXACT
from hetbias.estimation.search import TOLERANCE

_MAX_STEPS = 40
_NEAR = 0.5  # in the working parameters
_ERROR = 1e-4  # in the root of the deviance, and so in standard errors
_SLACK = 4e-4  # in the deviance; a limit moves by a quarter of this, in standard errors


def profile_limit(fit: Fit, parameter: int, z: float) -> float:
    """Where the log-likelihood, maximised over the rest, has fallen by z²/2 on z's side.

    Newton's method on the signed root of the deviance, which is nearly straight, kept within a
    bracket. If a σ passes `MAX_SIGMA` on the way, the limit is the end of the parameter's range.
    The lower limit of a σ must be known to lie above zero.
    """
    side, target = np.sign(z), abs(z)
    is_sigma = parameter >= len(fit.basis) - fit.levels
    along = fit.basis[parameter]  # the parameter is `along` · θ in working coordinates
    working = fit.working_covariance[0]
    se = np.sqrt(along @ working @ along)
    tolerance = np.clip(0.03 * np.sqrt(working.diagonal().min()), TOLERANCE, 0.009)
    found, centre = fit.optimum, float(along @ fit.optimum.theta[:, 0])
    end = 0.0 if is_sigma and side < 0 else float(side * np.inf)
    # Distances from the estimate: inside the interval, outside it, and too far to work out.
    inside, outside = 0.0, abs(end - centre)
    too_far = MAX_SIGMA - centre if is_sigma and side > 0 else np.inf
    distance = min(target * se, max(centre, 1)) if is_sigma else target * se
    for _ in range(_MAX_STEPS):
        if inside > 0.9 * too_far and outside > too_far:
            break
        bound = min(outside, too_far)
        if not inside < distance < bound:
            distance = (inside + bound) / 2 if bound < np.inf else 2 * inside
        trial = _best_at(fit, found, along, centre + side * distance, tolerance)
        if not trial.converged[0]:
            too_far = distance
            continue
        found = trial
        root = np.sqrt(2 * max(fit.loglik[0] - found.loglik[0], 1e-12))
        inside, outside = (distance, outside) if root < target else (inside, distance)
        slope = -side * (found.gradient[:, 0] @ along) / (along @ along) / root
        gap, slope = target - root, max(slope, 1e-12)
        if (last_step := _last_step(distance, se, root, slope, gap)) is not None:
            return float(centre + side * (distance + last_step))
        distance += np.clip(gap / slope, -distance, 2 * distance)
        if gap**2 < _ERROR / 100:
            return float(centre + side * distance)
    return end


def _last_step(distance: float, se: float, root: float, slope: float, gap: float) -> float | None:
    """The step that closes the `gap` in the root, if it is sure enough to need no evaluation.

    The root's higher derivatives come from the cubic with its value and slope here, and with the
    value 0 and slope 1 / `se` at the estimate. The terms that the step leaves out bound its error.
    """
    rise = distance * slope
    bend = (2 * distance / se + 4 * rise - 6 * root) / rise**2
    twist = (6 * distance / se + 6 * rise - 12 * root) / rise**3
    error = gap**2 * (abs(bend * gap) + bend**2 + abs(twist * gap))
    return (gap - bend * gap**2 / 2) / slope if abs(gap) < 0.3 and error < _ERROR else None


def _best_at(fit: Fit, near: Optimum, along: FloatArray, value: float, tolerance: float) -> Optimum:
    """The maximum with `along` · θ held at `value`, starting from a nearby one."""
    free = np.linalg.svd(along[None])[2][1:].T
    theta, hessian = near.theta[:, 0], near.hessian[..., 0]
    move = along * (value - along @ theta) / (along @ along)
    # The other parameters follow as the curvature predicts, as far as it can be trusted.
    follow = -np.linalg.solve(free.T @ hessian @ free, free.T @ hessian @ move)
    follow /= max(np.abs(follow).max(initial=0) / (3 * np.abs(move).max() + 1), 1)
    start = (theta + move + free @ follow)[:, None]
    search = partial(maximise, fit.evaluate, levels=fit.levels, noise=EXACT.noise, free=free)

    # With plenty of data the limits are so near the estimate that its Hessian still holds, to a
    # share of about that distance. One step with it is enough if it has little left to gain.
    distance = np.abs(start - fit.optimum.theta).max()
    if distance < _NEAR:
        found = search(start, fit.converged, tolerance=np.inf, iterations=1, nearby=fit.optimum)
        step = (found.theta - start)[:, 0]
        if found.converged[0] and distance * -(step @ fit.optimum.hessian[..., 0] @ step) < _SLACK:
            return found
        start = found.theta
    return search(start, fit.converged, tolerance=tolerance, iterations=30)

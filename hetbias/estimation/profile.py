"""Profile-likelihood limits for one parameter of one data set."""

import numpy as np

from hetbias.estimation.models import Fit
from hetbias.estimation.newton import MAX_SIGMA, maximise
from hetbias.estimation.quadrature import EXACT

_MAX_STEPS = 60


def profile_limit(fit: Fit, parameter: int, z: float) -> float:
    """Where the log-likelihood, maximised over the rest, has fallen by z²/2 on z's side.

    Newton's method on the signed root of the deviance, which is nearly straight, kept within a
    bracket. An infinite limit means the data set none; NaN, that it could not be found. The lower
    limit of a σ must be known to lie above zero.
    """
    side, target = np.sign(z), abs(z)
    is_sigma = parameter >= len(fit.basis) - fit.levels
    along = fit.basis[parameter]  # the parameter is `along` · θ in working coordinates
    free = np.linalg.svd(along[None])[2][1:].T
    working = np.linalg.inv(-fit.optimum.hessian[..., 0])
    se = np.sqrt(along @ working @ along)
    tolerance = 0.03 * min(np.sqrt(working.diagonal().min()), 0.3)
    found, centre = fit.optimum, float(along @ fit.optimum.theta[:, 0])
    # Distances from the estimate that are known to be inside and outside the interval.
    inside, outside = 0.0, centre if is_sigma and side < 0 else np.inf
    distance = min(target * se, max(centre, 1)) if is_sigma else target * se
    for _ in range(_MAX_STEPS):
        if not inside < distance < outside:
            distance = (inside + outside) / 2 if outside < np.inf else 2 * inside
        if is_sigma and centre + side * distance > MAX_SIGMA:
            if inside >= 0.99 * (MAX_SIGMA - centre):
                return np.inf
            distance = 0.995 * (MAX_SIGMA - centre)
        # The way in which the other parameters follow this one, for each unit that it moves.
        hessian, follow = found.hessian[..., 0], along / (along @ along)
        follow -= free @ np.linalg.solve(free.T @ hessian @ free, free.T @ hessian @ follow)
        start = found.theta + follow[:, None] * (centre + side * distance - along @ found.theta)
        trial = maximise(
            fit.evaluate,
            start,
            fit.converged,
            levels=fit.levels,
            tolerance=tolerance,
            noise=EXACT.noise,
            free=free,
        )
        if not trial.converged[0]:  # a σ has run off to infinity
            if distance - inside < 0.01 * se:
                return float(side * np.inf)
            outside = distance
            continue
        found = trial
        root = np.sqrt(2 * max(fit.loglik[0] - found.loglik[0], 1e-12))
        inside, outside = (distance, outside) if root < target else (inside, distance)
        slope = -side * (found.gradient[:, 0] @ along) / (along @ along) / root
        step = np.clip((target - root) / max(slope, 1e-12), -distance, 2 * distance)
        distance += step
        if abs(target - root) < 0.005:
            return float(centre + side * distance)
    return np.nan

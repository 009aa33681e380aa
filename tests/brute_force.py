"""Independent truth: the logistic-normal likelihood on fixed, very fine grids."""

import numpy as np
from scipy import special, stats


def _log_likelihood_at(shifts, log_odds, y):
    """log Π Bernoulli(y | log_odds + shift) for each shift."""
    rows, count = np.unique(np.column_stack([log_odds, y]), axis=0, return_counts=True)
    signed = (2 * rows[:, 1:] - 1) * (rows[:, :1] + shifts)
    return count @ special.log_expit(signed)


def _grid(sigma, rows):
    step = 0.4 / np.sqrt(1 + sigma**2 * (rows / 4 + 1))
    z = step * np.arange(-int(9 / step), int(9 / step) + 1)
    return z, stats.norm.logpdf(z) + np.log(step)


def loglik(theta, x, y, groups):
    """`theta` is the coefficients, then σ for each of `groups`, outermost first."""
    log_odds, sigmas = x @ theta[: x.shape[1]], theta[x.shape[1] :]
    total = 0.0
    for label in np.unique(groups[0]):
        inside = groups[0] == label
        u, log_posterior = _grid(sigmas[0], inside.sum())
        if len(groups) == 1:
            log_posterior += _log_likelihood_at(sigmas[0] * u, log_odds[inside], y[inside])
        for unit in np.unique(groups[1][inside]) if len(groups) == 2 else []:
            rows = inside & (groups[1] == unit)
            v, log_weight = _grid(sigmas[1], rows.sum())
            shifts = sigmas[0] * u[:, None] + sigmas[1] * v
            values = _log_likelihood_at(shifts.ravel(), log_odds[rows], y[rows])
            log_posterior += special.logsumexp(values.reshape(shifts.shape) + log_weight, axis=1)
        total += special.logsumexp(log_posterior)
    return total


def gradient(function, theta, step=1e-4):
    shifts = step * np.eye(len(theta))
    return np.array([function(theta + h) - function(theta - h) for h in shifts]) / (2 * step)


def hessian(function, theta, step=2e-3):
    return gradient(lambda at: gradient(function, at, step), theta, step)


def clustered_data(rng, sizes, sigmas, per_cluster=4, intercept=-0.5):
    """Rows for units of the given `sizes`: covariates, outcomes, and one or two levels."""
    unit = np.repeat(np.arange(len(sizes)), sizes)
    groups = [unit // per_cluster, unit][-len(sigmas) :]
    x = np.column_stack([np.ones(len(unit)), rng.integers(-1, 2, len(unit))])
    log_odds = x @ [intercept, 0.8]
    for sigma, labels in zip(sigmas, groups, strict=True):
        log_odds += sigma * rng.standard_normal(labels.max() + 1)[labels]
    return x, rng.logistic(size=len(unit)) < log_odds, groups

"""How much the groups of a fit differ: σ, the ICC and the median odds ratio, with their limits."""

import numpy as np

from hetbias.arrays import FloatArray
from hetbias.estimation.inference import Inference, boundary_p_value
from hetbias.theory.scales import LOGISTIC_VARIANCE, median_odds_ratio

_HUGE_SIGMA = 1e9  # stands for an infinite limit, at which an ICC is 0 or 1


def heterogeneity(
    errors: Inference, loglik_without: FloatArray, alpha: float
) -> dict[str, FloatArray]:
    """Columns with a row a level, given the log-likelihood with each level left out."""
    fit, rows = errors.fit, slice(errors.terms, None)
    sigma, statistic = fit.estimate[rows, 0], np.maximum(2 * (fit.loglik - loglik_without), 0)
    limits = [errors.sigma_limits(level, alpha, fall) for level, fall in enumerate(statistic)]
    lower, upper = np.reshape(limits, (-1, 2)).T
    icc_lower, icc_upper = _icc_limits(sigma, lower, upper, fit.covariance[0, rows, rows])
    return {
        "sigma": sigma,
        "se": errors.se[rows, 0],
        "lower": lower,
        "upper": upper,
        "icc": _icc(sigma),
        "icc_lower": icc_lower,
        "icc_upper": icc_upper,
        "mor": median_odds_ratio(sigma**2),
        "mor_lower": median_odds_ratio(lower**2),
        "mor_upper": median_odds_ratio(upper**2),
        "statistic": statistic,
        "p_value": boundary_p_value(fit.loglik, loglik_without),
    }


def _icc(sigma: FloatArray) -> FloatArray:
    variance = np.minimum(sigma, _HUGE_SIGMA) ** 2
    return variance.cumsum(axis=-1) / (variance.sum(axis=-1, keepdims=True) + LOGISTIC_VARIANCE)


def _icc_limits(
    sigma: FloatArray, lower: FloatArray, upper: FloatArray, covariance: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Zou and Donner's recovery of variances. With one level, these are the ICCs of σ's limits.

    Move each σ alone to each of its limits, and see how far the ICC goes. The moves in one
    direction then add as correlated standard errors do.
    """
    icc, alone, se = _icc(sigma), np.eye(len(sigma), dtype=bool), np.sqrt(covariance.diagonal())
    down, up = (_icc(np.where(alone, limit, sigma)) - icc for limit in (lower, upper))
    direction, correlation = np.sign(up - down), covariance / se / se[:, None]

    def combined(moves: FloatArray) -> FloatArray:
        signed = np.abs(moves) * direction
        return np.sqrt((signed * (correlation @ signed)).sum(axis=0))

    least, most = icc - combined(np.minimum(down, up)), icc + combined(np.maximum(down, up))
    # The outermost ICC is zero with its own σ. An inner one needs both σs to be zero at once.
    least[:1][lower[:1] == 0] = 0
    return np.maximum(least, 0), most.clip(max=1)

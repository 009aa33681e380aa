"""Averaging the logistic curve over normal heterogeneity, and undoing the average."""

import numpy as np
from numpy.typing import ArrayLike

from hetbias.arrays import FloatArray, expit

_REACH = 8.5  # standard deviations; the integrand falls at least as fast as a normal density
_STEP = 0.55  # the trapezoid rule's error is about exp(−2π²/step), from the poles at ±iπ
_SLAB = 40_000


def marginal_log_odds(log_odds: ArrayLike, variance: ArrayLike) -> FloatArray:
    """The log odds of E[expit(log_odds + ε)], ε ~ N(0, variance), to about 1e-12."""
    return _average(log_odds, variance)[0]


def marginal_risk(log_odds: ArrayLike, variance: ArrayLike) -> FloatArray:
    """The risk averaged over normal heterogeneity: E[expit(log_odds + ε)], ε ~ N(0, variance)."""
    return expit(marginal_log_odds(log_odds, variance))


def marginal_slope(log_odds: ArrayLike, variance: ArrayLike) -> FloatArray:
    """The derivative of `marginal_log_odds`: the factor by which a small effect shrinks.

    It is also one minus the correlation between two outcomes that share ε.
    """
    return _average(log_odds, variance)[1]


def conditional_log_odds(marginal: ArrayLike, variance: ArrayLike) -> FloatArray:
    """The inverse of `marginal_log_odds`."""
    # The map is odd, and convex above zero, so Newton's method cannot go astray.
    log_odds = np.asarray(marginal) * np.sqrt(1 + np.asarray(variance) / 3)
    for _ in range(100):
        reached, slope = _average(log_odds, variance)
        step = np.subtract(marginal, reached) / slope
        log_odds = log_odds + step
        if (np.abs(step) < 1e-7).all():
            break
    return log_odds


def _average(log_odds: ArrayLike, variance: ArrayLike) -> tuple[FloatArray, FloatArray]:
    """The marginal log odds and its slope.

    Integrates the smaller of the risk and its complement, which keeps relative accuracy in the
    tails, on an even grid around the peak of the integrand.
    """
    log_odds, sigma = np.broadcast_arrays(np.asarray(log_odds, float), np.sqrt(variance))
    low, flat_sigma = -np.abs(log_odds).ravel(), sigma.ravel()
    value, slope = np.empty((2, low.size))
    widest_first, start = np.argsort(-flat_sigma), 0
    while start < low.size:
        step = _STEP / max(flat_sigma[widest_first[start]], 0.8)
        grid = np.arange(-_REACH, _REACH + step, step)[:, None]
        index = widest_first[start : start + max(_SLAB // len(grid), 1)]
        start += len(index)
        eta, s = low[index], flat_sigma[index]
        peak = np.minimum(s, -eta / np.maximum(s, 1e-150))
        at_peak = eta + s * peak
        spared = expit(-(at_peak + s * grid))
        # expit(at_peak + s·grid) · φ(peak + grid), less factors that do not vary over the grid.
        shape = np.exp(np.minimum(s * grid, -at_peak) - peak * grid - grid**2 / 2)
        shape *= np.maximum(spared, 1 - spared)
        mass = shape.sum(axis=0)
        log_risk = np.log(mass * step / np.sqrt(2 * np.pi)) + at_peak - peak**2 / 2
        complement = -np.expm1(log_risk)
        value[index] = log_risk - np.log(complement)
        slope[index] = (shape * spared).sum(axis=0) / mass / complement
    marginal = np.where(sigma > 0, -np.sign(log_odds) * value.reshape(sigma.shape), log_odds)
    return marginal[()], slope.reshape(sigma.shape)[()]

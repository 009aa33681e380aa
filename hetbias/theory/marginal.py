"""Averaging the logistic curve over normal heterogeneity, and undoing the average."""

import numpy as np
from numpy.typing import ArrayLike

from hetbias import checks
from hetbias.arrays import CACHE, FloatArray, expit, padded_slabs

_REACH = 7.3  # standard deviations; the integrand falls at least as fast as a normal density
_DIGITS = 29  # the trapezoid rule's error, as a power of 1/e
_LIFT = 690  # keeps the weights of the furthest nodes from underflowing
_BATCH_OVERHEAD = 6_000  # nodes that take as long as Python takes to start one more batch
_FURTHEST = 53  # standard deviations; past this they underflow all the same


def marginal_log_odds(log_odds: ArrayLike, variance: ArrayLike) -> FloatArray:
    """The log odds of E[expit(log_odds + ε)], ε ~ N(0, variance), to about 1e-12."""
    return _average(log_odds, variance, with_slope=False)[0]


def marginal_risk(log_odds: ArrayLike, variance: ArrayLike) -> FloatArray:
    """The risk averaged over normal heterogeneity: E[expit(log_odds + ε)], ε ~ N(0, variance)."""
    variance = checks.finite_numbers(
        "variance", variance, "a number of 0 or more", lambda x: x >= 0
    )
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


def _average(log_odds: ArrayLike, variance: ArrayLike, with_slope: bool = True) -> list[FloatArray]:
    """The marginal log odds, and its slope if that is wanted.

    Integrates the smaller of the risk and its complement, which keeps relative accuracy in the
    tails. Below −σ²/2 the integrand's peak moves far out, so there it uses the identity
    risk(η) = exp(η + σ²/2) · risk(−η − σ²). Then like variances can share one grid.
    """
    log_odds, variance = np.broadcast_arrays(
        np.asarray(log_odds, float), np.asarray(variance, float)
    )
    low, sigma = -np.abs(log_odds).ravel().clip(max=1e300), np.sqrt(variance).ravel()
    tilt = np.minimum(low + variance.ravel() / 2, 0)
    risk, *squares = _moments(low - 2 * tilt, sigma, 1 + with_slope)
    risk += 1e-320
    log_risk = np.log(risk) + (tilt - _LIFT)
    complement = -np.expm1(log_risk)
    value = (log_risk - np.log(complement)).reshape(log_odds.shape)
    marginal = np.where(variance > 0, -np.sign(log_odds) * value, log_odds)
    slopes = (np.where(tilt < 0, square, risk - square) / risk / complement for square in squares)
    return [each.reshape(log_odds.shape)[()] for each in (marginal, *slopes)]


def _moments(log_odds: FloatArray, sigma: FloatArray, count: int) -> FloatArray:
    """E[p], then E[p²] if `count` is 2, for p = expit(log_odds + σz). Both are times exp(_LIFT)."""
    # The poles at ±iπ limit the step, unless σ is so small that the normal density does.
    steep = np.maximum(sigma, np.pi / np.sqrt(2 * _DIGITS))
    step = 2 * np.pi**2 / (_DIGITS * steep + np.pi**2 / (2 * steep))
    top = _REACH + np.fmax(-log_odds / steep, 0).clip(max=_FURTHEST)
    needed, moments = (top + _REACH) / step, np.empty((count, len(sigma)))
    exponents = np.array([sigma, log_odds])
    for index in padded_slabs(needed, 1, _BATCH_OVERHEAD, CACHE) if len(sigma) else []:
        spacing = step[index].min()
        z = np.arange(-_REACH, top[index].max() + spacing, spacing)
        weight = spacing / np.sqrt(2 * np.pi) * np.exp(_LIFT - z * z / 2)
        p = -np.column_stack([z, np.ones_like(z)]) @ exponents.take(index, axis=1)
        with np.errstate(over="ignore"):
            np.exp(p, out=p)
        p += 1
        np.divide(1, p, out=p)
        moments[0, index] = weight @ p
        if count == 2:
            moments[1, index] = weight @ np.square(p, out=p)
    return moments

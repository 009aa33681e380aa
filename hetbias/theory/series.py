"""Paper 1's approximation: a Taylor series for the averaged risk, then one for its log odds."""

from functools import cache

import numpy as np
from numpy.polynomial import Polynomial
from numpy.polynomial.polynomial import polyval
from numpy.typing import ArrayLike

from hetbias.arrays import FloatArray, expit

PAPER_ORDER = 6


def risk_shift(p: ArrayLike, variance: ArrayLike, order: int = PAPER_ORDER) -> FloatArray:
    """a = (g(p) − p) / (p(1 − p)), where g is the series of E[expit(logit p + ε)] up to σ^order.

    Every derivative of expit is p(1 − p) times a polynomial in w = 1 − 2p, and the normal moment
    E[ε²ᵏ] / (2k)! is (σ²/2)ᵏ / k!.
    """
    w = 1 - 2 * np.asarray(p, dtype=float)
    moment = np.ones_like(variance, dtype=float)
    total = np.zeros(np.broadcast(w, moment).shape)
    for n in range(2, order + 1, 2):
        moment = moment * variance / n
        total += moment * polyval(w, _derivative(n).coef)
    return total


@cache
def _derivative(n: int) -> Polynomial:
    """The nth derivative of expit over p(1 − p), in w."""
    if n == 1:
        return Polynomial([1])
    w, previous = Polynomial([0, 1]), _derivative(n - 1)
    return w * previous - (1 - w**2) * previous.deriv() / 2


def log_odds_terms(
    log_odds: ArrayLike, variance: ArrayLike, order: int = PAPER_ORDER
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The first three terms of logit g(p) − logit p. Each δ is a difference of these."""
    p = expit(log_odds)
    a = risk_shift(p, variance, order)
    return a, -(a**2) * (1 - 2 * p) / 2, a**2 * a * (1 - 3 * p + 3 * p**2) / 3

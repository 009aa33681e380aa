"""Array types and the few elementary functions that NumPy lacks."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

FloatArray = NDArray[np.float64]
IntArray = NDArray[np.int64]
BoolArray = NDArray[np.bool_]

Z_95 = 1.959963984540054
"""Half-width of a 95% normal interval, in standard errors."""


def expit(log_odds: ArrayLike) -> FloatArray:
    """The logistic curve, 1 / (1 + exp(−log_odds))."""
    return 1 / (1 + np.exp(-np.maximum(log_odds, -709.0)))


def logit(risk: ArrayLike) -> FloatArray:
    """The log odds of a risk."""
    risk = np.asarray(risk, dtype=float)
    return np.log(risk) - np.log1p(-risk)


def normal_tail(z: ArrayLike) -> FloatArray:
    """P(Z > z) for a standard normal Z."""
    z = np.asarray(z, dtype=float)
    both_tails = np.fromiter(map(math.erfc, (z / math.sqrt(2)).ravel().tolist()), float)
    return (both_tails / 2).reshape(z.shape)

"""Tests and standard errors beyond the Wald defaults."""

import numpy as np

from hetbias.arrays import FloatArray, normal_tail


def boundary_p_value(loglik: FloatArray, loglik_without: FloatArray) -> FloatArray:
    """The likelihood-ratio test of σ = 0.

    Zero is the edge of σ's range, so under the null the statistic is 0 half the time and χ²₁
    otherwise (Self and Liang, 1987).
    """
    statistic = np.maximum(2 * (loglik - loglik_without), 0)
    return np.where(statistic < 1e-6, 1.0, normal_tail(np.sqrt(statistic)))

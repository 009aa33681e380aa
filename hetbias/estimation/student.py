"""Student's t distribution, with NumPy alone so that the browser can use it.

Craig's form of the normal tail, averaged over the χ² in t's denominator, gives

    P(|T| > t) = (2/π) ∫₀^∞ (1 + t² cosh²s / df)^(−df/2) ds / cosh s.

The integrand is smooth and even, so the trapezoid rule is good to ten digits where t is below 7.
"""

from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from hetbias.arrays import CACHE, FloatArray, normal_tail, slabs

_STEP = 0.125
_COSH = np.cosh(_STEP * (np.arange(240) + 0.5))
_MAX_STEPS = 50
_MANY = 1_000


def two_sided_p(statistic: ArrayLike, df: ArrayLike) -> FloatArray:
    """P(|T| > |statistic|). Infinite `df` gives the normal's, and 0 gives 1."""
    size, df = np.broadcast_arrays(np.abs(statistic), df)
    p = np.array(2 * normal_tail(size * (df > 0)))
    finite = np.flatnonzero((df > 0) & (df < np.inf))
    for index in slabs(finite, CACHE // len(_COSH)):
        p.flat[index] = _both_tails(size.flat[index], df.flat[index])
    return p


def critical_value(alpha: float, df: ArrayLike) -> FloatArray:
    """The t for which P(|T| > t) = `alpha`. Infinite `df` gives the normal's, and 0 gives ∞."""
    z, df = -NormalDist().inv_cdf(alpha / 2), np.asarray(df, dtype=float)
    value = np.where(df > 0, z, np.inf)
    finite = (df > 0) & (df < np.inf)
    df, nudge = df[finite], 1e-6
    if len(df) > _MANY:  # as for the risk of every row
        grid = np.linspace(1 / df.max(), 1 / df.min(), _MANY)
        value[finite] = np.exp(np.interp(1 / df, grid, np.log(critical_value(alpha, 1 / grid))))
        return value
    t = z + (z**3 + z) / (4 * df)
    # Newton's method in logarithms, where the tail is concave.
    for _ in range(_MAX_STEPS):
        here, beside = np.log(_both_tails(np.array([t, t * np.exp(nudge)]), df))
        step = (np.log(alpha) - here) * nudge / (beside - here)
        t *= np.exp(step)
        if (np.abs(step) < nudge).all():
            break
    value[finite] = t
    return value


def margin(alpha: float, df: ArrayLike, se: ArrayLike) -> FloatArray:
    """Half the width of an interval. It is infinite where `df` is 0."""
    return critical_value(alpha, df) * np.where(np.equal(df, 0), np.inf, se)


def _both_tails(t: FloatArray, df: FloatArray) -> FloatArray:
    ratio = (np.minimum(t, 1e100) ** 2 / df)[..., None] * _COSH**2
    return np.exp(-df[..., None] / 2 * np.log1p(ratio)) @ (2 * _STEP / np.pi / _COSH)

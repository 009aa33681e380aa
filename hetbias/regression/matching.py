"""The heterogeneity at which two different marginal odds ratios are one conditional one."""

import numpy as np

from hetbias.arrays import FloatArray
from hetbias.checks import MAX_VARIANCE
from hetbias.theory.marginal import conditional_log_odds

Rows = tuple[FloatArray, FloatArray]
"""Marginal log odds as (2, rows), unexposed and exposed, and the rows' weights, which sum to 1."""

_GRID = 200


def matching_variance(stronger: Rows, weaker: Rows, variance: float) -> tuple[float, float]:
    """The variance that gives `weaker` the conditional log odds ratio of `stronger` at `variance`.

    Returns it with that log odds ratio. It is infinite if the two effects differ in sign, since
    heterogeneity never reverses an effect, or if it would pass `MAX_VARIANCE`.
    """
    from scipy import optimize  # slow to import

    stronger, weaker = _on_a_grid(*stronger), _on_a_grid(*weaker)
    target = _conditional(stronger, variance)

    def shortfall(sigma: float) -> float:
        return (target - _conditional(weaker, sigma**2)) * np.sign(target)

    largest = MAX_VARIANCE**0.5
    if shortfall(largest) > 0:
        return np.inf, target
    return optimize.brentq(shortfall, 0, largest) ** 2 if shortfall(0) > 0 else 0.0, target


def _conditional(signed: Rows, variance: float) -> float:
    log_odds, weights = signed
    return float(weights @ conditional_log_odds(log_odds, variance))


def _on_a_grid(log_odds: FloatArray, weights: FloatArray) -> Rows:
    """A few log odds, with weights that give the mean of any smooth f(exposed) − f(unexposed)."""
    values, signed = log_odds.ravel(), np.concatenate([-weights, weights])
    distinct, which = np.unique(values, return_inverse=True)
    if len(distinct) <= _GRID:
        return distinct, np.bincount(which, signed).astype(float)
    grid = np.linspace(distinct[0], distinct[-1], _GRID)
    position = np.interp(values, grid, np.arange(_GRID))
    below = np.minimum(position.astype(int), _GRID - 2)
    upper_share = signed * (position - below)
    by_node = np.bincount(below, signed - upper_share, _GRID)
    by_node += np.bincount(below + 1, upper_share, _GRID)
    return grid, by_node.astype(float)

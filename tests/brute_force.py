"""Independent truth: the logistic-normal likelihood on fixed, very fine grids.

The benchmark uses it too, on a million rows.
"""

import numpy as np
import pandas as pd
from scipy import special, stats

_REACH = 9  # standard deviations
_SLAB = 5_000


def loglik(theta, x, y, groups):
    """`theta` is the coefficients, then σ for each of `groups`, outermost first."""
    log_odds, sigmas = x @ theta[: x.shape[1]], np.abs(theta[x.shape[1] :])
    sign = 2.0 * y - 1
    if not groups:
        return special.log_expit(sign * log_odds).sum()
    levels = list(range(len(groups)))
    rows = pd.DataFrame(dict(enumerate(groups))).assign(sign=sign, log_odds=log_odds)
    cells = rows.groupby(list(rows), as_index=False).size()
    units = cells.groupby(levels)["size"].sum()
    cells["unit"] = cells.groupby(levels).ngroup()
    u, log_weight = _nodes(sigmas[0], units.groupby(level=0).sum().max())
    if len(groups) == 1:
        by_unit = _at_shifts(cells, sigmas[0] * u)
    else:
        by_unit = _averaged(cells, sigmas[0] * u, sigmas[1], units.max())
    by_cluster = pd.DataFrame(by_unit, units.index).groupby(level=0).sum().to_numpy()
    return special.logsumexp(by_cluster + log_weight, axis=1).sum()


def _nodes(sigma, rows):
    step = 0.6 / np.sqrt(1 + sigma**2 * (rows / 4 + 1))
    z = step * np.arange(-int(_REACH / step), int(_REACH / step) + 1)
    return z, stats.norm.logpdf(z) + np.log(step)


def _averaged(cells, shifts, sigma, most_rows):
    """(units, shifts): each unit's log-likelihood, averaged over its own effect."""
    v, log_weight = _nodes(sigma, most_rows)
    step = sigma * (v[1] - v[0])
    if step * len(v) <= shifts[1] - shifts[0]:  # σ is tiny, and a common grid would be the longer
        at_v = np.stack([_at_shifts(cells, shifts + sigma * node) for node in v], axis=-1)
        return special.logsumexp(at_v + log_weight, axis=-1)
    t = np.arange(shifts[0] - _REACH * sigma, shifts[-1] + _REACH * sigma, step)
    values = _at_shifts(cells, t)
    peak = values.max(axis=1, keepdims=True)
    kernel = step * stats.norm.pdf(t[:, None], shifts, sigma)
    return peak + np.log(np.exp(values - peak) @ kernel + 1e-300)


def _at_shifts(cells, shifts):
    """(units, shifts): each unit's log-likelihood."""
    unit, sign, log_odds, size = (cells[c].to_numpy() for c in ("unit", "sign", "log_odds", "size"))
    total = np.zeros((unit.max() + 1, len(shifts)))
    for start in range(0, len(unit), _SLAB):
        rows = slice(start, start + _SLAB)
        against = -sign[rows, None] * (log_odds[rows, None] + shifts)
        by_cell = np.maximum(against, np.log1p(np.exp(against.clip(max=50))))
        present, first = np.unique(unit[rows], return_index=True)
        total[present] -= np.add.reduceat(size[rows, None] * by_cell, first)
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

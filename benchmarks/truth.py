"""Maximum-likelihood estimates by brute force, on one fine grid that serves every group."""

import numpy as np
import pandas as pd
from jobs import Case
from scipy import special, stats

import hetbias as hb

_REACH = 8  # standard deviations
_SLAB = 5_000


def estimate(case: Case) -> np.ndarray:
    """Coefficients, then σs: hetbias's estimate after a Newton step on the likelihood here."""
    fit = hb.fit(case.formula, case.rows, case.groups, inference="wald")
    theta = np.concatenate([fit.params, fit.sigma])
    case = Case(case.rows.sort_values(case.groups), case.terms, case.groups)
    steps = 1e-3 * np.diag(np.minimum([*fit.bse, *fit.sigma_se], 1))
    rises = [loglik(theta + step, case) - loglik(theta - step, case) for step in steps]
    return theta + fit._fit.covariance[0] @ (rises / (2 * steps.diagonal()))


def loglik(theta: np.ndarray, case: Case) -> float:
    """The rows must be in order of group."""
    x, y = case.x, case.rows.y.to_numpy()
    log_odds, sigmas = x @ theta[: x.shape[1]], np.abs(theta[x.shape[1] :])
    if not case.groups:
        return special.log_expit((2 * y - 1) * log_odds).sum()
    sizes = [case.rows.groupby(case.groups[: i + 1]).size() for i in range(len(sigmas))]
    u, log_weight = _nodes(sigmas[0], sizes[0].max())
    if len(sigmas) == 1:
        by_group = _by_unit(log_odds, y, sizes[0], sigmas[0] * u)
    else:
        by_group = _inner(log_odds, y, sizes[1], sigmas[0] * u, sigmas[1])
        by_group = pd.DataFrame(by_group, sizes[1].index).groupby(level=0).sum().to_numpy()
    return special.logsumexp(by_group + log_weight, axis=1).sum()


def _nodes(sigma: float, rows: int) -> tuple[np.ndarray, np.ndarray]:
    step = 0.7 / np.sqrt(1 + sigma**2 * (rows / 4 + 1))
    z = step * np.arange(-int(_REACH / step), int(_REACH / step) + 1)
    return z, stats.norm.logpdf(z) + np.log(step)


def _inner(log_odds, y, sizes: pd.Series, shifts: np.ndarray, sigma: float) -> np.ndarray:
    """Each unit's log-likelihood, averaged over its own effect, at each outer shift."""
    v, log_weight = _nodes(sigma, sizes.max())
    step = sigma * (v[1] - v[0])
    if step * len(v) < shifts[1] - shifts[0]:  # σ is tiny, and a common grid would be the longer
        at_v = (_by_unit(log_odds, y, sizes, shifts + sigma * node) for node in v)
        return special.logsumexp(np.stack(list(at_v), axis=-1) + log_weight, axis=-1)
    t = np.arange(shifts[0] - _REACH * sigma, shifts[-1] + _REACH * sigma, step)
    values = _by_unit(log_odds, y, sizes, t)
    peak = values.max(axis=1, keepdims=True)
    kernel = step * stats.norm.pdf(t[:, None], shifts, sigma)
    return peak + np.log(np.exp(values - peak) @ kernel + 1e-300)


def _by_unit(log_odds, y, sizes: pd.Series, shifts: np.ndarray) -> np.ndarray:
    """(units, shifts): each unit's log-likelihood."""
    unit, total = np.repeat(np.arange(len(sizes)), sizes), np.zeros((len(sizes), len(shifts)))
    against = np.exp([shifts, -shifts])
    for start in range(0, len(y), _SLAB):
        rows = slice(start, start + _SLAB)
        odds = np.exp((1 - 2 * y[rows]) * log_odds[rows])[:, None] * against[y[rows]]
        present, first = np.unique(unit[rows], return_index=True)
        total[present] -= np.add.reduceat(np.log1p(odds), first)
    return total

"""Risks that a fitted model implies, for new rows and for whole populations."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hetbias.analysis import columns, matrix
from hetbias.analysis.dataset import Dataset
from hetbias.analysis.reading import read
from hetbias.arrays import FloatArray, expit, logit
from hetbias.checks import InputError
from hetbias.estimation.models import Fit
from hetbias.theory.marginal import marginal_log_odds, marginal_slope

_GRID_STEP = 0.01


def new_rows(data: Dataset, new: object, groups: list[str]) -> pd.DataFrame:
    """The model's columns of `new`, with categories spelled as they were in the fit."""
    for name in sorted(data.pooled):
        raise InputError(
            f"A term in {name} depends on all the rows at once, so it would mean something else in "
            "new ones. Use center() or scale(), or make it a column, and fit again."
        )
    if not isinstance(data.offset, str) and np.ndim(data.offset):
        raise InputError("To predict new rows, fit with the offset as a column's name.")
    extras = [data.offset] if isinstance(data.offset, str) else []
    names = list(dict.fromkeys([*data.parsed.covariates, *groups, *extras]))
    labels = [*groups, *filter(data.categories, data.parsed.covariates)]
    table = read(new, replace(data.request, names=names, labels=labels, sheet=None))
    frame = pd.DataFrame(table.columns, table.index)
    for name in [*data.parsed.covariates, *extras]:
        levels = data.categories(name) if name in data.frame else None
        if levels is None:
            frame[name] = columns.quantity(frame[name], table.decimal)
        else:
            frame[name] = columns.covariate(frame[name], table.decimal, categorical=True)
            frame[name] = _as_fitted(frame[name], levels)
    return frame


def log_odds(data: Dataset, frame: pd.DataFrame, beta: FloatArray) -> FloatArray:
    """The fixed part of the model for each row; NaN where a covariate is missing."""
    complete = frame[data.parsed.covariates].notna().all(axis=1).to_numpy()
    result = np.full(len(frame), np.nan)
    if complete.any():
        result[complete] = matrix.evaluate(data.spec, frame[complete])[0] @ beta
    return result + (
        frame[data.offset].to_numpy() if isinstance(data.offset, str) else data.offset or 0
    )


def average_risk(fixed: FloatArray, variance: float) -> FloatArray:
    """The marginal risk of each row; NaN stays NaN."""
    risk, known = np.full(len(fixed), np.nan), np.isfinite(fixed)
    risk[known] = expit(_tabulated(marginal_log_odds, fixed[known], variance))
    return risk


def marginal_effects(data: Dataset, fit: Fit, covariance: FloatArray, z: float) -> pd.DataFrame:
    """For each covariate, the population with one value for everyone against another.

    Risks are averaged over the random effects and the other covariates as observed. Intervals
    are by the delta method, on the log scale for the ratios, from the `covariance` of the
    working parameters.
    """
    rows = []
    for name in (name for name in data.parsed.covariates if name not in data.pooled):
        risk_at = _standardiser(data, name, fit.estimate[:, 0])
        for contrast, (risk0, slope0), (risk1, slope1) in _contrasts(data, name, risk_at):
            measures = {
                "odds_ratio": (
                    logit(risk1) - logit(risk0),
                    slope1 / (risk1 * (1 - risk1)) - slope0 / (risk0 * (1 - risk0)),
                ),
                "risk_ratio": (np.log(risk1 / risk0), slope1 / risk1 - slope0 / risk0),
                "risk_difference": (risk1 - risk0, slope1 - slope0),
            }
            row = {"variable": name, "contrast": contrast, "risk0": risk0, "risk1": risk1}
            for measure, (value, slope) in measures.items():
                se = np.sqrt((slope @ fit.basis) @ covariance @ (slope @ fit.basis))
                limits = value + z * se * np.array([0, -1, 1])
                limits = limits if measure == "risk_difference" else np.exp(limits.clip(max=700))
                row |= dict(
                    zip([measure, f"{measure}_lower", f"{measure}_upper"], limits, strict=True)
                )
            rows.append(row)
    return pd.DataFrame(rows)


def _contrasts(data: Dataset, name: str, risk_at: Callable[[Any], Any]) -> Iterator[Any]:
    observed = data.frame[name]
    levels = data.categories(name) or ([0, 1] if observed.isin([0, 1]).all() else None)
    if levels:
        reference = risk_at(levels[0])
        yield from ((f"{level} vs {levels[0]}", reference, risk_at(level)) for level in levels[1:])
        return
    try:
        raised = risk_at(observed + 1)
    except InputError:  # a spline, or a band such as C(age // 10), cannot go past its data
        return
    if 0 < raised[0] < 1:
        yield "+1", risk_at(observed), raised


def _standardiser(
    data: Dataset, name: str, estimate: FloatArray
) -> Callable[[Any], tuple[float, FloatArray]]:
    """A function from values of one covariate to the mean risk and its gradient."""
    sample, terms = data.sample, len(data.terms)
    beta, sigmas = estimate[:terms], estimate[terms:]
    variance, weight = float(sigmas @ sigmas), sample.trials / sample.trials.sum()
    involved = data.terms_using(name)
    spec = data.spec.subset(list(involved))
    changed = [data.terms.index(column) for column in spec.column_names]
    alone = all(names == {name} for names in involved.values())
    rest = sample.x @ beta + sample.offset - sample.x[:, changed] @ beta[changed]

    def risk_at(value: Any) -> tuple[float, FloatArray]:
        # Where no term mixes this covariate with another, one row stands for all.
        frame = data.frame.head(1) if alone and np.ndim(value) == 0 else data.frame
        column = pd.Series(value, frame.index, dtype=frame[name].dtype)
        x = matrix.evaluate(spec, frame.assign(**{name: column}))[0]
        fixed = rest + x @ beta[changed]
        risk = average_risk(fixed, variance)
        if np.isnan(risk).any():
            return np.nan, estimate
        by_row = weight * risk * (1 - risk) * _tabulated(marginal_slope, fixed, variance)
        by_beta = by_row @ sample.x
        by_beta[changed] = by_row @ np.broadcast_to(x, (len(by_row), len(changed)))
        nudge = 1e-4 * (1 + variance)
        by_variance = weight @ (average_risk(fixed, variance + nudge) - risk) / nudge
        return float(weight @ risk), np.concatenate([by_beta, 2 * sigmas * by_variance])

    return risk_at


def _tabulated(
    function: Callable[[Any, Any], FloatArray], fixed: FloatArray, variance: float
) -> FloatArray:
    """`function` at each of `fixed`; for many rows, by parabolas through a fine table of it."""
    if not len(fixed) or len(fixed) < np.ptp(fixed) / _GRID_STEP + 3:
        return function(fixed, variance)
    position = (fixed - fixed.min()) / _GRID_STEP + 1
    nearest = np.rint(position).astype(int)
    table = function(fixed.min() + _GRID_STEP * np.arange(-1, nearest.max() + 1), variance)
    before, at, after, off = (
        table[nearest - 1],
        table[nearest],
        table[nearest + 1],
        position - nearest,
    )
    return at + off * ((after - before) + off * (after - 2 * at + before)) / 2


def _as_fitted(column: pd.Series, levels: list[Any]) -> pd.Series:
    def key(level: Any) -> str:
        return columns.as_number(level).casefold()

    known = {key(level): level for level in levels}
    spelled = {}
    for value in column.dropna().unique():
        if value not in levels and key(value) not in known:
            raise InputError(
                f"{column.name} has a level that was not in the fit: {columns.text_of(value)!r}."
            )
        spelled[value] = levels[levels.index(value)] if value in levels else known[key(value)]
    return pd.Series(pd.Categorical([spelled.get(v) for v in column], levels), column.index)

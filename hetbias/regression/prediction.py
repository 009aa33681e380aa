"""The risks that a fitted model gives to new rows."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hetbias.arrays import FloatArray
from hetbias.checks import InputError
from hetbias.estimation.inference import Inference
from hetbias.inputs import columns
from hetbias.inputs.dataset import Dataset
from hetbias.inputs.reading import read
from hetbias.theory.marginal import marginal_log_odds, marginal_slope

_NUDGE = 1e-3


def new_rows(data: Dataset, new: object, groups: list[str]) -> pd.DataFrame:
    """The model's columns of `new`, with categories spelled as they were in the fit."""
    for factor in data.parsed.pooled:
        raise InputError(
            f"{factor} may depend on all the rows at once, so it could mean something else in "
            "new ones. Use center() or scale(), or make it a column, and fit again."
        )
    if not isinstance(data.offset, str) and np.ndim(data.offset):
        raise InputError("To predict new rows, fit with the offset as a column's name.")
    extras = [data.offset] if isinstance(data.offset, str) else []
    names = list(dict.fromkeys([*data.parsed.covariates, *groups, *extras]))
    labels = [*groups, *filter(data.categories, data.parsed.covariates)]
    table = read(new, replace(data.wanted, names=names, labels=labels, sheet=None))
    frame = pd.DataFrame({name: table.labelled(name) for name in groups}, table.index)
    for name in [*data.parsed.covariates, *extras]:
        levels = data.categories(name) if name in data.frame else None
        if levels is None:
            frame[name] = table.quantity(name)
        else:
            frame[name] = table.covariate(name, categorical=True)
            frame[name] = as_fitted(frame[name], levels)
    return frame


def terms_and_offset(data: Dataset, frame: pd.DataFrame) -> tuple[FloatArray, Any]:
    """The model matrix of new rows, with NaN where a covariate is missing, and their offset."""
    complete = frame[data.parsed.covariates].notna().all(axis=1).to_numpy()
    x = np.full((len(frame), len(data.terms)), np.nan)
    if complete.any():
        x[complete] = data.x_of(frame[complete])
    for row in frame.index[complete & np.isnan(x).any(axis=1)] if data.not_estimable else []:
        raise InputError(
            f"Row {row} needs a combination that the fit never saw, so its risk is not estimable."
        )
    return x, frame[data.offset].to_numpy() if isinstance(data.offset, str) else data.offset or 0


def averaged(fixed: FloatArray, variance: float) -> FloatArray:
    """The log odds of each row's risk over normal effects with this `variance`; NaN stays NaN."""
    result, known = fixed.copy(), np.isfinite(fixed)
    if variance:
        result[known] = marginal_log_odds(fixed[known], variance)
    return result


def margins(
    errors: Inference, x: FloatArray, fixed: FloatArray, sigmas: FloatArray, alpha: float
) -> FloatArray:
    """Half the width of an interval for each of `averaged`, over effects with these `sigmas`."""
    variance, known = float(sigmas @ sigmas), np.isfinite(fixed)
    slope, by_variance = np.ones(len(fixed)), np.zeros(len(fixed))
    if variance:
        slope[known] = marginal_slope(fixed[known], variance)
        ends = [
            marginal_log_odds(fixed[known], variance * (1 + side)) for side in (-_NUDGE, _NUDGE)
        ]
        by_variance[known] = (ends[1] - ends[0]) / (2 * _NUDGE * variance)
    gradients = np.hstack([slope[:, None] * x, 2 * by_variance[:, None] * sigmas])
    return errors.margins(gradients, alpha)


def as_fitted(column: pd.Series, levels: list[Any]) -> pd.Series:
    """A column of categories, spelled as the fit's `levels` are."""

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

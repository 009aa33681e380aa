"""The log odds that a fitted model gives to new rows."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hetbias.arrays import FloatArray
from hetbias.checks import InputError
from hetbias.inputs import columns
from hetbias.inputs.dataset import Dataset
from hetbias.inputs.reading import read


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
            frame[name] = _as_fitted(frame[name], levels)
    return frame


def log_odds(data: Dataset, frame: pd.DataFrame, beta: FloatArray) -> FloatArray:
    """The fixed part of the model for each row; NaN where a covariate is missing."""
    complete = frame[data.parsed.covariates].notna().all(axis=1).to_numpy()
    result = np.full(len(frame), np.nan)
    if complete.any():
        result[complete] = data.x_of(frame[complete]) @ beta
    for row in frame.index[complete & np.isnan(result)] if data.not_estimable else []:
        raise InputError(
            f"Row {row} needs a combination that the fit never saw, so its risk is not estimable."
        )
    return result + (
        frame[data.offset].to_numpy() if isinstance(data.offset, str) else data.offset or 0
    )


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

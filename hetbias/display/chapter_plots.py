"""Plots that several chapters share."""

from typing import Any

import numpy as np
import pandas as pd

from hetbias.display import style
from hetbias.display.words import plain


def by_model(
    axes: Any, rows: pd.DataFrame, x: str, measure: str, scale: float = 1, **options: Any
) -> None:
    """A line a model through `measure` against column `x`, with two Monte Carlo errors."""
    for model, part in rows.groupby("model", sort=False):
        value, error = scale * part[measure], 2 * scale * part[f"{measure}_mcse"]
        axes.errorbar(part[x], value, error, elinewidth=1, **style.MODEL_STYLES[model] | options)


def by_split(
    axes: Any, rows: pd.DataFrame, measure: str, title: str, scale: float = 1, **options: Any
) -> None:
    """`by_model` across designs that differ in how the variance is split between levels."""
    by_model(axes, rows, "design", measure, scale, **options)
    splits = rows.drop_duplicates("design")
    splits = splits.iloc[:: int(np.ceil(len(splits) / 7))]
    pairs = zip(splits.variance1, splits.variance2, strict=True)
    axes.set_xticks(
        splits.design, [f"{plain(one)}\n{plain(two)}" for one, two in pairs], fontsize=8
    )
    axes.set(title=title, xlabel="σ₁² above, σ₂² below")

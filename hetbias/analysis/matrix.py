"""The model matrix of a formula."""

import math
import warnings
from typing import Any

import numpy as np
import pandas as pd
from formulaic import Formula, ModelSpec
from formulaic.errors import DataMismatchWarning, FormulaicError

from hetbias.analysis.formula import Parsed, columns_of
from hetbias.arrays import FloatArray
from hetbias.checks import InputError

MAX_TERMS = 300
MAX_CELLS = 100_000_000


def build(formula: Parsed, frame: pd.DataFrame) -> tuple[FloatArray, ModelSpec]:
    """The matrix, and formulaic's recipe for making it again from new rows."""
    levels = {
        name: frame[name].nunique()
        for name in formula.covariates
        if name in formula.categorical or frame[name].dtype == "category"
    }
    for name, count in levels.items():
        if count == 1:
            raise InputError(f"{name} is {frame[name].iloc[0]!r} in every row used. Leave it out.")

    def width(term: Any) -> int:
        return math.prod(levels.get(n, 2) - 1 for f in term.factors for n in columns_of(f))

    widest = max(formula.terms, key=width)
    _check_size(len(frame), sum(map(width, formula.terms)), widest)
    x, spec = evaluate(formula.terms, frame)
    _check_size(len(x), x.shape[1], widest)
    if not np.isfinite(x).all():
        row, term = np.argwhere(~np.isfinite(x))[0]
        raise InputError(f"{spec.column_names[term]} is {x[row, term]} in row {frame.index[row]}.")
    return x, spec


def evaluate(recipe: Formula | ModelSpec, frame: pd.DataFrame) -> tuple[FloatArray, ModelSpec]:
    options = {} if isinstance(recipe, ModelSpec) else {"output": "numpy", "na_action": "ignore"}
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            # formulaic would count a level that it does not know as the reference.
            warnings.simplefilter("error", DataMismatchWarning)
            matrix = recipe.get_model_matrix(frame.reset_index(drop=True), context={}, **options)
        return np.asarray(matrix, dtype=float), matrix.model_spec
    except DataMismatchWarning as error:
        raise InputError(f"A row has a level that the model lacks. {error}") from None
    except (FormulaicError, ValueError, TypeError) as error:
        raise InputError(
            f"Cannot evaluate the formula: {str(error).splitlines()[0]} Formulas take Python's "
            "forms, such as C(site), np.sqrt(dose) and I(age**2)."
        ) from None


def _check_size(rows: int, terms: int, widest: object) -> None:
    if terms > MAX_TERMS:
        raise InputError(
            f"The formula makes {terms:,} terms, most from {widest}; the limit is {MAX_TERMS}. "
            "A column of ids belongs in groups."
        )
    if rows * terms > MAX_CELLS:
        raise InputError(f"Rows × terms is {rows * terms:,}; the limit is {MAX_CELLS:,}.")

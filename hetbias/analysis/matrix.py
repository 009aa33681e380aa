"""The model matrix of a formula."""

import math
import warnings
from functools import cached_property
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


class ModelMatrix:
    """The matrix `x` of some covariates, and the names of its columns, `terms`."""

    def __init__(self, formula: Parsed, covariates: dict[str, Any], index: pd.Index) -> None:
        self._formula, self._covariates, self._index = formula, covariates, index
        levels = {
            name: len(pd.unique(values))
            for name, values in covariates.items()
            if name in formula.categorical or isinstance(values, pd.Categorical)
        }
        for name, count in levels.items():
            if count == 1:
                raise InputError(
                    f"{name} is {covariates[name][0]!r} in every row used. Leave it out."
                )

        def width(term: Any) -> int:
            return math.prod(levels.get(n, 2) - 1 for f in term.factors for n in columns_of(f))

        widest = max(formula.terms, key=width)
        _check_size(len(index), sum(map(width, formula.terms)), widest)
        self.plain = bool(formula.plain) and not levels
        if not self.plain:
            self.x, self.spec = evaluate(formula.terms, self.frame)
            self.terms, self._covariates = list(self.spec.column_names), {}
            _check_size(len(index), len(self.terms), widest)
            if not np.isfinite(self.x).all():
                row, term = np.argwhere(~np.isfinite(self.x))[0]
                raise InputError(f"{self.terms[term]} is {self.x[row, term]} in row {index[row]}.")
        else:  # columns of numbers are their own matrix, and formulaic would double a small fit
            self.terms, ones = formula.plain, np.ones(len(index))
            self.x = np.array([covariates.get(term, ones) for term in self.terms]).T
            self._covariates = {name: self.x[:, self.terms.index(name)] for name in covariates}

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The covariates, safe from later changes to the user's own frame."""
        return pd.DataFrame(self._covariates, self._index, copy=not self.plain)

    @cached_property
    def spec(self) -> ModelSpec:
        """formulaic's recipe for making the matrix again from new rows."""
        return evaluate(self._formula.terms, self.frame.head(1))[1]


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

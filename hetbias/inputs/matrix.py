"""The model matrix of a formula."""

import ast
import math
import warnings
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from formulaic import Formula, ModelSpec
from formulaic.errors import DataMismatchWarning, FormulaicError
from formulaic.utils.stateful_transforms import stateful_eval

from hetbias.arrays import FloatArray
from hetbias.checks import InputError
from hetbias.inputs import expressions
from hetbias.inputs.formula import Parsed

MAX_TERMS = 300
MAX_CELLS = 100_000_000
_MAX_COPIES = 1_000_000


class ModelMatrix:
    """The matrix `x` of some covariates, and the names of its columns, `terms`."""

    def __init__(
        self,
        formula: Parsed,
        covariates: dict[str, Any],
        index: pd.Index,
        copies: FloatArray | None,
        learnt: dict[str, Any] | None = None,
    ) -> None:
        """`copies` is how many rows each stands for, in a frequency table.

        `learnt` is what center() or bs() found in a larger set of rows, to be used here too.
        """
        self.formula, self._covariates, self._index = formula, covariates, index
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
            return math.prod(levels.get(n, 2) - 1 for n in formula.reads[term])

        widest = max(formula.terms, key=width)
        _check_size(len(index), sum(map(width, formula.terms)), widest)
        self.plain = bool(formula.plain) and not levels
        if not self.plain:
            recipe = formula.terms if copies is None else self._learnt_from(copies)
            if learnt:
                recipe = new_spec(formula.terms, learnt)
            self.x, self.spec = evaluate(recipe, self.frame)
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
        return evaluate(self.formula.terms, self.frame.head(1))[1]

    def values_of(self, node: ast.AST) -> pd.Series:
        """Part of the formula, worked out for these rows but not coded as columns."""
        context = self.spec.get_materializer(self.frame).layered_context
        state = dict(self.spec.transform_state)
        with np.errstate(all="ignore"):
            values = stateful_eval(ast.unparse(node), context, None, state, self.spec)
        return pd.Series(getattr(values, "__wrapped__", values)).reset_index(drop=True)

    def _learnt_from(self, copies: FloatArray) -> Formula | ModelSpec:
        """The recipe, with the means and knots that center() or bs() would find in every copy."""
        for factor in self.formula.pooled:
            raise InputError(
                f"{factor} may depend on all the rows, and would ignore their frequencies. Write "
                "it with plain numbers, or use center() or scale()."
            )
        stateful = list(filter(expressions.is_stateful, self.formula.factors.values()))
        if not stateful:
            return self.formula.terms
        if copies.sum() > _MAX_COPIES:
            raise InputError(
                f"{ast.unparse(stateful[0])} needs frequencies that sum to at most "
                f"{_MAX_COPIES:,}. Write it with plain numbers, as in I(age - 50)."
            )
        rows = np.arange(len(copies)).repeat(copies.astype(int))
        return evaluate(self.formula.terms, self.frame.iloc[rows])[1]


def new_spec(terms: Formula, learnt: dict[str, Any], **options: Any) -> ModelSpec:
    """A recipe that finds its own levels, but takes its means and knots from `learnt`."""
    state = dict(learnt)
    return ModelSpec(terms, transform_state=state, output="numpy", na_action="ignore", **options)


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

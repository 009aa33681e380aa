"""Terms that the rows cannot estimate, because a combination of categories never occurs."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hetbias.arrays import BoolArray, FloatArray
from hetbias.estimation.sample import DEPENDENT, Sample
from hetbias.inputs import expressions
from hetbias.inputs.matrix import ModelMatrix


@dataclass(frozen=True)
class Aliases:
    """The columns that are left out of a model matrix, as combinations of those that are kept."""

    kept: BoolArray
    weights: FloatArray
    tolerance: FloatArray

    def estimable(self, x_times: Callable[[FloatArray], FloatArray]) -> BoolArray:
        """Which rows of a matrix obey the same combinations. `x_times` multiplies by it."""
        should_vanish = self.padded(-self.weights)
        should_vanish[~self.kept] = np.eye(len(self.tolerance))
        return ~np.asarray((np.abs(x_times(should_vanish)) > self.tolerance).any(axis=1))

    def padded(self, beta: FloatArray) -> FloatArray:
        """Coefficients of the kept columns, with zeros for the others."""
        padded = np.zeros((len(self.kept), *beta.shape[1:]))
        padded[self.kept] = beta
        return padded


def aliases(matrix: ModelMatrix, sample: Sample) -> Aliases | None:
    """What empty combinations make redundant, if anything."""
    interactions = [term for term in matrix.formula.terms if len(term.factors) > 1]
    kept = np.ones(len(matrix.terms), dtype=bool)
    for term in interactions:
        redundant = [i for i in matrix.spec.term_indices[term] if i in sample.dependent]
        if redundant and _lacks_a_combination(matrix, term):
            kept[redundant] = False
    if kept.all():
        return None
    triangle = sample.triangle
    length = np.linalg.norm(triangle, axis=0)
    unit = np.where(length > 0, length, 1)[kept]
    weights = np.linalg.lstsq(triangle[:, kept] / unit, triangle[:, ~kept])[0] / unit[:, None]
    return Aliases(kept, weights, 100 * DEPENDENT * length[~kept])


def _lacks_a_combination(matrix: ModelMatrix, term: Any) -> bool:
    """Among the term's categories, and its other factors that take two values."""
    discrete = pd.DataFrame()
    for factor in term.factors:
        node = matrix.formula.factors[factor.expr]
        if expressions.columns_of(node) and not expressions.is_stateful(node):
            values = matrix.values_of(node)
            if factor in matrix.spec.factor_contrasts or values.nunique() == 2:
                discrete[factor.expr] = values
    return len(discrete.columns) > 1 and len(discrete.drop_duplicates()) < math.prod(
        discrete.nunique()
    )

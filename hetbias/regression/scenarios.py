"""The rows of a fit as they would be with some covariates set to other values."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from formulaic import Formula, ModelSpec
from formulaic.parser.types import Term

from hetbias.arrays import FloatArray
from hetbias.checks import InputError, listing
from hetbias.inputs import matrix
from hetbias.inputs.dataset import Dataset
from hetbias.inputs.expressions import columns_of

Setting = Mapping[str, Any]
"""For some covariates, one value for everyone or one for each row."""

_FEW_SETTINGS = 3


class _Change:
    """The `columns` of the model matrix `x` that some settings replace."""

    def __init__(self, x: FloatArray, columns: list[int]) -> None:
        self.columns, self.terms = columns, x.shape[1]
        # If most are replaced, a copy of the others spares reading them all for every level.
        most = 2 * len(columns) > self.terms
        self.read: Any = np.delete(np.arange(self.terms), columns) if most else slice(None)
        self.x = x[:, self.read]


@dataclass(frozen=True)
class Scenario:
    """A model matrix whose changed columns are `left` @ `right`. It is never written out whole."""

    change: _Change
    left: FloatArray
    right: FloatArray

    def times(self, beta: FloatArray) -> FloatArray:
        """x @ `beta`."""
        change, unchanged = self.change, beta.copy()
        unchanged[change.columns] = 0
        return change.x @ unchanged[change.read] + self.left.dot(self.right @ beta[change.columns])

    def total(self, by_row: FloatArray) -> FloatArray:
        """`by_row` @ x."""
        change, total = self.change, np.empty(self.change.terms)
        total[change.read] = by_row @ change.x
        total[change.columns] = by_row @ self.left @ self.right
        return total


class Scenarios:
    """Columns are all those of the formula, estimable or not. Some covariates may be `held`."""

    def __init__(self, data: Dataset, held: Setting) -> None:
        self.data, self.held = data, held
        self._x = matrix.evaluate(data.spec, self.frame)[0] if held else data.matrix.x
        if held and not np.isfinite(self._x).all():
            raise InputError(f"A term is infinite or undefined at {held}.")

    @cached_property
    def frame(self) -> pd.DataFrame:
        return _assigned(self.data.frame, self.held) if self.held else self.data.frame

    @property
    def as_they_are(self) -> Scenario:
        return Scenario(_Change(self._x, []), self._x[:, :0], np.eye(0))

    def raised(self, term: str, step: float) -> Scenario:
        columns = [self.data.matrix.terms.index(term)]
        return Scenario(_Change(self._x, columns), self._x[:, columns] + step, np.eye(1))

    def under(self, settings: list[Setting]) -> Iterator[Scenario]:
        """Each of `settings`, which must all set the same covariates."""
        try:
            yield from self._under(settings)
        except InputError:
            raise InputError(
                f"The model cannot be worked out with {listing(settings[0])} changed so. A bs() "
                "spline, for one, cannot go past the ends of its data."
            ) from None

    def _under(self, settings: list[Setting]) -> Iterator[Scenario]:
        data, names = self.data, set(settings[0])
        if data.matrix.plain:
            (name,) = names
            change = _Change(self._x, [data.terms.index(name)])
            for setting in settings:
                values = np.broadcast_to(setting[name], len(self._x)).astype(float)
                yield Scenario(change, values[:, None], np.eye(1))
            return
        terms = list({term: 0 for name in names for term in data.parsed.terms_using(name)})
        spec = data.spec.subset(terms)
        change = _Change(self._x, [data.spec.column_indices[name] for name in spec.column_names])
        if (partners := self._partners(terms, settings)) is not None:
            for right in _loadings(spec, self.frame, partners, settings):
                yield Scenario(change, partners, right)
            return
        for setting in settings:
            x = matrix.evaluate(spec, _assigned(self.frame, setting))[0]
            yield Scenario(change, x, np.eye(x.shape[1]))

    def _partners(self, terms: list[Term], settings: list[Setting]) -> FloatArray | None:
        """Columns of which those of `terms` are combinations, under any of the `settings`.

        A term is a product of factors. Those that are set are the same in every row, so only the
        product of the others varies. Then many levels cost hardly more than one. None if a factor
        mixes the two kinds, or if there would be nothing to gain.
        """
        if any(map(np.ndim, settings[0].values())):
            return None
        names, factors, products = set(settings[0]), self.data.parsed.factors, []
        for term in terms:
            reads = {factor: set(columns_of(factors[factor.expr])) for factor in term.factors}
            if any(read & names and read - names for read in reads.values()):
                return None
            if others := [factor for factor, read in reads.items() if read - names]:
                products.append(Term(others))
        ones = np.ones((len(self._x), 1))
        if not products:
            return ones
        if len(settings) <= _FEW_SETTINGS:
            return None
        formula = Formula(list(dict.fromkeys(products)))
        recipe = matrix.new_spec(formula, self.data.spec.transform_state, ensure_full_rank=False)
        return np.hstack([ones, matrix.evaluate(recipe, self.frame)[0]])


def _loadings(
    spec: ModelSpec, frame: pd.DataFrame, partners: FloatArray, settings: list[Setting]
) -> FloatArray:
    """For each setting, the matrix that turns `partners` into the columns of `spec`.

    A few rows that span the partners are enough to find it.
    """
    scale = np.abs(partners).max(axis=0).clip(1e-300)
    rows = _spanning_rows(partners / scale)
    values = {name: [setting[name] for setting in settings for _ in rows] for name in settings[0]}
    examples = frame.iloc[rows * len(settings)].reset_index(drop=True)
    x = matrix.evaluate(spec, _assigned(examples, values))[0].reshape(len(settings), len(rows), -1)
    return np.linalg.pinv(partners[rows] / scale) / scale[:, None] @ x


def _spanning_rows(x: FloatArray) -> list[int]:
    """Each in turn is the row furthest from those already taken."""
    rows: list[int] = []
    for _ in range(x.shape[1]):
        squares = np.einsum("ij,ij->i", x, x)
        if squares[row := int(squares.argmax())] < 1e-20:
            break
        rows.append(row)
        x = x - np.outer(x @ x[row], x[row] / squares[row])
    return rows


def _assigned(frame: pd.DataFrame, setting: Setting) -> pd.DataFrame:
    columns = {name: pd.Series(v, frame.index, frame[name].dtype) for name, v in setting.items()}
    return frame.assign(**columns)

"""Rows of data, and their collapse into binomial cells."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hetbias.arrays import FloatArray, IntArray, run_starts

DEPENDENT = 1e-10
"""The share of a column's length that may be left once the earlier columns are taken out."""

_SAME_SPAN = 1e-6  # of a working covariate, which reaches 1
_GLANCE = 2_000
_CLEARLY_INDEPENDENT = 1e-7


@dataclass(frozen=True)
class Cells:
    """Rows with equal covariates in one unit, merged into a count. Sorted by unit.

    `events` has a column a data set. So has `trials`, unless they all share one column.
    """

    x: FloatArray
    offset: FloatArray
    trials: FloatArray
    events: FloatArray
    unit: IntArray
    kind: IntArray

    @cached_property
    def unit_trials(self) -> FloatArray:
        return np.add.reduceat(self.trials, run_starts(self.unit))


@dataclass(frozen=True)
class Sample:
    """One or more data sets that share their covariates and differ in their outcomes.

    `x` is (rows, terms), `events` is (rows, data sets), `trials` and `offset` are (rows,).
    A simulation's `trials` have columns, as in `Cells`, and are zero where a data set lacks a row.
    """

    x: FloatArray
    events: NDArray[Any]
    trials: FloatArray
    offset: FloatArray
    typical: IntArray | slice = field(default_factory=lambda: slice(None))
    """The rows that set the scale of the working covariates."""

    @property
    def datasets(self) -> int:
        return int(self.events.shape[1])

    @cached_property
    def triangle(self) -> FloatArray:
        """R in x = QR. A zero on its diagonal marks a term that earlier ones determine."""
        # Cholesky's is many times quicker, but loses twice the digits to nearly collinear terms.
        x = self.x[self.typical]
        with np.errstate(all="ignore"):
            gram = x.T @ x
            length = np.sqrt(gram.diagonal())
            cosines = gram / length / length[:, None]
        if np.isfinite(cosines).all() and np.linalg.eigvalsh(cosines)[0] > _CLEARLY_INDEPENDENT:
            return np.asarray(np.linalg.cholesky(cosines, upper=True) * length)
        return np.asarray(np.linalg.qr(x, mode="r"))

    @cached_property
    def dependent(self) -> list[int]:
        """The terms that earlier ones determine."""
        terms = self.x.shape[1]
        triangle = np.vstack([self.triangle, np.zeros((terms - len(self.triangle), terms))])
        kept = list(range(terms))
        # The diagonal is sure to show only the first, so each is taken out in turn.
        while True:
            lost = np.abs(triangle.diagonal()) <= DEPENDENT * np.linalg.norm(triangle, axis=0)
            if not lost.any():
                return [term for term in range(terms) if term not in kept]
            del kept[lost.argmax()]
            triangle = np.asarray(np.linalg.qr(np.delete(triangle, lost.argmax(), 1), mode="r"))

    @property
    def basis(self) -> FloatArray:
        """The matrix that turns working coefficients into those of `x`.

        The working covariates `x @ basis` are orthogonal and at most 1 in size, so a step of
        Newton's method means the same whether a covariate is in years or in millions.
        """
        return self._whitened[0]

    @property
    def working(self) -> FloatArray:
        """The working covariates, as (terms, rows)."""
        return self._whitened[1]

    @cached_property
    def gram(self) -> FloatArray:
        """Their sums of products, over the trials."""
        return (self.working * self.trials) @ self.working.T

    def least_squares(self, values: FloatArray) -> FloatArray:
        """The coefficients of `x` in a regression of each trial's value on it."""
        return self.basis @ np.linalg.solve(self.gram, self.working @ (self.trials * values))

    def least_squares_weights(self, contrast: FloatArray) -> FloatArray:
        """How much each row's value counts in a `contrast` of those coefficients."""
        return np.linalg.solve(self.gram, contrast @ self.basis) @ self.working * self.trials

    def restricted_to(self, smaller: "Sample") -> FloatArray | None:
        """Contrasts of the coefficients that are all zero just where `smaller` could fit as well.

        It must have the same rows. None if some of its terms are not combinations of these.
        """
        weighted = smaller.working * self.trials
        weights = np.linalg.solve(self.gram, self.working @ weighted.T)
        if np.abs(smaller.working - weights.T @ self.working).max() > _SAME_SPAN:
            return None
        beyond = np.linalg.svd(weights).U[:, len(smaller.basis) :]
        return np.linalg.solve(self.basis.T, beyond).T

    @cached_property
    def _whitened(self) -> tuple[FloatArray, FloatArray]:
        """The basis, and the working covariates as (terms, rows)."""
        orthonormal = np.linalg.inv(self.triangle)
        working = orthonormal.T @ self.x.T
        typical = working[:, self.typical]
        scale = 1 / np.maximum(typical.max(axis=1), -typical.min(axis=1))
        working *= scale[:, None]
        return orthonormal * scale, working

    @cached_property
    def constant(self) -> FloatArray:
        """The working coefficients that come closest to adding 1 to every log odds."""
        working = self.working[:, self.typical]
        return working.sum(axis=1) / np.einsum("pn,pn->p", working, working)

    @cached_property
    def _kind(self) -> IntArray:
        """Labels that only rows with equal covariates share."""
        columns = [*self.x.T, self.offset]
        # If the first rows hardly repeat, a covariate is continuous and sorting would gain nothing.
        first = label_rows([column[:_GLANCE] for column in columns])
        if first.max() > 0.9 * _GLANCE:
            return np.arange(len(self.x))
        return first if len(first) == len(self.x) else label_rows(columns)

    def collapse(self, unit: IntArray) -> Cells:
        """The cells of each unit, in working covariates."""
        working, trials = self.working, self.trials.reshape(len(unit), -1)
        key = unit * (self._kind.max() + 1) + self._kind
        if (key[1:] > key[:-1]).all():
            events = np.asarray(self.events, dtype=float)
            return Cells(working.T, self.offset, trials, events, unit, self._kind)
        order = np.argsort(key)
        starts = run_starts(key[order])
        first = order[starts]
        return Cells(
            x=working.take(first, axis=1).T,
            offset=self.offset[first],
            trials=_sum_runs(trials, order, starts),
            events=_sum_runs(self.events, order, starts),
            unit=unit[first],
            kind=self._kind[first],
        )


def label_rows(columns: list[NDArray[Any]]) -> IntArray:
    """Labels from 0 such that rows with the same label are equal in every column."""
    # Sorting by one arbitrary projection brings equal rows together far sooner than lexsort.
    order = np.argsort(sum(column * np.sin(i + 1) for i, column in enumerate(columns)))
    differs = np.zeros(len(order), dtype=bool)
    for column in columns:
        ordered = column[order]
        differs[1:] |= ordered[1:] != ordered[:-1]
    labels = np.empty(len(order), dtype=np.int64)
    labels[order] = np.cumsum(differs)
    return labels


def _sum_runs(values: NDArray[Any], order: IntArray, starts: IntArray) -> FloatArray:
    ordered = values.take(order, axis=0)
    lengths = np.diff(starts, append=len(order))
    if lengths.min() == lengths.max():  # a balanced design: reduceat is many times slower
        return ordered.reshape(len(starts), lengths[0], -1).sum(axis=1, dtype=float)
    return np.add.reduceat(ordered, starts, dtype=float)

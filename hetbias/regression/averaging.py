"""Risks averaged over the random effects, for each row and for whole populations."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from hetbias.arrays import FloatArray, logit
from hetbias.checks import InputError
from hetbias.estimation.models import Fit
from hetbias.inputs import matrix
from hetbias.inputs.dataset import Dataset
from hetbias.regression import contrasts
from hetbias.theory.marginal import marginal_risk

_GRID_STEP = 0.004

Risk = tuple[float, FloatArray]


def average_risk(fixed: FloatArray, variance: float) -> FloatArray:
    """The marginal risk of each row; NaN stays NaN."""
    risk, known = np.full(len(fixed), np.nan), np.isfinite(fixed)
    risk[known] = _risk_curve(fixed[known], variance)[0]
    return risk


def marginal_effects(
    data: Dataset, fit: Fit, margin: Callable[[FloatArray], float]
) -> pd.DataFrame:
    """For each covariate, the population with one value for everyone against another.

    Risks are averaged over the random effects and the other covariates as observed. Intervals
    are by the delta method, on the log scale for the ratios: `margin` gives the half-width for a
    quantity from its gradient in the coefficients and σs. A contrast that would put anyone in a
    combination that is not estimable is NaN.
    """
    rows, population = [], _Population(data, fit.estimate[:, 0])
    for variable, contrast, (risk0, slope0), (risk1, slope1) in population.contrasts():
        measures = {
            "odds_ratio": (
                logit(risk1) - logit(risk0),
                slope1 / (risk1 * (1 - risk1)) - slope0 / (risk0 * (1 - risk0)),
            ),
            "risk_ratio": (np.log(risk1 / risk0), slope1 / risk1 - slope0 / risk0),
            "risk_difference": (risk1 - risk0, slope1 - slope0),
        }
        row = {"variable": variable, "contrast": contrast, "risk0": risk0, "risk1": risk1}
        for measure, (value, slope) in measures.items():
            reach = np.nan if np.isnan(value) else margin(slope)
            limits = np.array([value, value - reach, value + reach])
            is_ratio = measure != "risk_difference"
            limits = np.exp(limits.clip(max=700)) if is_ratio else limits.clip(-1, 1)
            row |= dict(zip([measure, f"{measure}_lower", f"{measure}_upper"], limits, strict=True))
        rows.append(row)
    return pd.DataFrame(rows)


class _Population:
    """The mean risk of the rows fitted, with its gradient, as they are or with a covariate set."""

    def __init__(self, data: Dataset, estimate: FloatArray) -> None:
        self._data, sample = data, data.sample
        self._beta, self._sigmas = np.split(estimate, [len(data.terms)])
        self._fixed = sample.x @ self._beta + sample.offset
        self._weight = sample.trials / sample.trials.sum()

    def contrasts(self) -> Iterator[tuple[str, str, Risk, Risk]]:
        """What is varied, how, and the risks before and after."""
        data, varied = self._data, set()
        for name in data.parsed.covariates:
            if data.parsed.shares_a_pooled_term(name):
                continue
            variable, settings = contrasts.settings(data, name)
            if variable in varied:
                continue
            varied.add(variable)
            if settings:
                (first, reference), *others = ((k, self._with(v)) for k, v in settings.items())
                yield from ((variable, f"{k} vs {first}", reference, risk) for k, risk in others)
                continue
            try:
                raised = self._with({name: data.frame[name].to_numpy() + 1})
            except InputError:  # a spline cannot go past its data
                continue
            if 0 < raised[0] < 1:
                yield name, "+1", self._as_observed, raised

    @cached_property
    def _as_observed(self) -> Risk:
        return self._risk([], np.empty((1, 0)))

    def _with(self, values: dict[str, Any]) -> Risk:
        """With these covariates set to one value for everyone, or to one each."""
        data = self._data
        if data.matrix.plain:
            ((name, value),) = values.items()
            return self._risk([data.terms.index(name)], np.reshape(value, (-1, 1)))
        involved: dict[Any, set[str]] = {}
        for name in values:
            involved |= data.parsed.terms_using(name)
        # Where no term mixes these covariates with another, one row stands for all.
        alone = all(read <= values.keys() for read in involved.values())
        uniform = alone and not data.aliases and not any(map(np.ndim, values.values()))
        frame = data.frame.head(1) if uniform else data.frame
        frame = frame.assign(
            **{n: pd.Series(v, frame.index, frame[n].dtype) for n, v in values.items()}
        )
        if data.aliases:  # whether a row is estimable depends on all its terms
            return self._risk(list(range(len(data.terms))), data.x_of(frame))
        spec = data.spec.subset(list(involved))
        x = matrix.evaluate(spec, frame)[0]
        return self._risk([data.terms.index(term) for term in spec.column_names], x)

    def _risk(self, changed: list[int], x: FloatArray) -> Risk:
        """With `x` in place of the terms at the positions `changed`."""
        observed, weight = self._data.sample.x, self._weight
        fixed = self._fixed + (x - observed[:, changed]).dot(self._beta[changed])
        if not np.isfinite(fixed).all():
            return np.nan, np.full(len(self._beta) + len(self._sigmas), np.nan)
        risk, slope, bend = _risk_curve(fixed, float(self._sigmas @ self._sigmas))
        by_row = weight * slope
        by_beta = by_row @ observed
        by_beta[changed] = by_row @ x if len(x) > 1 else by_row.sum() * x[0]
        # The risk's derivative in the variance is half its second derivative in the log odds.
        return float(weight @ risk), np.concatenate([by_beta, self._sigmas * (weight @ bend)])


def _risk_curve(fixed: FloatArray, variance: float) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The marginal risk at each of `fixed` and its first two derivatives, from parabolas.

    Many rows share the parabolas of one fine table.
    """
    tabulated = len(fixed) > 0 and len(fixed) > np.ptp(fixed) / _GRID_STEP / 3
    if tabulated:
        lowest = fixed.min()
        nearest = ((fixed - lowest) / _GRID_STEP + 0.5).astype(int)
        table = marginal_risk(lowest + _GRID_STEP * np.arange(-1, nearest.max() + 2), variance)
        before, at, after = table[:-2], table[1:-1], table[2:]
    else:
        before, at, after = marginal_risk(fixed + _GRID_STEP * np.array([[-1], [0], [1]]), variance)
    slope, bend = (after - before) / (2 * _GRID_STEP), (after - 2 * at + before) / _GRID_STEP**2
    if not tabulated:
        return at, slope, bend
    at, slope, bend = at.take(nearest), slope.take(nearest), bend.take(nearest)
    off = fixed - lowest - _GRID_STEP * nearest
    return at + off * (slope + off * bend / 2), slope + off * bend, bend

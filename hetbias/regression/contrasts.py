"""The values of a covariate that an effect compares."""

import ast
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from hetbias import checks
from hetbias.arrays import FloatArray
from hetbias.checks import InputError
from hetbias.inputs.columns import text_of
from hetbias.inputs.dataset import Dataset
from hetbias.inputs.expressions import columns_of, is_stateful
from hetbias.regression.averaging import Effect, Population
from hetbias.regression.prediction import as_fitted
from hetbias.regression.scenarios import Scenario, Scenarios, Setting

_NARROW = 0.5
"""A standard deviation below which a step of 1 would take most rows far outside the data."""


@dataclass(frozen=True)
class Contrasts:
    """One variable's reference, and the values that are set against it."""

    variable: str
    covariates: list[str]
    """Those that are set. A threshold may have several."""
    labels: list[str]
    scenarios: Callable[[Scenarios], Iterator[Scenario]]
    """The reference, then one for each label."""
    step: float | None = None
    """How far it is raised, if it is a quantity."""

    def effects(self, scenarios: Scenarios, estimate: FloatArray) -> Iterator[Effect]:
        """One for each label, in a fit with this `estimate`."""
        populations = (Population(scenarios.data, estimate, s) for s in self.scenarios(scenarios))
        reference = next(populations)
        return (Effect(reference, each, self.step or 1) for each in populations)


def of_covariate(data: Dataset, name: str) -> Contrasts:
    """A category or a threshold against its reference, 1 against 0, or any other raised by 1."""
    if steps := data.parsed.steps(name):
        return _levels(", ".join(map(ast.unparse, steps)), _of_steps(data, name, steps))
    levels = data.categories(name)
    if levels is None and np.isin(data.frame[name], [0, 1]).all():
        levels = [0, 1]
    if levels is None:
        return _raised(name, 1)
    return _levels(name, {str(level): {name: level} for level in levels})


def of_values(data: Dataset, name: str, values: Any) -> Contrasts:
    """The second of two `values` against the first."""
    if isinstance(values, str | Mapping) or np.shape(np.array(values, dtype=object)) != (2,):
        raise InputError(f"A contrast needs two values of {name}, as in {{{name!r}: (10, 20)}}.")
    settings = [checked(data, {name: value}) for value in values]
    if settings[0] == settings[1]:
        raise InputError(f"A contrast needs two different values of {name}.")
    return _levels(name, {text_of(setting[name]): setting for setting in settings})


def of_exposure(data: Dataset, exposure: str) -> Contrasts:
    """For a covariate, or one of the model's terms. A quantity's effect is for each unit of it."""
    choices = [*data.parsed.covariates, *filter(lambda term: term != "Intercept", data.terms)]
    if not choices:
        raise InputError(f"The model {data.formula!r} has no exposure.")
    if checks.choice("exposure", exposure, dict.fromkeys(choices)) not in data.parsed.covariates:
        return _of_term(data, exposure)
    _check_settable(data, exposure)
    contrasts = of_covariate(data, exposure)
    if contrasts.step:
        return _raised(exposure, _step(data.frame[exposure].to_numpy(), data))
    return contrasts


def checked(data: Dataset, setting: Any) -> Setting:
    """The user's value for each of some covariates, spelled as in the fit."""
    if not isinstance(setting, Mapping):
        raise InputError(f'at must be like {{"month": 12}}, not {setting!r}.')
    values = {}
    for name, value in setting.items():
        _check_settable(data, checks.choice("covariate", name, data.parsed.covariates))
        if np.ndim(value) or pd.isna(value):
            raise InputError(f"{name} must be one value, not {value!r}.")
        value = int(value) if isinstance(value, bool | np.bool_) else value
        if levels := data.categories(name):
            values[name] = as_fitted(pd.Series([value], name=name), levels).iloc[0]
        else:
            values[name] = checks.single(name, checks.finite_numbers(name, value))
    return values


def _check_settable(data: Dataset, name: str) -> None:
    if data.parsed.shares_a_pooled_term(name):
        raise InputError(
            f"{name} is in a term that may depend on all the rows at once, so it cannot be set to "
            "another value. Use center() or scale(), or make that term a column."
        )


def _levels(variable: str, settings: dict[str, Any]) -> Contrasts:
    (reference, *others), values = settings, list(settings.values())
    labels = [f"{level} vs {reference}" for level in others]
    return Contrasts(variable, [*values[0]], labels, lambda scenarios: scenarios.under(values))


def _raised(name: str, step: float) -> Contrasts:
    def build(scenarios: Scenarios) -> Iterator[Scenario]:
        yield scenarios.as_they_are
        yield from scenarios.under([{name: scenarios.frame[name].to_numpy() + step}])

    return Contrasts(name, [name], ["+1"], build, step)


def _step(values: FloatArray, data: Dataset) -> float:
    sd = float(np.sqrt(data.weights @ (values - data.weights @ values) ** 2))
    return sd if 0 < sd < _NARROW else 1


def _of_steps(data: Dataset, name: str, steps: list[ast.AST]) -> dict[str, Setting]:
    """The model sees only which side of a threshold a row is on, so any row stands for its side."""
    states = pd.DataFrame({i: data.matrix.values_of(step) for i, step in enumerate(steps)})
    examples = states.drop_duplicates().sort_values(list(states))
    rows = {", ".join(map(str, state)): row for row, *state in examples.itertuples()}
    names = [column for step in steps for column in columns_of(step)]
    return {
        level: {column: data.frame[column].iloc[rows[level]] for column in names}
        for level in data.reference_first(name, list(rows))
    }


def _of_term(data: Dataset, column: str) -> Contrasts:
    """One level of a category, a threshold, or a term such as np.log(dose) that stands alone."""
    position = data.matrix.terms.index(column)
    term = next(term for term, columns in data.spec.term_indices.items() if position in columns)
    name = data.parsed.reads[term][0]
    factors = [data.parsed.factors[factor.expr] for factor in term.factors]
    if len(factors) == 1 and not data.parsed.shares_a_pooled_term(name):
        contrasts = of_covariate(data, name)
        if contrasts.variable == column:
            return contrasts
        level = column.partition("[T.")[2].removesuffix("]")  # B, in site[T.B]
        for i, label in enumerate(contrasts.labels, start=1):
            if label.startswith(f"{level} vs "):
                return replace(contrasts, labels=[label], scenarios=_only(contrasts, i))
    users = {user for name in data.parsed.reads[term] for user in data.parsed.terms_using(name)}
    if len(users) > 1 or len(data.spec.term_indices[term]) > 1 or any(map(is_stateful, factors)):
        raise InputError(f"{column} does not have an effect of its own. Name a covariate: {name}.")
    step = _step(data.matrix.x[:, position], data)

    def build(scenarios: Scenarios) -> Iterator[Scenario]:
        yield scenarios.as_they_are
        yield scenarios.raised(checks.choice("term", column, scenarios.data.matrix.terms), step)

    return Contrasts(column, [], ["+1"], build, step)


def _only(contrasts: Contrasts, position: int) -> Callable[[Scenarios], Iterator[Scenario]]:
    def build(scenarios: Scenarios) -> Iterator[Scenario]:
        return (each for i, each in enumerate(contrasts.scenarios(scenarios)) if i in (0, position))

    return build

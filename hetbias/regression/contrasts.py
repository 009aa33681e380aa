"""The values of a covariate that an effect compares."""

import ast
import math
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
from hetbias.inputs.expressions import columns_of
from hetbias.regression.averaging import Effect, Population
from hetbias.regression.prediction import as_fitted
from hetbias.regression.scenarios import Scenario, Scenarios, Setting

_USUAL_SD = 0.5, 100
"""Below this range a step of 1 would take most rows far outside the data. Above it, the odds ratio
of such a step is too near 1 to read."""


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
        return (Effect(reference, each) for each in populations)

    def estimable_effects(self, data: Dataset, estimate: FloatArray) -> Iterator[Effect]:
        """`effects` in the rows as they are. Raises InputError at one that the fit cannot give."""
        effects = self.effects(Scenarios(data, {}), estimate)
        for label, effect in zip(self.labels, effects, strict=True):
            if not np.isfinite(effect.marginal("odds_ratio").value):
                cause = "a combination that never occurs" if data.aliases else "an extreme value"
                raise InputError(
                    f"In {data.formula!r}, the effect of {self.variable}: {label} needs {cause}."
                )
            yield effect


def of_covariate(data: Dataset, name: str) -> Contrasts:
    """A category or a threshold against its reference, two codes against each other, or else +1."""
    if steps := data.parsed.steps(name):
        return _levels(", ".join(map(ast.unparse, steps)), _of_steps(data, name, steps))
    levels = data.categories(name)
    if levels is None:
        values = data.frame[name].to_numpy()
        high = values.max()
        if high % 1 == 0 and ((values == high) | (values == high - 1)).all():
            levels = [int(high) - 1, int(high)]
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


def of_exposure(data: Dataset, exposure: str | None) -> Contrasts:
    """For a covariate, or one of the model's terms."""
    exposure = exposure_named([data], exposure)
    if exposure not in data.parsed.covariates:
        return _of_term(data, exposure)
    _check_settable(data, exposure)
    contrasts = of_covariate(data, exposure)
    if contrasts.step:
        return _raised(exposure, _step(data.frame[exposure].to_numpy(), data))
    return contrasts


def exposure_named(models: list[Dataset], typed: str | None) -> str:
    """The covariate or term that was `typed`, with any spacing; by default the first covariate."""
    names = [name for data in models for name in [*data.parsed.covariates, *data.terms]]
    names = [name for name in names if name != "Intercept"]
    if not names:
        raise InputError(f"The model {models[0].formula!r} has no exposure.")
    if typed is None or typed in names:
        return typed or names[0]
    alike = (name for name in names if "".join(name.split()) == "".join(str(typed).split()))
    return checks.choice("exposure", next(alike, typed), dict.fromkeys(names))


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

    return Contrasts(name, [name], [f"+{step:,.10g}"], build, step)


def _step(values: FloatArray, data: Dataset) -> float:
    """1, or for a quantity in awkward units the power of ten next below its standard deviation."""
    sd = float(np.sqrt(data.weights @ (values - data.weights @ values) ** 2))
    usual = not sd or _USUAL_SD[0] <= sd <= _USUAL_SD[1]
    return 1 if usual else 10.0 ** math.floor(math.log10(sd))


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
    if len(users) > 1 or len(data.spec.term_indices[term]) > 1:
        raise InputError(f"{column} does not have an effect of its own. Name a covariate: {name}.")
    step = _step(data.matrix.x[:, position], data)

    def build(scenarios: Scenarios) -> Iterator[Scenario]:
        yield scenarios.as_they_are
        yield scenarios.raised(checks.choice("term", column, scenarios.data.matrix.terms), step)

    return Contrasts(column, [], [f"+{step:,.10g}"], build, step)


def _only(contrasts: Contrasts, position: int) -> Callable[[Scenarios], Iterator[Scenario]]:
    def build(scenarios: Scenarios) -> Iterator[Scenario]:
        return (each for i, each in enumerate(contrasts.scenarios(scenarios)) if i in (0, position))

    return build

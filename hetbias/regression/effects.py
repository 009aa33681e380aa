"""Marginal effects: the population with one value of a covariate for everyone, against another."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from hetbias.arrays import FloatArray
from hetbias.checks import InputError
from hetbias.estimation.inference import Inference
from hetbias.inputs.dataset import Dataset
from hetbias.regression import contrasts
from hetbias.regression.averaging import SCALES, Effect
from hetbias.regression.scenarios import Scenarios

_Compared = tuple[str, str, Effect]
"""What is varied, how, and to what effect."""


def marginal_effects(
    data: Dataset, errors: Inference, alpha: float, at: Any, contrast: Any
) -> pd.DataFrame:
    """Intervals are by the delta method, on the log scale for the ratios.

    A contrast that would put anyone in a combination that is not estimable is NaN.
    """
    held = contrasts.checked(data, {} if at is None else at)
    scenarios, estimate = Scenarios(data, held), errors.fit.estimate[:, 0]
    if contrast is None:
        compared = _every_covariate(scenarios, estimate)
    else:
        compared = _chosen(scenarios, estimate, contrast)
    rows, values, gradients = [], [], []
    for variable, label, effect in compared:
        rows.append((variable, label, effect.before.risk.value, effect.after.risk.value))
        for estimand in map(effect.marginal, SCALES):
            values.append(estimand.value)
            gradients.append(estimand.gradient)
    reach = errors.margins(np.reshape(gradients, (-1, len(estimate))), alpha)
    limits = np.array([values, values - reach, values + reach])
    table = pd.DataFrame(rows, columns=["variable", "contrast", "risk0", "risk1"])
    for i, measure in enumerate(SCALES):
        own = limits[:, i :: len(SCALES)]
        own = own.clip(-1, 1) if measure == "risk_difference" else np.exp(own.clip(max=700))
        table[[measure, f"{measure}_lower", f"{measure}_upper"]] = own.T
    return table


def _every_covariate(scenarios: Scenarios, estimate: FloatArray) -> Iterator[_Compared]:
    """All that are not held, and that can be set to another value."""
    data, varied = scenarios.data, set()
    for name in data.parsed.covariates:
        if name in scenarios.held or data.parsed.shares_a_pooled_term(name):
            continue
        each = contrasts.of_covariate(data, name)
        if each.variable in varied:
            continue
        varied.add(each.variable)
        try:
            for label, effect in zip(each.labels, each.effects(scenarios, estimate), strict=True):
                if not each.step or 0 < effect.after.risk.value < 1:
                    yield each.variable, label, effect
        except InputError:  # a spline cannot go past its data
            if not each.step:
                raise


def _chosen(scenarios: Scenarios, estimate: FloatArray, contrast: Any) -> Iterator[_Compared]:
    if not isinstance(contrast, Mapping):
        raise InputError(f'contrast must be like {{"dose": (10, 20)}}, not {contrast!r}.')
    for name, values in contrast.items():
        if name in scenarios.held:
            raise InputError(f"{name} cannot be both held with at= and varied with contrast=.")
        each = contrasts.of_values(scenarios.data, name, values)
        effect = next(each.effects(scenarios, estimate))
        risks = effect.before.risk.value, effect.after.risk.value
        if np.isnan(risks).any() and not scenarios.data.aliases:
            raise InputError(f"A term is infinite or undefined at one of {name} = {values}.")
        yield name, each.labels[0], effect

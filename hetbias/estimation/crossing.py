"""Telling ids that merely restart in each outer group from groups that are crossed."""

import numpy as np

from hetbias.arrays import FloatArray, IntArray, expit
from hetbias.estimation.models import Fit

CLEAR_EVIDENCE = 4.0
"""A normal deviate that is exceeded 3 times in 100,000."""


def look_crossed(logistic: Fit, unit: IntArray, outer: IntArray, inner_id: IntArray) -> bool:
    """Whether inner ids carry an effect that no term explains.

    `unit` is each row's inner group. Each of those has its `outer` group and its own `inner_id`.
    """
    return shared_effect(inner_effects(logistic, unit, outer), outer, inner_id) > CLEAR_EVIDENCE


def inner_effects(logistic: Fit, unit: IntArray, outer: IntArray) -> FloatArray:
    """Each inner group's weighted residual, once its outer group and covariates have had their say.

    The covariates are fitted again within outer groups, with a curve in the risk. Wherever a
    covariate follows the ids, the error in its coefficient would otherwise pass for their effect,
    and so would the bend that a large outer effect gives to its slope.
    """
    sample = logistic.sample
    risk = expit(sample.x @ logistic.estimate[:, 0] + sample.offset)
    by_row = (sample.trials * risk * (1 - risk)).clip(1e-12)
    variance = np.bincount(unit, by_row)
    weight = variance / (1 + variance)  # so that no large group outweighs the rest

    def centred(values: FloatArray) -> FloatArray:
        mean = np.bincount(unit, values) / variance
        return mean - (np.bincount(outer, weight * mean) / np.bincount(outer, weight))[outer]

    deviation = centred(sample.events[:, 0] - sample.trials * risk)
    bend = risk / risk.max()
    columns = [*sample.working, bend, bend**2]
    x = np.array([centred(by_row * column) for column in columns])
    gram = (x * weight) @ x.T + 1e-12 * weight.sum() * np.eye(len(x))  # centring can leave zeros
    return weight * (deviation - np.linalg.solve(gram, x @ (weight * deviation)) @ x)


def shared_effect(effect: FloatArray, outer: IntArray, inner_id: IntArray) -> float:
    """How strongly inner groups with the same id resemble each other, as a normal deviate.

    If ids merely restart, an id's effects come from independent outer groups, so the square of
    their sum exceeds the sum of their squares by nothing on average. The variance of that excess is
    taken from the effects themselves, so that a few chance coincidences of a rare outcome never
    look decisive. Its skewness is that of a χ².
    """
    size = np.bincount(outer)[outer]
    telling = (size > 1) & (np.bincount(inner_id)[inner_id] > 1)
    effect, size, inner_id = effect[telling], size[telling], inner_id[telling]
    excess = (np.bincount(inner_id, effect) ** 2).sum() - effect @ effect
    # Centring ties an outer group's residuals together, which makes the excess vary more.
    square = effect**2 * np.sqrt(size / (size - 1))
    by_id = np.bincount(inner_id, square)
    excess_variance = 2 * (by_id @ by_id - square @ square)
    if excess <= 0 or excess_variance <= 0:
        return 0.0
    df = max((by_id**2).sum() ** 3 / (by_id**3).sum() ** 2 - 1, 1)
    chi_square = df + excess * np.sqrt(2 * df / excess_variance)
    spread = 2 / (9 * df)  # Wilson and Hilferty's cube root
    return float((np.cbrt(chi_square / df) - 1 + spread) / np.sqrt(spread))

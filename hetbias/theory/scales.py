"""Four ways to state how much heterogeneity there is."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hetbias import checks
from hetbias.arrays import FloatArray

RANGES = {
    "variance": (0, checks.MAX_VARIANCE),
    "sigma": (0, checks.MAX_VARIANCE**0.5),
    "icc": (0, 0.999),
    "mor": (1, 1e6),
}
NAMES = tuple(RANGES)
DEFAULT_VARIANCES = (0, 0.25, 0.5, 1, 2, 4)
LOGISTIC_VARIANCE = np.pi**2 / 3
_MEDIAN_GAP = np.sqrt(2) * 0.6744897501960817  # the median of |z₁ − z₂|


def intraclass_correlation(variance: ArrayLike) -> FloatArray:
    """The share of a latent logistic response's variance that the heterogeneity makes up."""
    return 1 - LOGISTIC_VARIANCE / np.add(variance, LOGISTIC_VARIANCE)


def median_odds_ratio(variance: ArrayLike) -> FloatArray:
    """The median odds ratio between two people who differ only in ε, the higher over the lower."""
    return np.exp(_MEDIAN_GAP * np.sqrt(variance))


def variances(amounts: Mapping[str, Any]) -> FloatArray:
    """The variances meant by whichever of `NAMES` is not None in `amounts`."""
    stated = {scale: value for scale, value in amounts.items() if value is not None}
    if len(stated) > 1:
        raise checks.InputError(f"State the heterogeneity one way, not as {' and '.join(stated)}.")
    scale, value = stated.popitem() if stated else ("variance", DEFAULT_VARIANCES)
    result = _as_variance(scale, checks.numbers(scale, value, *RANGES[scale])).ravel()
    if not result.size:
        raise checks.InputError(f"{scale} is empty; give at least one value.")
    return result


def _as_variance(scale: str, value: FloatArray) -> FloatArray:
    if scale == "sigma":
        return value**2
    if scale == "icc":
        return LOGISTIC_VARIANCE * value / (1 - value)
    if scale == "mor":
        return (np.log(value) / _MEDIAN_GAP) ** 2
    return value

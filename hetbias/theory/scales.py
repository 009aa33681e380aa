"""Four ways to state how much heterogeneity there is."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hetbias import checks
from hetbias.arrays import FloatArray

NAMES = ("variance", "sigma", "icc", "mor")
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
    result = _as_variance(scale, value).ravel()
    if not result.size:
        raise checks.InputError(f"{scale} is empty; give at least one value.")
    return result


def _as_variance(scale: str, value: ArrayLike) -> FloatArray:
    if scale == "sigma":
        return checks.between(scale, value, 0, checks.MAX_VARIANCE**0.5) ** 2
    if scale == "icc":
        icc = checks.between(scale, value, 0, 0.999)
        return LOGISTIC_VARIANCE * icc / (1 - icc)
    if scale == "mor":
        return (np.log(checks.between(scale, value, 1, 1e6)) / _MEDIAN_GAP) ** 2
    return checks.variance(scale, value)

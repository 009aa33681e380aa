"""Five ways to state how much heterogeneity there is."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hetbias import checks
from hetbias.arrays import FloatArray, logit
from hetbias.theory.marginal import conditional_log_odds, marginal_slope

RANGES = {
    "variance": (0, checks.MAX_VARIANCE),
    "sigma": (0, checks.MAX_VARIANCE**0.5),
    "icc": (0, 0.999),
    "observed_icc": (0, 0.95),
    "mor": (1, 1e6),
}
NAMES = tuple(RANGES)
DEFAULT_VARIANCES = (0, 0.25, 0.5, 1, 2, 4)
LOGISTIC_VARIANCE = np.pi**2 / 3

_MEDIAN_GAP = np.sqrt(2) * 0.6744897501960817  # the median of |z₁ − z₂|
_HALVINGS = 40  # of the range of log variances, which leaves ten digits


def intraclass_correlation(variance: ArrayLike) -> FloatArray:
    """The share of a latent logistic response's variance that the heterogeneity makes up."""
    return 1 - LOGISTIC_VARIANCE / np.add(variance, LOGISTIC_VARIANCE)


def observed_correlation(log_odds: ArrayLike, variance: ArrayLike) -> FloatArray:
    """The correlation of two 0/1 outcomes that share ε, where ε = 0 has these log odds."""
    return np.where(np.equal(variance, 0), 0, 1 - marginal_slope(log_odds, variance))


def median_odds_ratio(variance: ArrayLike) -> FloatArray:
    """The median odds ratio between two people who differ only in ε, the higher over the lower."""
    return np.exp(_MEDIAN_GAP * np.sqrt(variance))


def checked(scale: str, value: object) -> FloatArray:
    low, high = RANGES[scale]
    wanted = f"a number from {low:,g} to {high:,g}" + " (write 5% as 0.05)" * (high < 1)
    return checks.finite_numbers(scale, value, wanted, lambda x: (x >= low) & (x <= high))


def variances(
    amounts: Mapping[str, Any], risk0: float | None = None, p0: float | None = None
) -> FloatArray:
    """The variances meant by whichever of `NAMES` is not None in `amounts`.

    An observed ICC needs the risk of the unexposed: their average `risk0`, or `p0` at ε = 0.
    """
    stated = {scale: value for scale, value in amounts.items() if value is not None}
    if len(stated) > 1:
        raise checks.InputError(f"State the heterogeneity one way, not as {' and '.join(stated)}.")
    scale, value = stated.popitem() if stated else ("variance", DEFAULT_VARIANCES)
    values = checked(scale, value).ravel()
    if not values.size:
        raise checks.InputError(f"{scale} is empty; give at least one value.")
    if scale == "sigma":
        return values**2
    if scale == "icc":
        return LOGISTIC_VARIANCE * values / (1 - values)
    if scale == "observed_icc":
        return _from_observed(values, risk0, p0)
    if scale == "mor":
        return (np.log(values) / _MEDIAN_GAP) ** 2
    return values


def _from_observed(wanted: FloatArray, risk0: float | None, p0: float | None) -> FloatArray:
    """By bisection, since the correlation grows with the variance."""
    known = logit(checks.risk("risk0", risk0) if p0 is None else checks.risk("p0", p0))

    def correlation(variance: ArrayLike) -> FloatArray:
        log_odds = conditional_log_odds(known, variance) if p0 is None else known
        return observed_correlation(log_odds, variance)

    # The correlation is never above a quarter of the variance.
    low, high = 4 * wanted, np.full_like(wanted, checks.MAX_VARIANCE)
    for _ in range(_HALVINGS):
        middle = np.sqrt(low * high)
        enough = correlation(middle) >= wanted
        low, high = np.where(enough, low, middle), np.where(enough, middle, high)
    if high.max() == checks.MAX_VARIANCE:
        raise checks.InputError(
            f"At this baseline risk, observed_icc={wanted.max():g} needs a variance of over "
            f"{checks.MAX_VARIANCE:,}.",
            "observed_icc",
        )
    return low

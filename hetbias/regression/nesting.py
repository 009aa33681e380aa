"""Whether one model is a special case of another, and the likelihood-ratio test if it is."""

from dataclasses import dataclass

import numpy as np

from hetbias.arrays import FloatArray
from hetbias.estimation.hypotheses import likelihood_ratio_f
from hetbias.estimation.inference import boundary_p_value
from hetbias.regression.result import FitResult


@dataclass(frozen=True)
class Test:
    statistic: float = np.nan
    df: float = np.nan
    p_value: float = np.nan
    note: str = ""
    """Why there is no test, or what is unusual about it."""


def restrictions(smaller: FitResult, larger: FitResult) -> FloatArray | None:
    """Contrasts of `larger`'s coefficients that are zero in `smaller`; None if it is not nested.

    The columns decide, not their names: age is nested in poly(age, 2), and k in C(k).
    """
    ours, theirs = smaller.data.groups, larger.data.groups
    if not all(any(np.array_equal(own, other) for other in theirs) for own in ours):
        return None
    return larger.data.sample.restricted_to(smaller.data.sample)


def likelihood_ratio_test(first: FitResult, second: FitResult) -> Test:
    """Of whichever is nested in the other."""
    smaller, larger = sorted([first, second], key=lambda fit: len(fit.params) + len(fit.sigma))
    contrasts = restrictions(smaller, larger)
    if contrasts is None:
        return Test(note="Neither model is a special case of the other, so compare AIC or BIC.")
    statistic = max(2 * (larger.llf - smaller.llf), 0)
    terms, sigmas = len(contrasts), len(larger.sigma) - len(smaller.sigma)
    if not terms + sigmas:
        return Test(note="The two are the same model.")
    if sigmas == 1 and not terms:
        p_value = float(boundary_p_value(np.array(larger.llf), np.array(smaller.llf)))
        return Test(statistic, 1, p_value, "The test allows for σ = 0 being on a boundary.")
    if sigmas:
        return Test(note="A random intercept can be tested only as the one change between models.")
    from scipy import special  # slow to import

    f, df = likelihood_ratio_f(larger.errors, contrasts, statistic)
    if not df:
        return Test(statistic, terms, note="Too few groups inform these terms to test them.")
    p_value = special.fdtrc(terms, df, f) if df < np.inf else special.chdtrc(terms, terms * f)
    return Test(statistic, terms, float(p_value))

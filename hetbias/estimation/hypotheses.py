"""Linear combinations of one data set's coefficients, with a row of `contrasts` for each.

They are restated in working coordinates first. In the user's own, covariates on very different
scales make a test lose degrees of freedom to rounding.
"""

import numpy as np

from hetbias.arrays import FloatArray
from hetbias.estimation.inference import Inference

_SINGULAR = 1e-14  # the least ratio of two variances that rounding cannot explain
_FEWEST_DF = 0.5


def combinations(errors: Inference, contrasts: FloatArray) -> tuple[FloatArray, ...]:
    """Each one's estimate, standard error and degrees of freedom."""
    rows = contrasts @ errors.fit.sample.basis
    effect, covariance = _estimated(rows, errors)
    return effect, np.sqrt(covariance.diagonal()), errors.working_df(rows)[0]


def joint_test(errors: Inference, contrasts: FloatArray, values: FloatArray) -> tuple[float, float]:
    """F for all of them having these `values`, and its denominator's degrees of freedom.

    Those are infinite if the errors are not adjusted, and 0 if nothing can be said.
    """
    size = len(contrasts)
    orthonormal, triangle = np.linalg.qr((contrasts @ errors.fit.sample.basis).T)
    effect, covariance = _estimated(orthonormal.T, errors)
    # Restate it as independent parts, each with its own degrees of freedom.
    variances, parts = np.linalg.eigh(covariance)
    df = errors.working_df(parts.T @ orthonormal.T)[0]
    if not df.all() or variances[0] < _SINGULAR * variances[-1]:
        return np.nan, 0
    gaps = parts.T @ (effect - np.linalg.solve(triangle.T, values))
    f = float(np.mean(gaps**2 / variances))
    if not errors.adjusted:
        return f, np.inf
    pooled = size / max((1 / df).sum(), 1e-9)
    # A sandwich estimates every entry of the covariance, which calls for Hotelling's form of F.
    denominator = pooled - (size - 1) * errors.robust
    return f * denominator / pooled, denominator if denominator >= _FEWEST_DF else 0


def likelihood_ratio_f(
    errors: Inference, contrasts: FloatArray, deviance: float
) -> tuple[float, float]:
    """As `joint_test`, from the `deviance` of holding the contrasts at zero.

    With few groups that exceeds χ² for the same reasons as Wald's statistic does. So it is turned
    into the Wald statistic of normal data, and then adjusted in the same proportion.
    """
    size, zeros = len(contrasts), np.zeros(len(contrasts))
    if not errors.adjusted:
        return deviance / size, np.inf
    f, df = joint_test(errors, contrasts, zeros)
    if not df:
        return np.nan, 0
    unadjusted = Inference(errors.fit, errors.logistic, errors.groups, "wald")
    proportion = f / joint_test(unadjusted, contrasts, zeros)[0] if f else 1
    return errors.wald_for(deviance, df) / size * proportion, df


def _estimated(rows: FloatArray, errors: Inference) -> tuple[FloatArray, FloatArray]:
    """Combinations of the working coefficients, and their covariance."""
    fixed = slice(errors.terms)
    covariance = errors.working_covariance[0, fixed, fixed]
    return rows @ errors.fit.optimum.theta[fixed, 0], rows @ covariance @ rows.T

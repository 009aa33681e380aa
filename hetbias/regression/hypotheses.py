"""Linear hypotheses about the fixed effects, with results in statsmodels' form.

They are restated in the estimator's working coordinates first. In the user's own, covariates on
very different scales make the test lose degrees of freedom to rounding.
"""

from typing import Any

import numpy as np
from patsy import DesignInfo, PatsyError
from statsmodels.stats.contrast import ContrastResults

from hetbias.arrays import FloatArray
from hetbias.checks import InputError
from hetbias.estimation.inference import Inference


def t_test(hypothesis: Any, terms: list[str], errors: Inference) -> ContrastResults:
    contrasts, values = _stated(hypothesis, terms)
    rows = contrasts @ errors.fit.sample.basis
    effect, covariance = _estimated(rows, errors)
    df = errors.working_df(rows)[0]
    if not df.all():
        raise _too_few(hypothesis)
    sd = np.sqrt(covariance.diagonal())
    sd = sd[None] if len(sd) == 1 else sd  # the shapes that statsmodels gives
    t = (effect - values) / sd
    if errors.adjusted:
        return ContrastResults(effect=effect, t=t, sd=sd, df_denom=df.squeeze()[()])
    return ContrastResults(effect=effect, statistic=t, sd=sd, distribution="norm")


def wald_test(hypothesis: Any, terms: list[str], errors: Inference) -> ContrastResults:
    contrasts, values = _stated(hypothesis, terms)
    size = len(contrasts)
    if np.linalg.matrix_rank(contrasts) < size:
        raise InputError(f"Part of the hypothesis {hypothesis!r} follows from the rest. Drop it.")
    orthonormal, triangle = np.linalg.qr((contrasts @ errors.fit.sample.basis).T)
    effect, covariance = _estimated(orthonormal.T, errors)
    # Restate it as independent parts, each with its own degrees of freedom.
    variances, parts = np.linalg.eigh(covariance)
    df = errors.working_df(parts.T @ orthonormal.T)[0]
    if not df.all() or variances[0] < 1e-14 * variances[-1]:
        raise _too_few(hypothesis)
    statistic = float(
        (parts.T @ (effect - np.linalg.solve(triangle.T, values))) ** 2 @ (1 / variances)
    )
    if not errors.adjusted:
        return ContrastResults(
            statistic=statistic, df_denom=size, distribution="chi2", dist_args=(size,)
        )
    pooled = size / max((1 / df).sum(), 1e-9)
    # A sandwich estimates every entry of the covariance, which calls for Hotelling's form of F.
    denominator = pooled - (size - 1) * errors.robust
    if denominator < 0.5:
        raise _too_few(hypothesis)
    return ContrastResults(
        F=statistic / size * denominator / pooled, df_num=size, df_denom=denominator
    )


def _stated(hypothesis: Any, terms: list[str]) -> tuple[FloatArray, FloatArray]:
    try:
        stated = DesignInfo(terms).linear_constraint(hypothesis)
    except (PatsyError, ValueError) as error:
        raise InputError(
            f"Cannot read the hypothesis {hypothesis!r}: {str(error).splitlines()[0]}. "
            f"The terms are: {', '.join(terms)}."
        ) from None
    return stated.coefs, stated.constants[:, 0]


def _estimated(rows: FloatArray, errors: Inference) -> tuple[FloatArray, FloatArray]:
    """Combinations of the working coefficients, and their covariance."""
    fixed = slice(errors.terms)
    covariance = errors.working_covariance[0, fixed, fixed]
    return rows @ errors.fit.optimum.theta[fixed, 0], rows @ covariance @ rows.T


def _too_few(hypothesis: Any) -> InputError:
    return InputError(f"Too few groups inform the hypothesis {hypothesis!r} to test it.")

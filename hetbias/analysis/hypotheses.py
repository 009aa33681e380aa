"""Linear hypotheses about the fixed effects, tested by statsmodels.

They are restated in the estimator's working coordinates first. In the user's own, covariates on
very different scales make the test lose degrees of freedom to rounding.
"""

from typing import Any

import numpy as np
from patsy import DesignInfo, PatsyError
from statsmodels.base.model import LikelihoodModel, LikelihoodModelResults

from hetbias.arrays import FloatArray
from hetbias.checks import InputError
from hetbias.estimation.models import Fit


def linear_test(
    hypothesis: Any, terms: list[str], fit: Fit, covariance: FloatArray, joint: bool
) -> Any:
    """`covariance` is that of the working parameters."""
    try:
        stated = DesignInfo(terms).linear_constraint(hypothesis)
    except (PatsyError, ValueError) as error:
        raise InputError(
            f"Cannot read the hypothesis {hypothesis!r}: {str(error).splitlines()[0]}. "
            f"The terms are: {', '.join(terms)}."
        ) from None
    size = len(terms)
    rows, values = stated.coefs @ fit.sample.basis, stated.constants[:, 0]
    model = LikelihoodModel(np.zeros(size), np.eye(size))
    results = LikelihoodModelResults(model, fit.optimum.theta[:size, 0], covariance[:size, :size])
    results.df_resid = len(fit.sample.x) - size
    if not joint:
        return results.t_test((rows, values))
    if np.linalg.matrix_rank(stated.coefs) < len(rows):
        raise InputError(f"Part of the hypothesis {hypothesis!r} follows from the rest. Drop it.")
    orthonormal, triangle = np.linalg.qr(rows.T)
    return results.wald_test((orthonormal.T, np.linalg.solve(triangle.T, values)), scalar=True)

"""What logistic regression converges to when some of several normal covariates are left out."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hetbias.arrays import FloatArray
from hetbias.checks import InputError
from hetbias.estimation.models import fit_logistic
from hetbias.estimation.sample import Sample
from hetbias.theory.marginal import marginal_risk


@dataclass(frozen=True)
class Limit:
    """The kept coefficients in an infinite sample: `beta` + `confounding` + `shrinkage`."""

    beta: FloatArray
    confounding: FloatArray
    shrinkage: FloatArray

    @property
    def estimate(self) -> FloatArray:
        return self.beta + self.confounding + self.shrinkage


def logistic_limit(alpha: float, beta: ArrayLike, covariance: ArrayLike, kept: list[int]) -> Limit:
    """For logit P(y = 1) = α + β·x with x ~ N(0, covariance), fitted to the `kept` covariates.

    Given those, the whole of β·x is normal around its regression on them. That regression's
    slopes carry the confounding, and its residual variance acts as heterogeneity. By symmetry the
    fit can only rescale the slopes, which leaves a regression on a single normal index.

    The result's ``estimate`` is the sum of its ``beta``, ``confounding`` and ``shrinkage``.
    """
    beta, covariance = np.asarray(beta, dtype=float), np.asarray(covariance, dtype=float)
    if np.linalg.eigvalsh(covariance)[0] <= 1e-12:
        raise InputError("These correlations cannot all hold at once. Make them smaller.")
    slopes = np.linalg.solve(covariance[np.ix_(kept, kept)], covariance[kept] @ beta)
    explained = max(slopes @ covariance[kept] @ beta, 1e-12)
    residual = max(beta @ covariance @ beta - explained, 0)
    z = np.linspace(-8.5, 8.5, 61 + 40 * int(np.sqrt(explained)))
    index, weight = np.sqrt(explained) * z, np.exp(-(z**2) / 2)
    events = weight * marginal_risk(alpha + index, residual)
    population = Sample(np.column_stack([np.ones_like(z), index]), events[:, None], weight, 0 * z)
    factor = fit_logistic(population).estimate[1, 0]
    return Limit(beta[kept], slopes - beta[kept], (factor - 1) * slopes)

"""The small-sample bias of a log odds ratio when each arm is a few clusters."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hetbias.arrays import FloatArray, logit
from hetbias.theory.scales import observed_correlation
from hetbias.theory.shrinkage import bias


@dataclass(frozen=True)
class BiasTerms:
    """The mean error of ordinary logistic regression, to order 1/clusters, in three parts."""

    heterogeneity: FloatArray
    """What remains in an infinite sample."""
    independent: FloatArray
    """What as many independent observations would add. Firth's correction removes this."""
    correlated: FloatArray
    """What the correlation within clusters adds."""


def bias_terms(p0: float, p1: float, variance: float, clusters: ArrayLike, size: int) -> BiasTerms:
    """The mean error with `clusters` in each arm, each of `size` observations that share one ε.

    Its three parts are ``heterogeneity``, ``independent`` and ``correlated``.
    """
    b = bias(p0, p1, variance)
    risk = np.array([b.risk0, b.risk1])
    correlation = observed_correlation(logit([p0, p1]), variance)
    bend = (2 * risk - 1) / (2 * risk * (1 - risk)) * np.array([-1, 1])
    observations = np.multiply(clusters, size)
    return BiasTerms(
        heterogeneity=b.exact,
        independent=bend.sum() / observations,
        correlated=(size - 1) * (bend @ correlation) / observations,
    )

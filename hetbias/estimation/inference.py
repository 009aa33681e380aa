"""Tests and standard errors beyond the Wald defaults."""

import numpy as np

from hetbias.arrays import FloatArray, IntArray, expit, normal_tail
from hetbias.estimation.batching import Runs
from hetbias.estimation.models import Fit

INFERENCES = ("adjusted", "wald")


def boundary_p_value(loglik: FloatArray, loglik_without: FloatArray) -> FloatArray:
    """The likelihood-ratio test of σ = 0.

    Zero is the edge of σ's range, so under the null the statistic is 0 half the time and χ²₁
    otherwise (Self and Liang, 1987).
    """
    statistic = np.maximum(2 * (loglik - loglik_without), 0)
    return np.where(statistic < 1e-6, 1.0, normal_tail(np.sqrt(statistic)))


def sandwich(covariance: FloatArray, scores: FloatArray) -> FloatArray:
    """The cluster-robust covariance, from each cluster's score: (…, parameters, clusters).

    It has the usual factor of G / (G − 1) for G clusters.
    """
    clusters, influence = scores.shape[-1], covariance @ scores
    return influence @ influence.swapaxes(-1, -2) * (clusters / (clusters - 1))


def robust_logistic_covariance(fit: Fit, cluster: IntArray) -> FloatArray:
    """The cluster-robust form of a logistic fit's `working_covariance`."""
    cells = fit.sample.collapse(cluster)
    risk = expit(fit.optimum.theta.T @ cells.x.T + cells.offset)
    residual = cells.events.T - cells.trials * risk
    scores = np.zeros((len(residual), len(fit.basis), cluster.max() + 1))
    Runs(cells.unit).add(scores, residual[:, None] * cells.x.T)
    return sandwich(fit.working_covariance, scores)

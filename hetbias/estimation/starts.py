"""Starting values for the logistic-normal model, from the residuals of the logistic fit."""

import numpy as np

from hetbias.arrays import FloatArray
from hetbias.estimation.batching import Runs
from hetbias.estimation.blocks import Block
from hetbias.estimation.integrand import Integrand
from hetbias.theory.shortcuts import constant_factor


def with_sigmas(beta: FloatArray, sigmas: FloatArray) -> FloatArray:
    """Parameters with these σs and roughly the marginal coefficients `beta`."""
    return np.vstack([beta / constant_factor((sigmas**2).sum(axis=0)), sigmas])


def moment_sigmas(blocks: list[Block], beta: FloatArray, clusters: int | None) -> FloatArray:
    """One σ a level, from how much residuals in the same group agree.

    To first order two residuals covary by variance × p(1 − p) × p′(1 − p′). Groups are weighted
    so that a very large one cannot outvote all the others.
    """
    datasets = beta.shape[1]
    within, by_cluster = np.zeros((4, datasets)), np.zeros((4, datasets * (clusters or 1)))
    for block in blocks:
        units = Integrand.under(beta, block)
        spared = 1 / (1 + units.odds[:, None])
        (residual,), (variance,) = units.slope(spared), units.curvature(spared)
        vote = 1 / (1 + variance) ** 2
        excess = vote * (residual**2 - variance)
        expected = vote * variance**2 * (1 - 1 / block.unit_trials)
        block.by_dataset.add(within, block.weight * [excess, expected, variance, block.unit_trials])
        if clusters:
            by_unit = np.array([residual, residual**2, variance, variance**2])
            Runs(block.cluster).add(by_cluster, block.weight * by_unit)
    first_order = np.maximum(within[0], 0) / (within[1] + 1e-12)
    # The first-order value levels off as the correlation nears 1; this undoes most of that.
    correlation = np.minimum(first_order * within[2] / within[3], 0.8)
    total = np.minimum(first_order, 4) / (1 - correlation) ** 2
    total = np.minimum(total, 64)
    if not clusters:
        return np.sqrt(total)[None]
    residual, squares, variance, variance_squares = by_cluster.reshape(4, datasets, clusters)
    vote = 1 / (1 + variance) ** 2
    excess = (vote * (residual**2 - squares)).sum(axis=1)
    between = excess / ((vote * (variance**2 - variance_squares)).sum(axis=1) + 1e-12)
    share = np.clip(between / (first_order + 1e-12), 0.02, 0.95)
    return np.sqrt(np.maximum(np.maximum(total, between), 0.05) * np.array([share, 1 - share]))

"""Starting values for the logistic-normal model, from the residuals of the logistic fit.

The constants affect only the speed. `benchmarks/constants.py` fits them to the exact curves for σ
up to 8, and shows the error that they leave.
"""

import numpy as np

from hetbias.arrays import FloatArray, logit
from hetbias.estimation.blocks import Block
from hetbias.estimation.integrand import Integrand
from hetbias.estimation.runs import Runs
from hetbias.estimation.sample import Sample

_PROBIT_VARIANCE = 2.9  # of the normal curve that best fits the logistic one
_POWER = 3.75, -1.85  # a straight line in the correlation: see `_variance`
_FADING = 0.9  # how fast a rare outcome's shift of σ²/2 fades as the correlation grows
_MOST_CORRELATION = 0.85  # about that of σ = 8


def moment_start(
    sample: Sample, blocks: list[Block], beta: FloatArray, clusters: int | None
) -> FloatArray:
    """Parameters from the marginal coefficients `beta`, and from how residuals agree in groups.

    To first order two residuals covary by variance × p(1 − p) × p′(1 − p′). Groups are weighted
    so that a very large one cannot outvote all the others.
    """
    datasets = beta.shape[1]
    within, by_cluster = np.zeros((5, datasets)), np.zeros((4, datasets * (clusters or 1)))
    for block in blocks:
        units = Integrand.under(beta, block)
        no_event = 1 / (1 + units.odds[:, None])
        by_cell = no_event - no_event * no_event
        (residual,), (variance,) = units.slope(no_event), units.over_trials(by_cell)
        (own,), vote = units.over_trials(by_cell**2), 1 / (1 + variance) ** 2
        excess, expected = vote * (residual**2 - variance), vote * (variance**2 - own)
        by_unit = np.array([excess, expected, own, variance, block.unit_events])
        block.by_dataset.add(within, block.weight * by_unit)
        if clusters:
            by_unit = np.array([residual, residual**2, variance, variance**2])
            Runs(block.cluster).add(by_cluster, block.weight * by_unit)
    typical = within[2] / (within[3] + 1e-300)
    total, correlation = _variance(within[0], within[1], typical)

    # Slopes shrink by exactly 1 − correlation. A rare outcome's log odds move by σ²/2.
    risk, stretch = (within[4] + 0.5) / (sample.trials.sum(axis=0) + 1), 1 / (1 - correlation)
    shift = total * (risk - 0.5) * (1 - _FADING * correlation) - (stretch - 1) * logit(risk)
    beta = beta * stretch + np.outer(sample.constant, shift)
    if not clusters:
        return np.vstack([beta, np.sqrt(total)])
    residual, squares, variance, variance_squares = by_cluster.reshape(4, datasets, clusters)
    vote = 1 / (1 + variance) ** 2
    excess = (vote * (residual**2 - squares)).sum(axis=1)
    between, _ = _variance(excess, (vote * (variance**2 - variance_squares)).sum(axis=1), typical)
    # The levels share the variance as they share the latent correlation.
    outer, both = (each / (each + _PROBIT_VARIANCE) for each in (between, total))
    # Neither starts at zero, where the likelihood is always level.
    share = np.clip(outer / (both + 1e-12), 0.02, 0.95)
    variances = np.maximum(np.maximum(total, between), 0.05) * np.array([share, 1 - share])
    return np.vstack([beta, np.sqrt(variances)])


def _variance(
    excess: FloatArray, expected: FloatArray, typical: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """The variance and correlation that make residuals agree so, where p(1 − p) is `typical`.

    For a rare outcome the ratio is exp(σ²) − 1. For a common one it levels off as the correlation
    nears 1, which the power undoes.
    """
    ratio = np.maximum(excess, 0) / (np.maximum(expected, 0) + 1e-12)
    correlation = np.minimum(ratio * typical, _MOST_CORRELATION)
    variance = np.log1p(ratio) / (1 - correlation) ** (_POWER[0] + _POWER[1] * correlation)
    return np.minimum(variance, 100), correlation

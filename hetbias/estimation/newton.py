"""Newton's method on many data sets at once. Those that have converged drop out."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from hetbias.arrays import BoolArray, FloatArray, IntArray
from hetbias.estimation.blocks import HUGE
from hetbias.estimation.derivatives import Evaluation

MAX_SIGMA = 50.0
"""A σ that passes this is taken to be on its way to infinity."""

_SADDLE_STEP = 0.3  # far enough from σ = 0 for the slope to take over
_SHARP = 1e6  # information that only huge groups, or millions of rows, can give
_ROUNDING = 1e-12
_MANY = 20  # data sets, from which elimination across them all is quicker than LAPACK on each
_WELL_CONDITIONED = 1e-3  # the least pivot over the largest, for elimination to be trusted


class Likelihood(Protocol):
    def __call__(self, theta: FloatArray, active: BoolArray, *, hessian: bool) -> Evaluation:
        """The `active` data sets at `theta`. Without the Hessian it takes far less work."""


@dataclass(frozen=True)
class Optimum:
    """Where the search ended, data sets along the last axis."""

    theta: FloatArray
    loglik: FloatArray
    gradient: FloatArray
    hessian: FloatArray
    converged: BoolArray


def maximise(
    evaluate: Likelihood,
    start: FloatArray,
    wanted: BoolArray,
    *,
    levels: int,
    tolerance: float,
    noise: float,
    units: int = 1,
    iterations: int = 100,
    least_information: float = 0.0,
    free: FloatArray | None = None,
    nearby: Optimum | None = None,
) -> Optimum:
    """Climb from `start`, whose last `levels` rows are σs, until no step exceeds `tolerance`.

    That last step is taken without another evaluation, and leaves an error near its square. A
    data set fails if its information falls below `least_information`, as it does under separation.
    The log-likelihood may be out by `noise` for each of the `units`, and by `noise` of its size
    until they are huge.
    If `free` is given, steps stay within the span of its columns. If `nearby` is given, its
    Hessian stands in at every step.
    """
    parameters, datasets = start.shape
    sigmas = slice(parameters - levels, None)
    lower = np.tri(parameters, dtype=bool)[..., None]
    best, step = start.copy(), np.zeros_like(start)
    found = Evaluation.zeros(parameters, datasets)
    found.loglik[:] = -np.inf
    active, converged = wanted.copy(), np.zeros(datasets, dtype=bool)
    for _ in range(iterations):
        if not active.any():
            break
        trial = best + step
        trial[sigmas] = np.abs(trial[sigmas])  # the likelihood is even in each σ
        result = evaluate(trial, active, hessian=nearby is None)
        error = noise * (units + np.minimum(-found.loglik, HUGE * units)) - _ROUNDING * found.loglik
        improved = active & (result.loglik >= found.loglik - error)
        index: slice | IntArray = slice(None)
        if not improved.all():
            step[:, active] /= 2
            active &= improved | (_size(step, best, found.hessian, sigmas).max(axis=0) > tolerance)
            index = improved.nonzero()[0]
        theta, gradient = trial[:, index], result.gradient[:, index]
        hessian = (nearby or result).hessian[..., index]
        hessian = np.where(lower, hessian, hessian.swapaxes(0, 1))
        best[:, index], found.loglik[index] = theta, result.loglik[index]
        found.gradient[:, index], found.hessian[..., index] = gradient, hessian
        ahead, information = _direction(gradient, hessian, free)
        step[:, index] = _restrained(ahead, theta, sigmas)
        lost = (np.abs(information) < least_information) | (theta[sigmas] > MAX_SIGMA).any(axis=0)
        size = _size(ahead, theta, hessian, sigmas)
        size[sigmas] /= (2 * theta[sigmas]).clip(0.2, 1)  # the curvature changes fast at a small σ
        arrived = (size.max(axis=0) < tolerance) & ~lost
        converged[index], active[index] = arrived, ~(arrived | lost)
    step *= converged
    theta = best + step
    theta[sigmas] = np.abs(theta[sigmas])
    loglik = found.loglik + (found.gradient * step).sum(axis=0) / 2
    gradient = found.gradient + np.einsum("ijr,jr->ir", found.hessian, step)
    return Optimum(theta, loglik, gradient, found.hessian, converged)


def _size(step: FloatArray, theta: FloatArray, hessian: FloatArray, sigmas: slice) -> FloatArray:
    """How far a step moves each parameter. Huge groups can see a tiny σ, which counts more.

    There a σ below 0.01 is measured against itself, or against its standard error if that is more.
    """
    size, information = np.abs(step), np.abs(hessian.diagonal()).max(axis=1)
    scale = np.maximum(theta[sigmas], (information + 1) ** -0.5)
    size[sigmas] *= np.where(information > _SHARP, np.maximum(0.01 / scale, 1), 1)
    return size


def _restrained(step: FloatArray, theta: FloatArray, sigmas: slice) -> FloatArray:
    """A step that at most doubles a σ, or the largest parameter, unless that is small."""
    if np.abs(step).max(initial=0) <= 1:
        return step
    limit = np.maximum(np.abs(theta).max(axis=0), 5) * np.ones_like(theta)
    limit[sigmas] = np.maximum(theta[sigmas], 1)
    return step / np.maximum(np.abs(step / limit).max(axis=0), 1)


def _direction(
    gradient: FloatArray, hessian: FloatArray, free: FloatArray | None
) -> tuple[FloatArray, FloatArray]:
    """An uphill step, and the least information in any direction (roughly, where it is ample)."""
    if free is not None:
        if not free.size:
            return np.zeros_like(gradient), np.ones(gradient.shape[1])
        within = np.einsum("ia,ijr,jb->abr", free, hessian, free, optimize=True)
        step, information = _direction(free.T @ gradient, within, None)
        return free @ step, information
    if gradient.shape[1] < _MANY:
        return _by_eigenvectors(gradient, hessian)
    step, pivots = _by_elimination(gradient, hessian)
    information = pivots.min(axis=0)
    doubtful = ~(information > _WELL_CONDITIONED * np.maximum(pivots.max(axis=0), 1))
    if doubtful.any():
        careful = _by_eigenvectors(gradient[:, doubtful], hessian[..., doubtful])
        step[:, doubtful], information[doubtful] = careful
    return step, information


def _by_elimination(gradient: FloatArray, hessian: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Newton's step, and the pivots, which are all positive if it leads to a peak."""
    system, pivots = np.concatenate([-hessian, gradient[:, None]], axis=1), np.empty_like(gradient)
    with np.errstate(all="ignore"):
        for i in range(len(system)):
            pivots[i] = system[i, i]
            row = system[i] / pivots[i]
            system -= system[:, i, None] * row
            system[i] = row
    return system[:, -1], pivots


def _by_eigenvectors(gradient: FloatArray, hessian: FloatArray) -> tuple[FloatArray, FloatArray]:
    values, vectors = np.linalg.eigh(-hessian.T)
    slope = np.einsum("rij,ir->rj", vectors, gradient)
    rounding = _ROUNDING * np.abs(values).max(axis=1, keepdims=True) + 1e-300
    length = np.abs(slope) / np.maximum(np.abs(values), rounding)
    # σ = 0 is always stationary. Where it is a saddle, only a push gets the search away.
    # A sharp likelihood gets one to its own scale, and none where the slope already leads away.
    width = (np.abs(values) + rounding) ** -0.5
    to_scale = np.minimum(10 * width, _SADDLE_STEP) * (length < 3 * width)
    push = np.where(width.min(axis=1, keepdims=True) ** -2 > _SHARP, to_scale, _SADDLE_STEP)
    length = np.where(values < -rounding, np.maximum(length, push), length)
    return np.einsum("rij,rj->ir", vectors, np.copysign(length, slope)), values[:, 0]

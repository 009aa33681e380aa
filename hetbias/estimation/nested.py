"""The likelihood with two nested random intercepts: Πⱼ ∫ [Πᵢ ∫ fᵢⱼ(σ₂u + σ₁v) φ(v) dv] φ(u) du."""

from collections.abc import Iterator

import numpy as np

from hetbias.arrays import BoolArray, FloatArray, IntArray
from hetbias.estimation.batching import CACHE, Runs, similar, slabs
from hetbias.estimation.blocks import Block
from hetbias.estimation.derivatives import Evaluation, GroupReport
from hetbias.estimation.inner import InnerIntegrals, OuterGrid, inner_integrals
from hetbias.estimation.integrand import Integrand
from hetbias.estimation.quadrature import (
    LOG_ROOT_TWO_PI,
    POLES,
    SPARE_NODES,
    Trapezoid,
    curvature_bound,
    damped,
    find_mode,
)

_SMALLEST_SIGMA = 1e-6  # the grids are measured in units of σ
_LENIENCE = 1.8  # a window is good if its ends are this near the drop that it aimed for
_MAX_WINDOWS = 30
_MAX_MODE_STEPS = 100


class Nested:
    """Each cluster's outer window is found by trial, and remembered for the next evaluation."""

    def __init__(self, blocks: list[Block], clusters: int, datasets: int) -> None:
        self.blocks = blocks
        self.dataset = np.repeat(np.arange(datasets), clusters)
        self._cells, self._events, self._trials = counts = np.zeros((3, len(self.dataset)))
        for block in blocks:
            by_cell = np.ones_like(block.trials), block.events, block.trials
            by_unit = np.sum(by_cell, axis=1)
            by_unit[1:] *= block.weight
            Runs(block.cluster).add(counts, by_unit)
        self._mode = np.zeros(len(self.dataset))
        # The peak of the posterior of u, and its width below and above, all measured from the
        # joint mode of (u, v) in Laplace standard deviations, which follow the parameters.
        self._window = np.outer([0, 1.15, 1.15], np.ones(len(self.dataset)))

    def evaluate(
        self,
        theta: FloatArray,
        active: BoolArray,
        *,
        rule: Trapezoid,
        hessian: bool,
        report: GroupReport | None = None,
    ) -> Evaluation:
        total = Evaluation.zeros(*theta.shape)
        sigma2, sigma1 = np.maximum(theta[-2:], _SMALLEST_SIGMA).take(self.dataset, axis=1)
        wanted = ((block, active[block.dataset].nonzero()[0]) for block in self.blocks)
        all_units = [Integrand.under(theta[:-2], b.take(i)) for b, i in wanted if len(i)]
        for units in all_units:  # apart from the integrals, whose digits it would swamp
            units.block.by_dataset.add(total.loglik, units.constant * units.block.weight)
        pending = active[self.dataset]
        spread = self._joint_mode(all_units, sigma1, sigma2, pending)
        curvature = self._curvature_bound(all_units, sigma1) + _softened(POLES, sigma1)
        step = rule.step(sigma2, curvature)
        for _ in range(_MAX_WINDOWS):
            peak, below, above = self._window * spread
            reach = np.sqrt(2 * (rule.drop + np.log(1 / spread)))
            widths = np.minimum([below, above], 1.1)  # no posterior is wider than the prior
            window = self._mode + peak + reach * widths * [[-1], [1]]
            for clusters, grid in self._grids(pending, window, step, sigma1, sigma2):
                # The more a cluster's units pin u down, the more their errors pile up.
                inner_rule = rule.sharpened(max(spread[clusters].min() ** -2 / 30, 1))
                integrals = list(self._integrals(all_units, clusters, grid, inner_rule))
                log_posterior = np.log(grid.u[1] - grid.u[0]) - LOG_ROOT_TWO_PI - grid.u**2 / 2
                for part in integrals:
                    part.by_cluster.add(log_posterior, part.log_integrals())
                fitted, covered = _fit_window(grid.u, log_posterior, reach[clusters] ** 2 / 2)
                fitted[0] -= self._mode[clusters]
                self._window[:, clusters] = fitted / spread[clusters]
                if covered.any():
                    self._add(total, clusters, covered, log_posterior, integrals, hessian, report)
                    pending[clusters[covered]] = False
            if not pending.any():
                break
        total.loglik[self.dataset[pending]] = np.nan
        if any(block.huge for block in self.blocks):  # whose slope is steep even at the smallest σ
            total.gradient[-2:] *= np.minimum(theta[-2:] / _SMALLEST_SIGMA, 1)
        return total

    def _joint_mode(
        self, all_units: list[Integrand], sigma1: FloatArray, sigma2: FloatArray, wanted: BoolArray
    ) -> FloatArray:
        """Move to the joint peak of u and every v. Returns the standard deviation of u there."""
        moving, sharpness = wanted.copy(), np.ones(len(wanted))
        for _ in range(_MAX_MODE_STEPS):
            slope, curvature = sums = np.zeros((2, len(wanted)))
            for every in all_units:
                for units in _slabs(every, moving):
                    cluster = units.block.cluster
                    sigma = sigma1[cluster]
                    mode = find_mode(units, sigma, (sigma2[cluster] * self._mode[cluster])[None])
                    by_unit = np.vstack([mode.slope, _softened(mode.curvature, sigma)])
                    Runs(cluster).add(sums, by_unit * units.block.weight)
            sharpness[moving] = (1 + sigma2**2 * curvature)[moving]
            step = moving * (sigma2 * slope - self._mode) / sharpness
            self._mode += damped(step, sigma2)
            moving &= (np.abs(step) * np.sqrt(sharpness) > 1) | (np.abs(step) * sigma2 > 0.5)
            moving &= np.abs(step) * sigma2 > 0.01
            if not moving.any():
                break
        return sharpness**-0.5

    def _curvature_bound(self, all_units: list[Integrand], sigma1: FloatArray) -> FloatArray:
        bound = np.zeros(len(sigma1))
        for units in all_units:
            block = units.block
            own = _softened(
                curvature_bound(block.unit_events, block.unit_trials), sigma1[block.cluster]
            )
            Runs(block.cluster).add(bound, own * block.weight)
        return np.minimum(bound, curvature_bound(self._events, self._trials))

    def _grids(
        self,
        wanted: BoolArray,
        window: FloatArray,
        step: FloatArray,
        sigma1: FloatArray,
        sigma2: FloatArray,
    ) -> Iterator[tuple[IntArray, OuterGrid]]:
        """Batches of clusters whose outer grids are the same when measured in units of σ₁."""
        clusters = np.flatnonzero(wanted)
        stretch = sigma2[clusters] / sigma1[clusters]
        density = 1 / (step[clusters] * stretch)
        width = (window[1] - window[0])[clusters] * stretch
        work = self._cells[clusters] + 4
        spare = 2 * SPARE_NODES * len(self.blocks)
        for alike in similar(density, work, spare, span=width):
            finest = density[alike].max()
            needed = np.ceil(width[alike] * finest) + 1
            for part in similar(needed, work[alike], spare, 30 * CACHE):
                index, count = alike[part], max(needed[part].max(), 3)
                outer = (np.arange(count) - (count - 1) / 2) / finest
                chosen = clusters[index]
                u = window[:, chosen].mean(axis=0) + outer[:, None] / stretch[index]
                yield chosen, OuterGrid(u, outer, sigma1[chosen], sigma2[chosen])

    def _integrals(
        self, all_units: list[Integrand], clusters: IntArray, grid: OuterGrid, rule: Trapezoid
    ) -> Iterator[InnerIntegrals]:
        chosen = np.zeros(len(self.dataset), dtype=bool)
        chosen[clusters] = True
        for every in all_units:
            for units in _slabs(every, chosen):
                column = np.searchsorted(clusters, units.block.cluster)
                yield from inner_integrals(units, column, grid, rule)

    def _add(
        self,
        total: Evaluation,
        clusters: IntArray,
        covered: BoolArray,
        log_posterior: FloatArray,
        integrals: list[InnerIntegrals],
        hessian: bool,
        report: GroupReport | None,
    ) -> None:
        """Add the log-likelihood and derivatives of the `covered` clusters to `total`."""
        by_dataset, peak = Runs(self.dataset[clusters]), log_posterior.max(axis=0)
        posterior = np.exp(np.maximum(log_posterior - peak, -100))
        mass = posterior.sum(axis=0)
        posterior *= covered / mass
        by_dataset.add(total.loglik, covered * (peak + np.log(mass)))
        scores = np.zeros((len(total.gradient), *posterior.shape)) if hessian else None
        for part in integrals:
            part.add_derivatives(total, posterior, scores, report)
        if scores is not None:
            scores -= np.einsum("pjc,jc->pc", scores, posterior)[:, None]
            by_dataset.add_products(total.hessian, scores * posterior, scores)
        if report:
            u = integrals[0].grid.u
            report.moments[0][:, clusters] = np.sum([posterior * u, posterior * u * u], axis=1)


def _softened(curvature: FloatArray | float, sigma: FloatArray) -> FloatArray:
    """A unit's curvature in the outer shift, once its own effect has taken up a share."""
    return curvature / (1 + sigma**2 * curvature)


def _slabs(units: Integrand, chosen: BoolArray) -> Iterator[Integrand]:
    """The units of the chosen clusters, a cacheful at a time."""
    index = np.flatnonzero(chosen[units.block.cluster])
    return map(units.take, slabs(index, CACHE // (2 * units.block.cells + 2)))


def _fit_window(
    u: FloatArray, log_posterior: FloatArray, drop: FloatArray
) -> tuple[FloatArray, BoolArray]:
    """Each posterior's peak and widths below and above it, and whether the grid covered it."""
    column, step, last = np.arange(u.shape[1]), u[1] - u[0], len(u) - 1
    top = log_posterior.argmax(axis=0)
    near = top.clip(1, last - 1)
    before, at, after = (log_posterior[near + i, column] for i in (-1, 0, 1))
    bend = np.maximum(2 * at - before - after, step**2)  # the prior's own is the least possible
    peak = u[near, column] + step * (after - before) / (2 * bend)
    fall = log_posterior[top, column] - log_posterior
    inside = fall < drop
    # The first node past the drop on each side, or the last that there is.
    ends = np.array([inside.argmax(axis=0) - 1, last + 1 - inside[::-1].argmax(axis=0)])
    ends = ends.clip(0, last)
    fallen = np.minimum(fall[ends, column], drop)
    measured = 1.03 * np.abs(u[ends, column] - peak) / np.sqrt(2 * np.maximum(fallen, 1))
    widths = np.where(fallen > 1, measured, 1.15 * step / np.sqrt(bend))
    return np.vstack([peak, widths]), np.minimum(fall[0], fall[-1]) > drop - _LENIENCE

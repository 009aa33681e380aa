"""Where to put the nodes for each cluster's own standardised effect, u.

The posterior of u is known only once every inner integral has been done at every node. So its
window is found by trial:

1. Laplace's approximation gives a rough peak and standard deviation, cheaply.
2. A grid is laid around that peak, in the shape that the posterior had last time.
3. The posterior on that grid gives a better shape, and shows if the grid reached far enough. If it
   did not, step 2 is repeated.

Step 3 guards the window's ends, so a poor guess at its place or width costs only time. The distance
between nodes is not found by trial. It follows from a bound on the posterior's curvature, as with
one level; `quadrature` explains that, and a rule's `drop`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hetbias.arrays import (
    CACHE,
    BoolArray,
    FloatArray,
    IntArray,
    batches_by_size,
    run_starts,
    slabs,
)
from hetbias.estimation.blocks import Block
from hetbias.estimation.integrand import Integrand
from hetbias.estimation.quadrature import (
    POLES,
    Trapezoid,
    curvature_bound,
    damped,
    find_mode,
)
from hetbias.estimation.runs import Runs

UNIT_COST = 4
"""The work at a node that a unit takes apart from its cells, as so many more cells."""

_MOST_WORK = 8 * CACHE  # cells × outer nodes whose integrals are kept in memory at once
_OUTER_OVERHEAD = 10_000  # cells × outer nodes that cost as much as one more batch of each block
_FIRST_WIDTH = 1.15  # Laplace's standard deviation errs low, and a miss costs a second pass
_WIDEST = 1.1  # no posterior is wider than the prior, so a window this wide always passes
_LENIENCE = 1.8  # how far short of its drop a window may end, for six times the rule's error
_FORGIVING = 30  # a posterior precision of u, up to which the inner errors need no more care
_MAX_MODE_STEPS = 100
_ROUGHLY, _EXACTLY = 0.5, 0.01  # steps in the log odds that can end the search for the mode


@dataclass(frozen=True)
class OuterGrid:
    """Outer nodes for some clusters, whose grids are the same when measured in units of σ₁."""

    clusters: IntArray
    u: FloatArray
    """(nodes, clusters)."""
    offset: FloatArray
    """Each node's σ₂u / σ₁, less that at the middle of the grid."""
    sigma1: FloatArray
    sigma2: FloatArray
    inner_rule: Trapezoid

    @cached_property
    def middle(self) -> FloatArray:
        """Each cluster's shift σ₂u at the middle of its grid."""
        return self.sigma2 * (self.u[0] + self.u[-1]) / 2


class Clusters:
    """What lasts from one evaluation to the next, for each cluster of each data set."""

    def __init__(self, blocks: list[Block], count: int) -> None:
        self.blocks = len(blocks)
        self.cells, self.events, self.trials = totals = np.zeros((3, count))
        for block in blocks:
            cells = np.full(len(block.unit), block.cells)
            by_unit = cells, block.weight * block.unit_events, block.weight * block.unit_trials
            Runs(block.cluster).add(totals, np.array(by_unit))
        self.mode = np.zeros(count)
        """u at the joint peak of u and every v."""
        self.shape = np.outer([0, _FIRST_WIDTH, _FIRST_WIDTH], np.ones(count))
        """The posterior's peak less `mode`, and its widths below and above that peak. They are in
        Laplace's standard deviations, so that they follow the parameters."""


class OuterWindows:
    """The three steps, for one evaluation. They update the `mode` and `shape` of `clusters`."""

    def __init__(
        self,
        clusters: Clusters,
        all_units: list[Integrand],
        sigmas: FloatArray,
        rule: Trapezoid,
        wanted: BoolArray,
    ) -> None:
        self._clusters, self._all_units, self._rule = clusters, all_units, rule
        self._sigma2, self._sigma1 = sigmas
        self._sd = self._move_to_joint_mode(wanted)
        # A sharp posterior's Hessian is a small difference of large terms, and needs longer tails.
        self._drop = rule.drop + np.log(1 / self._sd)
        self._step = rule.step(
            self._sigma2, self._curvature_bound() + _softened(POLES, self._sigma1)
        )

    def grids(self, wanted: BoolArray) -> Iterator[OuterGrid]:
        """Step 2, in batches of the `wanted` clusters."""
        clusters = np.flatnonzero(wanted)
        peak, *widths = self._clusters.shape[:, clusters] * self._sd[clusters]
        below, above = np.sqrt(2 * self._drop[clusters]) * np.minimum(widths, _WIDEST)
        middle = self._clusters.mode[clusters] + peak + (above - below) / 2
        sigma1, sigma2 = self._sigma1[clusters], self._sigma2[clusters]
        stretch = sigma2 / sigma1
        steps, spans = stretch * self._step[clusters], stretch * (below + above)
        for index, offset in self._batches(clusters, steps, spans):
            u = middle[index] + offset[:, None] / stretch[index]
            # The more a cluster's units pin u down, the more their errors pile up.
            precision = self._sd[clusters[index]].min() ** -2
            inner_rule = self._rule.sharpened(max(precision / _FORGIVING, 1))
            yield OuterGrid(clusters[index], u, offset, sigma1[index], sigma2[index], inner_rule)

    def refit(self, grid: OuterGrid, log_posterior: FloatArray) -> BoolArray:
        """Step 3. Returns whether the grid covered each cluster's posterior."""
        clusters, drop = grid.clusters, self._drop[grid.clusters]
        fall = log_posterior.max(axis=0) - log_posterior
        peak, sd_at_peak = _peak(grid.u, fall)
        widths = _widths(grid.u, fall, drop, peak, sd_at_peak)
        shape = np.vstack([peak - self._clusters.mode[clusters], widths])
        self._clusters.shape[:, clusters] = shape / self._sd[clusters]
        return np.minimum(fall[0], fall[-1]) > drop - _LENIENCE

    def _move_to_joint_mode(self, wanted: BoolArray) -> FloatArray:
        """Step 1, by Newton's method with each v at its own peak. Returns the SD of u."""
        mode, sigma2 = self._clusters.mode, self._sigma2
        moving, precision = wanted.copy(), np.ones(len(wanted))
        for _ in range(_MAX_MODE_STEPS):
            slope, curvature = self._slope_and_curvature(moving)
            precision[moving] = (1 + sigma2**2 * curvature)[moving]
            step = moving * (sigma2 * slope - mode) / precision
            mode += damped(step, sigma2)
            in_log_odds, in_sds = np.abs(step) * sigma2, np.abs(step) * np.sqrt(precision)
            moving &= in_log_odds > np.where(in_sds > 1, _EXACTLY, _ROUGHLY)
            if not moving.any():
                break
        return precision**-0.5

    def _slope_and_curvature(self, chosen: BoolArray) -> FloatArray:
        """Of each `chosen` cluster's log-likelihood in the shift σ₂u, at its `mode`."""
        totals, shift = np.zeros((2, len(chosen))), self._sigma2 * self._clusters.mode
        for units in units_within(self._all_units, chosen):
            cluster = units.block.cluster
            sigma1 = self._sigma1[cluster]
            mode = find_mode(units, sigma1, shift[cluster][None])
            by_unit = np.vstack([mode.slope, _softened(mode.curvature, sigma1)])
            Runs(cluster).add(totals, by_unit * units.block.weight)
        return totals

    def _curvature_bound(self) -> FloatArray:
        """The most that a cluster's curvature can be: by its units' bounds, or by its own."""
        by_units = np.zeros(len(self._sigma1))
        for block in (units.block for units in self._all_units):
            own = curvature_bound(block.unit_events, block.unit_trials)
            softened = _softened(own, self._sigma1[block.cluster])
            Runs(block.cluster).add(by_units, softened * block.weight)
        return np.minimum(by_units, curvature_bound(self._clusters.events, self._clusters.trials))

    def _batches(
        self, clusters: IntArray, steps: FloatArray, spans: FloatArray
    ) -> Iterator[tuple[IntArray, FloatArray]]:
        """Positions in `clusters` that need a similar step and span, and the offsets they share."""
        cost = self._clusters.cells[clusters] + UNIT_COST
        overhead = _OUTER_OVERHEAD * self._clusters.blocks
        for alike in batches_by_size(1 / steps, float(cost @ (spans / steps)), overhead):
            step = steps[alike].min()
            nodes = np.maximum(np.ceil(spans[alike] / step) + 1, 3)
            for part in batches_by_size(nodes, cost[alike] @ nodes, overhead):
                index, count = alike[part], nodes[part].max()
                offset = step * (np.arange(count) - (count - 1) / 2)
                portion = (count * cost[index].cumsum() // _MOST_WORK).astype(int)
                yield from ((some, offset) for some in np.split(index, run_starts(portion)[1:]))


def units_within(all_units: list[Integrand], chosen: BoolArray) -> Iterator[Integrand]:
    """The units of the `chosen` clusters, a cacheful at a time."""
    for units in all_units:
        index = np.flatnonzero(chosen[units.block.cluster])
        yield from map(units.take, slabs(index, CACHE // (2 * units.block.cells + 2)))


def _softened(curvature: FloatArray | float, sigma1: FloatArray) -> FloatArray:
    """A unit's curvature in the outer shift, once its own effect has taken up a share."""
    return curvature / (1 + sigma1**2 * curvature)


def _peak(u: FloatArray, fall: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Each posterior's peak and its width there, from the parabola through three nodes."""
    column, step = np.arange(u.shape[1]), u[1] - u[0]
    highest = fall.argmin(axis=0).clip(1, len(u) - 2)
    before, at, after = (fall[highest + i, column] for i in (-1, 0, 1))
    bend = np.maximum(before - 2 * at + after, step**2)  # the prior's own is the least possible
    return u[highest, column] + step * (before - after) / (2 * bend), step / np.sqrt(bend)


def _widths(
    u: FloatArray, fall: FloatArray, drop: FloatArray, peak: FloatArray, sd_at_peak: FloatArray
) -> FloatArray:
    """On each side, the SD of a normal curve that would have fallen by `drop` at the same place."""
    column, last, inside = np.arange(u.shape[1]), len(u) - 1, fall < drop
    first_outside = np.array([inside.argmax(axis=0) - 1, last + 1 - inside[::-1].argmax(axis=0)])
    ends = first_outside.clip(0, last)
    fallen = np.minimum(fall[ends, column], drop)
    measured = np.abs(u[ends, column] - peak) / np.sqrt(2 * np.maximum(fallen, 1))
    # A side that the grid hardly reached tells nothing.
    return np.where(fallen > 1, measured, _FIRST_WIDTH * sd_at_peak)

"""Drawing replicates, a block at a time.

A block's random stream depends on the seed, the design and the block's number, and on nothing
else. So results cannot depend on which worker draws it, or on what else is in the study.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hetbias import checks
from hetbias.arrays import BoolArray, FloatArray, IntArray, expit, run_starts
from hetbias.simulation.design import Design
from hetbias.simulation.layouts import Layout, fixed_layout, layout_of_counts
from hetbias.theory.shapes import SHAPES

BLOCK = 250
_BLOCK_OF_COUNTS = 1_000  # these replicates are so small that Python's own time would be a third
_BLOCK_DRAWS = 500_000
_MAX_OBSERVATIONS = 20_000_000


def block_size(design: Design) -> int:
    """Replicates in a block: fewer for a large design, to bound memory."""
    most = BLOCK if design.has_fixed_rows else _BLOCK_OF_COUNTS
    return min(most, max(_BLOCK_DRAWS // design.draws, 1))


def draw(design: Design, seed: int, block: int) -> tuple[Layout, NDArray[Any]]:
    """The cells of one block, and their events as (cells, replicates)."""
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(design.key, block)))
    if design.has_fixed_rows:
        layout = fixed_layout(design)
        return layout, _outcomes(design, layout, rng)
    layout = layout_of_counts(design, block_size(design), rng)
    return layout, _counts(design, layout, rng)


def observations(design: Design, seed: int, rep: int) -> dict[str, NDArray[Any]]:
    """One replicate, with a row for each observation."""
    if design.rows > _MAX_OBSERVATIONS:
        raise checks.InputError(
            f"A replicate has {design.rows:,} rows, and the most to list is {_MAX_OBSERVATIONS:,}."
        )
    block, column = divmod(rep, block_size(design))
    layout, events = draw(design, seed, block)
    cluster, trials = layout.of_replicate(column)
    order = np.argsort(cluster, stable=True)
    sizes = trials[order]
    cell, first_row = np.repeat(order, sizes), np.repeat(sizes.cumsum() - sizes, sizes)
    # A count does not say which of a cell's rows had the events, so they are shuffled.
    noise = np.random.default_rng([seed, rep]).random(len(cell))
    place = np.lexsort([noise, first_row]) - first_row
    return {
        "y": place < events[cell, column],
        "x": layout.x[cell],
        "individual": np.arange(len(cell)) // design.repeats,
        "cluster": cluster[cell],
    }


def _outcomes(design: Design, layout: Layout, rng: "np.random.Generator") -> BoolArray:
    effects = _effects(design, layout, design.variance1, rng)
    # y = 1 where a uniform draw is below 1 / (1 + odds against).
    against = np.exp(-effects.clip(-140, 140)).take(layout.individual, axis=0)
    if design.variance_ratio != 1:
        against[layout.x == 1] **= np.sqrt(design.variance_ratio)
    against *= np.exp(-design.alpha - design.beta * layout.x)[:, None]
    against += 1
    against *= rng.random(against.shape)
    return against < 1


def _counts(design: Design, layout: Layout, rng: "np.random.Generator") -> IntArray:
    # People who are seen once share a cell, so their own effects are averaged over, not drawn.
    drawn, averaged = (design.variance1, 0) if design.repeats > 1 else (0, design.variance1)
    effects = _effects(design, layout, drawn, rng).take(layout.individual, axis=0)
    ratio = np.where(layout.x, design.variance_ratio, 1)[:, None]
    log_odds = (design.alpha + design.beta * layout.x)[:, None] + np.sqrt(ratio) * effects
    if averaged:
        log_odds = SHAPES[design.shape].marginal_log_odds(log_odds, ratio * averaged)
    return rng.binomial(layout.trials, expit(log_odds))


def _effects(
    design: Design, layout: Layout, variance1: float, rng: "np.random.Generator"
) -> FloatArray:
    """ε₁ + ε₂, as (individuals, replicates)."""
    size, shape = block_size(design), SHAPES[design.shape]
    cluster_of_individual = layout.cluster[run_starts(layout.individual)]
    effects = np.zeros((len(cluster_of_individual), size))
    if variance1:
        effects += np.sqrt(variance1) * shape.draw(rng, (len(effects), size))
    if design.variance2:
        by_cluster = np.sqrt(design.variance2) * shape.draw(rng, (design.clusters, size))
        effects += by_cluster.take(cluster_of_individual, axis=0)
    return effects

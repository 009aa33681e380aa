"""Drawing replicates, a block at a time.

A block's random stream depends on the seed, the design and the block's number, and on nothing
else. So results cannot depend on which worker draws it, or on what else is in the study.
"""

import numpy as np

from hetbias.arrays import BoolArray
from hetbias.simulation.design import Design
from hetbias.theory.shapes import SHAPES

_BLOCK = 250
_BLOCK_ROWS = 500_000


def block_size(design: Design) -> int:
    """Replicates in a block: fewer for a large design, to bound memory."""
    return min(_BLOCK, max(_BLOCK_ROWS // design.rows, 1))


def draw(design: Design, seed: int, block: int) -> BoolArray:
    """The outcomes of one block, (rows, replicates)."""
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(design.key, block)))
    layout, size, shape = design.layout, block_size(design), SHAPES[design.shape]
    cluster_of_individual = layout.cluster[:: design.repeats]
    effects = np.zeros((len(cluster_of_individual), size))
    if design.variance1:
        effects += np.sqrt(design.variance1) * shape.draw(rng, (len(effects), size))
    if design.variance2:
        by_cluster = np.sqrt(design.variance2) * shape.draw(rng, (design.clusters, size))
        effects += by_cluster.take(cluster_of_individual, axis=0)
    # y = 1 where a uniform draw is below 1 / (1 + odds against).
    against = np.exp(-effects.clip(-140, 140)).take(layout.individual, axis=0)
    if design.variance_ratio != 1:
        against[layout.x == 1] **= np.sqrt(design.variance_ratio)
    against *= np.exp(-design.alpha - design.beta * layout.x)[:, None]
    against += 1
    against *= rng.random(against.shape)
    return against < 1

"""Who is in a replicate and who is exposed, before any outcome is drawn.

A replicate is a table of cells, each with an exposure, an individual, a cluster and some trials.
All the replicates of a block share the cells, so that they can be fitted together. Only the trials
vary between them, and a cell that a replicate lacks has none.

So a cluster here is a place with a given exposure. To deal the sizes to those places at random is
to allocate the clusters at random.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from hetbias.arrays import FloatArray, IntArray
from hetbias.simulation.design import Design, exposed_among


@dataclass(frozen=True)
class Layout:
    """The cells of a block, in order of cluster and individual. Labels count from 0."""

    x: FloatArray
    individual: IntArray
    cluster: IntArray
    trials: IntArray
    """(cells, replicates), or one column for them all."""
    dealt: IntArray
    """Which cluster took each place, with the same columns."""

    def of_replicate(self, column: int) -> tuple[IntArray, IntArray]:
        """Each cell's own cluster, and its trials."""
        column = min(column, self.trials.shape[1] - 1)
        return self.dealt[self.cluster, column], self.trials[:, column]


@lru_cache(maxsize=2)
def fixed_layout(design: Design) -> Layout:
    """A cell for each observation."""
    row, places = np.arange(design.rows), np.arange(design.clusters)
    individual = row // design.repeats
    cluster = np.repeat(places, _in_order(design) * design.repeats)
    position = {"individual": individual, "cluster": cluster, "occasion": row % design.repeats}
    x = _is_exposed(position[design.exposure], design).astype(float)
    return Layout(x, individual, cluster, np.ones_like(row)[:, None], places[:, None])


def layout_of_counts(design: Design, replicates: int, rng: "np.random.Generator") -> Layout:
    """A cell for each exposure of each individual; without repeats, of each cluster."""
    dealt = np.arange(design.clusters)[:, None].repeat(replicates, axis=1)
    if design.allocation == "random":
        dealt = rng.permuted(dealt, axis=0)
    sizes = np.take_along_axis(_sizes(design, replicates, rng), dealt, axis=0)
    cluster, exposed, people = _alike(design, sizes)
    if design.repeats > 1:  # each person then has an effect to be estimated, and so needs a unit
        room = people.max(axis=1)
        kind = np.repeat(np.arange(len(room)), room)
        rank = np.arange(len(kind)) - (room.cumsum() - room)[kind]
        cluster, exposed, people = cluster[kind], exposed[kind], rank[:, None] < people[kind]
    occasions = np.column_stack([design.repeats - exposed, exposed])
    unit, x = np.nonzero(occasions)
    trials = occasions[unit, x, None] * people[unit]
    return Layout(x.astype(float), unit, cluster[unit], trials, dealt)


def _sizes(design: Design, replicates: int, rng: "np.random.Generator") -> IntArray:
    """Individuals, as (clusters, replicates)."""
    if design.cv:
        # One person and a gamma-distributed number more, so that no cluster is empty.
        mean = np.mean(design.individuals)
        scale = (design.cv * mean) ** 2 / (mean - 1)
        more = rng.gamma((mean - 1) / scale, scale, (design.clusters, replicates))
        return 1 + (more + rng.random(more.shape)).astype(np.int64)  # rounding keeps the mean
    if design.allocation == "alternate":
        return _in_order(design)[:, None].repeat(replicates, axis=1)
    listed = np.sort(design.individuals, axis=None)
    each, left = divmod(design.clusters, len(listed))
    sizes = listed.repeat(each)[:, None].repeat(replicates, axis=1)
    if not left:
        return sizes
    others = [rng.choice(listed, left, replace=False) for _ in range(replicates)]
    return np.vstack([sizes, np.transpose(others)])


def _in_order(design: Design) -> IntArray:
    """The listed sizes, stretched or thinned evenly to one for each cluster."""
    listed = np.array(design.individuals, dtype=np.int64, ndmin=1)
    return listed[(2 * np.arange(design.clusters) + 1) * len(listed) // (2 * design.clusters)]


def _alike(design: Design, sizes: IntArray) -> tuple[IntArray, IntArray, IntArray]:
    """Each kind of person's cluster and exposed occasions, and their number in each replicate."""
    places = np.arange(design.clusters)
    if design.exposure == "cluster":
        return places, design.repeats * _is_exposed(places, design), sizes
    shares = np.resize(design.share, design.clusters)
    if design.exposure == "occasion":
        return places, exposed_among(design.repeats, shares), sizes
    # What one cluster's share leaves over is carried to the next, so that the total is right.
    so_far = np.floor((sizes * shares[:, None]).cumsum(axis=0) + 0.5).astype(np.int64)
    so_far[-1] = so_far[-1].clip(1, sizes.sum(axis=0) - 1)  # neither arm is ever empty
    exposed = np.diff(so_far, axis=0, prepend=0)
    people = np.stack([sizes - exposed, exposed], axis=1).reshape(2 * design.clusters, -1)
    return places.repeat(2), np.tile([0, design.repeats], design.clusters), people


def _is_exposed(position: IntArray, design: Design) -> IntArray:
    """Exposures spread evenly along the positions: 0, 1, 0, 1 for a share of one half."""
    return exposed_among(position + 1, design.share) - exposed_among(position, design.share)

"""Units of similar size, packed side by side into rectangular arrays."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hetbias.arrays import FloatArray, IntArray, batches_by_size, run_starts
from hetbias.estimation.runs import Runs
from hetbias.estimation.sample import Cells, label_rows

HUGE = 50_000
"""Trials in a unit past which rounding, and the rough rules' errors, swamp the Hessian."""

_TALL = 24
"""Cells from which a unit's own lie together in memory, so that NumPy's inner loops run along them.
Few such units fit in the cache at once, and loops across them would be far slower."""
_BLOCK_OVERHEAD = 1_200  # cells of padding that cost as much as one more block


@dataclass
class Block:
    """Units along the last axis, in order of data set and cluster; cells along the one before.

    Short units are padded with cells of no trials. `x` is (terms, cells, units).
    """

    x: FloatArray
    offset: FloatArray
    trials: FloatArray
    events: FloatArray
    unit_trials: FloatArray
    unit_events: FloatArray
    weight: FloatArray
    """How many equal units this one stands for."""
    unit: IntArray
    cluster: IntArray
    """Numbered through all data sets."""
    dataset: IntArray

    @property
    def cells(self) -> int:
        return len(self.trials)

    @property
    def tall(self) -> bool:
        return len(self.trials) >= _TALL

    @cached_property
    def huge(self) -> bool:
        return bool(self.unit_trials.max() > HUGE)

    @cached_property
    def by_dataset(self) -> Runs:
        return Runs(self.dataset)

    def take(self, index: IntArray) -> "Block":
        """The units at the sorted positions `index`."""
        if len(index) == len(self.unit):
            return self
        by_cell = self.x, self.offset, self.trials, self.events
        by_unit = self.unit_trials, self.unit_events, self.weight
        labels = self.unit, self.cluster, self.dataset
        return Block(*pick(index, *by_cell, *by_unit, *labels))


def pick(index: IntArray, *arrays: NDArray[Any]) -> list[Any]:
    """The units at the sorted positions `index` from each of a block's arrays, laid out alike."""
    return [
        array.mT.take(index, axis=-2).mT
        if array.ndim > 1 and array.shape[-2] >= _TALL
        else array.take(index, axis=-1)
        for array in arrays
    ]


def pack(cells: Cells, cluster_of_unit: IntArray, merge: bool = True) -> list[Block]:
    """Blocks that hold every unit of every data set; equal units once, if `merge` is set."""
    starts = run_starts(cells.unit)
    sizes = np.diff(starts, append=len(cells.unit))
    clusters, datasets = int(cluster_of_unit.max()) + 1, cells.events.shape[1]
    # Merging needs repeated covariates, and a unit's outcomes to fit in one integer.
    merge = merge and 2 * (cells.kind.max() + 1) <= len(cells.kind)
    blocks = []
    for units in batches_by_size(sizes, datasets * len(cells.unit), _BLOCK_OVERHEAD):
        units = units[np.argsort(cluster_of_unit[units], kind="stable")]
        position = np.arange(sizes[units].max())[:, None]
        cell = starts[units] + np.minimum(position, sizes[units] - 1)
        real = position < sizes[units]
        trials = cells.trials[cell] * real
        events = cells.events.take(cell, axis=0) * real[..., None]
        base = int(trials.max()) + 1
        if merge and len(position) * np.log2(base) + np.log2(len(units)) < 52:
            design = label_rows([*cells.kind[cell], *trials, cluster_of_unit[units]])
            dataset, chosen, events, weight = _patterns(events, design, base)
        else:
            dataset, chosen = np.divmod(np.arange(events[0].size), len(units))
            events = events.transpose(0, 2, 1).reshape(len(position), -1)
            weight = np.ones(len(chosen))
        cell, trials, units = cell.take(chosen, axis=1), trials.take(chosen, axis=1), units[chosen]
        if len(position) >= _TALL:
            x, trials, events = (
                cells.x.T.take(cell.T, axis=1).mT,
                trials.T.copy().T,
                events.T.copy().T,
            )
        else:
            x = cells.x.T.take(cell, axis=1)
        offset = np.zeros_like(trials)
        offset += cells.offset[cell]
        by_unit = trials.sum(axis=0), events.sum(axis=0), weight, units
        cluster = dataset * clusters + cluster_of_unit[units]
        blocks.append(Block(x, offset, trials, events, *by_unit, cluster, dataset))
    return blocks


def _patterns(
    events: FloatArray, design: IntArray, base: int
) -> tuple[IntArray, IntArray, FloatArray, FloatArray]:
    """Each data set's distinct pairs of design and outcomes, in the order of the units.

    Returns the data set, a unit with that design, the outcomes, and the number of such units.
    """
    cells, units, _ = events.shape
    example = np.empty(design.max() + 1, dtype=np.int64)
    example[design] = np.arange(units)
    digits = base ** np.arange(cells)
    outcomes = np.einsum("m,mur->ru", digits.astype(float), events).astype(np.int64)
    keys = np.sort(np.add(outcomes, example[design] * base**cells, order="C"), axis=1)
    fresh = np.ones(keys.shape, dtype=bool)
    fresh[:, 1:] = keys[:, 1:] != keys[:, :-1]
    first = np.flatnonzero(fresh)
    kept_unit, kept_outcomes = np.divmod(keys.ravel()[first], base**cells)
    return (
        first // units,
        kept_unit,
        (kept_outcomes // digits[:, None] % base).astype(float),
        np.diff(first, append=keys.size).astype(float),
    )

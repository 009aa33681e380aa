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
    def single_trials(self) -> bool:
        return bool((self.trials == 1).all())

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
    if index[-1] - index[0] == len(index) - 1:
        return [array[..., index[0] : index[-1] + 1] for array in arrays]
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
    merge = merge and 2 * (cells.kind.max() + 1) <= len(cells.kind)  # covariates must repeat
    blocks = []
    for units in batches_by_size(sizes, datasets * len(cells.unit), _BLOCK_OVERHEAD):
        units = units[np.argsort(cluster_of_unit[units], kind="stable")]
        position = np.arange(sizes[units].max())[:, None]
        cell = starts[units] + np.minimum(position, sizes[units] - 1)
        real = position < sizes[units]
        trials = cells.trials.take(cell, axis=0) * real[..., None]
        events = cells.events.take(cell, axis=0) * real[..., None]
        alike = [*cells.kind[cell], cluster_of_unit[units]] if merge else None
        dataset, chosen, trials, events, weight = _side_by_side(trials, events, alike)
        cell, units = cell.take(chosen, axis=1), units[chosen]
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


def _side_by_side(
    trials: FloatArray, events: FloatArray, alike: list[IntArray] | None
) -> tuple[IntArray, IntArray, FloatArray, FloatArray, FloatArray]:
    """From (cells, units, data sets) to (cells, units of every data set), less the empty ones.

    Units with equal counts merge, if they also agree in every label of `alike`. Returns each one's
    data set, its position among the units, its trials and events, and how many it stands for.
    """
    cells, units, _ = events.shape
    shared, base = trials.shape[-1] == 1, int(trials.max()) + 1
    counts = events if shared else np.concatenate([events, trials])
    # Merging needs a unit's counts to fit in one integer.
    if alike and len(counts) * np.log2(base) + np.log2(units) < 52:
        design = label_rows([*alike, *(trials[..., 0] if shared else [])])
        dataset, unit, counts, weight = _patterns(counts, design, base)
    else:
        dataset, unit = np.divmod(np.arange(counts[0].size), units)
        counts, weight = counts.transpose(0, 2, 1).reshape(len(counts), -1), np.ones(len(unit))
    trials = trials[..., 0].take(unit, axis=1) if shared else counts[cells:]
    events, present = counts[:cells], np.flatnonzero(trials.any(axis=0))
    if len(present) < len(unit):
        dataset, unit, weight = dataset[present], unit[present], weight[present]
        trials, events = trials.take(present, axis=1), events.take(present, axis=1)
    return dataset, unit, trials, events, weight


def _patterns(
    counts: FloatArray, design: IntArray, base: int
) -> tuple[IntArray, IntArray, FloatArray, FloatArray]:
    """Each data set's distinct pairs of design and counts, in the order of the units.

    Returns the data set, a unit with that design, the counts, and the number of such units.
    """
    cells, units, _ = counts.shape
    example = np.empty(design.max() + 1, dtype=np.int64)
    example[design] = np.arange(units)
    digits = base ** np.arange(cells)
    outcomes = np.einsum("m,mur->ru", digits.astype(float), counts).astype(np.int64)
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

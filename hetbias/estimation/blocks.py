"""Units of similar size, packed side by side into rectangular arrays."""

from dataclasses import dataclass, fields
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from hetbias.arrays import FloatArray, IntArray
from hetbias.estimation.batching import run_starts, similar
from hetbias.estimation.sample import Cells, label_rows

_TALL = 24
_SPARE_CELLS = 1_000


@dataclass(frozen=True)
class Block:
    """Units along the last axis, in order of data set and cluster; their cells along the first.

    Short units are padded with cells of no trials. `x` is (cells, terms + 1, units): its last
    term is a constant, through which the random intercept acts.
    """

    x: FloatArray
    offset: FloatArray
    trials: FloatArray
    events: FloatArray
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
    def order(self) -> Literal["C", "F"]:
        return _layout(self.cells)

    def take(self, index: IntArray) -> "Block":
        """The units at the sorted positions `index`."""
        if len(index) == len(self.unit):
            return self

        def pick(array: NDArray[Any]) -> NDArray[Any]:
            return array.take(index, axis=-1) if self.order == "C" else array.T[index].T

        return Block(*(pick(getattr(self, field.name)) for field in fields(self)))


def pack(cells: Cells, cluster_of_unit: IntArray, merge: bool = True) -> list[Block]:
    """Blocks that hold every unit of every data set; equal units once, if `merge` is set."""
    starts = run_starts(cells.unit)
    sizes = np.diff(starts, append=len(cells.unit))
    clusters = int(cluster_of_unit.max()) + 1
    blocks = []
    for units in similar(sizes, sizes, spare=_SPARE_CELLS / cells.events.shape[1]):
        position = np.arange(sizes[units].max())[:, None]
        cell = starts[units] + np.minimum(position, sizes[units] - 1)
        real = position < sizes[units]
        trials = cells.trials[cell] * real
        events = cells.events.take(cell, axis=0) * real[..., None]
        base = int(trials.max()) + 1
        # Merging needs repeated covariates, and a unit's outcomes to fit in one integer.
        repeated = 2 * (cells.kind.max() + 1) <= len(cells.kind)
        if merge and repeated and len(position) * np.log2(base) + np.log2(len(units)) < 52:
            columns = [*cells.kind[cell], *trials, cluster_of_unit[units]]
            dataset, chosen, events, weight = _patterns(events, label_rows(columns), base)
        else:
            dataset, chosen = np.divmod(np.arange(events[0].size), len(units))
            events = events.transpose(0, 2, 1).reshape(len(position), -1)
            weight = np.ones(len(chosen))
        cluster = dataset * clusters + cluster_of_unit[units[chosen]]
        order = np.argsort(cluster, kind="stable")
        chosen = chosen[order]
        cell = cell.take(chosen, axis=1)
        layout = _layout(len(position))
        x = np.ones((len(position), cells.x.shape[1] + 1, len(chosen)), order=layout)
        for term, values in enumerate(cells.x.T):  # one at a time, to spare a second copy of all
            x[:, term] = values[cell]
        by_cell = cells.offset[cell], trials.take(chosen, axis=1), events.take(order, axis=1)
        offset, trials, events = (np.asarray(array, order=layout) for array in by_cell)
        by_unit = weight[order], units[chosen], cluster[order], dataset[order]
        blocks.append(Block(x, offset, trials, events, *by_unit))
    return blocks


def _layout(cells: int) -> Literal["C", "F"]:
    """The memory order that runs NumPy's inner loops along the long axis."""
    return "F" if cells >= _TALL else "C"


def _patterns(
    events: FloatArray, design: IntArray, base: int
) -> tuple[IntArray, IntArray, FloatArray, FloatArray]:
    """Each data set's distinct pairs of design and outcomes.

    Returns the data set, a unit with that design, the outcomes, and the number of such units.
    """
    cells, units, _ = events.shape
    digits = base ** np.arange(cells)
    outcomes = np.einsum("m,mur->ru", digits.astype(float), events).astype(np.int64)
    keys = np.sort(np.add(outcomes, design * base**cells, order="C"), axis=1)
    fresh = np.ones(keys.shape, dtype=bool)
    fresh[:, 1:] = keys[:, 1:] != keys[:, :-1]
    first = np.flatnonzero(fresh)
    kept_design, kept_outcomes = np.divmod(keys.ravel()[first], base**cells)
    example = np.empty(units, dtype=np.int64)
    example[design] = np.arange(units)
    return (
        first // units,
        example[kept_design],
        (kept_outcomes // digits[:, None] % base).astype(float),
        np.diff(first, append=keys.size).astype(float),
    )

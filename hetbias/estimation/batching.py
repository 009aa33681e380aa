"""Cutting ragged work into rectangles, and adding the results back up."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from hetbias.arrays import FloatArray, IntArray

CACHE = 48_000
"""Array elements that a chain of NumPy operations keeps in the processor's cache."""

# Freeing one large array makes glibc keep smaller ones for reuse (see mallopt(3)). Otherwise every
# temporary goes back to the kernel, and page faults take a quarter of the time.
np.empty(30_000_000, dtype=np.uint8)

_CLASSES = 16  # for each e-fold in need
_PADDING = 0.1


def similar(
    need: FloatArray | IntArray, work: FloatArray | IntArray, spare: float, limit: float = np.inf
) -> Iterator[IntArray]:
    """Batches of items, as sorted indices, that can all be given the largest `need` among them.

    An item's `work` grows in proportion to what it is given. A batch may waste a tenth of its
    work plus `spare`, the price of one more batch, and holds at most `limit` of work.
    """
    most, width = need.max(), work / need
    rank = (np.log(most / need) * _CLASSES).astype(int)
    real, widths = np.bincount(rank, work).tolist(), np.bincount(rank, width).tolist()
    firsts, waste = [0], 0.0
    for each, (own_work, own_width) in enumerate(zip(real, widths, strict=True)):
        waste += most * math.exp(-firsts[-1] / _CLASSES) * own_width - (1 + _PADDING) * own_work
        if own_work and each and (waste > spare or each - firsts[-1] > 1.5 * _CLASSES):
            firsts.append(each)
            waste = 0
    for first, stop in pairwise([*firsts, len(real)]):
        index = ((rank >= first) & (rank < stop)).nonzero()[0]
        total = most * math.exp(-first / _CLASSES) * sum(widths[first:stop])
        heaviest = width[index].max() * most * math.exp(-first / _CLASSES)
        if total <= limit:
            yield index
        elif heaviest * len(index) < 1.001 * total:
            yield from slabs(index, int(limit / heaviest))
        else:  # equal shares, each with room for the item that straddles its end
            reached = np.cumsum(width[index])
            parts = math.ceil(total / max(limit - heaviest, limit / 2))
            shares = np.ceil(reached / reached[-1] * parts).astype(int)
            yield from np.split(index, run_starts(shares)[1:])


def slabs(index: IntArray, size: int) -> Iterator[IntArray]:
    """Equal parts of `index`, with at most `size` items each if that is possible."""
    parts = -(-len(index) // max(size, 1))
    return (index[len(index) * i // parts : len(index) * (i + 1) // parts] for i in range(parts))


def run_starts(labels: IntArray) -> IntArray:
    """Where each run of equal labels begins."""
    changed = np.empty(len(labels), dtype=bool)
    changed[0] = True
    np.not_equal(labels[1:], labels[:-1], out=changed[1:])
    return changed.nonzero()[0]


class Runs:
    """Adding along the last axis into totals, by sorted `labels`."""

    def __init__(self, labels: IntArray) -> None:
        first, last = int(labels[0]), int(labels[-1])
        self._starts = run_starts(labels) if first < last else None
        self._target: int | slice | IntArray = first
        if self._starts is not None:
            unbroken = len(self._starts) == last + 1 - first
            self._target = slice(first, last + 1) if unbroken else labels[self._starts]

    def add(self, totals: FloatArray, values: FloatArray) -> None:
        if self._starts is None:
            totals[..., self._target] += values.sum(axis=-1)
        else:
            totals[..., self._target] += np.add.reduceat(values, self._starts, axis=-1)

    def add_products(self, totals: FloatArray, left: FloatArray, right: FloatArray) -> None:
        """Add Σₖ left[i, k, item] · right[j, k, item] into totals[i, j, label of the item]."""
        if self._starts is not None:
            self.add(totals, np.einsum("ikb,jkb->ijb", left, right))
            return
        if left.strides[1] < left.strides[2]:  # flatten in the order of memory, to spare a copy
            left, right = left.swapaxes(1, 2), right.swapaxes(1, 2)
        totals[..., self._target] += left.reshape(len(left), -1) @ right.reshape(len(right), -1).T

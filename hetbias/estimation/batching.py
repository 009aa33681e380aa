"""Cutting ragged work into rectangles, and adding the results back up."""

import math
from collections.abc import Iterator

import numpy as np

from hetbias.arrays import FloatArray, IntArray

CACHE = 48_000
"""Array elements that a chain of NumPy operations keeps in the processor's cache."""
BATCH = 4 * CACHE
"""The same for a long chain, where Python's time for each step outweighs a few cache misses."""

# Freeing one large array makes glibc keep smaller ones for reuse (see mallopt(3)). Otherwise every
# temporary goes back to the kernel, and page faults take a quarter of the time.
np.empty(30_000_000, dtype=np.uint8)

_CLASSES = 10  # for each e-fold in need
_WIDEST = 15  # classes in one batch; more would strain the range of its exponentials


def similar(
    need: FloatArray | IntArray,
    weight: FloatArray | IntArray | float,
    spare: float,
    limit: float = np.inf,
    span: FloatArray | None = None,
) -> Iterator[IntArray]:
    """Batches of items, as sorted indices, that can all be given the largest `need` among them.

    A batch's work is that need × its total `weight`, and × its largest `span` if there is one.
    Batches are chosen to make the least work, at a price of `spare` for each. Then any with more
    than `limit` of work is divided.
    """
    most, weights = need.max(), np.broadcast_to(weight, need.shape)
    rank = (np.log(most / need) * _CLASSES).astype(int)
    totals = np.bincount(rank, weights)
    spans = np.zeros_like(totals) + (span is None)
    if span is not None:
        np.maximum.at(spans, rank, span)
    for first, stop in _cheapest(totals.tolist(), spans.tolist(), spare / most):
        index = ((rank >= first) & (rank < stop)).nonzero()[0]
        room = limit / (most * math.exp(-first / _CLASSES))
        if (total := totals[first:stop].sum()) <= room:
            yield index
        elif np.ndim(weight) == 0:
            yield from slabs(index, int(room / weight))
        else:  # equal shares, each with room for the item that straddles its end
            parts = math.ceil(total / max(room - weights[index].max(), room / 2))
            shares = np.ceil(np.cumsum(weights[index]) / total * parts - 1e-9).astype(int)
            yield from np.split(index, run_starts(shares)[1:])


def _cheapest(weights: list[float], spans: list[float], spare: float) -> list[tuple[int, int]]:
    """The runs of classes that cost least in all, by dynamic programming from the last class."""
    best: list[tuple[float, list[tuple[int, int]]]] = [(0, [])] * (len(weights) + 1)
    for first in reversed(range(len(weights))):
        if not weights[first]:
            best[first] = best[first + 1]
            continue
        need, weight, span, least = math.exp(-first / _CLASSES), 0.0, 0.0, (math.inf, 0)
        for last in range(first, min(first + _WIDEST, len(weights))):
            weight, span = weight + weights[last], max(span, spans[last])
            least = min(least, (spare + need * weight * span + best[last + 1][0], last + 1))
        best[first] = least[0], [(first, least[1]), *best[least[1]][1]]
    return best[0][1]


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

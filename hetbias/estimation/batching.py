"""Cutting ragged work into rectangles, and adding the results back up."""

from collections.abc import Iterator

import numpy as np

from hetbias.arrays import FloatArray, IntArray

CACHE = 48_000
"""Array elements that a chain of NumPy operations keeps in the processor's cache."""

# Freeing one large array makes glibc keep smaller ones for reuse (see mallopt(3)). Otherwise every
# temporary goes back to the kernel, and page faults take a quarter of the time.
np.empty(30_000_000, dtype=np.uint8)

_PADDING = 1.2
_MAX_RATIO = 4


def similar(
    need: FloatArray | IntArray, work: FloatArray | IntArray, spare: float, limit: float = np.inf
) -> Iterator[IntArray]:
    """Batches of items, as sorted indices, that can all be given the largest `need` among them.

    An item's `work` grows in proportion to what it is given. A batch may waste a fifth of its
    work plus `spare`, the price of one more batch, and holds at most `limit` of work.
    """
    order = np.argsort(-need)
    need, work = need[order], work[order]
    real = np.concatenate([[0], np.cumsum(work)])
    width = np.concatenate([[0], np.cumsum(work / need)])
    start = 0
    while start < len(order):
        stop = int(np.searchsorted(width, width[start] + limit / need[start], side="right"))
        ends = slice(start + 1, stop)
        padded = need[start] * (width[ends] - width[start])
        fits = padded <= _PADDING * (real[ends] - real[start]) + spare
        fits &= need[start : stop - 1] * _MAX_RATIO >= need[start]
        size = max(1, len(fits) if fits.all() else int(fits.argmin()))
        yield np.sort(order[start : start + size])
        start += size


def run_starts(labels: IntArray) -> IntArray:
    """Where each run of equal labels begins."""
    changed = np.ones(len(labels), dtype=bool)
    changed[1:] = labels[1:] != labels[:-1]
    return np.flatnonzero(changed)


def add_by(totals: FloatArray, labels: IntArray, values: FloatArray) -> None:
    """Add `values` into `totals` along the last axis, by sorted `labels`."""
    starts = run_starts(labels)
    totals[..., labels[starts]] += np.add.reduceat(values, starts, axis=-1)


def add_products(totals: FloatArray, labels: IntArray, left: FloatArray, right: FloatArray) -> None:
    """Add Σₖ left[i, k, item] · right[j, k, item] into totals[i, j, label of the item]."""
    if labels[0] == labels[-1]:
        totals[..., labels[0]] += left.reshape(len(left), -1) @ right.reshape(len(right), -1).T
    else:
        add_by(totals, labels, np.einsum("ikb,jkb->ijb", left, right))

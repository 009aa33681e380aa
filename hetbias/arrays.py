"""Array types, the few elementary functions that NumPy lacks, and cutting work into batches."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

FloatArray = NDArray[np.float64]
IntArray = NDArray[np.int64]
BoolArray = NDArray[np.bool_]

Z_95 = 1.959963984540054
"""Half-width of a 95% normal interval, in standard errors."""
CACHE = 192_000
"""Array elements that a chain of NumPy operations keeps in the processor's cache."""

_WIDEST_BATCH = 1.5  # the log of largest over smallest size; more would strain shared exponentials

# Freeing one large array makes glibc keep smaller ones for reuse (see mallopt(3)). Otherwise every
# temporary goes back to the kernel, and page faults take a third of the time.
np.empty(30_000_000, dtype=np.uint8)


def expit(log_odds: ArrayLike) -> FloatArray:
    """The logistic curve, 1 / (1 + exp(−log_odds))."""
    return 1 / (1 + np.exp(-np.maximum(log_odds, -709.0)))


def logit(risk: ArrayLike) -> FloatArray:
    """The log odds of a risk."""
    risk = np.asarray(risk, dtype=float)
    return np.log(risk) - np.log1p(-risk)


def normal_tail(z: ArrayLike) -> FloatArray:
    """P(Z > z) for a standard normal Z."""
    z = np.asarray(z, dtype=float)
    both_tails = np.fromiter(map(math.erfc, (z / math.sqrt(2)).ravel().tolist()), float)
    return (both_tails / 2).reshape(z.shape)


def run_starts(labels: NDArray[np.integer]) -> IntArray:
    """Where each run of equal labels begins."""
    changed = np.empty(len(labels), dtype=bool)
    changed[0] = True
    np.not_equal(labels[1:], labels[:-1], out=changed[1:])
    return changed.nonzero()[0]


def slices(length: int, size: int) -> list[slice]:
    """Consecutive runs of `size` positions, and a last one of those that are left."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def slabs(index: IntArray, size: int) -> Iterator[IntArray]:
    """Equal parts of `index`, with at most `size` items each if that is possible."""
    parts = -(-len(index) // max(size, 1))
    return (index[len(index) * i // parts : len(index) * (i + 1) // parts] for i in range(parts))


def batches_by_size(size: FloatArray | IntArray, work: float, overhead: float) -> list[IntArray]:
    """The positions of items that are alike enough to be padded to the same `size`.

    Unpadded, the items take so much `work` in all, and each batch adds an `overhead`. Cut the range
    of log sizes into k equal classes, and padding wastes a share of about range / 2k. The total is
    then least at k = √(work × range / (2 × overhead)).
    """
    below_largest = np.log(size.max() / size)
    span = below_largest.max()
    classes = max(round(math.sqrt(work * span / (2 * overhead))), math.ceil(span / _WIDEST_BATCH))
    if classes <= 1:
        return [np.arange(len(size))]
    rank = np.minimum(below_largest * (classes / span), classes - 1).astype(np.uint16)
    order = np.argsort(rank, stable=True)
    return np.split(order, run_starts(rank[order])[1:])


def padded_slabs(
    size: FloatArray | IntArray, cost: float, overhead: float, limit: float
) -> Iterator[IntArray]:
    """`batches_by_size` for work of `cost` × size, divided so that none has more than `limit`."""
    for batch in batches_by_size(size, cost * size.sum(), overhead):
        yield from slabs(batch, int(limit / (cost * size[batch].max())))

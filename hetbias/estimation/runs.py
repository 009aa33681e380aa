"""Adding values up by sorted labels, such as each unit's cluster or data set."""

import numpy as np

from hetbias.arrays import FloatArray, IntArray, run_starts


class Runs:
    """Adds along the last axis, into `totals` whose last axis has a place for each label."""

    def __init__(self, labels: IntArray) -> None:
        self._starts = run_starts(labels)
        self._labels = labels[self._starts]

    def add(self, totals: FloatArray, values: FloatArray) -> None:
        totals[..., self._labels] += np.add.reduceat(values, self._starts, axis=-1)

    def add_products(self, totals: FloatArray, left: FloatArray, right: FloatArray) -> None:
        """Add Σₖ left[i, k, item] · right[j, k, item] into totals[i, j, label of the item]."""
        if len(self._starts) > 1:
            self.add(totals, np.einsum("ikb,jkb->ijb", left, right))
        else:  # one data set with many terms, where a matrix product saves a third of the time
            product = left.reshape(len(left), -1) @ right.reshape(len(right), -1).T
            totals[..., self._labels] += product[..., None]

"""The linear mixed model that stands in for a fit when its errors are adjusted.

Each cell's log odds is taken as normal with variance 1 / (trials × p(1 − p)), around the fixed
part plus its groups' effects. Its covariance Σ is linear in the variances τ = σ², and the
information about β is XᵀΣ⁻¹X. That and all its derivatives in τ have closed forms, and need only
each unit's total weight and mean covariates. So the rows are read once.

Arrays have data sets first, and cells or groups last. Levels run outermost first.
"""

from dataclasses import dataclass

import numpy as np

from hetbias.arrays import FloatArray, IntArray, expit, run_starts
from hetbias.estimation.sample import Cells


@dataclass(frozen=True)
class Precision:
    """What the linear model knows at given variances. V is the covariance of β."""

    covariance: FloatArray
    """V, (data sets, terms, terms)."""
    slope: FloatArray
    """∂V/∂τ, (data sets, levels, terms, terms)."""
    between: FloatArray
    """The part of V that comes from comparing whole groups, in the shape of `slope`."""
    reweighting: FloatArray
    """The covariance of ∂β̂/∂τ, (data sets, levels, levels, terms, terms)."""
    spare_groups: FloatArray
    """Groups, less the coefficients that are spent on comparing them: (data sets, levels)."""
    penalty: FloatArray
    """½ log det V, which turns a profile likelihood for τ into the restricted one."""
    penalty_gradient: FloatArray
    penalty_hessian: FloatArray
    information: FloatArray
    """The restricted likelihood's expected information about τ, (data sets, levels, levels)."""


def cell_weights(cells: Cells, beta: FloatArray) -> FloatArray:
    """Trials × p(1 − p) under a logistic fit, as (data sets, 1, cells). It is never quite 0."""
    risk = expit(beta.T @ cells.x.T + cells.offset)
    return (cells.trials.T * risk * (1 - risk))[:, None] + 1e-100


class Linearised:
    def __init__(self, cells: Cells, beta: FloatArray, cluster_of_unit: IntArray | None) -> None:
        """The weights come from the ordinary logistic fit, whose `beta` is (terms, data sets)."""
        self._cells, x = cells, cells.x.T
        self._cell_weight = cell_weights(cells, beta)
        weighted, starts = self._cell_weight * x, run_starts(cells.unit)
        weight, totals = (np.add.reduceat(v, starts, -1) for v in (self._cell_weight, weighted))
        self._within = weighted @ x.T - (totals / weight) @ totals.mT
        self._order, self._cluster = np.arange(len(starts)), None
        self._groups = np.count_nonzero(cells.unit_trials, axis=0)[:, None]
        if cluster_of_unit is not None:
            self._order = np.argsort(cluster_of_unit, kind="stable")
            weight, totals = weight.take(self._order, -1), totals.take(self._order, -1)
            self._cluster = cluster_of_unit[self._order]
            self._groups = np.insert(self._groups, 0, self._cluster[-1] + 1, axis=1)
        self._weight, self._mean = weight, totals / weight

    def at(self, variances: FloatArray) -> Precision:
        """`variances` is (data sets, levels)."""
        inverse = self._inverse(variances)
        weighted = inverse.times(self._mean)
        covariance = np.linalg.inv(self._within + weighted @ self._mean.mT).astype(float)
        # A level's τ enters Σ as τZZᵀ, where Z marks its groups. These are XᵀΣ⁻¹Z.
        totals = inverse.by_level(weighted)
        lost = np.stack([total @ total.mT for total in totals], axis=1)
        of_groups = np.stack(
            [(t / w) @ t.mT for t, w in zip(totals, inverse.group_weights(), strict=True)], axis=1
        )
        spread = inverse.to_units(totals)
        twice = np.stack(
            [np.stack([a @ b.mT for a in spread], axis=1) for b in map(inverse.times, spread)], 2
        )
        v = covariance[:, None]
        share = v @ lost
        paired = np.einsum("rkij,rlji->rkl", share, share)
        penalty_hessian = paired / 2 - np.einsum("rij,rklji->rkl", covariance, twice)
        return Precision(
            covariance=covariance,
            slope=share @ v,
            between=v @ of_groups @ v,
            reweighting=(v[:, None] @ twice - share[:, :, None] @ share[:, None]) @ v[:, None],
            spare_groups=self._groups - np.einsum("rij,rkji->rk", covariance, of_groups),
            penalty=np.linalg.slogdet(covariance).logabsdet / 2,
            penalty_gradient=np.einsum("rkii->rk", share) / 2,
            penalty_hessian=penalty_hessian,
            # The excess keeps it invertible where the coefficients use up every group.
            information=inverse.information() * (1 + 1e-6 * np.eye(len(totals))) + penalty_hessian,
        )

    def whitened(self, variances: FloatArray) -> FloatArray:
        """Σ^(−1/2) X as (data sets, terms, cells): each cell less a share of its groups' means."""
        inverse = self._inverse(variances)
        kept = np.sqrt(inverse.own / self._weight)
        shift = (1 - kept) * self._mean
        if isinstance(inverse, _Nested):
            cluster_mean = inverse.total(inverse.own * self._mean) / inverse.own_total
            shift += kept * inverse.spread((1 - np.sqrt(inverse.kept)) * cluster_mean)
        position = self._order.argsort()[self._cells.unit]
        return np.sqrt(self._cell_weight) * (self._cells.x.T - shift.take(position, -1))

    def _inverse(self, variances: FloatArray) -> "_OneLevel":
        own = self._weight / (1 + variances[:, -1, None, None] * self._weight)
        if self._cluster is None:
            return _OneLevel(own)
        return _Nested(own, variances[:, 0, None, None], self._cluster)


class _OneLevel:
    """Σ⁻¹ for the units' means. They are independent, and each has its `own` precision."""

    def __init__(self, own: FloatArray) -> None:
        self.own = own

    def times(self, by_unit: FloatArray) -> FloatArray:
        return self.own * by_unit

    def by_level(self, by_unit: FloatArray) -> list[FloatArray]:
        return [by_unit]

    def to_units(self, by_level: list[FloatArray]) -> list[FloatArray]:
        return by_level

    def group_weights(self) -> list[FloatArray]:
        """For each level, the precision of a group's mean, given the effects above it."""
        return [self.own]

    def information(self) -> FloatArray:
        """About τ, if β were known: half the sum of squares of ZₖᵀΣ⁻¹Zₗ."""
        return self.own @ self.own.mT / 2


class _Nested(_OneLevel):
    """The same within clusters, where Σ⁻¹ = diag(own) − shared × own ownᵀ."""

    def __init__(self, own: FloatArray, variance: FloatArray, cluster: IntArray) -> None:
        super().__init__(own)
        self._cluster, self._starts = cluster, run_starts(cluster)
        self.own_total = self.total(own)
        self.kept = 1 / (1 + variance * self.own_total)
        self._shared = variance * self.kept

    def total(self, by_unit: FloatArray) -> FloatArray:
        return np.add.reduceat(by_unit, self._starts, axis=-1)

    def spread(self, by_cluster: FloatArray) -> FloatArray:
        return by_cluster.take(self._cluster, axis=-1)

    def times(self, by_unit: FloatArray) -> FloatArray:
        return self.own * (by_unit - self.spread(self._shared * self.total(self.own * by_unit)))

    def by_level(self, by_unit: FloatArray) -> list[FloatArray]:
        return [self.total(by_unit), by_unit]

    def to_units(self, by_level: list[FloatArray]) -> list[FloatArray]:
        return [self.spread(by_level[0]), by_level[1]]

    def group_weights(self) -> list[FloatArray]:
        return [self.own_total * self.kept, self.own]

    def information(self) -> FloatArray:
        squares, cubes = self.total(self.own**2), self.total(self.own**2 * self.own)
        outer, across = (self.own_total * self.kept) ** 2, squares * self.kept**2
        inner = squares - 2 * self._shared * cubes + (self._shared * squares) ** 2
        return np.array([[outer, across], [across, inner]]).sum(axis=(-2, -1)).T / 2

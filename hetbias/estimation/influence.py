"""The influence of each independent unit on an estimate, for comparing fits of the same rows.

An estimate's error is close to a sum over independent units: the outermost groups, or without
groups the trials. Each unit's term is its *influence*, and the variance is their sum of squares.
Two estimates from the same units are correlated. Subtracting their influences unit by unit allows
for that, whatever the models are.
"""

from dataclasses import dataclass

import numpy as np

from hetbias.arrays import FloatArray, IntArray, expit
from hetbias.estimation.inference import Inference
from hetbias.estimation.sandwich import BellMcCaffrey, plain_influence


@dataclass(frozen=True)
class Estimand:
    """Something worked out from a fit, which may also be an average over the rows' covariates."""

    value: float
    gradient: FloatArray
    """In the coefficients, then the σs."""
    by_row: FloatArray
    """To first order, the value moves as the mean of this over the trials does."""

    def __sub__(self, other: "Estimand") -> "Estimand":
        gradient, by_row = self.gradient - other.gradient, self.by_row - other.by_row
        return Estimand(self.value - other.value, gradient, by_row)


class Influences:
    """On the estimates behind `errors`, of each of the `clusters` or else of each trial.

    The fit's own groups must lie within the clusters. With few of those, an adjusted influence is
    raised as Bell and McCaffrey's is.
    """

    def __init__(self, errors: Inference, clusters: IntArray | None) -> None:
        self._sample, self._clusters, self._errors = errors.fit.sample, clusters, errors
        if clusters is not None:
            groups = errors.groups if errors.fit.levels else [clusters]
            self._errors = Inference(errors.fit, errors.logistic, groups, errors.kind, robust=True)
            self._cluster_of_group = np.zeros(groups[0].max() + 1, dtype=np.int64)
            self._cluster_of_group[groups[0]] = clusters

    def on(self, estimand: Estimand) -> FloatArray:
        """Through the fit, and through which covariates happened to be sampled."""
        trials, by_row = self._sample.trials, estimand.by_row
        sampled = self._on_total((by_row - trials @ by_row / trials.sum()) / trials.sum())
        return self.through_fit(estimand.gradient) + sampled

    def through_fit(self, gradient: FloatArray) -> FloatArray:
        errors, sample = self._errors, self._sample
        if self._clusters is not None:
            by_group = gradient @ errors.fit.basis @ errors.influence[0]
            return np.bincount(self._cluster_of_group, by_group).astype(float)
        risk = expit(sample.x @ errors.fit.estimate[:, 0] + sample.offset)
        working = errors.working_covariance[0] @ (gradient @ errors.fit.basis)
        per_residual = sample.x @ (sample.basis @ working)
        return self._by_outcome(per_residual * (1 - risk), per_residual * -risk)

    def df(self, gradient: FloatArray) -> float:
        return float(self._errors.delta_method(gradient[None])[1][0])

    def on_least_squares(self, residual: FloatArray, contrast: FloatArray) -> FloatArray:
        """On a `contrast` of the coefficients in a regression on this fit's terms."""
        sample = self._sample
        inverse, working = np.linalg.inv(sample.gram).astype(float), contrast @ sample.basis
        if self._clusters is None:
            return self._on_total(residual * (working @ inverse @ sample.working))
        by_row = sample.working * (sample.trials * residual)
        scores = np.array([np.bincount(self._clusters, term) for term in by_row], float)[None]
        if not self._errors.adjusted:
            return working @ plain_influence(inverse[None], scores)[0]
        cells = sample.collapse(self._clusters)
        x = np.sqrt(cells.trials.T) * cells.x.T
        return working @ BellMcCaffrey(inverse[None], scores, x[None], cells.unit).influence[0]

    def _on_total(self, by_trial: FloatArray) -> FloatArray:
        """On a sum of zero, to which every trial in a row adds the same."""
        if self._clusters is None:
            return self._by_outcome(by_trial, by_trial)
        totals = np.bincount(self._clusters, self._sample.trials * by_trial).astype(float)
        return plain_influence(np.ones((1, 1)), totals[None])[0]

    def _by_outcome(self, of_event: FloatArray, of_other: FloatArray) -> FloatArray:
        """A row's events are alike, so one unit can stand for them all. So can its other trials."""
        events = self._sample.events[:, 0]
        others = self._sample.trials - events
        return np.concatenate([np.sqrt(events) * of_event, np.sqrt(others) * of_other])

"""Clustered designs with more covariates than `hb.Design` has, for measuring coverage."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

import hetbias as hb
from hetbias.estimation.models import Fit, fit_logistic
from hetbias.estimation.sample import Sample


@dataclass(frozen=True)
class Design:
    """Every second cluster is exposed, with β = 0.5. `variances` run from the clusters' inwards."""

    sizes: tuple[int, ...]
    alpha: float
    variances: tuple[float, ...]
    covariates: int = 0
    """Further terms that are constant within clusters."""
    within: bool = False
    """Expose every second individual instead."""

    @cached_property
    def groups(self) -> pd.DataFrame:
        cluster = np.repeat(np.arange(len(self.sizes)), self.sizes)
        people = pd.DataFrame({"cluster": cluster, "individual": np.arange(len(cluster))})
        if len(self.variances) == 1:
            return people[["cluster"]]
        return people.loc[people.index.repeat(3)].set_axis(range(3 * len(people)))

    @cached_property
    def x(self) -> pd.DataFrame:
        cluster = self.groups.cluster.to_numpy()
        values = np.random.default_rng(self.sizes).normal(size=(len(self.sizes), self.covariates))
        x = (np.arange(len(cluster)) if self.within else cluster) % 2
        fixed = pd.DataFrame({"Intercept": 1.0, "x": x})
        return fixed.join(pd.DataFrame(values[cluster]).add_prefix("z"))

    @property
    def beta(self) -> np.ndarray:
        return np.array([self.alpha, 0.5, *[-0.3] * self.covariates])

    def draw(self, seed: int, reps: int) -> np.ndarray:
        rng = np.random.default_rng([seed, *self.sizes])
        log_odds = (self.x.to_numpy() @ self.beta)[:, None]
        for variance, labels in zip(self.variances, self.groups.to_numpy().T, strict=True):
            log_odds = log_odds + rng.normal(0, variance**0.5, (labels.max() + 1, reps))[labels]
        return rng.logistic(size=log_odds.shape) < log_odds

    def ordinary_fit(self, y: np.ndarray) -> Fit:
        return fit_logistic(Sample(self.x.to_numpy(), y, np.ones(len(y)), np.zeros(len(y))))

    def risks(self, **held: float) -> np.ndarray:
        return hb.marginal_risk(self.x.assign(**held) @ self.beta, sum(self.variances))

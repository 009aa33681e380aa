"""A two-arm cluster trial in a trialist's terms, and the textbook formula for its power."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from hetbias import checks
from hetbias.arrays import FloatArray, logit, normal_tail
from hetbias.theory import scales
from hetbias.theory.marginal import conditional_log_odds

MAX_CLUSTERS = 5_000
MAX_SIZE = 1_000_000
MAX_CV = 3
FEWEST_IN_AN_ARM = 2

_MAX_VARIANCE = 50
_RAREST = 1e-6


@dataclass(frozen=True)
class Trial:
    """Everything about a trial but its number of clusters. The risks are each arm's average."""

    risk0: float
    risk1: float
    variance: float
    """Of the clusters' effects, which are normal on the log-odds scale."""
    size: float | tuple[int, ...]
    """A mean, which `cv` goes with, or a list."""
    cv: float
    share: float

    @classmethod
    def stated(
        cls,
        risk0: float,
        risk1: float,
        size: ArrayLike,
        observed_icc: float | None,
        icc: float | None,
        cv: float,
        share: float,
    ) -> "Trial":
        """From the arguments that `power` describes, once they are checked."""
        risk0, risk1 = _risk("risk0", risk0), _risk("risk1", risk1)
        cv, variance = checks.number("cv", cv, 0, MAX_CV), _variance(risk0, observed_icc, icc)
        return cls(risk0, risk1, variance, _size(size, cv), cv, _share(share))

    @property
    def mean_size(self) -> float:
        return float(np.mean(self.size))

    @property
    def size_cv(self) -> float:
        return self.cv or float(np.std(self.size)) / self.mean_size

    @cached_property
    def log_odds(self) -> FloatArray:
        """Each arm's, in a cluster whose effect is zero."""
        return conditional_log_odds(logit([self.risk0, self.risk1]), self.variance)

    @cached_property
    def observed_iccs(self) -> FloatArray:
        """In the control arm, then the treated one."""
        return scales.observed_correlation(self.log_odds, self.variance)

    @property
    def design_effect(self) -> float:
        """With the allowance for unequal clusters of Eldridge, Ashby and Kerry (2006)."""
        return float(1 + ((1 + self.size_cv**2) * self.mean_size - 1) * self.observed_iccs[0])

    def with_equal_sizes(self) -> "Trial":
        return replace(self, size=self.mean_size, cv=0)

    def implied(self) -> dict[str, float]:
        """The same effect and the same clustering on each scale."""
        return {
            "marginal_odds_ratio": math.exp(logit(self.risk1) - logit(self.risk0)),
            "conditional_odds_ratio": math.exp(self.log_odds[1] - self.log_odds[0]),
            "observed_icc": float(self.observed_iccs[0]),
            "icc": float(scales.intraclass_correlation(self.variance)),
            "variance": self.variance,
            "design_effect": self.design_effect,
        }

    def treated(self, clusters: int) -> int:
        """The number nearest to the `share`. An odd cluster goes to the control arm."""
        return math.ceil(clusters * self.share - 0.5)

    def smaller_arm(self, clusters: int) -> int:
        return min(self.treated(clusters), clusters - self.treated(clusters))

    def checked(self, clusters: object) -> int:
        """A number of clusters that this trial can have."""
        count = checks.count("clusters", clusters, 1, MAX_CLUSTERS)
        if self.smaller_arm(count) < FEWEST_IN_AN_ARM:
            raise checks.InputError(
                f"clusters counts both arms, and {count} leaves only {self.smaller_arm(count)} in "
                f"one. Each needs at least {FEWEST_IN_AN_ARM}, to show how its clusters vary.",
                "clusters",
            )
        return count

    def formula_power(self, clusters: int, alpha: float) -> float:
        """Of a z test of the two risks, whose variance is multiplied by the design effect."""
        variance = self._variance_times_clusters(self.treated(clusters) / clusters) / clusters
        signal, z = abs(self.risk1 - self.risk0) / math.sqrt(variance), _critical_z(alpha)
        return float(normal_tail(z - signal) + normal_tail(z + signal))

    def formula_clusters(self, power: float, alpha: float) -> float:
        """What the same formula asks for, unrounded. It leaves out the wrong tail, as is usual."""
        signal = signal_for(power, alpha)
        return self._variance_times_clusters(self.share) * (signal / (self.risk1 - self.risk0)) ** 2

    def _variance_times_clusters(self, share: float) -> float:
        """Of the difference between the arms' risks."""
        risk = np.array([self.risk0, self.risk1])
        by_arm = risk * (1 - risk) / [1 - share, share]
        return float(self.design_effect * by_arm.sum() / self.mean_size)


def signal_for(power: float, alpha: float) -> float:
    """The effect, in standard errors, at which a z test has this power."""
    return _critical_z(alpha) + NormalDist().inv_cdf(power)


def _critical_z(alpha: float) -> float:
    """For a two-sided test."""
    return -NormalDist().inv_cdf(alpha / 2)


def _risk(name: str, value: float) -> float:
    return checks.number(name, checks.risk(name, value), _RAREST, 1 - _RAREST)


def _share(value: float) -> float:
    wanted = "between 0 and 1 (for two treated clusters to each control, write 0.667)"
    return checks.single(
        "share", checks.finite_numbers("share", value, wanted, lambda s: (s > 0) & (s < 1))
    )


def _size(value: ArrayLike, cv: float) -> float | tuple[int, ...]:
    sizes = checks.numbers("size", value, 1, MAX_SIZE).ravel()
    if not sizes.size or sizes.mean() < 2:
        raise checks.InputError("size must be at least 2 on average, to make a cluster.", "size")
    if cv and sizes.size > 1:
        raise checks.InputError("Give a list of sizes, or a mean with a cv, but not both.", "cv")
    if not cv and (sizes % 1).any():
        raise checks.InputError(
            "size must be in whole people, unless it is a mean with a cv.", "size"
        )
    return tuple(map(int, sizes)) if sizes.size > 1 else float(sizes[0])


def _variance(risk0: float, observed_icc: float | None, icc: float | None) -> float:
    if (observed_icc is None) == (icc is None):
        raise checks.InputError(
            "Give one ICC: observed_icc, between the 0/1 outcomes, as trial reports give it; or "
            "icc, the latent one of a logistic mixed model.",
            "observed_icc",
        )
    name, value = ("observed_icc", observed_icc) if icc is None else ("icc", icc)
    value = checks.single(name, scales.checked(name, value))
    (variance,) = scales.variances({name: value}, risk0=risk0)
    if variance > _MAX_VARIANCE:
        raise checks.InputError(
            f"{name}={value:g} means a variance of {variance:,.0f} between clusters' log odds, and "
            f"the limit is {_MAX_VARIANCE}. If it is a percentage, write 5% as 0.05.",
            name,
        )
    return float(variance)

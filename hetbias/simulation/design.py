"""What a simulated study looks like."""

import hashlib
import json
from dataclasses import asdict, dataclass, fields
from functools import cached_property, lru_cache

import numpy as np

from hetbias import checks
from hetbias.arrays import FloatArray, IntArray

MAX_ROWS = 2_000_000
EXPOSURES = ("individual", "cluster", "occasion")


@dataclass(frozen=True)
class Layout:
    """The rows that every replicate of a design shares. Labels count from 0."""

    x: FloatArray
    individual: IntArray
    cluster: IntArray


@dataclass(frozen=True)
class Design:
    """A study drawn from logit P(y = 1) = α + βx + ε₁ + ε₂.

    The defaults are the layout of paper 2's Table 1, without heterogeneity.

    Parameters
    ----------
    alpha, beta
        The intercept and the conditional log odds ratio.
    clusters, individuals, repeats
        The number of clusters, of individuals in each, and of observations of each individual.
    variance1, variance2
        The variances of ε₁, which belongs to an individual, and ε₂, which belongs to a cluster.
    exposure
        What x is given to: ``"individual"`` (balanced within each cluster), ``"cluster"``, or
        ``"occasion"`` (x alternates over an individual's repeats).
    """

    alpha: float = -1.0
    beta: float = 2.0
    clusters: int = 12
    individuals: int = 32
    repeats: int = 2
    variance1: float = 0.0
    variance2: float = 0.0
    exposure: str = "individual"

    def __post_init__(self) -> None:
        for name, value in self._checked().items():
            object.__setattr__(self, name, value)
        if self.rows > MAX_ROWS:
            raise checks.InputError(
                f"clusters × individuals × repeats is {self.rows:,}; the limit is {MAX_ROWS:,}."
            )
        needs = {"individual": "individuals", "cluster": "clusters", "occasion": "repeats"}
        if np.ptp(self.layout.x) == 0 or (self.exposure == "occasion" and self.repeats < 2):
            raise checks.InputError(
                f"With exposure={self.exposure!r} there are too few {needs[self.exposure]} to "
                "have both exposed and unexposed ones."
            )

    def _checked(self) -> dict[str, object]:
        # Adding 0.0 turns −0.0 into 0.0, so that equal designs have equal keys.
        def number(name: str, low: float, high: float) -> float:
            return checks.single(name, checks.between(name, getattr(self, name), low, high)) + 0.0

        return {
            "alpha": number("alpha", -50, 50),
            "beta": number("beta", -50, 50),
            "clusters": checks.count("clusters", self.clusters, 1, MAX_ROWS),
            "individuals": checks.count("individuals", self.individuals, 1, MAX_ROWS),
            "repeats": checks.count("repeats", self.repeats, 1, MAX_ROWS),
            "variance1": number("variance1", 0, 400),
            "variance2": number("variance2", 0, 400),
            "exposure": checks.choice("exposure", self.exposure, EXPOSURES),
        }

    @property
    def rows(self) -> int:
        return self.clusters * self.individuals * self.repeats

    @property
    def layout(self) -> Layout:
        return _layout(self)

    @cached_property
    def key(self) -> int:
        """Names this design's random stream. A field at its default plays no part in it."""
        defaults = {field.name: field.default for field in fields(self)}
        changed = {name: value for name, value in asdict(self).items() if value != defaults[name]}
        digest = hashlib.sha256(json.dumps(changed, sort_keys=True).encode()).digest()
        return int.from_bytes(digest[:16])


@lru_cache(maxsize=2)
def _layout(design: Design) -> Layout:
    row = np.arange(design.rows)
    individual = row // design.repeats
    cluster = individual // design.individuals
    position = {"individual": individual, "cluster": cluster, "occasion": row % design.repeats}
    return Layout((position[design.exposure] % 2).astype(float), individual, cluster)

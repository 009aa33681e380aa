"""What a simulated study looks like."""

import hashlib
import itertools
import json
import math
from dataclasses import asdict, dataclass, fields
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from hetbias import checks
from hetbias.arrays import FloatArray, IntArray
from hetbias.theory.shapes import SHAPES

MAX_GRID = 10_000
MAX_ROWS = 2_000_000
MAX_VARIANCE = 400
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
        For unequal clusters, give `individuals` as several sizes: the clusters are divided evenly
        among them.
    variance1, variance2
        The variances of ε₁, which belongs to an individual, and ε₂, which belongs to a cluster.
    exposure
        What x is given to: ``"individual"`` (balanced within each cluster), ``"cluster"``, or
        ``"occasion"`` (x alternates over an individual's repeats).
    share
        The share of individuals, clusters or occasions that are exposed, rounded down.
    shape
        The distribution of ε₁ and of ε₂, at the variances given: ``"normal"``, ``"skewed"``,
        ``"heavy-tailed"``, ``"two-point"`` or ``"bimodal"``.
    variance_ratio
        Both variances are this many times larger under exposure.
    """

    alpha: float = -1.0
    beta: float = 2.0
    clusters: int = 12
    individuals: int | tuple[int, ...] = 32
    repeats: int = 2
    variance1: float = 0.0
    variance2: float = 0.0
    exposure: str = "individual"
    share: float = 0.5
    shape: str = "normal"
    variance_ratio: float = 1.0

    def __post_init__(self) -> None:
        for name, value in self._checked().items():
            object.__setattr__(self, name, value)
        if self.clusters % np.size(self.individuals):
            raise checks.InputError(
                f"individuals lists {np.size(self.individuals)} sizes, so clusters must be a "
                f"multiple of that, not {self.clusters}.",
                "individuals",
            )
        if self.rows > MAX_ROWS:
            raise checks.InputError(
                f"clusters × individuals × repeats is {self.rows:,}; the limit is {MAX_ROWS:,}.",
                "clusters",
            )
        needs = {"individual": "individuals", "cluster": "clusters", "occasion": "repeats"}
        if np.ptp(self.layout.x) == 0:
            raise checks.InputError(
                f"There are too few {needs[self.exposure]} to have both exposed and unexposed "
                f"ones, with exposure={self.exposure!r} and share={self.share:g}.",
                needs[self.exposure],
            )

    def _checked(self) -> dict[str, object]:
        # Adding 0.0 turns −0.0 into 0.0, so that equal designs have equal keys.
        def number(name: str, low: float, high: float) -> float:
            return checks.number(name, getattr(self, name), low, high) + 0.0

        sizes = checks.counts("individuals", self.individuals, 1, MAX_ROWS).astype(int)
        if sizes.ndim > 1 or not sizes.size:
            raise checks.InputError(
                "individuals must be one size, or a list of sizes.", "individuals"
            )
        return {
            "alpha": number("alpha", -50, 50),
            "beta": number("beta", -50, 50),
            "clusters": checks.count("clusters", self.clusters, 1, MAX_ROWS),
            "individuals": tuple(sizes.tolist()) if np.ptp(sizes) else int(sizes.max()),
            "repeats": checks.count("repeats", self.repeats, 1, MAX_ROWS),
            "variance1": number("variance1", 0, MAX_VARIANCE),
            "variance2": number("variance2", 0, MAX_VARIANCE),
            "exposure": checks.choice("exposure", self.exposure, EXPOSURES),
            "share": checks.risk("share", self.share),
            "shape": checks.choice("shape", self.shape, SHAPES),
            "variance_ratio": number("variance_ratio", 0, 16),
        }

    @classmethod
    def grid(cls, **values: Any) -> list["Design"]:
        """A design for every combination of the fields' values, each one value or a list.

        Examples
        --------
        >>> len(Design.grid(clusters=[10, 40], variance1=[0, 0.5, 1], repeats=4))
        6
        """
        lists = {}
        for name, value in values.items():
            checks.choice("field", name, [field.name for field in fields(cls)])
            many = np.iterable(value) and not isinstance(value, str)
            lists[name] = list(itertools.islice(value, MAX_GRID + 1)) if many else [value]
            if len(lists[name]) > MAX_GRID:
                raise checks.InputError(
                    f"{name} has over {MAX_GRID:,} values, the limit for a grid."
                )
        size = math.prod(map(len, lists.values()))
        if not 1 <= size <= MAX_GRID:
            raise checks.InputError(f"The grid has {size:,} designs; it needs 1 to {MAX_GRID:,}.")
        combinations = itertools.product(*lists.values())
        return list(dict.fromkeys(cls(**dict(zip(lists, c, strict=True))) for c in combinations))

    @property
    def rows(self) -> int:
        """Observations in one replicate."""
        sizes = np.atleast_1d(self.individuals)
        return self.clusters // len(sizes) * int(sizes.sum()) * self.repeats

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
    sizes = np.repeat(design.individuals, design.clusters // np.size(design.individuals))
    cluster = np.repeat(np.arange(design.clusters), sizes * design.repeats)
    position = {"individual": individual, "cluster": cluster, "occasion": row % design.repeats}
    # Exposures are spread evenly along the positions: 0, 1, 0, 1 for a share of one half.
    so_far = np.floor((position[design.exposure] + np.array([[0], [1]])) * design.share + 1e-9)
    return Layout(so_far[1] - so_far[0], individual, cluster)

"""How often the intervals and tests of a comparison are right: the last part of `make coverage`."""

from dataclasses import dataclass, replace

import joblib
import numpy as np
import pandas as pd
from measuring import heading, row

import hetbias as hb

REPS = 2_000
_LIMIT_ROWS = 2_000_000


@dataclass(frozen=True)
class Design:
    """x has a log odds ratio of 0.7, and z of `strength`. `noise` has none."""

    clusters: int
    sizes: tuple[int, ...] = (1,)
    """Rows in a cluster, each in turn. With more than one, the clusters have a σ of 0.8."""
    alpha: float = -1
    strength: float = 1.2
    link: float = 0
    """How much z raises the log odds of exposure."""
    continuous: bool = False
    rare_z: bool = False
    """Whether z is 3 in a sixth of the rows and 0 in the rest, instead of normal."""
    x_by_cluster: bool = True
    z_by_cluster: bool = False

    @property
    def groups(self) -> str | None:
        return "cluster" if max(self.sizes) > 1 else None

    def draw(self, seed: int) -> pd.DataFrame:
        rng = np.random.default_rng([seed, self.clusters, *self.sizes])
        cluster = np.repeat(np.arange(self.clusters), np.resize(self.sizes, self.clusters))

        def normal(by_cluster: bool) -> np.ndarray:
            values = rng.normal(size=len(cluster))
            return values[cluster] if by_cluster else values

        z = normal(self.z_by_cluster)
        z = 3.0 * (z > 1) if self.rare_z else z
        x = self.link * z + normal(self.x_by_cluster)
        if not self.continuous:
            # With no link, half the clusters are exposed, as in a trial.
            x = cluster % 2 if self.x_by_cluster and not self.link else (x > 0) * 1
        log_odds = self.alpha + 0.7 * x + self.strength * z + 0.8 * bool(self.groups) * normal(True)
        y = rng.logistic(size=len(x)) < log_odds
        others = {"noise": normal(self.z_by_cluster), "cluster": cluster}
        return pd.DataFrame({"y": y, "x": x, "z": z} | others)


DESIGNS = {
    "200 rows": Design(200),
    "2,000 rows": Design(2_000),
    "1,000 rows, 30 events": Design(1_000, alpha=-4.5),
    "2,000 rows, strong covariate": Design(2_000, strength=3),
    "2,000 rows, continuous exposure": Design(2_000, continuous=True),
    "2,000 rows, continuous, skewed covariate": Design(2_000, continuous=True, rare_z=True),
    "500 rows, confounded": Design(500, link=0.6),
    "200 people seen 4 times": Design(200, (4,), z_by_cluster=True),
    "200 people, exposure varies, confounded": Design(200, (4,), link=0.6, x_by_cluster=False),
    "30 clusters of 10 to 90": Design(30, (10, 30, 90)),
    "30 clusters, their own covariate": Design(30, (30,), z_by_cluster=True),
    "10 clusters of 10 to 90": Design(10, (10, 30, 90)),
    "10 clusters, their own covariate": Design(10, (40,), z_by_cluster=True),
    "10 clusters, exposure within": Design(10, (40,), x_by_cluster=False),
}


def true_split(design: Design) -> pd.DataFrame:
    """From one very large study; but with no link, the confounding should be zero."""
    large = replace(design, clusters=int(_LIMIT_ROWS / np.mean(design.sizes))).draw(REPS)
    split = hb.compare_models(["y ~ x", "y ~ x + z"], large, design.groups).decomposition()
    return split if design.link else split.assign(confounding=0.0)


def models_covered(design: Design, truth: pd.DataFrame, seed: int) -> dict[str, bool]:
    """Which intervals hold their targets, and whether a true hypothesis is kept."""
    rows, held = design.draw(seed), {}
    try:
        split = hb.compare_models(["y ~ x", "y ~ x + z"], rows, design.groups).decomposition()
        for kind in "adjusted", "wald":
            formulas = ["y ~ x + z", "y ~ x + z + noise"]
            tests = hb.compare_models(formulas, rows, design.groups, inference=kind).tests
            held[f"Test, {kind}"] = tests.p_value.iloc[1] > 0.05
    except hb.InputError:
        return {}
    for part in "confounding", "rescaling":
        within = truth[part].between(split[f"{part}_lower"], split[f"{part}_upper"])
        held |= {f"{part.capitalize()}, {method}": value for method, value in within.items()}
    return held


def strata_covered(design: Design, shared: bool, seed: int) -> dict[str, bool]:
    """Two strata that are alike. If clusters are `shared`, half of each is in either stratum."""
    rows = design.draw(seed)
    rows["stratum"] = (rows.index if shared else rows.cluster // 2) % 2
    try:
        differences = hb.compare_strata("y ~ x", rows, "stratum", design.groups).differences()
    except hb.InputError:
        return {}
    return (differences.p_value[1] > 0.05).to_dict()


def compared_models() -> None:
    for i, (name, design) in enumerate(DESIGNS.items()):
        _report(not i, name, models_covered, design, true_split(design))


def compared_strata() -> None:
    cases = {
        "400 rows": (Design(400), False),
        "200 people seen 4 times": (Design(200, (4,)), False),
        "12 clusters of 10 to 90, six in each": (Design(12, (10, 30, 90)), False),
        "30 clusters of 40, each in both": (Design(30, (40,)), True),
        "8 clusters of 20 to 120, each in both": (Design(8, (20, 60, 120)), True),
    }
    for i, (name, arguments) in enumerate(cases.items()):
        _report(not i, name, strata_covered, *arguments)


def _report(first: bool, name: str, covered, *arguments: object) -> None:
    work = (joblib.delayed(covered)(*arguments, seed) for seed in range(REPS))
    results = pd.DataFrame(joblib.Parallel(-1)(work)).dropna()
    if first:
        heading(f"Coverage in {REPS:,} replicates, %", ["Design"], [*results, "Refused"])
    row(name, *(f"{100 * share:.1f}" for share in results.mean()), REPS - len(results))

"""One tool on one job, in a process of its own so that its peak memory is its own.

`python worker.py TASK FOLDER ARGUMENTS` prints a result as JSON.
"""

import json
import math
import pickle
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import jobs
import numpy as np
import pandas as pd
import tools

_GROUPS = {
    "logistic": [],
    "level1": ["individual"],
    "level2": ["cluster"],
    "nested": jobs.NESTED,
}
_PEERS_REPS = 3


def timed(call: Callable[[], Any], repeats: int = 25) -> tuple[float, Any]:
    """The best of `repeats` runs, or of those that start within a second, and a result."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < 1:
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def true_estimate(case: jobs.Case) -> np.ndarray:
    """Coefficients, then σs: hetbias's estimate after a Newton step by brute force."""
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    import brute_force

    import hetbias as hb

    fit = hb.fit(case.formula, case.rows, case.groups, inference="wald")
    theta, x, y = np.concatenate([fit.params, fit.sigma]), case.x, case.rows.y.to_numpy()
    groups = [case.rows[name].to_numpy() for name in case.groups]
    loglik = partial(brute_force.loglik, x=x, y=y, groups=groups)
    scale = np.minimum([*fit.bse, *fit.sigma_se], 1)
    slope = brute_force.gradient(lambda z: loglik(theta + scale * z), 0 * theta, 1e-3) / scale
    return theta + fit._fit.covariance[0] @ slope


def prepare(folder: Path, source: str, with_r: bool, **arguments: Any) -> dict[str, Any]:
    """Save a job's cases for the tools, and give the true estimates."""
    if source == "replicates":
        models = [_GROUPS[model] for model in arguments["models"]]
        cases = jobs.replicates(arguments["table"], models, _PEERS_REPS)
    else:
        cases, models = getattr(jobs, source)(**arguments), [None]
    (folder / "cases.pickle").write_bytes(pickle.dumps(cases))
    if with_r:
        for i, case in enumerate(cases):
            case.rows.to_csv(folder / f"{i}.csv")
            case.aggregated().to_csv(folder / f"{i}-aggregated.csv")
        listed = [{"formula": case.formula, "groups": " ".join(case.groups)} for case in cases]
        pd.DataFrame(listed).to_csv(folder / "cases.csv", index_label="file")
    estimates = np.concatenate([true_estimate(case) for case in cases])
    return {"estimates": estimates.tolist(), "items": len(cases) // len(models)}


def fit(folder: Path, tool: str) -> dict[str, Any]:
    cases = pickle.loads((folder / "cases.pickle").read_bytes())
    calls = [getattr(tools, tool)(case) for case in cases]
    seconds, estimates = timed(lambda: [call() for call in calls])
    return {"seconds": seconds, "estimates": np.concatenate(estimates).tolist()}


def simulate(_: Path, table: int, models: list[str]) -> dict[str, Any]:
    """Timed over 1,000 replicates of each design, and scaled to as many as the peers fit."""
    import hetbias as hb
    from hetbias.papers import paper2

    designs = paper2.designs(table)
    seconds, study = timed(lambda: hb.simulate(designs, models, n_jobs=1, progress=False))
    first = study.replicates.query(f"rep < {_PEERS_REPS}")
    outermost_first = first.term.map({"alpha": 0, "beta": 1, "sigma1": 3}).fillna(2)
    first = first.assign(model=first.model.map(models.index), term=outermost_first)
    estimates = first.sort_values(["design", "rep", "model", "term"]).estimate.tolist()
    return {"seconds": seconds * _PEERS_REPS / study.reps, "estimates": estimates}


def trial(_: Path, size: int, cv: float) -> dict[str, Any]:
    """Seconds a replicate of 30 clusters. The tools take turns, and glmm fits the first 20."""
    import hetbias as hb

    design = hb.Design.trial(0.3, 0.15, observed_icc=0.05, size=size, cv=cv, clusters=30)
    run = partial(hb.simulate, design, "level2", 2_000, n_jobs=1, progress=False)
    study = run()
    cases = [jobs.Case(study.data(rep=rep), ["x"], ["cluster"]) for rep in range(20)]
    calls = list(map(tools.glmm_tuned, cases))
    rounds = [
        {
            "ours": timed(partial(run, inference="adjusted"), 3)[0] / study.reps,
            "glmm": timed(lambda: [call() for call in calls], 10)[0] / len(calls),
        }
        for _ in range(4)
    ]
    ours = study.replicates.estimate[: 3 * len(calls)]
    gap = np.abs(np.concatenate([call() for call in calls]) - ours).max()
    return pd.DataFrame(rounds).min().to_dict() | {"gap": gap}


def clusters_needed(_: Path, **trial: Any) -> dict[str, Any]:
    """Each seed takes its own path to the answer, so this is the median of five."""
    import hetbias as hb

    runs = [timed(partial(hb.clusters_needed, **trial, seed=seed), 1) for seed in range(1, 6)]
    return {"seconds": np.median([seconds for seconds, _ in runs])}


def bias(_: Path, tool: str) -> dict[str, Any]:
    """100,000 points. The loop is timed on 1,000 of them, and errors are taken there."""
    rng, sampled = np.random.default_rng(1), 1_000
    points = rng.uniform([0.01, 0.01, 0], [0.99, 0.99, 4], (100_000, 3))
    if tool == "hetbias":
        import hetbias as hb

        seconds, exact = timed(lambda: hb.bias(*points.T).exact)
        return {"seconds": seconds, "estimates": exact[:sampled].tolist()}
    from scipy.integrate import quad

    def shift(p: float, variance: float) -> float:
        against, sigma = (1 - p) / p, math.sqrt(variance)

        def integrand(z: float) -> float:
            return math.exp(-z * z / 2) / (1 + against * math.exp(-sigma * z))

        if tool == "truth":
            area = math.fsum(map(integrand, np.arange(-200, 201) / 20)) / 20
        else:
            area = quad(integrand, -10, 10)[0]
        return math.log(against * area / (math.sqrt(2 * math.pi) - area))

    chosen = points[:sampled].tolist()
    seconds, exact = timed(lambda: [shift(p1, v) - shift(p0, v) for p0, p1, v in chosen], 5)
    return {"seconds": seconds * len(points) / sampled, "estimates": exact}


def study(_: Path, reps: int, designs: int = 1, n_jobs: int = 1) -> dict[str, Any]:
    """A study with its summary. It runs once, so that its time includes starting the workers."""
    import hetbias as hb

    grid = hb.Design.grid(variance1=0.5, variance2=np.linspace(0.45, 0.55, designs))
    run = partial(hb.simulate, grid, reps=reps, n_jobs=n_jobs, progress=False)
    return {"seconds": timed(lambda: run().summary(), 1)[0]}


def rows(_: Path, **arguments: Any) -> dict[str, Any]:
    call = tools.hetbias(*jobs.invented(**arguments))
    call()  # a first call pays for fresh memory, and at a million rows it would be the only one
    return {"seconds": timed(call)[0]}


def inferences(_: Path, **arguments: Any) -> dict[str, Any]:
    """A fit with its p-values under each kind of inference. They take turns."""
    import hetbias as hb

    (case,) = jobs.invented(**arguments)

    def p_values(inference: str) -> pd.Series:
        return hb.fit(case.formula, case.rows, case.groups, inference=inference).pvalues

    rounds = [
        {i: timed(partial(p_values, i), 5)[0] for i in ("wald", "adjusted")} for _ in range(6)
    ]
    return pd.DataFrame(rounds).min().to_dict()


def comparison(_: Path, **arguments: Any) -> dict[str, Any]:
    """Two fits, against their comparison with its printed summary."""
    import hetbias as hb

    (case,) = jobs.invented(**arguments)
    formulas, data = ["y ~ x0", case.formula], (case.rows, case.groups)
    return {
        "fits": timed(lambda: [hb.fit(formula, *data) for formula in formulas])[0],
        "compared": timed(lambda: str(hb.compare_models(formulas, *data).summary()))[0],
    }


def wide_summary(_: Path, levels: int, categories: int) -> dict[str, Any]:
    import hetbias as hb

    (case,) = jobs.invented(20_000, levels)
    rows = case.rows.assign(k=np.random.default_rng(1).integers(categories, size=20_000))
    fit = partial(hb.fit, "y ~ x0 * C(k)", rows, case.groups)
    results = iter([fit(), fit()])  # a result keeps what it has worked out
    return {"fit": timed(fit, 2)[0], "summary": timed(lambda: str(next(results).summary()), 2)[0]}


def write_csv(folder: Path, **arguments: Any) -> dict[str, Any]:
    (case,) = jobs.invented(**arguments)
    case.rows.round(4).to_csv(folder / "rows.csv", index=False)
    return {"formula": case.formula, "groups": case.groups}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    # hetbias does this as it loads, so that glibc reuses memory. The peers get the same help.
    np.empty(30_000_000, dtype=np.uint8)
    task, folder, arguments = sys.argv[1:]
    print(json.dumps(globals()[task](Path(folder), **json.loads(arguments))))

"""Where the estimator's fitted constants come from, and how little the tuned ones matter.

`python constants.py [SECTION ...]` prints Markdown. Sections: `starts`, `hermite` and `sweep`.
"""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from unittest.mock import patch

import jobs
import numpy as np
import pandas as pd
from scipy import optimize
from threadpoolctl import threadpool_limits

import hetbias as hb
from hetbias.estimation import quadrature, starts
from hetbias.estimation.models import fit_logistic, fit_mixed
from hetbias.estimation.sample import Sample
from hetbias.papers import paper2
from hetbias.theory.marginal import conditional_log_odds, marginal_slope

# Each is halved and doubled, unless the two values to try are given.
TUNED = {
    "arrays": {"CACHE": None, "_WIDEST_BATCH": None},
    "estimation.blocks": {"_TALL": None, "_BLOCK_OVERHEAD": None},
    "estimation.quadrature": dict.fromkeys(
        ["POLES", "BATCH", "BATCH_OVERHEAD", "_SHARP", "_NEAR", "_NARROW", "_SPARE_EVENTS"]
    ),
    "estimation.outer_grids": {
        **dict.fromkeys(["UNIT_COST", "_OUTER_OVERHEAD", "_LENIENCE", "_FORGIVING", "_ROUGHLY"]),
        "_FIRST_WIDTH": (1, 1.3),
        "_WIDEST": (1.02, 1.3),
    },
    "estimation.inner_grids": dict.fromkeys(["_OVERHEAD", "_APART", "_LEEWAY", "_LEAST_SHARE"]),
    "estimation.search": dict.fromkeys(
        ["_ROUGH_STEP", "_CLOSE_STEP", "_MANY_PARAMETERS", "_HARDLY_MOVED", "_SMALL_GROUP"]
    ),
}
SWEPT_DATA = [
    {"unbalanced": True},
    {"intercept": -4},
    {"sigma": 4},
    {"sigma": 0.1},
    {"size": 100},
    {"size": 2, "terms": 15},
]


def fitted_starts() -> pd.DataFrame:
    """`starts` undoes two exact curves with simple ones. This fits them by least squares."""
    risk, sigma = np.meshgrid([0.02, 0.05, 0.1, 0.2, 0.35, 0.5], np.geomspace(0.25, 8, 21))
    variance, log_odds = sigma**2, conditional_log_odds(hb.logit(risk), sigma**2)
    correlation = 1 - marginal_slope(log_odds, variance)
    first_guess = np.log1p(correlation / (risk * (1 - risk)))

    def variance_error(power: np.ndarray) -> np.ndarray:
        guess = first_guess / (1 - correlation) ** (power[0] + power[1] * correlation)
        return np.log(guess / variance).ravel() / 2

    def intercept_error(fading: np.ndarray) -> np.ndarray:
        guess = hb.logit(risk) + variance * (risk - 0.5) * (1 - fading[0] * correlation)
        return ((guess - log_odds) / np.sqrt(1 + variance)).ravel()

    rows = []
    for name, error in ("_POWER", variance_error), ("_FADING", intercept_error):
        used = np.atleast_1d(getattr(starts, name))
        best = optimize.least_squares(error, used).x
        for which, values in ("In use", used), ("Fitted", best):
            rows.append([name, which, values.round(2), np.sqrt(np.mean(error(values) ** 2))])
    return pd.DataFrame(rows, columns=["Constant", "", "Values", "RMS relative error"])


def hermite_nodes() -> pd.DataFrame:
    """How far each approximate rule moves the estimates, with either kind of node.

    The counts of Gauss–Hermite nodes keep that well below the step at which the search leaves the
    rule: `_ROUGH_STEP` or `_CLOSE_STEP`.
    """
    rows = []
    for size in 2, 5, 50:
        for sigma in 0.5, 1, 2:
            (case,) = jobs.invented(10_000, 1, size=size, sigma=sigma)
            ones, unit = np.ones(len(case.rows)), case.rows.individual.to_numpy()
            sample = Sample(case.x, case.rows[["y"]].to_numpy(), ones, 0 * ones)
            fit = fit_mixed(fit_logistic(sample), [unit])
            row = {"Group size": size, "σ": sigma}
            for name in "ROUGH", "CLOSE":
                rule = getattr(quadrature, name)
                trapezoid = quadrature.Trapezoid(rule.spacing, rule.drop, rule.noise)
                for kind, each in ("Hermite", rule), ("trapezoid", trapezoid):
                    at = fit.evaluate(fit.optimum.theta, fit.converged, rule=each, hessian=False)
                    shift = fit.basis @ fit.working_covariance[0] @ at.gradient[:, 0]
                    row[f"{name}, {kind}"] = np.abs(shift).max()
            rows.append(row)
    return pd.DataFrame(rows)


def sweep() -> pd.DataFrame:
    """With each constant changed: the least and greatest change in time, and in any estimate."""
    calls = list(_jobs())
    _, estimates = _measured(calls)
    rows = []
    for module, constants in TUNED.items():
        for name, values in constants.items():
            used = getattr(sys.modules[f"hetbias.{module}"], name)
            for value in values or (_scaled(used, 0.5), _scaled(used, 2)):
                usual, _ = _measured(calls)
                with _set(name, used, value):
                    seconds, found = _measured(calls)
                ratio, moved = seconds / usual, np.nanmax(np.abs(found - estimates))
                rows.append([module, name, used, value, ratio.min(), ratio.max(), moved])
    headings = ["Module", "Constant", "In use", "Tried", "Best time ×", "Worst time ×", "Moved by"]
    return pd.DataFrame(rows, columns=headings)


def _jobs() -> Iterator[Callable[[], np.ndarray]]:
    def fit(case: jobs.Case) -> Callable[[], np.ndarray]:
        return lambda: _estimates(hb.fit(case.formula, case.rows, case.groups))

    def study() -> np.ndarray:
        designs, models = paper2.designs(1)[3], ["level1", "level2", "nested"]
        return hb.simulate(designs, models, 250, n_jobs=1, progress=False).replicates.estimate

    yield study
    for levels in 1, 2:
        yield from (fit(*jobs.invented(20_000, levels, **settings)) for settings in SWEPT_DATA)


def _estimates(result: hb.FitResult) -> np.ndarray:
    return np.concatenate([result.params, result.sigma])


def _measured(calls: list[Callable[[], np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    """Each call's best time of three, and all their estimates."""
    seconds, estimates = np.full(len(calls), np.inf), {}
    for i, call in 3 * list(enumerate(calls)):
        start = time.process_time()
        estimates[i] = call()
        seconds[i] = min(seconds[i], time.process_time() - start)
    return seconds, np.concatenate(list(estimates.values()))


def _scaled(value: float, factor: float) -> float:
    return type(value)(value * factor)


def _set(name: str, used: float, value: float) -> ExitStack:
    """Change a constant in its own module, and in those that have imported it."""
    changes = ExitStack()
    for module in list(sys.modules.values()):
        if module.__name__.startswith("hetbias.") and vars(module).get(name) is used:
            changes.enter_context(patch.object(module, name, value))
    return changes


SECTIONS = {"starts": fitted_starts, "hermite": hermite_nodes, "sweep": sweep}

if __name__ == "__main__":
    with threadpool_limits(1):
        for section in sys.argv[1:] or SECTIONS:
            table = SECTIONS[section]().to_markdown(index=False, floatfmt=".3g")
            print(f"## {section}\n\n{table}\n", flush=True)

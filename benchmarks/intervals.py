"""How often 95% intervals hold the truth: `make coverage`, or `make coverage ONLY=sweep`.

None of these designs was used to set the method's constants.
"""

import joblib
import numpy as np
import pandas as pd
from clustered import Design
from comparisons import compared_models, compared_strata
from measuring import chosen, heading, row

import hetbias as hb
from hetbias.estimation.inference import Inference
from hetbias.estimation.models import fit_mixed
from hetbias.estimation.student import critical_value

REPS = 2_000
SWEPT_DESIGNS = 300
FEW_EVENTS = 30

DESIGNS = {
    "6 of 25": Design((25,) * 6, -0.5, (0.6,)),
    "6 of 25, σ = 0": Design((25,) * 6, -0.5, (0,)),
    "7 of 8 to 180": Design((8, 180, 35, 15, 90, 60, 22), -1.5, (0.4,)),
    "7 of 8 to 180, exposed within": Design((8, 180, 35, 15, 90, 60, 22), -1.5, (0.4,), 0, True),
    "10 of 150, risk 2%": Design((150,) * 10, -4.2, (0.7,)),
    "10 of 12 to 140, four cluster terms": Design((12, 45, 140, 70, 25) * 2, -0.8, (0.8,), 3),
    "14 of 6, σ = 1.5": Design((6,) * 14, 0, (2.25,)),
    "40 of 4 to 60": Design((4, 9, 18, 30, 60) * 8, -2, (0.3,)),
    "Nested, 6 × 12 × 3": Design((12,) * 6, -0.7, (0.6, 1.2)),
    "Nested, 9 × (4 to 25) × 3": Design((4, 25, 11) * 3, -1.5, (0.4, 0.7), 1),
    "5 of 30 to 120": Design((30, 120, 50, 70, 90), -0.5, (0.6,)),
    "4 of 80": Design((80,) * 4, -0.5, (0.6,)),
    "3 of 80": Design((80,) * 3, -0.5, (0.6,)),
}


def covered(design: Design, seed: int) -> dict[str, bool]:
    """Which of one replicate's intervals hold their targets. Empty if it has no estimate."""
    rows = design.x.join(design.groups).assign(y=design.draw(seed, 1)[:, 0])
    terms = list(design.x)[1:]
    model = f"y ~ {' + '.join(terms)}", rows, list(design.groups)
    try:
        fit, wald = hb.fit(*model), hb.fit(*model, inference="wald")
    except hb.InputError:
        return {}
    risk0, risk1 = (design.risks(x=x).mean() for x in (0, 1))
    # The ordinary fit's target is its limit in large samples: its fit to the true risks.
    ordinary = design.ordinary_fit(design.risks()[:, None]).estimate[1, 0]
    spread, marginal = fit.heterogeneity(), fit.marginal_effects().iloc[0]
    icc = np.cumsum(design.variances) / (sum(design.variances) + np.pi**2 / 3)
    limits_and_targets = {
        "β, Wald": (wald.conf_int().loc["x"], 0.5),
        "β": (fit.conf_int().loc["x"], 0.5),
        "Profile": (fit.conf_int(method="profile").loc["x"], 0.5),
        "Robust": (hb.fit(*model, cov_type="cluster").conf_int().loc["x"], 0.5),
        "Ordinary, Wald": (wald.logistic.conf_int().loc["x"], ordinary),
        "Ordinary": (fit.logistic.conf_int().loc["x"], ordinary),
        "Risk difference": (marginal.filter(like="risk_difference_"), risk1 - risk0),
        "σ": (spread[["lower", "upper"]].iloc[0], design.variances[0] ** 0.5),
        "ICC": (spread[["icc_lower", "icc_upper"]].iloc[0], icc[0]),
        "Inner ICC": (spread[["icc_lower", "icc_upper"]].iloc[-1], icc[-1]),
    }
    held = {
        name: min(ends) <= true <= max(ends) for name, (ends, true) in limits_and_targets.items()
    }
    joint = fit.wald_test((np.eye(len(design.beta)), design.beta))
    return held | {"All terms": joint.pvalue > 0.05}


def designs() -> None:
    """Every kind of interval, through `fit`."""
    for i, (name, design) in enumerate(DESIGNS.items()):
        work = (joblib.delayed(covered)(design, seed) for seed in range(REPS))
        results = pd.DataFrame(joblib.Parallel(-1)(work)).dropna()
        if not i:
            heading(f"Coverage in {REPS:,} replicates, %", ["Clusters"], [*results, "Refused"])
        row(name, *(f"{100 * share:.1f}" for share in results.mean()), REPS - len(results))


def random_design(seed: int) -> Design:
    rng = np.random.default_rng([2027, seed])
    levels = 2 if rng.random() < 0.2 else 1
    typical = np.exp(rng.uniform(np.log(12), np.log(200))) / levels**2
    spread = rng.uniform(0, 1.2)
    sizes = typical * rng.lognormal(-(spread**2) / 2, spread, rng.integers(6, 16))
    return Design(
        sizes=tuple(np.maximum(sizes.round(), 2).astype(int)),
        alpha=rng.uniform(-3.5, 0),
        variances=tuple(np.exp(rng.uniform(np.log(0.15), np.log(3), levels))),
        covariates=rng.integers(0, 3),
    )


def coverage_of_beta(design: Design) -> dict[str, float]:
    """All replicates at once, through the code that `fit` and `simulate` share."""
    y, groups = design.draw(0, 2 * REPS), list(design.groups.to_numpy().T)
    logistic = design.ordinary_fit(y)
    fit, found = fit_mixed(logistic, groups), {"events": y.sum(axis=0).mean()}
    for kind in "wald", "adjusted":
        errors = Inference(fit, logistic, groups, kind)
        margin = critical_value(0.05, errors.df[1]) * errors.se[1]
        found[kind] = 100 * (np.abs(fit.estimate[1] - 0.5) <= margin)[fit.converged].mean()
    return found


def sweep() -> None:
    """The interval for β, over designs drawn at random."""
    work = (joblib.delayed(coverage_of_beta)(random_design(i)) for i in range(SWEPT_DESIGNS))
    results = pd.DataFrame(joblib.Parallel(-1)(work))
    columns = ["Number", "Least", "Median", "Most", "Under 93", "Over 98"]
    heading(
        f"Coverage of β in {2 * REPS:,} replicates a design, %", ["Designs", "Interval"], columns
    )
    for few, part in results.groupby(results.events < FEW_EVENTS):
        for kind in "wald", "adjusted":
            name = f"{'Under' if few else 'At least'} {FEW_EVENTS} events"
            ends = (f"{value:.1f}" for value in part[kind].quantile([0, 0.5, 1]))
            outside = (part[kind] < 93).sum(), (part[kind] > 98).sum()
            row(name, kind.capitalize(), len(part), *ends, *outside)


if __name__ == "__main__":
    for section in chosen(sweep, designs, compared_models, compared_strata):
        section()

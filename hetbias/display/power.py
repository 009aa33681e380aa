"""A trial's power as text. NumPy only."""

import math
import textwrap

from hetbias.display.words import number, percent, plain, ratio, text_table
from hetbias.simulation.trial_planner import Planner
from hetbias.theory.trials import Trial

Row = dict[str, float]

_WIDTH = 88
_TESTS = {"adjusted": "a t test, adjusted for few clusters as in fit", "wald": "Wald's z test"}
_NOTABLE_FAILURES = 0.01
_CLEAR = 3  # Monte Carlo errors


def described(planner: Planner, rows: list[Row], target: float | None, needed: int | None) -> str:
    """The trial, the clusters `needed` for any `target`, a table, and cautions."""
    trial = planner.trial
    parts = ["\n".join(f"{name:<15}{fact}" for name, fact in _facts(planner))]
    if target and needed:
        asked = planner.rounded_up(trial.formula_clusters(target, planner.alpha))
        parts.append(
            f"For {_share(target)} power: {needed:,} clusters, {_arms(trial, needed)}. "
            f"The formula asks for {asked:,}."
        )
    parts.append(text_table(_table(trial, rows)))
    return "\n\n".join([*parts, *(textwrap.fill(note, _WIDTH) for note in _notes(planner, rows))])


def _facts(planner: Planner) -> list[tuple[str, str]]:
    trial, implied = planner.trial, planner.trial.implied()
    size = f"{plain(round(trial.mean_size, 1))} people"
    spread = f", with a coefficient of variation of {trial.size_cv:.2g}"
    control, treated = (f"{icc:.3g}" for icc in trial.observed_iccs)
    return [
        ("Risks", f"{_share(trial.risk0)} in the control arm, {_share(trial.risk1)} if treated"),
        ("Clusters", f"{size} on average{spread}" if trial.size_cv else f"{size} each"),
        ("Odds ratio", f"{ratio(implied['marginal_odds_ratio'], 3)} marginal, between the arms"),
        ("", f"{ratio(implied['conditional_odds_ratio'], 3)} conditional, for a given cluster"),
        (
            "Observed ICC",
            f"{control} between 0/1 outcomes in the control arm, {treated} if treated",
        ),
        (
            "Latent ICC",
            f"{implied['icc']:.3g}, from a variance of {trial.variance:.3g} in log odds",
        ),
        ("Design effect", number(trial.design_effect)),
        ("Analysis", f"A random intercept and {_TESTS[planner.inference]}"),
        ("Level", f"{_share(planner.alpha)}, two-sided"),
    ]


def _table(trial: Trial, rows: list[Row]) -> list[list[str]]:
    def rate(row: Row, name: str) -> str:
        return f"{number(100 * row[name], 1)} ± {number(100 * row[f'{name}_mcse'], 1)}"

    table = [
        ["Clusters", "Control", "Treated", "People", "Power %", "Formula %", "False positives %"]
    ]
    for row in rows:
        clusters, treated = row["clusters"], row["treated"]
        counts = clusters, clusters - treated, treated, clusters * trial.mean_size
        rates = rate(row, "power"), number(100 * row["formula"], 1), rate(row, "false_positive")
        table.append([*(number(count, 0) for count in counts), *rates])
    return table


def _notes(planner: Planner, rows: list[Row]) -> list[str]:
    alpha, reps = planner.alpha, planner.reps
    notes = [
        f"Each rate is from {reps:,} simulated trials with seed {planner.seed}, ± its Monte Carlo "
        "error. The formula is the usual z test with a design effect."
    ]
    worst = max(rows, key=lambda row: row["false_positive"])
    if worst["false_positive"] > alpha + _CLEAR * math.sqrt(alpha * (1 - alpha) / reps):
        notes.append(
            f"With {worst['clusters']:,} clusters this test finds an effect that is not there in "
            f"{percent(worst['false_positive'], 1)} of trials, not {_share(alpha)}. Part of its "
            "power is therefore spurious."
        )
    worst = max(rows, key=lambda row: row["failed"])
    if worst["failed"] >= _NOTABLE_FAILURES:
        notes.append(
            f"With {worst['clusters']:,} clusters, {percent(worst['failed'])} of trials gave no "
            "estimate, as when everyone in an arm has the same outcome. They count as not "
            "significant."
        )
    return notes


def _arms(trial: Trial, clusters: int) -> str:
    treated = trial.treated(clusters)
    if 2 * treated == clusters:
        return f"{treated:,} in each arm"
    return f"{clusters - treated:,} as controls and {treated:,} treated"


def _share(value: float) -> str:
    return f"{plain(100 * value)}%"

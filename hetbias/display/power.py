"""A trial's power as text. NumPy only."""

import math
import textwrap

from hetbias.display.words import counted, number, percent, plain, ratio, text_table
from hetbias.simulation.trial_planner import Planner
from hetbias.theory.trials import Trial

Row = dict[str, float]

_WIDTH = 88
_TESTS = {"adjusted": "a t test, adjusted for few clusters as in fit", "wald": "Wald's z test"}
_NOTABLE_FAILURES = 0.01
_FAR = 0.05  # of power
_CLEAR = 3  # Monte Carlo errors


def described(planner: Planner, rows: list[Row], target: float | None, needed: int | None) -> str:
    """The trial, the clusters `needed` for any `target`, a table, and cautions."""
    trial = planner.trial
    parts = ["\n".join(f"{name:<15}{fact}" for name, fact in _facts(planner))]
    if target and needed:
        asked = max(
            planner.rounded_up(trial.formula_clusters(target, planner.alpha)), planner.fewest
        )
        parts.append(
            f"For {_share(target)} power: {needed:,} clusters, {_arms(trial, needed)}. "
            f"The formula asks for {asked:,}."
        )
    parts.append(text_table(_table(trial, rows)))
    return "\n\n".join(
        [*parts, *(textwrap.fill(note, _WIDTH) for note in _notes(planner, rows, needed))]
    )


def _facts(planner: Planner) -> list[tuple[str, str]]:
    trial, implied = planner.trial, planner.trial.implied()
    control, treated = (f"{icc:.3g}" for icc in trial.observed_iccs)
    return [
        ("Risks", f"{_share(trial.risk0)} in the control arm, {_share(trial.risk1)} if treated"),
        ("Clusters", _sizes(trial)),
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


def _sizes(trial: Trial) -> str:
    people = f"{plain(round(trial.mean_size, 1))} people"
    if isinstance(trial.size, tuple):
        ends = f"from {min(trial.size):,} to {max(trial.size):,}"
        return f"{people} on average, in {len(trial.size):,} sizes {ends}"
    if trial.cv:
        return f"{people} on average, with a coefficient of variation of {plain(trial.cv)}"
    return f"{people} each"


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


def _notes(planner: Planner, rows: list[Row], needed: int | None) -> list[str]:
    method = (
        f"Each rate is from {counted(planner.reps, 'simulated trial')} with seed {planner.seed}, ± "
        "its Monte Carlo error. The formula is the usual z test with a design effect."
    )
    # A recommended number is the one that will be acted on. Otherwise any row may be.
    rows = [row for row in rows if row["clusters"] == needed] or rows
    notes = [method]
    for caution in _spurious, _failing, _leaning_on_the_model:
        notes += [note for row in rows if (note := caution(planner, row))][:1]
    return notes


def _spurious(planner: Planner, row: Row) -> str | None:
    found, expected = row["false_positive"] * planner.reps, planner.alpha * planner.reps
    if found <= expected + _CLEAR * math.sqrt(expected + 1):
        return None
    return (
        f"With {row['clusters']:,} clusters this test finds an effect that is not there in "
        f"{percent(row['false_positive'], 1)} of trials, not {_share(planner.alpha)}. Part of its "
        "power is therefore spurious."
    )


def _failing(planner: Planner, row: Row) -> str | None:
    if row["failed"] < _NOTABLE_FAILURES:
        return None
    return (
        f"With {row['clusters']:,} clusters, {percent(row['failed'])} of trials gave no estimate, "
        "as when an arm has no events. They count as not significant. A test that can use such an "
        "arm could have more power."
    )


def _leaning_on_the_model(planner: Planner, row: Row) -> str | None:
    formula = planner.trial.with_equal_sizes().formula_power(int(row["clusters"]), planner.alpha)
    if planner.inference == "wald" or row["power"] - _CLEAR * row["power_mcse"] < formula + _FAR:
        return None
    return (
        f"With {row['clusters']:,} clusters the simulation gives far more power than the formula "
        "would, even for equal sizes. That gain needs this analysis, and clusters whose log odds "
        "are normal with the same variance in both arms. If you doubt either, plan nearer to the "
        "formula."
    )


def _arms(trial: Trial, clusters: int) -> str:
    treated = trial.treated(clusters)
    if 2 * treated == clusters:
        return f"{treated:,} in each arm"
    return f"{clusters - treated:,} as controls and {treated:,} treated"


def _share(value: float) -> str:
    return f"{plain(100 * value)}%"

"""The panel that plans a cluster trial."""

from collections.abc import Iterator
from dataclasses import replace

from hetbias.checks import InputError
from hetbias.display.tables import Column, Table
from hetbias.display.words import plain
from hetbias.live.fields import RISK, Number, Range
from hetbias.live.panel import SEED, Answer, Chart, Job, Line, Panel, arguments, as_columns
from hetbias.simulation.trial_planner import Planner
from hetbias.theory.trials import MAX_CV, Trial

_MOST_CLUSTERS = 300  # the search cannot be stopped part-way, so it must be short
_COLUMNS = {
    "clusters": Column.label("Clusters"),
    "power": Column.simulated("Power %", percent=True),
    "formula": Column("By formula", 1, percent=True),
    "false_positive": Column.simulated("False positives %", percent=True),
}


def _prepare(
    risk0: float,
    risk1: float,
    observed_icc: float,
    size: int,
    cv: float,
    power: float,
    alpha: float,
    reps: int,
    seed: int,
) -> Job:
    if risk0 == risk1:
        raise InputError("The two risks are equal, so there is no effect to find.", "risk1")
    trial = Trial.stated(risk0, risk1, size, observed_icc, None, cv, 0.5)
    if (rough := trial.formula_clusters(power, alpha)) > _MOST_CLUSTERS:
        raise InputError(
            f"By the formula this trial needs about {rough:,.0f} clusters. This form can simulate "
            f"{_MOST_CLUSTERS}, and the hetbias power command many more.",
            "risk1",
        )
    settings = arguments(risk0=risk0, risk1=risk1, observed_icc=observed_icc, size=size, cv=cv)
    python = (
        f"trial = dict({settings}, {arguments(alpha=alpha, reps=reps, seed=seed)})\n"
        f"print(hb.power(**trial, clusters=hb.clusters_needed(**trial, power={power})))"
    )
    planner = Planner.checked(trial, alpha, "adjusted", reps, seed)
    return Job(python, _answers(replace(planner, may_use_workers=False), power))


def _answers(planner: Planner, power: float) -> Iterator[Answer]:
    needed = planner.needed(power)
    counts = sorted(planner.around(needed), key=lambda count: abs(count - needed))
    headline = f"{plain(100 * power)}% power takes {needed} clusters, {needed // 2} in each arm."
    caption = (
        "False positives are the trials that are significant when the treatment does nothing. "
        "Monte Carlo errors are beneath."
    )
    for done in range(1, len(counts) + 1):
        rows = as_columns(planner.rows(sorted(counts[:done])))
        yield Answer(
            {caption: Table(rows, _COLUMNS)},
            rows | {"needed": needed},
            [_curve(rows)],
            (done, len(counts), "points on the curve"),
            headline,
        )


def _curve(rows: dict[str, list[float]]) -> Chart:
    def line(name: str, colour: str, label: str = "", style: str = "solid") -> Line:
        return Line(rows["clusters"], [100 * share for share in rows[name]], colour, label, style)

    lines = [
        line("power", "blue", "Power"),
        line("power", "blue", style="dots"),
        line("formula", "grey", "By formula", "dashed"),
        line("false_positive", "orange", "False positives"),
    ]
    return Chart("Clusters, in both arms together", "Significant trials, %", lines, [0, 100])


PANEL = Panel(
    [
        Number("risk0", "Risk, control arm", "0.3", RISK),
        Number("risk1", "Risk, treated arm", "0.15", RISK),
        Number("observed_icc", "Observed ICC", "0.05", Range(0, 0.5)),
        Number("size", "Mean cluster size", "50", Range(2, 1_000_000, whole=True)),
        Number("cv", "Sizes' SD over mean", "0.6", Range(0, MAX_CV)),
        Number(
            "power", "Power wanted", "0.8", Range(0.5, 0.99, words="0.5 to 0.99, or 50% to 99%")
        ),
        Number("alpha", "Level of the test", "0.05", Range(0.001, 0.2)),
        Number("reps", "Replicates", "2000", Range(100, 5_000, whole=True)),
        Number("seed", "Seed", "1", SEED),
    ],
    _prepare,
    "Find the clusters",
    is_long=True,
)

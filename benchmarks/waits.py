"""Each interface from start to finish, as a user meets it."""

import sys
from collections.abc import Iterator
from functools import partial

from measuring import HERE, reported, work
from results import Job, Timing
from versions import NOW, RELEASED, SCRATCH, beside_release, command, in_turn, output, programs

FILES = {
    "1,000 rows, nested": {"rows": 1_000},
    "100,000 rows, no groups": {"levels": 0},
    "100,000 rows, one level": {"levels": 1},
    "100,000 rows, nested": {},
    "100,000 rows, nested, unbalanced": {"unbalanced": True},
    "100,000 rows, nested, 1% events": {"intercept": -5.5},
    "100,000 rows, nested, σ = 4": {"sigma": 4},
    "100,000 rows, nested, 30 terms": {"terms": 30},
    "a million rows, nested": {"rows": 1_000_000},
}
TRIALS = {
    "20 clusters": {"risk0": 0.3, "risk1": 0.15, "observed_icc": 0.05, "size": 50, "cv": 0.6},
    "80 clusters": {"risk0": 0.1, "risk1": 0.07, "observed_icc": 0.02, "size": 100, "cv": 0.6},
    "280 clusters": {"risk0": 0.5, "risk1": 0.45, "observed_icc": 0.05, "size": 30, "cv": 0.5},
    "2,200 clusters": {"risk0": 0.2, "risk1": 0.17, "observed_icc": 0.2, "size": 4, "cv": 0.4},
}
PANEL_GAINS = {"A panel's first answer, asked for at once": 2, "The same, after reading": 2}


def files() -> Iterator[Job]:
    programs()  # which makes the scratch folder
    for name, settings in FILES.items():
        settings = {"rows": 100_000, "levels": 2} | settings
        model, file = work("write_csv", SCRATCH, **settings), SCRATCH / "rows.csv"
        given = model["formula"], *(f"--group={group}" for group in model["groups"])
        gain, rounds = (1.5, 5) if settings["rows"] == 100_000 else (0, 2)
        yield f"fit, {name}", beside_release("fit", file, *given, gain=gain, rounds=rounds)
        profile = partial(command, NOW, "fit", file, *given, "--method=profile")
        yield f"fit --method profile, {name}", in_turn({NOW: profile}, rounds=1)
        compare = partial(command, NOW, "compare", file, "y ~ x0", *given)
        yield f"compare, {name}", in_turn({NOW: compare}, rounds=2)


def planning() -> Iterator[Job]:
    """The command also draws a curve, with false positives, up to 200 clusters."""
    for name, trial in TRIALS.items():
        flags = [f"--{setting}={value}" for setting, value in trial.items()]
        yield f"power, {name}", in_turn({NOW: partial(command, NOW, "power", *flags)})
        function = partial(work, "clusters_needed", **trial)
        yield f"clusters_needed, {name}", in_turn({NOW: function}, rounds=1)


def commands() -> Iterator[Job]:
    yield "bias", beside_release("bias", "--p0=.2", "--p1=.6", "--variance=1")
    for line in "run shrinkage", "run paper2 -p clusters 30":
        yield line, beside_release(*line.split(), gain=2, rounds=7)
    for line in "run covariates", "run trial":  # the chapters that compare, and that plan
        yield line, in_turn({NOW: partial(command, NOW, *line.split())}, rounds=2)
    yield "build --quick", beside_release("build", "--quick", gain=2, rounds=2)
    yield "build", beside_release("build", gain=1, rounds=2)


def panels() -> Iterator[Job]:
    for version in programs():
        command(version, "build", "--quick")
    if not (output(NOW) / "html/_static/runtime").is_dir():
        print("The panels need npm, which is not installed.")
        return
    rounds = [
        {v: reported(sys.executable, HERE / "panels.py", output(v))["seconds"] for v in programs()}
        for _ in range(3)
    ]
    for step in rounds[0][NOW]:
        gains = {NOW: 0, RELEASED: PANEL_GAINS.get(step, 0)}
        timed = [version for version in programs() if step in rounds[0][version]]
        quickest = {version: min(each[version][step] for each in rounds) for version in timed}
        yield step, [Timing(v, seconds, at_least=gains[v]) for v, seconds in quickest.items()]

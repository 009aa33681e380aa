"""Each interface from start to finish, as a user meets it: the second half of `make benchmark`."""

import json
import sys
import tempfile
from pathlib import Path

from measuring import HERE, heading, measure, row, work

HETBIAS = sys.executable, "-m", "hetbias"
FILES = {
    "1,000 rows": {"rows": 1_000},
    "100,000 rows": {"rows": 100_000},
    "100,000 rows, unbalanced": {"rows": 100_000, "unbalanced": True},
    "100,000 rows, 1% events": {"rows": 100_000, "intercept": -5.5},
    "100,000 rows, σ = 4": {"rows": 100_000, "sigma": 4},
    "100,000 rows, 30 terms": {"rows": 100_000, "terms": 30},
    "1,000,000 rows": {"rows": 1_000_000},
}


def command(name: str, *arguments: object, repeats: int = 1) -> None:
    row(name, *min(measure(*arguments, one_thread=False)[1:] for _ in range(repeats)))


def commands(folder: Path) -> None:
    heading("Commands", ["Command"], ["Seconds", "Peak MB"])
    command("`import hetbias`", sys.executable, "-c", "import hetbias", repeats=5)
    command("`hetbias bias`", *HETBIAS, "bias", "--p0=.2", "--p1=.6", "--variance=1", repeats=5)
    trial = "power", "--risk0=.3", "--risk1=.15", "--observed-icc=.05", "--size=50", "--cv=.6"
    command("`hetbias power`, with its curve", *HETBIAS, *trial, repeats=3)
    command("`hetbias run shrinkage`", *HETBIAS, "run", "shrinkage", "-o", folder / "first")
    thirty = "-p", "clusters", 30, "-o", folder / "second"
    command("`hetbias run paper2 -p clusters 30`", *HETBIAS, "run", "paper2", *thirty)
    command("`hetbias build --quick`", *HETBIAS, "build", "--quick", "-o", folder / "quick")
    command("`hetbias build`", *HETBIAS, "build", "-o", folder)


def files(folder: Path) -> None:
    columns = ["Summary, s", "With profile limits, s", "`compare`, s", "Peak MB"]
    heading("`hetbias fit` and `compare`, nested, from a CSV file", ["Data"], columns)
    for name, settings in FILES.items():
        model = work("write_csv", folder, levels=2, **settings)
        groups = [f"--group={group}" for group in model["groups"]]
        fit = *HETBIAS, "fit", folder / "rows.csv", model["formula"], *groups
        runs = [measure(*fit, "--method", way, one_thread=False) for way in ("wald", "profile")]
        compare = *HETBIAS, "compare", folder / "rows.csv", "y ~ x0", model["formula"], *groups
        runs.append(measure(*compare, one_thread=False))
        row(name, *(seconds for _, seconds, _ in runs), max(peak for *_, peak in runs))


def panels(folder: Path) -> None:
    heading("The live panels", ["Step"], ["Seconds"])
    if not (folder / "html/_static/runtime").is_dir():
        print("They need npm, which is not installed.")
        return
    for step, seconds in json.loads(measure(sys.executable, HERE / "panels.py", folder)[0]).items():
        row(step, seconds)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for section in files, commands, panels:
            section(Path(scratch))

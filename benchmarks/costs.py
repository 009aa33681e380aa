"""hetbias beside itself: what an option adds, and how time grows with the work."""

import math
from collections.abc import Iterator
from functools import partial

from measuring import best, work
from peers import LEVELS
from results import Job, Timing


def adjustment() -> Iterator[Job]:
    kinds = {
        "10,000 rows": {},
        "100,000 rows": {"rows": 100_000},
        "10,000 rows in pairs": {"size": 2},
        "10,000 rows in groups of 50": {"size": 50},
        "10,000 rows, 30 terms": {"terms": 30},
    }
    for levels, name in LEVELS.items():
        for kind, settings in kinds.items():
            times = work("inferences", **{"rows": 10_000, "levels": levels} | settings)
            adjusted = Timing("Adjusted errors", times["adjusted"], at_most=1.3)
            yield f"{name}, {kind}", [Timing("Wald errors", times["wald"]), adjusted]


def comparing() -> Iterator[Job]:
    for levels, name in ({0: "No groups"} | LEVELS).items():
        times = work("comparison", rows=100_000, levels=levels)
        compared = Timing("compare_models, with its summary", times["compared"], at_most=3)
        yield f"{name}, 100,000 rows", [Timing("Two fits", times["fits"]), compared]
    for levels, name in (0, "No groups"), (1, "One level"):
        for categories in 25, 50, 100:
            times = work("wide_summary", levels=levels, categories=categories)
            timings = [Timing("The fit", times["fit"]), Timing("Its summary", times["summary"])]
            yield f"{name}, 20,000 rows, x * C(k) with {categories} levels", timings


def scaling() -> Iterator[Job]:
    for levels, name in LEVELS.items():
        for rows in 10_000, 100_000:
            yield _tenfold(name, "rows", "rows", rows, levels=levels)
    yield _tenfold("A study", "study", "reps", 20_000)
    yield _tenfold("A study", "study", "designs", 20, reps=1_000)
    runs = {n: partial(work, "study", reps=100_000, designs=10, n_jobs=n) for n in (2, 1)}
    two, one = (result["seconds"] for result in best(runs, rounds=2, longest=math.inf).values())
    yield "A million replicates", [Timing("Two workers", two), Timing("One", one, at_least=1.8)]


def _tenfold(name: str, task: str, what: str, size: int, **arguments: object) -> Job:
    runs = {n: partial(work, task, **arguments, **{what: n}) for n in (size, 10 * size)}
    small, large = best(runs, longest=20).values()
    return f"{name}, from {size:,} {what}", [
        Timing(f"{size:,} {what}", small["seconds"], small["megabytes"]),
        Timing(f"{10 * size:,} {what}", large["seconds"], large["megabytes"], at_most=11),
    ]

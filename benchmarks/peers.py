"""hetbias beside other tools, on one thread each.

Only a tool that gives the exact answer is a target, but for GPBoost on 100,000 rows.
"""

import math
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

from measuring import HERE, best, reported, work
from results import Job, Timing

NAMES = {"gpboost": "GPBoost", "quad": "A loop over quad"}
GLMM, GPBOOST, LME4 = ([tool, f"{tool}_tuned"] for tool in ("glmm", "gpboost", "lme4"))
EVERY = [*GLMM, *GPBOOST, *LME4]
LEVELS = {1: "One level", 2: "Nested"}
TUNED = ["glmm_tuned", "gpboost_tuned"]
EXACT = dict.fromkeys(["statsmodels", *GLMM, *LME4], 2)
"""The targets with one level or none. With two, every peer uses Laplace's approximation."""


def replicates() -> Iterator[Job]:
    for table in 1, 2, 3:
        three = {"table": table, "models": ["logistic", "level1", "level2"]}
        targets = EXACT | {"glmm": 240, "glmm_tuned": 20}
        yield compare(f"Paper 2, Table {table}", EVERY, targets, "replicates", **three)
    yield compare("Paper 2, Table 1, nested", EVERY, {}, "replicates", table=1, models=["nested"])


def fits() -> Iterator[Job]:
    yield compare("One level, 768 rows", EVERY, EXACT, "one_replicate")
    for levels, name in LEVELS.items():
        for rows in 10_000, 100_000:
            job, data = f"{name}, {rows:,} rows", {"rows": rows, "levels": levels}
            targets = _exact(levels) | ({"gpboost_tuned": 3} if rows == 100_000 else {})
            yield compare(job, EVERY, targets, "invented", **data)
            peers = ["glmm_tuned", *GPBOOST]
            yield compare(f"{job}, unbalanced", peers, targets, "invented", **data, unbalanced=True)


def others() -> Iterator[Job]:
    yield compare("One level, the ohio data", TUNED, EXACT, "ohio")
    yield compare("Nested, the guImmun data", TUNED, {}, "guimmun")
    for job, terms in ("No groups, 100,000 rows", 5), ("No groups, 30 terms", 30):
        data = {"rows": 100_000, "levels": 0, "terms": terms}
        yield compare(job, ["statsmodels", "glmm_tuned"], EXACT, "invented", **data)
    kinds = {
        "1% events": {"intercept": -5.5},
        "σ = 4": {"sigma": 4},
        "pairs": {"size": 2},
        "groups of 100": {"size": 100},
        "groups of 2,000": {"rows": 200_000, "size": 2_000},
        "30 terms": {"terms": 30},
        "100 terms": {"rows": 20_000, "terms": 100, "size": 50},
        "a million rows": {"rows": 1_000_000},
    }
    for levels, name in LEVELS.items():
        for kind, settings in kinds.items():
            settings = {"rows": 30_000, "levels": levels} | settings
            yield compare(f"{name}, {kind}", TUNED, _exact(levels), "invented", **settings)


def trials() -> Iterator[Job]:
    """One replicate of 30 clusters, with hetbias's adjusted test and the peer's Wald one."""
    for cv in 0, 0.6:
        for size in 5, 50, 500, 5_000:
            found = work("trial", size=size, cv=cv)
            theirs = Timing("glmm, tuned", found["glmm"], error=found["gap"], at_least=2)
            yield f"A trial, size {size:,}, cv {cv}", [Timing("hetbias", found["ours"]), theirs]


def bias() -> Iterator[Job]:
    truth, ours, theirs = (work("bias", tool=tool) for tool in ("truth", "hetbias", "quad"))
    timings = [_timing("hetbias", ours, truth), _timing("quad", theirs, truth, 2)]
    yield "The exact bias, 100,000 points", timings


def compare(
    job: str, peers: list[str], targets: dict[str, int], source: str, **arguments: object
) -> Job:
    with tempfile.TemporaryDirectory() as folder:
        with_r = LME4[0] in peers and _has_lme4()
        truth = work("prepare", folder, source=source, with_r=with_r, **arguments)
        runs = {tool: partial(work, "fit", folder, tool=tool) for tool in ["hetbias", *peers]}
        if source == "replicates":
            runs["hetbias"] = partial(work, "simulate", **arguments)
        in_r = [tool for tool in LME4 if runs.pop(tool, None) and with_r]
        results = best(runs) | {t: reported("Rscript", HERE / "lme4.R", t, folder) for t in in_r}
    return job, [_timing(tool, results[tool], truth, targets.get(tool, 0)) for tool in results]


def _exact(levels: int) -> dict[str, int]:
    return EXACT if levels < 2 else {}


def _timing(tool: str, result: Any, truth: Any, target: int = 0) -> Timing:
    pairs = zip(result["estimates"], truth["estimates"], strict=True)
    errors = [abs(found - true) for found, true in pairs]
    program, *setting = tool.split("_")
    return Timing(
        ", ".join([NAMES.get(program, program), *setting]),
        result["seconds"] / truth.get("items", 1),
        result["megabytes"],
        math.inf if math.isnan(sum(errors)) else max(errors),
        at_least=target,
    )


@cache
def _has_lme4() -> bool:
    command = ["Rscript", "-e", "library(lme4)"]
    found = shutil.which("Rscript") and not subprocess.run(command, capture_output=True).returncode
    if not found:
        print("R with lme4 is not installed, so its rows are left out.")
    return bool(found)

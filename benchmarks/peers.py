"""hetbias beside its peers, on one thread each: `make bench`, or `make bench ONLY="fits bias"`."""

import math
import shutil
import subprocess
import tempfile
from functools import partial
from typing import Any

from measuring import HERE, best, chosen, figure, heading, reported, row, work

NAMES = {"gpboost": "GPBoost", "quad": "A loop over quad"}
GLMM, GPBOOST, LME4 = ([tool, f"{tool}_tuned"] for tool in ("glmm", "gpboost", "lme4"))
EVERY = [*GLMM, *GPBOOST, *LME4]
LEVELS = {1: "One level", 2: "Nested"}
TUNED = ["glmm_tuned", "gpboost_tuned"]
ANY_PEER = 2  # the target, where a job sets no higher one
COLUMNS = ["Job", "Tool"], ["ms", "÷ hetbias", "Target", "Peak MB", "Error"]
HAS_LME4 = (
    shutil.which("Rscript") is not None
    and not subprocess.run(["Rscript", "-e", "library(lme4)"], capture_output=True).returncode
)


def replicates() -> None:
    heading("One replicate of paper 2", *COLUMNS)
    for table in 1, 2, 3:
        three = {"table": table, "models": ["logistic", "level1", "level2"]}
        targets = {"glmm": 100, "glmm_tuned": 20}
        compare(f"Table {table}, three fits", EVERY, targets, "replicates", **three)
    nested = {"table": 1, "models": ["nested"]}
    compare("Table 1, nested", EVERY, dict.fromkeys(GPBOOST, 5), "replicates", **nested)


def fits() -> None:
    heading("One fit", *COLUMNS)
    compare("768 rows", EVERY, {}, "one_replicate")
    for levels, others in (1, dict.fromkeys(GLMM, 10)), (2, dict.fromkeys(LME4, 30)):
        for rows in 10_000, 100_000:
            name = f"{LEVELS[levels]}, {rows:,} rows"
            targets = dict.fromkeys(GPBOOST, 3) | others
            compare(name, EVERY, targets, "invented", rows=rows, levels=levels)
            uneven = {"rows": rows, "levels": levels, "unbalanced": True}
            peers = ["glmm_tuned", *GPBOOST]
            compare(f"{name}, unbalanced", peers, {}, "invented", **uneven)


def others() -> None:
    heading("Other data", *COLUMNS)
    compare("ohio", TUNED, {}, "ohio")
    compare("guImmun", TUNED, {}, "guimmun")
    compare("No groups", ["statsmodels", "glmm_tuned"], {}, "invented", rows=100_000, levels=0)
    wide = {"rows": 100_000, "levels": 0, "terms": 30}
    compare("No groups, 30 terms", ["statsmodels", "glmm_tuned"], {}, "invented", **wide)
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
            compare(f"{name}, {kind}", TUNED, {}, "invented", **settings)


def adjustment() -> None:
    heading(
        "What adjusted errors add to a fit",
        ["Job"],
        ["Wald, ms", "Adjusted, ms", "Ratio", "Target"],
    )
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
            wald, adjusted = 1000 * times["wald"], 1000 * times["adjusted"]
            ratio = adjusted / wald
            row(f"{name}, {kind}", wald, adjusted, ratio, verdict(1.3, ratio <= 1.3))


def comparing() -> None:
    heading(
        "Comparing two models on 100,000 rows",
        ["Job"],
        ["Two fits, ms", "Compared, ms", "Ratio", "Target"],
    )
    for levels, name in ({0: "No groups"} | LEVELS).items():
        times = work("comparison", rows=100_000, levels=levels)
        fits, compared = 1000 * times["fits"], 1000 * times["compared"]
        row(name, fits, compared, compared / fits, verdict(3, compared <= 3 * fits))
    heading("`y ~ x * C(k)` on 20,000 rows", ["Groups", "Levels of k"], ["Fit, ms", "Summary, ms"])
    for levels, name in (0, "None"), (1, "4,000"):
        for categories in 25, 50, 100:
            times = work("wide_summary", levels=levels, categories=categories)
            row(name, categories, 1000 * times["fit"], 1000 * times["summary"])


def trials() -> None:
    numbers = ["Wald, ms", "Adjusted, ms", "glmm, ms", "÷ Wald", "Target", "÷ adjusted", "Target"]
    heading("One replicate of a trial of 30 clusters", ["Size", "cv"], [*numbers, "Gap"])
    for cv in 0, 0.6:
        for size in 5, 50, 500, 5_000:
            found = work("trial", size=size, cv=cv)
            wald, adjusted, glmm = (1000 * found[name] for name in ("wald", "adjusted", "glmm"))
            ratios = glmm / wald, verdict(8, glmm >= 8 * wald)
            ratios += glmm / adjusted, verdict(3, glmm >= 3 * adjusted)
            row(f"{size:,}", f"{cv}", wald, adjusted, glmm, *ratios, f"{found['gap']:.0e}")
    heading("`clusters_needed`", ["Risks", "Observed ICC", "Size", "cv"], ["Clusters", "Seconds"])
    for risk0, risk1, icc, size, cv in (
        (0.3, 0.15, 0.05, 50, 0),
        (0.3, 0.15, 0.05, 50, 0.6),
        (0.02, 0.01, 0.002, 5_000, 0.8),
        (0.1, 0.07, 0.02, 100, 0.6),
        (0.5, 0.45, 0.05, 30, 0.5),
        (0.2, 0.17, 0.2, 4, 0.4),
    ):
        found = work(
            "clusters_needed", risk0=risk0, risk1=risk1, observed_icc=icc, size=size, cv=cv
        )
        clusters = " to ".join(f"{count:,}" for count in dict.fromkeys(found["found"]))
        row(f"{risk0} and {risk1}", f"{icc}", f"{size:,}", f"{cv}", clusters, found["seconds"])


def bias() -> None:
    heading("The exact bias", *COLUMNS)
    truth, ours = (work("bias", tool=tool) for tool in ("truth", "hetbias"))
    show("100,000 points", "hetbias", ours, ours, truth)
    show("", "quad", work("bias", tool="quad"), ours, truth, 200)


def scaling() -> None:
    heading("Ten times the work", ["Job", "From"], ["Time ×", "Target", "Peak MB"])

    def grow(name: str, task: str, what: str, size: int, **arguments: object) -> None:
        runs = {n: partial(work, task, **arguments, **{what: n}) for n in (size, 10 * size)}
        small, large = best(runs, longest=20).values()
        ratio = large["seconds"] / small["seconds"]
        memory = " → ".join(figure(each["megabytes"]) for each in (small, large))
        row(name, f"{size:,} {what}", ratio, verdict(11, ratio <= 11), memory)

    for levels, name in LEVELS.items():
        for rows in 10_000, 100_000:
            grow(name, "rows", "rows", rows, levels=levels)
    grow("A study", "study", "reps", 20_000)
    grow("A study", "study", "designs", 20, reps=1_000)
    heading("Two workers", ["Job"], ["One, s", "Two, s", "Ratio", "Target"])
    runs = {n: partial(work, "study", reps=100_000, designs=10, n_jobs=n) for n in (1, 2)}
    one, two = (result["seconds"] for result in best(runs, rounds=2, longest=math.inf).values())
    row("A million replicates", one, two, one / two, verdict(1.8, one / two >= 1.8))


def compare(
    name: str, peers: list[str], targets: dict[str, int], source: str, **arguments: object
) -> None:
    with tempfile.TemporaryDirectory() as folder:
        with_r = HAS_LME4 and LME4[0] in peers
        truth = work("prepare", folder, source=source, with_r=with_r, **arguments)
        runs = {tool: partial(work, "fit", folder, tool=tool) for tool in ["hetbias", *peers]}
        if source == "replicates":
            runs["hetbias"] = partial(work, "simulate", **arguments)
        in_r = [tool for tool in LME4 if runs.pop(tool, None) and with_r]
        results = best(runs) | {t: reported("Rscript", HERE / "lme4.R", t, folder) for t in in_r}
        ours = results.pop("hetbias")
        show(name, "hetbias", ours, ours, truth)
        for peer, theirs in results.items():
            show("", peer, theirs, ours, truth, targets.get(peer, ANY_PEER))


def show(
    job: str, tool: str, result: Any, ours: Any, truth: Any, target: int | None = None
) -> None:
    pairs = zip(result["estimates"], truth["estimates"], strict=True)
    errors = [abs(found - true) for found, true in pairs]
    error = (
        "failed"
        if math.isnan(sum(errors))
        else f"{max(errors):.0e}".replace("e-0", "e-").removesuffix("e+00")
    )
    ratio = result["seconds"] / ours["seconds"]
    program, *setting = tool.split("_")
    row(
        job,
        ", ".join([NAMES.get(program, program), *setting]),
        1000 * result["seconds"] / truth.get("items", 1),
        "" if result is ours else ratio,
        verdict(target, ratio >= target) if target else "",
        result["megabytes"],
        error,
    )


def verdict(target: float, met: bool) -> str:
    return f"{target}" if met else f"**{target}, missed**"


if __name__ == "__main__":
    sections = chosen(replicates, fits, others, adjustment, comparing, trials, bias, scaling)
    if not HAS_LME4:
        print("R with lme4 is not installed, so its rows are left out.")
    for section in sections:
        section()

"""Write the tables and the figure of the manual's speed page, from `speed.csv`."""

import re
from collections.abc import Iterable

import pandas as pd
from measuring import figure
from results import CSV
from versions import NOW, RELEASED

from hetbias.display import style

PAGE = CSV.with_name("performance.md")
APPROXIMATE = 0.01  # an error that would show in a published table
PEERS = ["glmm", "glmm, tuned", "GPBoost, tuned", "lme4, tuned"]
JOBS = [
    *(f"Paper 2, Table {table}" for table in (1, 2, 3)),
    "One level, 768 rows",
    "One level, 100,000 rows",
    "One level, 100 terms",
    "Nested, 100,000 rows",
    "Nested, the guImmun data",
    "Nested, 100 terms",
    "No groups, 100,000 rows",
    "A trial, size 50, cv 0.6",
]
COMMANDS = [
    "bias",
    "fit, 1,000 rows, nested",
    "fit, 100,000 rows, one level",
    "fit, 100,000 rows, nested",
    "fit, a million rows, nested",
    "compare, 1,000 rows, nested",
    "compare, 100,000 rows, nested",
    "power, 20 clusters",
    "power, 280 clusters",
    "run shrinkage",
    "run paper2 -p clusters 30",
    "build --quick",
    "build",
]
LOOKS = {
    "hetbias": (style.BLUE, "o"),
    "glmm": (style.GREEN, "^"),
    "GPBoost": (style.ORANGE, "s"),
    "lme4": (style.PURPLE, "D"),
}


def with_tables(text: str, results: pd.DataFrame) -> str:
    """The page, with a fresh table between each pair of marks."""
    panels = results[results.section == "panels"]
    commands = results[results.section.isin(["files", "planning", "commands"])]
    tables = {
        "peers": _peers(results[results.section.isin(["replicates", "fits", "others", "trials"])]),
        "commands": _waits(commands, COMMANDS, "Command"),
        "panels": _waits(panels, panels.job.unique(), "In the browser"),
    }
    for name, table in tables.items():
        between = rf"(<!-- {name} -->\n).*?(<!-- end -->)"
        text = re.sub(between, rf"\1\n{table}\n\n\2", text, count=1, flags=re.DOTALL)
    return text


def _peers(results: pd.DataFrame) -> str:
    rows = []
    for job in JOBS:
        tools = results[results.job == job].set_index("tool")
        ratios = [_ratio(tools.loc[peer]) if peer in tools.index else "" for peer in PEERS]
        rows.append([job, figure(1000 * tools.seconds[NOW]), *ratios])
    return _table(["Job", "hetbias, ms", *PEERS], rows)


def _ratio(peer: pd.Series) -> str:
    shown = f"{float(f'{peer.ratio:.2g}'):,g}×"
    return (f"**{shown}**" if peer.ratio < 1 else shown) + "≈" * bool(peer.error > APPROXIMATE)


def _waits(results: pd.DataFrame, jobs: Iterable[str], title: str) -> str:
    rows = []
    for job in jobs:
        versions = results[results.job == job].set_index("tool")
        gain = target = ""
        if RELEASED in versions.index:
            old = versions.loc[RELEASED]
            gain = f"{old.ratio:.2f}×" if old.ratio < 10 else f"{old.ratio:.0f}×"
            if pd.notna(old.target):
                target = f"{old.target.split()[-1]}×" + ", missed" * (old.verdict == "missed")
        name = re.sub(r"^[^,]+", r"`\g<0>`", job) if title == "Command" else job
        rows.append([name, f"{float(f'{versions.seconds[NOW]:.2g}'):g}", gain, target])
    return _table([title, "Seconds", "Gain on 0.2.0", "Target"], rows)


def _table(header: list[str], rows: list[list[str]]) -> str:
    rule = ["---", *["--:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, rule, *rows])


@style.applied
def draw(results: pd.DataFrame) -> None:
    fits = results[results.section.isin(["replicates", "fits", "others"])]
    drawing, axes = style.subplots(height=3.9)
    drawing.set_figwidth(4.8)  # legible on a phone
    for program, (colour, marker) in LOOKS.items():
        own = fits[fits.tool.str.startswith(program)]
        axes.scatter(own.ratio, own.error, 18, colour, marker=marker, alpha=0.7, label=program)
    style.reference(axes, x=1)
    axes.set(xscale="log", yscale="log")
    axes.set(xlabel="Time, as a multiple of hetbias's", ylabel="Largest error in an estimate")
    axes.xaxis.set_major_formatter("{x:,g}")
    style.legend_above(drawing)
    drawing.savefig(CSV.with_suffix(".svg"), metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    results = pd.read_csv(CSV)
    PAGE.write_text(with_tables(PAGE.read_text(encoding="utf-8"), results), encoding="utf-8")
    draw(results)
    missed = results[results.verdict == "missed"]
    print(f"\n{len(missed)} of {results.verdict.count()} targets were missed.")
    print(missed[["job", "tool", "ratio", "target"]].to_string(index=False))

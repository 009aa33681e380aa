"""The benchmark's results, as rows of `speed.csv`: one for each tool on each job."""

import csv
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from measuring import HERE, figure, heading, row

CSV = HERE.parent / "book/manual/speed.csv"
COLUMNS = ["section", "job", "tool", "seconds", "ratio", "target", "verdict", "peak_mb", "error"]


@dataclass(frozen=True)
class Timing:
    """The target, if any, is for this time over the job's first."""

    tool: str
    seconds: float
    peak_mb: float | None = None
    error: float | None = None
    at_least: float = 0
    at_most: float = math.inf


Job = tuple[str, list[Timing]]


def record(section: str, jobs: Iterable[Job]) -> None:
    """Print each job as it finishes. The section's old rows stay until all have."""
    heading(section, COLUMNS[1:3], COLUMNS[3:])
    new = []
    for name, timings in jobs:
        for timing in timings:
            new.append([section, name, *_cells(timing, timing.seconds / timings[0].seconds)])
            row(*new[-1][1:])
    with CSV.open(encoding="utf-8", newline="") as file:
        _, *old = csv.reader(file)
    place = next((i for i, cells in enumerate(old) if cells[0] == section), len(old))
    later = [cells for cells in old[place:] if cells[0] != section]
    with CSV.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([COLUMNS, *old[:place], *new, *later])


def _cells(timing: Timing, ratio: float) -> list[Any]:
    target = verdict = ""
    if timing.at_least or timing.at_most < math.inf:
        target = (
            f"at least {timing.at_least:g}" if timing.at_least else f"at most {timing.at_most:g}"
        )
        verdict = "met" if timing.at_least <= ratio <= timing.at_most else "missed"
    seconds, ratio, peak_mb = (
        "" if value is None else figure(value).replace(",", "")
        for value in (timing.seconds, ratio, timing.peak_mb)
    )
    error = "" if timing.error is None else f"{timing.error:.0e}"
    return [timing.tool, seconds, ratio, target, verdict, peak_mb, error]

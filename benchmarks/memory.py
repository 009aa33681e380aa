"""Time and peak memory of whole commands on large inputs: `make benchmark`."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# Inputs are made in a child too, since a child's peak includes its parent's at the fork.
WRITE = "from run import invented; invented({}, (1, 6), 20).round(4).to_csv({!r}, index=False)"
SIMULATE = (
    "import hetbias as hb; hb.simulate(hb.Design(variance1=1), reps={}, n_jobs=1, progress=False)"
)


def measure(name: str, *arguments: str) -> None:
    start = time.perf_counter()
    child = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{name} failed.")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(f"  {name}: {time.perf_counter() - start:.1f} s, {megabytes:.0f} MB")


if __name__ == "__main__":
    print("Whole commands")
    measure("hetbias bias", "-m", "hetbias", "bias", "--p0=.2", "--p1=.6", "--variance=1")
    with tempfile.TemporaryDirectory() as folder:
        for rows in 1_000, 100_000, 1_000_000:
            file = str(Path(folder, "rows.csv"))
            write = [sys.executable, "-c", WRITE.format(rows, file)]
            subprocess.run(write, cwd=Path(__file__).parent, check=True)
            fit = "-m", "hetbias", "fit", file, "y ~ a + b + c", "-g", "cluster", "-g", "unit"
            measure(f"hetbias fit, two levels, {rows:,} rows", *fit)
    for reps in 1_000, 100_000:
        measure(f"simulate, {reps:,} replicates", "-c", SIMULATE.format(reps))

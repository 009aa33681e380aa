"""Running a process for its time and peak memory, and printing tables.

This imports nothing large, since a child's peak memory includes its parent's at the fork.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
_ONE_THREAD = {f"{pool}_NUM_THREADS": "1" for pool in ("OMP", "OPENBLAS", "MKL", "RAYON")}


def measure(*command: object, one_thread: bool = True) -> tuple[str, float, float]:
    """A command's output, its seconds, and the peak MB of its largest process."""
    environment, start = os.environ | (_ONE_THREAD if one_thread else {}), time.perf_counter()
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # a user's Python keeps its bytecode
    child = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, env=environment)
    output = child.stdout.read().decode()
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"Failed: {' '.join(child.args)}")
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return output, time.perf_counter() - start, megabytes


def reported(*command: object) -> dict[str, Any]:
    """The JSON on a command's last line, with its peak `megabytes`."""
    output, _, megabytes = measure(*command)
    return json.loads(output.splitlines()[-1]) | {"megabytes": megabytes}


def work(task: str, folder: object = ".", **arguments: object) -> dict[str, Any]:
    return reported(sys.executable, HERE / "worker.py", task, folder, json.dumps(arguments))


def best(runs: dict[Any, Callable[[], Any]], rounds: int = 3, longest: float = 2) -> dict[Any, Any]:
    """The quickest result of each run. They take turns, so that a slow spell hits all alike.

    One that took over `longest` seconds is not run again.
    """
    results = {name: run() for name, run in runs.items()}
    for _ in range(rounds - 1):
        for name, run in runs.items():
            if results[name]["seconds"] < longest:
                results[name] = min(results[name], run(), key=lambda result: result["seconds"])
    return results


def chosen(*sections: Callable[[], None]) -> list[Callable[[], None]]:
    """Those named on the command line, or else all."""
    by_name = {section.__name__: section for section in sections}
    if unknown := set(sys.argv[1:]) - set(by_name):
        sys.exit(f"There is no section {unknown.pop()}. Choose from: {', '.join(by_name)}.")
    return [by_name[name] for name in sys.argv[1:] or by_name]


def heading(title: str, text: list[str], numbers: list[str]) -> None:
    print(f"\n## {title}\n")
    row(*text, *numbers)
    print("|" + "---|" * len(text) + "--:|" * len(numbers))


def row(*cells: object) -> None:
    shown = (figure(cell) if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(shown)} |", flush=True)


def figure(value: float) -> str:
    """Three digits at most, as repeats differ by a few per cent."""
    return f"{float(f'{value:.3g}'):,g}"

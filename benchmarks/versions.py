"""This version of the command and the last release's, timed in turn on every core."""

import math
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

from measuring import HERE, best, measure
from results import Timing

NOW, RELEASED = "hetbias", "hetbias 0.2.0"
_COMMIT = "bbad198"
SCRATCH = HERE.parent / "_build/benchmark"


@cache
def programs() -> dict[str, Path]:
    """The release is taken from git, and installed from its own lock file."""
    folder, archive = SCRATCH / _COMMIT, SCRATCH / f"{_COMMIT}.zip"
    found = {NOW: Path(sys.executable).with_name("hetbias")}
    SCRATCH.mkdir(parents=True, exist_ok=True)
    if not folder.is_dir():
        if subprocess.run(["git", "archive", "-o", archive, _COMMIT], cwd=HERE.parent).returncode:
            print(f"This clone lacks {RELEASED}, so its rows are left out.")
            return found
        shutil.unpack_archive(archive, folder)
    subprocess.run(["make", "--silent", ".venv/.ready"], cwd=folder, check=True)
    return found | {RELEASED: folder / ".venv/bin/hetbias"}


def output(version: str) -> Path:
    return SCRATCH / f"output of {version}"


def command(version: str, *arguments: object) -> dict[str, Any]:
    """From start to exit. Output goes to a new folder, so that no run resumes another."""
    if arguments[0] in ("run", "build"):
        shutil.rmtree(output(version), ignore_errors=True)
        arguments += "-o", output(version)
    _, seconds, megabytes = measure(programs()[version], *arguments, one_thread=False)
    return {"seconds": seconds, "megabytes": megabytes}


def beside_release(*arguments: object, gain: float = 0, rounds: int = 5) -> list[Timing]:
    return in_turn({v: partial(command, v, *arguments) for v in programs()}, rounds, gain)


def in_turn(runs: dict[str, Callable[[], Any]], rounds: int = 3, gain: float = 0) -> list[Timing]:
    """The best of each. The release should take `gain` times as long as the first."""
    return [
        Timing(name, run["seconds"], run["megabytes"], at_least=gain * (name == RELEASED))
        for name, run in best(runs, rounds, longest=math.inf).items()
    ]

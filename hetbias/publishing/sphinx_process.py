"""Jupyter Book in a process of its own, which reads each page while the later notebooks run."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import Any

import click

from hetbias.checks import RunError

_SCRIPT = """
from hetbias.simulation import processes
processes.end_with({parent})
processes.collect_rarely()
from jupyter_book.cli.main import main
main()
"""


class SphinxProcess:
    """Builds the pages in `stage`. If `strict`, a warning is a failure."""

    def __init__(self, stage: Path, strict: bool = True) -> None:
        script = _SCRIPT.format(parent=os.getpid())
        arguments = ["build", "-q", ".", *["-W", "--keep-going"] * strict]
        pipes: Any = {"stdin": PIPE, "stdout": DEVNULL, "stderr": PIPE, "bufsize": 0}
        self._stage = stage
        self._process: Any = Popen([sys.executable, "-c", script, *arguments], cwd=stage, **pipes)

    def announce(self, file: str) -> None:
        """This notebook's page is now in the stage. `sphinx_extension.py` is waiting to hear so."""
        with suppress(OSError):  # Sphinx has failed, and `finish` will say why
            self._process.stdin.write(f"{file}\n".encode())

    def finish(self) -> Path:
        """The site, once every page has been announced."""
        _, stderr = self._process.communicate()
        if self._process.returncode:
            complaints = click.unstyle(stderr.decode(errors="replace"))
            complaints = complaints.replace(f"{self._stage}/", "")
            warnings = complaints.partition("Traceback")[0].strip()
            raise RunError(f"Sphinx did not build cleanly:\n{warnings or complaints}")
        return self._stage / "_build" / "html"

    def close(self) -> None:
        with self._process:
            self._process.kill()

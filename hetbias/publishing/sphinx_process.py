"""Jupyter Book in a process of its own, which reads each page while the later notebooks run.

Its imports outlast a short notebook, so it starts before it is told what to build. For that
reason too, this file imports little.
"""

import json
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
import json, jupyter_book.cli.main, jupyter_book.sphinx, myst_nb.sphinx_ext
jupyter_book.cli.main.main(json.loads(input()))
"""


class SphinxProcess:
    def __init__(self) -> None:
        command = [sys.executable, "-P", "-c", _SCRIPT.format(parent=os.getpid())]
        self._process: Any = Popen(command, bufsize=0, stdin=PIPE, stdout=DEVNULL, stderr=PIPE)

    def begin(self, stage: Path, strict: bool) -> None:
        """Build the pages in `stage`. If `strict`, a warning is a failure."""
        self._stage = stage
        self._send(json.dumps(["build", "-q", str(stage), *["-W", "--keep-going"] * strict]))

    def announce(self, file: str) -> None:
        """This notebook's page is now in the stage. `sphinx_extension.py` is waiting to hear so."""
        self._send(file)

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

    def _send(self, line: str) -> None:
        with suppress(OSError):  # Sphinx has failed, and `finish` will say why
            self._process.stdin.write(f"{line}\n".encode())

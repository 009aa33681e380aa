"""Handing a folder of pages to Jupyter Book."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import click
import yaml

import hetbias
from hetbias.checks import RunError
from hetbias.publishing import catalogue

_JUPYTER_BOOK = """
from hetbias.simulation.orphans import end_with
end_with({parent})
from jupyter_book.cli.main import main
main()
"""


def render(
    stage: Path, sources: Path, announcement: str = "", repository: str = "", strict: bool = True
) -> Path:
    """Build the pages in `stage`, and return the site. If `strict`, a warning is a failure."""
    config = _configuration(sources, announcement, repository)
    (stage / "_config.yml").write_text(yaml.safe_dump(config), encoding="utf-8")
    shutil.copytree(sources / "book", stage / "book", dirs_exist_ok=True)
    (stage / "assets").mkdir(exist_ok=True)
    script = _JUPYTER_BOOK.format(parent=os.getpid())
    command = [sys.executable, "-c", script, "build", "-q", "."]
    if strict:
        command += ["-W", "--keep-going"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", cwd=stage)
    if done.returncode:
        complaints = click.unstyle(done.stderr).replace(f"{stage}/", "")
        warnings = complaints.partition("Traceback")[0].strip()
        raise RunError(f"Sphinx did not build cleanly:\n{warnings or complaints}")
    return stage / "_build" / "html"


def _configuration(sources: Path, announcement: str, repository: str) -> Any:
    config = catalogue.configuration(sources)
    del config["hetbias"]
    html, version = config["html"], hetbias.__version__
    html["announcement"] = announcement
    html["extra_footer"] = f"hetbias {version}. {html['extra_footer']}"
    html["use_repository_button"] = bool(repository)
    config["repository"]["url"] = repository
    config["sphinx"]["config"] |= {"version": version, "release": version}
    return config

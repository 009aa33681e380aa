"""Building the book: run every notebook afresh, write the pages, and hand them to Jupyter Book."""

import re
import shutil
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import joblib
import yaml
from nbformat import NotebookNode

import hetbias
from hetbias.checks import RunError
from hetbias.publishing import catalogue, rerunnable
from hetbias.publishing.catalogue import SOURCES, Page
from hetbias.publishing.execution import execute
from hetbias.publishing.folders import Output, workspace
from hetbias.publishing.pages import PageWriter, fence

QUICK_REPS = 200


def build(
    folder: Path,
    quick: bool = False,
    jobs: int | None = None,
    sources: Path = SOURCES,
) -> Path:
    """Build the book into `folder`/html, and return its front page."""
    pages = [_quickened(page) if quick else page for page in catalogue.pages(sources)]
    for page in pages:
        page.notebook.check(page.parameters)
    output = Output(folder, ledger="html/.hetbias-files.json")
    output.check(["html/index.html"])
    config = catalogue.configuration(sources)
    last = config.pop("hetbias")["run_last"]
    # Long simulations go first, so that no core waits idle at the end.
    pages.sort(key=lambda page: (page.file in last, "reps" not in page.notebook.defaults))
    with workspace(folder) as work:
        executed = execute(pages, jobs or joblib.cpu_count(), work / "simulations")
        stage, new = work / "stage", work / "new"
        shutil.copytree(sources / "book", stage / "book")
        shutil.copy(sources / "_toc.yml", stage)
        for page in pages:
            _write_page(page, executed[page.file], stage)
        _configure(config, quick)
        (stage / "_config.yml").write_text(yaml.safe_dump(config), encoding="utf-8")
        jupyter_book = "from jupyter_book.cli.main import main; main()"
        run_sphinx(["-c", jupyter_book, "build", "-W", "--keep-going", "-q", str(stage)], stage)
        new.mkdir()
        shutil.move(stage / "_build" / "html", new)
        output.replace_with(new)
    return folder / "html" / "index.html"


def run_sphinx(arguments: list[str], stage: Path) -> None:
    done = subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, errors="replace", cwd=stage
    )
    if done.returncode:
        complaints = re.sub(r"\x1b\[[\d;]*m", "", done.stderr).replace(f"{stage}/", "")
        warnings = complaints.partition("Traceback")[0].strip()
        raise RunError(f"Sphinx did not build cleanly:\n{warnings or complaints}")


def _quickened(page: Page) -> Page:
    if "reps" not in page.notebook.defaults:
        return page
    return replace(page, parameters=page.parameters | {"reps": QUICK_REPS})


def _write_page(page: Page, executed: NotebookNode, stage: Path) -> None:
    root = "../" * page.file.count("/")
    assets, download = stage / "assets", f"notebooks/{page.name}.ipynb"
    markdown = PageWriter(assets, root).markdown(executed)
    rerunnable.save(executed, assets / download)
    path = stage / f"{page.file}.md"
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"{markdown}\n{_colophon(page, root + download)}\n", encoding="utf-8")


def _colophon(page: Page, download: str) -> str:
    """What made this page, and how to make it again."""
    values = page.notebook.defaults | page.parameters
    made = f"Computed by hetbias {hetbias.__version__}"
    if "seed" in values:
        made += f" with seed {values['seed']}"
    if "reps" in values:
        made += f" and {values['reps']:,} replicates a design"
    link = f'<a href="{download}" download>Download the notebook</a>'
    return fence("{div} colophon", f"{made}. {link}.")


def _configure(config: Mapping[str, Any], quick: bool) -> None:
    sphinx = config["sphinx"]["config"]
    sphinx["version"] = sphinx["release"] = hetbias.__version__
    config["html"]["extra_footer"] = (
        f"hetbias {hetbias.__version__}. {config['html']['extra_footer']}"
    )
    if quick:
        config["html"]["announcement"] = (
            f"Quick build: simulations use only {QUICK_REPS} replicates. Do not cite these numbers."
        )

"""Building the book: run every notebook afresh, write the pages, and hand them to Jupyter Book."""

import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import joblib
from nbformat import NotebookNode

from hetbias.checks import InputError
from hetbias.publishing import catalogue, parameters, rerunnable
from hetbias.publishing.catalogue import SOURCES, Page
from hetbias.publishing.execution import execute
from hetbias.publishing.folders import Output, workspace
from hetbias.publishing.pages import PageWriter, fence, made_with
from hetbias.publishing.rendering import render

QUICK_REPS = 200
_QUICK = f"Quick build: simulations use at most {QUICK_REPS} replicates. Do not cite these numbers."


def build(
    folder: Path,
    *,
    given: Mapping[str, Any] | None = None,
    quick: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    sources: Path = SOURCES,
) -> Path:
    """Build the book into `folder`/html, and return its front page.

    `given` is the content of a parameter file.
    """
    pages = [_checked(p, quick) for p in parameters.for_book(catalogue.pages(sources), given or {})]
    output = Output(folder, ledger="html/.hetbias-files.json")
    output.check(["html/index.html"])
    config = catalogue.configuration(sources)
    last = config["hetbias"]["run_last"]
    # Long simulations go first, so that no core waits idle at the end.
    pages.sort(key=lambda page: (page.file in last, "reps" not in page.notebook.defaults))
    with workspace(folder) as work:
        executed = execute(pages, jobs or joblib.cpu_count(), work / "simulations", scheduler)
        stage, new = work / "stage", work / "new"
        for page in pages:
            _write_page(page, executed[page.file], stage)
        shutil.copy(sources / "_toc.yml", stage)
        site = render(stage, sources, announcement=_QUICK if quick else "")
        new.mkdir()
        shutil.move(site, new)
        output.replace_with(new)
    return folder / "html" / "index.html"


def _checked(page: Page, quick: bool) -> Page:
    try:
        values = page.notebook.check(page.parameters)
    except InputError as error:
        raise InputError(f"In {page.name}: {error}") from None
    if quick and values.get("reps", 0) > QUICK_REPS:
        return replace(page, parameters=page.parameters | {"reps": QUICK_REPS})
    return page


def _write_page(page: Page, executed: NotebookNode, stage: Path) -> None:
    root = "../" * page.file.count("/")
    assets, download = stage / "assets", f"notebooks/{page.name}.ipynb"
    markdown = PageWriter(assets, root).markdown(executed)
    rerunnable.save(executed, assets / download)
    colophon = (
        f"{made_with(page.notebook.defaults | page.parameters)} Rerun it with "
        f'`hetbias run {page.name}`, or <a href="{root}{download}" download>download the notebook</a>.'
    )
    path = stage / f"{page.file}.md"
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"{markdown}\n{fence('{div} colophon', colophon)}\n", encoding="utf-8")

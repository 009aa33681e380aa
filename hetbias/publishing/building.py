"""Building the book: run every notebook afresh, write the pages, and hand them to Jupyter Book."""

import shutil
import sys
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from nbformat import NotebookNode

from hetbias.checks import InputError, RunError
from hetbias.publishing import catalogue, handouts, parameters, rerunnable, runtime, staging
from hetbias.publishing.catalogue import SOURCES, Page, tags
from hetbias.publishing.execution import Kernels
from hetbias.publishing.folders import Output, workspace
from hetbias.publishing.launching import Repository
from hetbias.publishing.pages import PageWriter, colophon
from hetbias.publishing.pdf import find_browser, print_book
from hetbias.publishing.sphinx_process import SphinxProcess

QUICK_REPS = 200
_QUICK = (
    f"Quick build: main studies use at most {QUICK_REPS} replicates. Do not cite these numbers."
)
_PDF = "hetbias.pdf"


def build(
    folder: Path,
    *,
    given: Mapping[str, Any] | None = None,
    quick: bool = False,
    pdf: bool = False,
    solutions: bool = True,
    jobs: int | None = None,
    scheduler: str | None = None,
    repository: str | None = None,
    sources: Path = SOURCES,
) -> Path:
    """Build the book into `folder`/html, and return its front page.

    `given` is the content of a parameter file. Everything that can be checked is, before any work.
    """
    pages = [_checked(p, quick) for p in parameters.for_book(catalogue.pages(sources), given or {})]
    config = catalogue.configuration(sources)
    url = repository or config["repository"]["url"]
    home = Repository.at(url, config["repository"]["branch"]) if url else None
    output = Output(folder, ledger="html/.hetbias-files.json")
    output.check(["html/index.html", *[_PDF] * pdf])
    if pdf:
        find_browser()
    # Long simulations go first, so that no core waits idle at the end.
    later = config["hetbias"]["run_later"]
    pages.sort(key=lambda page: ("reps" not in page.notebook.defaults, page.file in later))
    notice = _QUICK if quick else ""
    with workspace(folder) as work:
        has_panels = any(page.notebook.has_panels for page in pages)
        live = _runtime() if has_panels else None
        stage, new = work / "stage", work / "new"
        files, notebooks = [page.file for page in pages], [page.notebook for page in pages]
        staging.for_book(stage, sources, files, notice, home.url if home else "")
        with closing(SphinxProcess(stage)) as sphinx:
            cache = work / "simulations"
            with closing(Kernels(notebooks, jobs, cache, scheduler, for_site=True)) as kernels:
                for page, executed in kernels.run(pages):
                    _write_page(page, executed, stage, home, bool(live), solutions)
                    sphinx.announce(page.file)
            site = sphinx.finish()
        if live:
            runtime.bundle(live, site / "_static" / "runtime")
        new.mkdir()
        if pdf:
            print_book(site, catalogue.parts(sources), notice, work, new / _PDF)
            shutil.copy(new / _PDF, site)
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


def _runtime() -> Path | None:
    try:
        return runtime.fetch()
    except (RunError, OSError) as error:
        print(f"The live panels will show static figures only: {error}.", file=sys.stderr)
        return None


def _write_page(
    page: Page,
    executed: NotebookNode,
    stage: Path,
    home: Repository | None,
    runnable: bool,
    solutions: bool,
) -> None:
    writer, main = PageWriter(stage, page.file, runnable), f"notebooks/{page.name}.ipynb"
    downloads = {"download the notebook": (main, solutions)}
    if solutions and any("solution" in tags(cell) for cell in executed.cells):
        downloads["the same without solutions"] = f"notebooks/exercises/{page.name}.ipynb", False
    links = []
    for words, (file, solved) in downloads.items():
        notebook = handouts.handout(executed, solved, f"git+{home.url}" if home else "")
        if home:
            home.prepare_for_colab(notebook)
        rerunnable.save(notebook, stage / "assets" / file)
        links.append(f'<a href="{writer.root}{file}" download>{words}</a>')
    again = f"Rerun it with `hetbias run {page.name}`, or {' or '.join(links)}."
    if home:
        again += f" {home.links(main)}"
    executed.cells = [cell for cell in executed.cells if solutions or "solution" not in tags(cell)]
    values = page.notebook.defaults | page.parameters
    writer.write(executed, colophon(values, f"<span class='live-only'>{again}</span>"))

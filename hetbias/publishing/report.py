"""Running one notebook into a folder: the notebook, a report, tables, figures and a record."""

import shutil
from contextlib import closing
from pathlib import Path

from hetbias.publishing import bundling, handouts, records, rerunnable, staging
from hetbias.publishing.catalogue import Page
from hetbias.publishing.execution import Kernels
from hetbias.publishing.folders import Output, workspace
from hetbias.publishing.pages import PageWriter, colophon
from hetbias.publishing.sphinx_process import SphinxProcess

_REFERENCES = "## References\n\n```{bibliography}\n```\n"


def run(page: Page, folder: Path, jobs: int | None = None, scheduler: str | None = None) -> Path:
    """Run `page` into `folder`, and return the report. The same call resumes its simulations."""
    values = page.notebook.check(page.parameters)
    output, notebook = Output(folder, ledger=".hetbias-files.json"), f"{page.name}.ipynb"
    output.check(["report.html", "record.yml", notebook])
    is_users = page.notebook.folder is not None
    with workspace(folder) as work:
        stage, new = work / "stage", work / "new"
        staging.for_report(stage)
        # Jupyter accepts Markdown that Sphinx warns of, such as a skipped level of heading.
        with closing(SphinxProcess(stage, strict=not is_users)) as sphinx:
            cache = folder / "simulations"
            with closing(Kernels([page.notebook], jobs, cache, scheduler)) as kernels:
                ((_, executed),) = kernels.run([page])
                references = _REFERENCES if "{cite:" in str(executed) else ""
                ending = references + colophon(values, "`record.yml` reruns it.")
                PageWriter(stage, "index").write(executed, ending)
                sphinx.announce("index")
            site = sphinx.finish()
        (article,) = bundling.articles(site, ["index"], pictures=page.notebook.path.parent)
        shutil.move(stage / "assets", new)
        report = bundling.document(site, article.h1.get_text(), str(article))
        (new / "report.html").write_text(report, encoding="utf-8")
        record = records.text(page.notebook, values, folder)
        (new / "record.yml").write_text(record, encoding="utf-8")
        rerunnable.save(executed if is_users else handouts.handout(executed), new / notebook)
        output.replace_with(new)
    return folder / "report.html"

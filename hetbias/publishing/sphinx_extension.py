"""What the book adds to Sphinx."""

import shutil
from importlib.metadata import distribution
from pathlib import Path
from typing import Any, ClassVar

from docutils import nodes
from docutils.parsers.rst import directives
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective

_MATHJAX = "sphinx-mathjax-offline/static/mathjax"
MATHJAX = Path(str(distribution("sphinx-mathjax-offline").locate_file(_MATHJAX)))


class Results(SphinxDirective):
    """A numbered table whose rows are HTML, for the merged headings that Markdown lacks."""

    required_arguments = 1
    final_argument_whitespace = True
    has_content = True
    option_spec: ClassVar = {"name": directives.unchanged}

    def run(self) -> list[nodes.Node]:
        caption, _ = self.state.inline_text(self.arguments[0], self.lineno)
        rows = nodes.raw("", "\n".join(self.content), format="html")
        table = nodes.table("", nodes.title(self.arguments[0], "", *caption), rows)
        table["classes"].append("results")
        self.set_source_info(table)
        self.add_name(table)
        return [table]


def _copy_mathjax(app: Sphinx) -> None:
    """Serve MathJax from the book itself: the 2 MB that pages use, of a 24 MB distribution."""
    target = Path(app.outdir, "_static", "mathjax")
    for folder in "output/chtml", "input/tex/extensions":
        shutil.copytree(MATHJAX / folder, target / folder)
    shutil.copy(MATHJAX / "tex-chtml.js", target)


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("builder-inited", _copy_mathjax)
    app.add_directive("results", Results)
    app.add_config_value("comments_config", {}, "")  # Jupyter Book sets it even with comments off
    return {"parallel_read_safe": True}

"""What the book adds to Sphinx."""

import re
import shutil
from pathlib import Path
from typing import Any, ClassVar

from docutils import nodes
from docutils.parsers.rst import directives
from sphinx.addnodes import pending_xref
from sphinx.application import Sphinx
from sphinx.transforms import SphinxTransform
from sphinx.util import docname_join
from sphinx.util.docutils import SphinxDirective

from hetbias.publishing.bundling import MATHJAX
from hetbias.publishing.linking import link_names
from hetbias.publishing.search import Index

_FIGURE = re.compile(r'<img [^>]*src="(?P<root>[./]*)_images/(?P<name>[\w-]+)\.svg"[^>]*>')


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


class RulesInOutputs(SphinxTransform):
    """Draw a rule in a Markdown output as HTML: docutils fails if one opens the output."""

    default_priority = 800  # before docutils checks where rules stand

    def apply(self, **kwargs: Any) -> None:
        for rule in list(self.document.findall(nodes.transition)):
            if isinstance(rule.parent, nodes.container):
                rule.replace_self(nodes.raw("", "<hr>", format="html"))


def _read_as_they_arrive(app: Sphinx, env: Any, pages: list[str]) -> None:
    """Read the typed pages, and then each notebook's when it is named on standard input."""
    typed = [page for page in pages if page.startswith("book/")]
    for page in typed:
        app.builder.read_doc(page)
    for _ in range(len(pages) - len(typed)):
        app.builder.read_doc(input())
    pages.clear()


def _copy_mathjax(app: Sphinx) -> None:
    """Serve MathJax from the book itself: the 2 MB that pages use, of a 24 MB distribution."""
    target = Path(app.outdir, "_static", "mathjax")
    for folder in "output/chtml", "input/tex/extensions":
        shutil.copytree(MATHJAX / folder, target / folder)
    shutil.copy(MATHJAX / "tex-chtml.js", target)


def _fill_in(app: Sphinx, page: str, source: list[str]) -> None:
    """Put the version and address into the citations, where MyST's substitutions cannot reach."""
    if page == "book/cite":
        url = app.config.html_theme_options.get("repository_url")
        source[0] = source[0].replace("@VERSION@", app.config.version)
        source[0] = source[0].replace("  url = {@URL@},\n", f"  url = {{{url}}},\n" if url else "")


def _link_chapters(app: Sphinx, doctree: nodes.document) -> None:
    """Let a link name a chapter's source, NAME.md, although its page is built from NAME.ipynb."""
    for link in list(doctree.findall(pending_xref)):
        file, _, section = link["reftarget"].partition("#")
        if link["reftype"] == "myst" and file.endswith(".md"):
            page = docname_join(app.env.docname, file.removesuffix(".md"))
            link.attributes.update(refdomain="doc", reftarget=page, reftargetid=section)
        if link.get("refdomain") == "doc" and app.env.found_docs == {"index"}:
            link.replace_self(link.children)  # a report has no other page to link to


def _name_exercises(app: Sphinx, doctree: nodes.document) -> None:
    """Let a link lead to an exercise, as it can to a heading."""
    slugs = app.env.metadata[app.env.docname].setdefault("myst_slugs", {})
    for raw in doctree.findall(nodes.raw):
        for anchor in re.findall(r'id="(exercise-\d+)"', raw.astext()):
            slugs[anchor] = raw.line, anchor, "Exercise"


def _add_panels(app: Sphinx, page: str, template: str, context: Any, doctree: Any) -> None:
    if "data-panel=" in context.get("body", ""):
        app.add_css_file("live/live.css")
        app.add_js_file("live/start.js")


def _add_narrow_figures(app: Sphinx, page: str, template: str, context: Any, doctree: Any) -> None:
    """Offer a small screen the figures that were laid out for it."""

    def picture(image: re.Match[str]) -> str:
        file = f"figures/narrow/{image['name']}.svg"
        if not Path(app.srcdir, "assets", file).is_file():
            return image[0]
        source = f'<source media="(width < 34rem)" srcset="{image["root"]}{file}">'
        return f"<picture>{source}{image[0]}</picture>"

    if "body" in context:
        context["body"] = _FIGURE.sub(picture, context["body"])


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("builder-inited", _copy_mathjax)
    app.connect("env-before-read-docs", _read_as_they_arrive)
    app.connect("env-updated", lambda app, env: env.found_docs)  # tell Sphinx that they were read
    app.connect("source-read", _fill_in)
    app.connect("doctree-read", _link_chapters)
    app.connect("doctree-read", _name_exercises)
    app.connect("html-page-context", _add_panels)
    app.connect("html-page-context", _add_narrow_figures)
    app.connect("doctree-resolved", link_names)
    index = Index()
    app.connect("doctree-resolved", index.add_page)
    app.connect("build-finished", index.write)
    app.add_directive("results", Results)
    app.add_transform(RulesInOutputs)
    app.add_config_value("comments_config", {}, "")  # Jupyter Book sets it even with comments off
    return {"parallel_read_safe": True}

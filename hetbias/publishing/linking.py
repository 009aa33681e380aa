"""Links that nobody has to write: from `hb.NAME` to the API, and a bold term to the glossary."""

from collections.abc import Iterator

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.nodes import make_refnode

_ENDINGS = "", " odds ratio", " model", " variable"  # a chapter's "marginal" is the glossary's too


def link_names(app: Sphinx, doctree: nodes.document, page: str) -> None:
    for node, (target, anchor) in list(_targets(app, doctree, page)):
        if target != page and not isinstance(node.parent, nodes.reference | nodes.title):
            node.replace_self(make_refnode(app.builder, page, target, anchor, node.deepcopy()))


def _targets(
    app: Sphinx, doctree: nodes.document, page: str
) -> Iterator[tuple[nodes.Element, tuple[str, str]]]:
    api = app.env.domaindata["py"]["objects"]
    for code in doctree.findall(nodes.literal):
        if entry := api.get(code.astext().replace("hb.", "hetbias.", 1)):
            yield code, (entry.docname, entry.node_id)
    glossary = app.env.domaindata["std"].get("terms", {}) if page.startswith("notebooks/") else {}
    for bold in doctree.findall(nodes.strong):
        words = " ".join(bold.astext().lower().split())
        if term := next((words + end for end in _ENDINGS if words + end in glossary), None):
            yield bold, glossary[term]

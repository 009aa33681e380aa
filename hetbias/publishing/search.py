"""The book's search index: the words that a reader can see, a section at a time.

Sphinx's own finds whole pages, skips our tables, splits `hb.fit` in two and quotes raw TeX.
`searchtools.js` is the other half.
"""

import json
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from html import unescape
from pathlib import Path

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx

_GREEK = re.compile(r"\\(?:var)?(alpha|beta|gamma|delta|epsilon|eta|rho|sigma|pi)\b")
_UNSEEN_CLASSES = {"cell_input", "colophon", "offline-only", "sd-dropdown", "toctree-wrapper"}
_UNSEEN = nodes.math_block | nodes.comment | nodes.system_message | addnodes.index


@dataclass
class Entry:
    page: str
    chapter: str
    anchor: str
    title: str
    words: list[str] = field(default_factory=list)


class Index:
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self._numbers: dict[str, str] = {}  # "Table 7.1", by anchor, on the present page
        self._folds = 0  # how many closed <details> the walk is inside

    def add_page(self, app: Sphinx, doctree: nodes.document, page: str) -> None:
        app.env.metadata[page]["nosearch"] = ""  # Sphinx need not make an index of its own
        chapter = app.env.titles[page].astext()
        self._numbers = {
            anchor: f"{kind.capitalize()} {'.'.join(map(str, number))}"
            for kind, numbers in app.env.toc_fignumbers.get(page, {}).items()
            for anchor, number in numbers.items()
        }
        self._walk(doctree, Entry(page, chapter, "", chapter))

    def write(self, app: Sphinx, error: Exception | None) -> None:
        rows = [vars(e) | {"words": " ".join("".join(e.words).split())} for e in self.entries]
        script = f"showResults({json.dumps(rows, ensure_ascii=False)});"
        Path(app.outdir, "searchindex.js").write_text(script, encoding="utf-8")

    def _walk(self, parent: nodes.Element, entry: Entry) -> None:
        for node in parent.children:
            if isinstance(node, nodes.Element) and (heading := _heading(node, self._numbers)):
                self.entries.append(Entry(entry.page, entry.chapter, *heading))
                self._walk(node, self.entries[-1])
            elif isinstance(node, nodes.Text | nodes.raw | nodes.math):
                entry.words += self._words(node)
            elif isinstance(node, nodes.Element) and _is_prose(node):
                self._walk(node, entry)
                entry.words += [] if isinstance(node, nodes.Inline) else [" "]

    def _words(self, node: nodes.Node) -> Iterator[str]:
        text = node.astext()
        if isinstance(node, nodes.raw):
            self._folds += text.count("<details")
            is_hidden = self._folds or "<form" in text or "file-link" in text
            self._folds -= text.count("</details>")
            yield "" if is_hidden else unescape(re.sub(r"<[^>]*>", " ", text))
        elif not self._folds:
            yield _readable(text) if isinstance(node, nodes.math) else text


def _heading(node: nodes.Element, numbers: dict[str, str]) -> tuple[str, str] | None:
    """The anchor and title of a section, a figure or table, an API entry or a glossary term."""
    for anchor in numbers.keys() & node["ids"]:
        return anchor, numbers[anchor]
    first = node.children[0] if node.children else None
    if isinstance(node, nodes.section) and first:
        return node["ids"][0], first.astext()
    if isinstance(first, addnodes.desc_signature) and first["ids"]:
        name = first["ids"][0]
        return name, re.sub(r"^hetbias\.(?!book)", "hb.", name)
    if isinstance(first, nodes.term) and first["ids"]:
        return first["ids"][0], first.astext()
    return None


def _is_prose(node: nodes.Element) -> bool:
    is_heading = isinstance(node, nodes.title) and isinstance(node.parent, nodes.section)
    is_skipped = _UNSEEN_CLASSES.intersection(node["classes"])
    return not (is_heading or is_skipped or isinstance(node, _UNSEEN))


def _readable(tex: str) -> str:
    """A symbol or two as text. Anything harder is left out."""
    text = _GREEK.sub(lambda name: unicodedata.lookup(f"greek small letter {name[1]}"), tex)
    text = text.replace("^2", "²").replace("_0", "₀").replace("_1", "₁").replace("_2", "₂")
    return "…" if re.search(r"[\\{^_]", text) else text

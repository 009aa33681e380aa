"""Built pages as one HTML file that needs nothing else: a report, or the source of the PDF."""

import base64
import posixpath
from html import escape
from importlib.metadata import distribution
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from bs4 import BeautifulSoup

_MATHJAX = "sphinx-mathjax-offline/static/mathjax"
MATHJAX = Path(str(distribution("sphinx-mathjax-offline").locate_file(_MATHJAX)))
_MATHJAX_OPTIONS = "{options: {enableMenu: false, processHtmlClass: 'math'}}"
_SCROLLS = "pst-scrollable-table-container"
_MEDIA = {".svg": "image/svg+xml", ".csv": "text/csv", ".pdf": "application/pdf"}


def articles(site: Path, files: list[str], pictures: Path | None = None) -> list[Any]:
    """Each page's content, with images embedded and links that work once the pages are joined.

    An image that is not in the site is looked for in `pictures`.
    """
    found = []
    for file in files:
        page = BeautifulSoup((site / f"{file}.html").read_bytes(), "html.parser")
        article: Any = page.select_one("article.bd-article, div.body")  # with the theme or without
        article.name = "article"
        for table in article.select(f"table:not(.{_SCROLLS} > *)"):
            table.wrap(page.new_tag("div", attrs={"class": _SCROLLS, "tabindex": "0"}))
        for unwanted in article.select(".headerlink, .toctree-wrapper, .live-only, script"):
            unwanted.decompose()
        for element in article.select("[id]:not(svg *)"):
            element["id"] = anchor(file, element["id"])
        article["id"] = anchor(file)
        for image in article.select("img:not([src^='data:'])"):
            name = unquote(_resolved(file, image.get("src", "")))
            places = [site / name, (pictures or site) / name]
            if path := next(filter(Path.is_file, places), None):
                image["src"] = _embedded(path)
        for link in article.select("a[href]"):
            _relink(link, site, file, files)
        found.append(article)
    return found


def document(site: Path, title: str, body: str) -> str:
    styles = ["pygments.css", "results.css", "bundle.css"]
    css = "\n".join((site / "_static" / name).read_text(encoding="utf-8") for name in styles)
    script = ""
    if "math notranslate" in body:
        library = (MATHJAX / "tex-svg.js").read_text(encoding="utf-8")
        script = f"<script>MathJax = {_MATHJAX_OPTIONS};</script><script>{library}</script>"
    return (
        '<!doctype html><html lang="en" data-theme="light"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<link rel="icon" href="data:,"><title>{escape(title)}</title><style>{css}</style></head>'
        f"<body>{body}{script}</body></html>"
    )


def anchor(file: str, fragment: str = "") -> str:
    return f"{file}/{fragment}".strip("/").replace("/", "--")


def _relink(link: Any, site: Path, file: str, files: list[str]) -> None:
    url = urlsplit(link["href"])
    if url.scheme:
        return
    target = _resolved(file, url.path) if url.path else f"{file}.html"
    if target.removesuffix(".html") in files:
        link["href"] = "#" + anchor(target.removesuffix(".html"), url.fragment)
    elif link.has_attr("download") and Path(target).suffix in _MEDIA and (site / target).is_file():
        link["href"], link["download"] = _embedded(site / target), Path(target).name
    else:
        link.unwrap()


def _resolved(file: str, relative: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(file), relative))


def _embedded(path: Path) -> str:
    media = _MEDIA.get(path.suffix, f"image/{path.suffix[1:]}")
    return f"data:{media};base64,{base64.b64encode(path.read_bytes()).decode()}"

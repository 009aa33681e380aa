"""The whole book as a PDF, printed by a browser from the pages already built."""

import os
import shutil
import subprocess
from html import escape
from pathlib import Path

import hetbias
from hetbias.checks import InputError, RunError
from hetbias.publishing import bundling

_BROWSERS = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "microsoft-edge",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
    r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe",
]
_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-pdf-header-footer",
    "--generate-pdf-document-outline",
    "--virtual-time-budget=120000",  # lets MathJax finish
]


def find_browser() -> str:
    names = [os.environ["HETBIAS_BROWSER"]] if os.environ.get("HETBIAS_BROWSER") else _BROWSERS
    for path in filter(None, map(shutil.which, names)):
        return path
    raise InputError("This needs Chromium, Chrome or Edge. Install one, or set HETBIAS_BROWSER.")


def print_book(site: Path, files: list[str], notice: str, work: Path, target: Path) -> None:
    articles = bundling.articles(site, files)
    title = articles[0].h1.get_text()
    entries = "".join(
        f'<li><a href="#{article["id"]}">{escape(article.h1.get_text())}</a></li>'
        for article in articles[1:]
    )
    for article in articles:
        for unwanted in article.select(".folded-code, a[download].file-link"):
            unwanted.decompose()
        for folded in article.select("details"):
            folded["open"] = ""
    cover = (
        f'<header class="cover"><p class="title">{escape(title)}</p>'
        f"<p>An executable paper. hetbias {hetbias.__version__}.</p>"
        f"<p><strong>{escape(notice)}</strong></p><ul>{entries}</ul></header>"
    )
    source = work / "book.html"
    body = cover + "".join(map(str, articles))
    source.write_text(bundling.document(site, title, body), encoding="utf-8")
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    paths = [f"--user-data-dir={work / 'browser'}", f"--print-to-pdf={target}", source.as_uri()]
    done = subprocess.run([find_browser(), *_FLAGS, *as_root, *paths], capture_output=True)
    if not target.exists():
        raise RunError(f"The browser made no PDF: {done.stderr.decode(errors='replace')[-500:]}")

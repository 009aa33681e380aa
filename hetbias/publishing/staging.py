"""The stage: a folder with all that Jupyter Book needs, and room for the notebooks' pages."""

import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

import hetbias
from hetbias.publishing import catalogue


def for_book(
    stage: Path, sources: Path, awaited: Iterable[str], announcement: str, repository: str
) -> None:
    """The `awaited` pages are those that come from notebooks."""
    config = catalogue.configuration(sources)
    html, version = config["html"], hetbias.__version__
    html["announcement"] = announcement
    html["extra_footer"] = f"hetbias {version}. {html['extra_footer']}"
    html["use_repository_button"] = bool(repository)
    config["repository"]["url"] = repository
    config["sphinx"]["config"] |= {"version": version, "release": version}
    _prepare(stage, sources, config, awaited)
    shutil.copy(sources / "_toc.yml", stage)


def for_report(stage: Path) -> None:
    """One page, `index`. Only its text is kept, so the book's theme would be work thrown away."""
    config = catalogue.configuration()
    settings = config["sphinx"]["config"]
    settings["extensions"].remove("sphinx_book_theme")
    config["sphinx"] = {"config": settings | config["hetbias"]["report"]}
    _prepare(stage, catalogue.SOURCES, config, ["index"])
    (stage / "_toc.yml").write_text("root: index", encoding="utf-8")


def _prepare(stage: Path, sources: Path, config: Any, awaited: Iterable[str]) -> None:
    shutil.copytree(sources / "book", stage / "book")
    (stage / "assets").mkdir()
    for file in awaited:  # Sphinx lists the pages before it reads any
        (stage / file).parent.mkdir(exist_ok=True)
        (stage / f"{file}.ipynb").touch()
    del config["hetbias"]
    (stage / "_config.yml").write_text(yaml.safe_dump(config), encoding="utf-8")

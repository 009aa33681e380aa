"""`record.yml`: what is needed to repeat a run, and the software that made it."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from hetbias.checks import InputError
from hetbias.publishing import catalogue
from hetbias.publishing.catalogue import Notebook, Page
from hetbias.publishing.parameters import read_file
from hetbias.simulation.provenance import versions

FORMAT_VERSION = 3

_NO_CHOICE = {
    "1": {"inference": "wald", "allocation": "alternate"},
    "2": {"allocation": "alternate"},
}
"""For each older format, the parameters that had only one value then."""


def text(notebook: Notebook, parameters: Mapping[str, Any], output: Path) -> str:
    """The record that belongs in the folder `output`."""
    content: dict[str, Any] = {"format_version": FORMAT_VERSION, "notebook": notebook.name}
    if notebook.folder:
        # Relative paths, so that a project can be moved or shared whole.
        beside = _relative(notebook.path.parent, notebook.folder)
        content["notebook"] = (beside / notebook.path.name).as_posix()
        content["folder"] = _relative(notebook.folder, output).as_posix()
    content |= {"parameters": dict(parameters), "versions": versions()}
    header = "# Rerun with: hetbias run -f record.yml -o FOLDER\n"
    return header + yaml.safe_dump(content, sort_keys=False, allow_unicode=True)


def read(path: Path, page: Page | None) -> tuple[Page | None, dict[str, Any]]:
    """The page to run and its parameters, from a record or a plain parameter file.

    A `page` that the user has named takes the place of the record's own.
    """
    content = read_file(path)
    if "format_version" not in content:
        return page, content
    if content["format_version"] not in (*_NO_CHOICE, str(FORMAT_VERSION)):
        raise InputError(f"{path} is in a newer format. Upgrade hetbias to rerun it.")
    given = content.get("parameters")
    if not isinstance(given, dict):
        raise InputError(f"{path} is the record of a run, but has no parameters.")
    page = page or _recorded_page(path, content)
    then = {} if page.notebook.folder else _NO_CHOICE.get(content["format_version"], {})
    return page, {name: then[name] for name in then if name in page.notebook.defaults} | given


def _recorded_page(path: Path, content: Mapping[str, Any]) -> Page:
    name = str(content.get("notebook"))
    if Path(name).suffix not in catalogue.SUFFIXES:
        return catalogue.find(name)
    # Format 1 has no folder, and a record that was moved by itself has lost it.
    recorded = [path.resolve().parent / str(content["folder"])] if "folder" in content else []
    for folder in [*recorded, Path.cwd()]:
        if (folder / name).is_file():
            return catalogue.find(name, folder)
    raise InputError(
        f"{path} is a run of {name}, which cannot be found. "
        f"Give its place, as in: hetbias run NOTEBOOK -f {path}"
    )


def _relative(folder: Path, start: Path) -> Path:
    try:
        return Path(os.path.relpath(folder.resolve(), start.resolve()))
    except ValueError:  # on another Windows drive
        return folder.resolve()

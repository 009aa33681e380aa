"""An executed notebook as a MyST page, with its figures and tables as files."""

import base64
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nbformat import NotebookNode

import hetbias
from hetbias.live import forms

_SETUP = {"parameters", "checks", "setup"}


class PageWriter:
    """Writes downloads into `assets`, which is `root` away from the finished page.

    Live panels are `runnable` if the site will have their runtime.
    """

    def __init__(self, assets: Path, root: str = "", runnable: bool = False) -> None:
        self.assets, self.root, self.runnable = assets, root, runnable
        self._opening = {"title": "# Report"}

    def markdown(self, notebook: NotebookNode) -> str:
        """The title, the answer, the folded parameters, then the rest in order."""
        setup, body = [], []
        for cell in notebook.cells:
            tags = set(cell.metadata.get("tags", []))
            if cell.cell_type == "markdown" and cell.source.startswith("# "):
                self._opening["title"], _, rest = cell.source.partition("\n")
                body.append(rest)
            elif cell.cell_type == "markdown":
                body.append(cell.source)
            elif tags & _SETUP:
                setup.append(cell.source)
            elif cell.cell_type == "code":
                body.append(self._code_cell(cell, tags))
        answer = self._opening.get("answer")
        parts = [
            self._opening["title"],
            fence("{div} answer", answer) if answer else "",
            _dropdown("Parameters and imports", fence("python", "\n\n".join(setup)), "folded-code"),
            *body,
        ]
        return "\n\n".join(filter(None, parts)) + "\n"

    def _code_cell(self, cell: NotebookNode, tags: set[str]) -> str:
        code = fence("python", cell.source)
        outputs = "\n\n".join(filter(None, map(self._output, cell.outputs)))
        if "solution" in tags:
            return _dropdown("Solution", f"{code}\n\n{outputs}", "solution")
        if "remove-input" in tags:
            return outputs
        if "hide-input" in tags:
            return f"{outputs}\n\n{_dropdown('Code', code, 'folded-code')}"
        return f"{code}\n\n{outputs}"

    def _output(self, output: NotebookNode) -> str:
        if output.output_type == "stream":
            return _printed(output.text) if output.name == "stdout" else ""
        if output.output_type == "error":  # papermill lets a notebook end early with sys.exit()
            return _printed(f"{output.ename}: {output.evalue}")
        data, about = output.data, output.metadata.get("hetbias", {})
        match about.get("kind"):
            case "title" | "answer":
                self._opening[about["kind"]] = data["text/markdown"]
                return ""
            case "caption":
                return ""
            case "equation":
                return f"{data['text/markdown']} (eq-{about['name']})"
            case "figure":
                return self._figure(data["image/svg+xml"], about)
            case "panel":
                before = forms.opening(about["panel"], self.runnable)
                figure = self._figure(data["image/svg+xml"], about)
                after = forms.closing(about["panel"])
                return "\n\n".join(
                    [fence("{raw} html", before), figure, fence("{raw} html", after)]
                )
            case "table":
                return self._table(data["text/html"], about)
        if "text/markdown" in data:
            return str(data["text/markdown"])
        if "image/png" in data:
            return f"![Output](data:image/png;base64,{data['image/png'].strip()})"
        if "text/html" in data:
            return fence("{raw} html", f'<div class="rich-output">{data["text/html"]}</div>')
        return _printed(data.get("text/plain", ""))

    def _figure(self, svg: str, about: Any) -> str:
        name = about["name"]
        links = [
            self._download(f"figures/{name}.svg", svg.encode()),
            self._download(f"figures/{name}.pdf", base64.b64decode(about["pdf"])),
        ]
        options = f':name: fig-{name}\n:class: dark-light\n:width: 100%\n:alt: "{about["alt"]}"'
        caption = " ".join([about["caption"], *links])
        return fence(
            f"{{figure}} /{self.assets.name}/figures/{name}.svg", f"{options}\n\n{caption}"
        )

    def _table(self, html: str, about: Any) -> str:
        link = self._download(f"tables/{about['name']}.csv", about["csv"].encode())
        rows = html.removeprefix("<table>").removesuffix("</table>")
        table = fence(
            f"{{results}} {about['caption']} {link}", f":name: tab-{about['name']}\n\n{rows}"
        )
        return _dropdown(about["folded"], table, "long-table") if about["folded"] else table

    def _download(self, file: str, content: bytes) -> str:
        path = self.assets / file
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return (
            f'<a class="file-link" href="{self.root}{file}" download>{path.suffix[1:].upper()}</a>'
        )


def made_with(parameters: Mapping[str, Any]) -> str:
    made = f"Computed by hetbias {hetbias.__version__}"
    if "seed" in parameters:
        made += f" with seed {parameters['seed']}"
    if isinstance(parameters.get("reps"), int | float):
        made += f" and {int(parameters['reps']):,} replicates a design"
    return f"{made}."


def fence(opening: str, content: str) -> str:
    """A fenced block that nothing in `content` can close."""
    ticks = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`+", content))])
    return f"{ticks}{opening}\n{content}\n{ticks}"


def _dropdown(title: str, content: str, kind: str) -> str:
    return fence(f"{{dropdown}} {title}", f":class-container: {kind}\n\n{content}")


def _printed(text: str) -> str:
    return fence("{code-block} text", f":class: printed\n\n{text.rstrip()}")

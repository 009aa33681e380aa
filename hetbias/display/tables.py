"""Tables as HTML and CSV."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from html import escape
from itertools import groupby
from typing import Any

import pandas as pd

from hetbias.display.words import number

_PROSE = re.compile(r"[A-Za-z]{3}")


@dataclass(frozen=True)
class Cell:
    """Our value, with a second one in small type beneath it."""

    value: str
    beneath: str = ""
    differs: bool = False
    hint: str = ""


def compared(cell: Any, decimals: int = 2, extra_decimals: int = 0) -> Cell:
    """A row of a paper's cells: ours above, the printed value beneath, marked if they differ."""
    return Cell(
        number(cell.ours, decimals + extra_decimals),
        "" if pd.isna(cell.printed) else number(cell.printed, decimals),
        cell.verdict == "differs",
        f"Monte Carlo error {cell.mcse:.2g}" if cell.mcse else "",
    )


def with_error(value: float, mcse: float, percent: bool = False) -> Cell:
    """A simulated value, with its Monte Carlo error beneath."""
    scale, decimals = (100, 1) if percent else (1, 3)
    return Cell(number(scale * value, decimals), f"±{number(scale * mcse, decimals)}")


def measured(
    summary: pd.DataFrame, model: str, term: str, measure: str, percent: bool = False
) -> list[Cell]:
    """One measure from `Study.summary`, for each design in turn."""
    rows = summary[(summary.model == model) & (summary.term == term)]
    pairs = zip(rows[measure], rows[f"{measure}_mcse"], strict=True)
    return [with_error(value, mcse, percent) for value, mcse in pairs]


def formatted(data: pd.DataFrame, columns: Mapping[str, tuple[str, int | None]]) -> pd.DataFrame:
    """Some columns of `data`, each under its (heading, decimals). Text has None for decimals."""
    return pd.DataFrame(
        {
            heading: [str(v) if decimals is None else number(v, decimals) for v in data[name]]
            for name, (heading, decimals) in columns.items()
        },
        index=data.index if any(data.index.names) else None,
    )


def table_body(shown: pd.DataFrame) -> str:
    """The rows of an HTML table. A named index heads the rows, and repeated headings merge."""
    stubs = list(shown.index.names) if any(shown.index.names) else []
    depth, lines = shown.columns.nlevels, ["<thead>"]
    prose = [
        any(isinstance(v, str) and _PROSE.search(v) for v in column) for column in shown.T.values
    ]
    for level in range(depth):
        cells = [f'<th rowspan="{depth}" class="words">{escape(name)}</th>' for name in stubs]
        cells = cells * (level == 0)
        for position, label, width in _runs(shown.columns, level):
            kind = "spanning" if level < depth - 1 else "words" if prose[position] else "figures"
            cells.append(f'<th scope="col" colspan="{width}" class="{kind}">{escape(label)}</th>')
        lines.append(f"<tr>{''.join(cells)}</tr>")
    lines.append("</thead><tbody>")
    heads = [{i: run for i, *run in _runs(shown.index, level)} for level in range(len(stubs))]
    for i, values in enumerate(shown.to_numpy()):
        cells = [
            f'<th scope="row" rowspan="{head[i][1]}" class="words">{escape(str(head[i][0]))}</th>'
            for head in heads
            if i in head
        ]
        cells += map(_cell, values, prose)
        opens_group = len(stubs) > 1 and i in heads[0]
        lines.append(("<tr class='group'>" if opens_group else "<tr>") + "".join(cells) + "</tr>")
    return "".join([*lines, "</tbody>"])


def to_csv(data: pd.DataFrame) -> str:
    """CSV in which no text can run as a spreadsheet formula."""

    def inert(value: object) -> object:
        return f"'{value}" if isinstance(value, str) and re.match(r"[=+\-@\t\r]", value) else value

    data = data.reset_index(drop=not any(data.index.names))
    return str(data.map(inert).to_csv(index=False, lineterminator="\n"))


def _runs(labels: pd.Index, level: int) -> Iterator[tuple[int, str, int]]:
    """The start, text and length of each run of labels that agree down to `level`."""
    start = 0
    paths = [label[: level + 1] if isinstance(label, tuple) else (label,) for label in labels]
    for path, run in groupby(paths):
        length = len(list(run))
        yield start, str(path[-1]), length
        start += length


def _cell(value: object, prose: bool) -> str:
    cell = value if isinstance(value, Cell) else Cell("" if pd.isna(value) else str(value))
    content = f"<mark>{escape(cell.value)}†</mark>" if cell.differs else escape(cell.value)
    if cell.beneath:
        content += f"<br><small>{escape(cell.beneath)}</small>"
    hint = f' title="{escape(cell.hint)}"' if cell.hint else ""
    return f'<td class="{"words" if prose else "figures"}"{hint}>{content}</td>'

"""Which columns a model needs, and finding them among a file's headings."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from hetbias import checks
from hetbias.analysis import numerals
from hetbias.analysis.columns import text_of
from hetbias.checks import InputError

MAX_ROWS = 5_000_000
TOP = 200
"""Rows searched for the header, and sampled below it."""


@dataclass(frozen=True)
class Table:
    """The requested columns. A file's rows are labelled with their row numbers."""

    columns: dict[str, pd.Series]
    index: pd.Index
    decimal: numerals.Convention

    @classmethod
    def of(cls, rows: pd.DataFrame, found: dict[str, int], decimal: numerals.Convention) -> "Table":
        """The columns at the positions `found`, under the names that the user gave them."""
        columns = {}
        for name, position in found.items():
            as_named = rows.columns.is_unique and rows.columns[position] == name
            columns[name] = rows[name] if as_named else rows.iloc[:, position].rename(name)
        return cls(columns, rows.index, decimal)


@dataclass(frozen=True)
class Request:
    names: Sequence[str]
    """The columns needed. Case and stray spaces in the file's header do not matter."""
    labels: Collection[str] = ()
    """Those that must stay text, so that the id 007 is not the id 7."""
    everything: bool = False
    sheet: str | None = None
    encoding: str | None = None
    decimal: str | None = None

    def header(self, rows: Iterable[Iterable[object]]) -> tuple[int, int]:
        """The row that names most of the wanted columns, and how many it names."""
        wanted, scores = [_plain(name) for name in self.names], []
        for row in rows:
            cells = set(map(_plain, row)) - {""}
            words = sum(cell[0].isalpha() for cell in cells)
            scores.append((sum(name in cells for name in wanted), words))
        return (scores.index(max(scores)), max(scores)[0]) if scores else (0, 0)

    def locate(self, header: Iterable[Any]) -> dict[str, int]:
        """The position of each wanted column, under the name that the user gave it."""
        titles, found = [str(title).strip() for title in header], {}
        for name in self.names:
            matches = [i for i, title in enumerate(titles) if title == name]
            matches = matches or [i for i, t in enumerate(titles) if _plain(t) == _plain(name)]
            if not matches:
                raise InputError(f"There is no column {name!r}. {_advice(name, titles)}")
            if len(matches) > 1:
                raise InputError(f"{len(matches)} columns are called {name!r}. Rename all but one.")
            found[name] = matches[0]
        if self.everything:
            found = {t: i for i, t in enumerate(titles) if t and i not in found.values()} | found
        return dict(sorted(found.items(), key=lambda item: item[1]))


def check_length(rows: int) -> None:
    if rows < 1:
        raise InputError("The data have no rows.")
    if rows > MAX_ROWS:
        raise InputError(
            f"The data have over {MAX_ROWS:,} rows, which is the limit. Rows with equal covariates "
            "in a group can be given as events out of trials."
        )


def _plain(name: object) -> str:
    return text_of(name).strip("\"' ").casefold()


def _advice(name: str, titles: list[str]) -> str:
    if any(map(numerals.is_number, titles)):
        return "The data need a row of column names above them."
    for title in titles:
        if title.startswith((f"{name}.", f"{name}-", f"{name} ")):
            return f"If you mean {title!r}, write it in backticks: `{title}`."
    return checks.suggestion(name, titles)

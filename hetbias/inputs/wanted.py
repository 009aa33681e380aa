"""Which columns a model needs, and finding them among a file's headings."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

from hetbias import checks
from hetbias.checks import InputError
from hetbias.inputs import numerals
from hetbias.inputs.columns import text_of

MAX_ROWS = 5_000_000
TOP = 200
"""Rows searched for the header, and sampled below it."""


@dataclass(frozen=True)
class ColumnsWanted:
    """The columns that a model needs, and what the user has said about how to read them."""

    names: Sequence[str] = ()
    """Case and stray spaces in the file's header do not matter."""
    labels: Collection[str] = ()
    """Those that must stay text, so that the id 007 is not the id 7."""
    everything: bool = False
    """Whether all the other columns are wanted too, as by the formula y ~ ."""
    sheet: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    missing: Sequence[str] = ()
    """The user's own codes for a missing value."""

    def header(self, rows: Iterable[Iterable[object]]) -> tuple[int, int]:
        """The row that names most of the wanted columns, and how many it names."""
        wanted, best, position = [_plain(name) for name in self.names], (0, 0), 0
        for i, row in enumerate(rows):
            cells = set(map(_plain, row)) - {""}
            score = sum(name in cells for name in wanted), sum(cell[0].isalpha() for cell in cells)
            if score > best:
                best, position = score, i
            elif best[0] == len(wanted) > 0 and any(map(numerals.is_number, cells)):
                break  # the data have begun
        return position, best[0]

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


def missing_codes(missing: Any) -> list[str]:
    """One code or several, as text."""
    several = isinstance(missing, Iterable) and not isinstance(missing, str | Mapping)
    codes = [] if missing is None else list(missing) if several else [missing]
    if not all(isinstance(code, str | Real) for code in codes):
        raise InputError(f"missing must be numbers or words, such as [-99], not {missing!r}.")
    return list(map(text_of, codes))


def check_length(rows: int) -> None:
    if rows < 1:
        raise InputError("The data have no rows.")
    if rows > MAX_ROWS:
        raise InputError(
            f"The data have over {MAX_ROWS:,} rows, which is the limit. Rows with equal covariates "
            "in a group can be given once, with frequency= or trials=."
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

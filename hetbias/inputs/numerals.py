"""Numbers as people write them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

MISSING = ["", ".", "NA", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>"]

_GROUPING = re.compile(r"(?<=\d)[ \xa0\u202f'’](?=\d{3}\b)")
_FORMS = {
    mark: re.compile(
        rf"[+-]?(\d+|[1-9]\d{{0,2}}([{other}]\d{{3}})+|(?=[{mark}]\d))([{mark}]\d*)?([eE][+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


@dataclass(frozen=True)
class Convention:
    mark: str
    """The decimal mark."""
    doubtful: str = ""
    """Marks that could mean decimals or thousands here, as in 1,500, with nothing to say which."""


def convention(mark: str | None, separator: str = "") -> Convention:
    """The known decimal mark, or else the one that usually goes with the file's separator."""
    if mark or separator == ",":
        return Convention(mark or ".")
    return Convention(",", doubtful=".") if separator == ";" else Convention(".", doubtful=",")


def parse(cell: str, mark: str) -> float | None:
    """The number, if `mark` is the decimal mark and the other one groups thousands."""
    cell = _GROUPING.sub("", cell.strip().replace("−", "-"))
    if not _FORMS[mark].fullmatch(cell):
        return None
    return float(cell.replace("," if mark == "." else ".", "").replace(",", "."))


def is_number(cell: str) -> bool:
    return any(parse(cell, mark) is not None for mark in _FORMS)


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that most of the telling cells use. 1,5 is telling; 1,500 is not."""
    votes = []
    for cell in cells:
        readable = [mark for mark in _FORMS if parse(cell, mark) is not None]
        votes += readable if len(readable) == 1 else []
    return str(pd.Series(votes).mode()[0]) if votes else None

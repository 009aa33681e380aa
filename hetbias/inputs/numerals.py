"""Numbers as people write them: in a data file, or typed into a command or a form."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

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
    cell = _GROUPING.sub("", _tidied(cell))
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
    return max(sorted(set(votes)), key=votes.count, default=None)


def typed(text: str) -> int | float | str:
    """The number that was typed, with a point for decimals; failing that, the text.

    A comma may separate a list's values, so it groups thousands only in round ones: 10,000.
    """
    number = _tidied(text)
    if re.fullmatch(r"[1-9]\d{0,2}(,000)+|\d+[eE]\+?\d", number):  # 1e4 is a count too
        return int(float(number.replace(",", "")))
    for convert in int, float:
        with suppress(ValueError):
            return convert(number)
    return text.strip()


def typed_list(text: str, separator: str) -> list[int | float | str]:
    """One `typed` value, or several with the pattern `separator` between them."""
    if not isinstance(whole := typed(text), str):
        return [whole]
    return [typed(part) for part in re.split(separator, whole) if part]


def _tidied(text: str) -> str:
    return text.strip().replace("−", "-")

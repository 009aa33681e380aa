"""From a file to the columns that a model needs, each row still labelled with its row number."""

import csv
import io
import os
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from hetbias import checks
from hetbias.analysis import numerals
from hetbias.analysis.columns import text_of
from hetbias.checks import InputError

MAX_ROWS = 5_000_000
MAX_BYTES = 1_000_000_000
_TOP = 200  # rows searched for the header, and sampled below it
_WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods"}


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


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    decimal: str | None
    """The decimal mark, if anything says which it is."""


def read(data: object, request: Request) -> Table:
    if request.decimal is not None:
        checks.choice("decimal mark", request.decimal, [".", ","])
    if isinstance(data, str | os.PathLike):
        path = Path(data)
        if not path.exists() or path.is_dir():
            raise InputError(f"There is no file {path}.")
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_BYTES / 1e9:g} GB.")
        if path.suffix.lower() not in {*_WORKBOOKS, ".dta"}:
            return _read_text(path, request)
        data = _read_binary(path, request)
    elif isinstance(data, dict):
        data = pd.DataFrame(data)
    if not isinstance(data, pd.DataFrame):
        raise InputError(f"data must be a pandas DataFrame or a path, not {type(data).__name__}.")
    _check_length(len(data))
    found = _locate(list(data.columns), request)
    frame = data.iloc[:, list(found.values())].set_axis(list(found), axis=1)
    return Table(frame, request.decimal or ".")


def _read_binary(path: Path, request: Request) -> pd.DataFrame:
    try:
        if path.suffix.lower() == ".dta":
            frame = pd.read_stata(path)
            return frame.set_axis(frame.index + 1)
        options = {"header": None, "dtype": object, "na_filter": False, "engine": "calamine"}
        sheets = pd.read_excel(path, sheet_name=None, **options)
    except Exception as error:  # these readers have no common class of error
        raise InputError(f"Cannot read {path}: {str(error).strip()}") from None
    if request.sheet is not None:
        sheets = {request.sheet: sheets[checks.choice("sheet", request.sheet, sheets)]}
    headers = {name: _header(rows.head(_TOP).to_numpy(), request) for name, rows in sheets.items()}
    best = max(score for _, score in headers.values())
    names = [name for name, (_, score) in headers.items() if score == best]
    if len(names) > 1 and best == len(request.names):
        raise InputError(f"The sheets {names} all have these columns. Choose one with --sheet.")
    cells, header = sheets[names[0]], headers[names[0]][0]
    if cells.empty:
        raise InputError(f"{path} is empty.")
    rows = cells.iloc[header + 1 :].set_axis(cells.iloc[header], axis=1)
    return rows.set_axis(rows.index + 1)[(rows != "").any(axis=1).to_numpy()]


def _read_text(path: Path, request: Request) -> Table:
    import charset_normalizer
    import clevercsv

    # Left to choose among all code pages, the detector takes Western text for Polish or Japanese.
    encodings = [request.encoding] if request.encoding else ["utf_8", "utf_16", "cp1252"]
    match = charset_normalizer.from_path(path, cp_isolation=encodings, threshold=1).best()
    if match is None or "\0" in str(match):
        raise InputError(
            f"{path} is not text in {' or '.join(encodings)}. Save it as CSV, xlsx or Stata "
            "data, or name its encoding with --encoding."
        )
    content = match.output().replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    del match
    _check_length(content.count(b"\n") - _TOP)
    top = [line.decode() for line in islice(io.BytesIO(content), 2 * _TOP)]
    if not "".join(top).strip():
        raise InputError(f"{path} is empty.")
    splits = [[re.split(marks, line) for line in top[:_TOP]] for marks in (r"[,;\t|]", r"\s+")]
    header, score = max((_header(rows, request) for rows in splits), key=lambda found: found[1])
    filled = [line for line in top[header:] if line.strip()][:50]
    marks = [mark for mark in ",;\t|" if mark in top[header]] or [" "] * (score > 1) or [";"]
    dialect = len(marks) > 1 and clevercsv.Sniffer().sniff("".join(filled), delimiters=marks)
    separator = (dialect.delimiter if dialect else "") or marks[0]
    body = content[len("".join(top[:header]).encode()) :]
    del content
    try:
        return _parse(body, separator, header + 1, request)
    except (csv.Error, pd.errors.ParserError) as error:
        raise InputError(f"Cannot read {path}: {error}. Look for an unclosed quote.") from None


def _parse(body: bytes, separator: str, header_row: int, request: Request) -> Table:
    def rows() -> Any:
        lines = io.TextIOWrapper(io.BytesIO(body), encoding="utf-8")
        return csv.reader(lines, delimiter=separator, skipinitialspace=True)

    header, *sample = islice(rows(), _TOP)
    found = _locate(header, request)
    # pandas overlooks extra cells once it is told which columns to keep.
    widths = pd.Series([len(row) if row and row[-1] else _width(row) for row in rows()])
    if not widths[1:].any():
        return Table(pd.DataFrame(), None)
    too_wide = widths[widths > max(len(header), widths[0])]
    if len(too_wide):
        raise InputError(
            f"Row {too_wide.index[0] + header_row} has {too_wide.iloc[0]} cells and the header has "
            f"{len(header)}. A value may contain {separator!r} without quotes around it."
        )
    cells = {i: [row[i] for row in sample if i < len(row)] for i in found.values()}
    quantities = [i for name, i in found.items() if name not in request.labels]
    decimal = request.decimal or numerals.decimal_mark(c for i in quantities for c in cells[i])
    decimal = decimal or (None if separator == ";" else ".")
    numeric = {i for i in quantities if any(map(numerals.is_number, cells[i]))}
    frame = pd.read_csv(
        io.BytesIO(body),
        sep=separator,
        header=0,
        index_col=False,
        names=range(len(header)),
        usecols=list(found.values()),
        dtype={i: str for i in found.values() if i not in numeric},
        decimal=decimal or ",",
        na_values=dict.fromkeys(numeric, numerals.MISSING),
        keep_default_na=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        low_memory=False,
    )
    frame = frame[list(found.values())].set_axis(list(found), axis=1)
    return Table(frame.set_axis(frame.index + header_row + 1)[widths.to_numpy()[1:] > 0], decimal)


def _width(row: list[str]) -> int:
    return max((i + 1 for i, cell in enumerate(row) if cell.strip()), default=0)


def _plain(name: object) -> str:
    return text_of(name).strip("\"' ").casefold()


def _header(rows: Iterable[Iterable[object]], request: Request) -> tuple[int, int]:
    """The row that names most of the wanted columns, and how many it names."""
    wanted = [_plain(name) for name in request.names]
    named = [set(map(_plain, row)) - {""} for row in rows]
    scores = [(sum(name in row for name in wanted), len(row)) for row in named] or [(0, 0)]
    return scores.index(max(scores)), max(scores)[0]


def _locate(header: list[Any], request: Request) -> dict[str, int]:
    """The position of each wanted column, under the name that the user gave it."""
    titles = [str(title).strip() for title in header]
    found = {}
    for name in request.names:
        matches = [i for i, title in enumerate(titles) if title == name]
        matches = matches or [i for i, title in enumerate(titles) if _plain(title) == _plain(name)]
        if not matches:
            raise InputError(f"There is no column {name!r}. {checks.suggestion(name, titles)}")
        if len(matches) > 1:
            raise InputError(f"{len(matches)} columns are called {name!r}. Rename all but one.")
        found[name] = matches[0]
    if request.everything:
        found = {t: i for i, t in enumerate(titles) if t and i not in found.values()} | found
    return dict(sorted(found.items(), key=lambda item: item[1]))


def _check_length(rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(
            f"The data have over {MAX_ROWS:,} rows, which is the limit. Rows with equal covariates "
            "in a group can be given as events out of trials."
        )

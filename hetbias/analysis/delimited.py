"""CSV and its relatives, as spreadsheets and statistics programs save them."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from hetbias.analysis import numerals
from hetbias.analysis.request import TOP, Request, Table, check_length
from hetbias.arrays import BoolArray
from hetbias.checks import InputError


def read_delimited(path: Path, request: Request) -> Table:
    content = _as_utf8(path, request.encoding).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    check_length(max(content.count(b"\n") - TOP, 1))
    top = [line.decode() for line in islice(io.BytesIO(content), 2 * TOP)]
    if not "".join(top).strip():
        raise InputError(f"{path} is empty.")
    splits = [[re.split(marks, line) for line in top[:TOP]] for marks in (r"[,;\t|]", r"\s+")]
    header, score = max(map(request.header, splits), key=lambda found: found[1])
    filled = [line for line in top[header:] if line.strip()][:50]
    marks = [mark for mark in ",;\t|" if mark in top[header]] or [" "] * (score > 1) or [";"]
    separator = marks[0]
    if len(marks) > 1:
        import clevercsv  # slow to import, and seldom needed

        dialect = clevercsv.Sniffer().sniff("".join(filled), delimiters=marks)
        separator = (dialect and dialect.delimiter) or separator
    content = content[len("".join(top[:header]).encode()) :]
    try:
        return _parse(content, separator, header + 1, request)
    except (csv.Error, pd.errors.ParserError) as error:
        raise InputError(f"Cannot read {path}: {error}. Look for an unclosed quote.") from None


def _as_utf8(path: Path, encoding: str | None) -> bytes:
    import charset_normalizer

    # Left to choose among all code pages, the detector takes Western text for Polish or Japanese.
    encodings = [re.sub("[-_]sig$", "", encoding)] if encoding else ["utf_8", "utf_16", "cp1252"]
    match = charset_normalizer.from_path(path, cp_isolation=encodings, threshold=1).best()
    if match is None or "\0" in str(match):
        raise InputError(
            f"{path} is not text in {' or '.join(encodings)}. Save it as CSV, xlsx or Stata "
            "data, or name its encoding with --encoding."
        )
    return match.output()


def _parse(body: bytes, separator: str, header_row: int, request: Request) -> Table:
    header, *sample = islice(_rows(body, separator), TOP)
    if separator in " \t" and {len(row) for row in sample} == {len(header) + 1} == {
        _width(sample[0])
    }:
        body, header = b'""' + separator.encode() + body, ["", *header]  # R's unheaded row names
    found = request.locate(header)
    filled = _filled_rows(body, separator, len(header), header_row)
    check_length(int(filled.sum()))
    cells = [[row[i] for row in sample if i < len(row)] for i in range(len(header))]
    quantities = [i for name, i in found.items() if name not in request.labels]
    numeric = {i for i in quantities if any(map(numerals.is_number, cells[i]))}
    mark = request.decimal or numerals.decimal_mark(cell for i in numeric for cell in cells[i])
    if separator != ",":
        mark = mark or numerals.decimal_mark(cell for row in sample[:20] for cell in row)
    decimal = numerals.convention(mark, separator)
    frame = pd.read_csv(
        io.BytesIO(body),
        sep=separator,
        header=0,
        index_col=False,
        names=range(len(header)),
        usecols=list(found.values()),
        dtype={i: str for i in found.values() if i not in numeric},
        decimal=decimal.mark,
        na_values=dict.fromkeys(numeric, numerals.MISSING),
        keep_default_na=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        low_memory=False,
    )
    frame = frame.set_axis(frame.index + header_row + 1)[filled]
    return Table.of(frame, {name: frame.columns.get_loc(i) for name, i in found.items()}, decimal)


def _filled_rows(body: bytes, separator: str, columns: int, header_row: int) -> BoolArray:
    """Which rows hold anything. Refuses two faults that pandas would pass over in silence."""
    widths = np.array(
        [len(row) if row and row[-1] else _width(row) for row in _rows(body, separator)]
    )
    if len(widths) < body.count(b"\n") + (not body.endswith(b"\n")):
        for number, row in enumerate(_rows(body, separator), start=header_row):
            for cell in row:
                if cell.count(separator) >= max(columns - 1, 1) * cell.count("\n") > 1:
                    raise InputError(
                        f"An unclosed quote in row {number} swallows the rows after it. Remove it."
                    )
    for i in np.flatnonzero(widths > columns):
        raise InputError(
            f"Row {i + header_row} has {widths[i]} cells and the header has {columns}. A value may "
            f"contain {separator!r} without quotes around it."
        )
    return widths[1:] > 0


def _rows(body: bytes, separator: str) -> Iterator[list[str]]:
    lines = io.TextIOWrapper(io.BytesIO(body), encoding="utf-8")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _width(row: list[str]) -> int:
    return max((i + 1 for i, cell in enumerate(row) if cell.strip()), default=0)

"""CSV and its relatives, as spreadsheets and statistics programs save them."""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import numpy as np
import pandas as pd

from hetbias.analysis import numerals
from hetbias.analysis.request import TOP, Request, check_length
from hetbias.analysis.table import Table
from hetbias.checks import InputError


def read_delimited(content: bytes, request: Request) -> Table:
    """`content` is UTF-8 text, with a line feed between rows and none after the last."""
    lines = content.count(b"\n") + 1
    check_length(max(lines - TOP, 1))
    marks = [mark for mark in ";,\t| " if mark == ";" or mark.encode() in content]
    separator = max(marks, key=lambda mark: _plausibility(content, mark, request))
    start, header, sample = _top(content, separator, request)
    found = request.locate(header)
    cells = {i: [row[i] for row in sample if i < len(row)] for i in found.values()}
    quantities = [i for name, i in found.items() if name not in request.labels]
    numeric = {i for i in quantities if any(map(numerals.is_number, cells[i]))}
    mark = request.decimal or numerals.decimal_mark(cell for i in numeric for cell in cells[i])
    if separator != ",":
        mark = mark or numerals.decimal_mark(cell for row in sample[:20] for cell in row)
    decimal = numerals.convention(mark, separator)
    positions = range(max(map(len, [header, *sample])) + 1)
    # Only if every row has one space a gap can two spaces be taken to enclose a blank cell.
    padded = separator != " " or content.count(b" ") != (len(header) - 1) * lines
    try:
        frame = pd.read_csv(
            io.BytesIO(content),
            sep=separator,
            skiprows=start + 1,
            names=positions,
            # One byte of an unwanted cell is enough to show that it is filled.
            dtype={i: str if i in cells else "S1" for i in positions if i not in numeric},
            decimal=decimal.mark,
            na_values={i: numerals.MISSING if i in numeric else [""] for i in cells},
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=padded,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        _refuse_faulty_row(content, separator, start, len(header))
        raise InputError(f"{str(error).strip()}. Look for an unclosed quote.") from None
    filled = np.array([c.notna() if i in cells else c.to_numpy() != b"" for i, c in frame.items()])
    may_be_short = separator == " " and padded and not filled[len(header) - 1].all()
    if may_be_short or filled[len(header) :].any() or start + 1 + len(frame) < lines:
        _refuse_faulty_row(content, separator, start, len(header))
    return Table.of(frame.set_axis(frame.index + start + 2)[filled.any(axis=0)], found, decimal)


def _plausibility(content: bytes, separator: str, request: Request) -> tuple[int, int]:
    """The wanted columns that a separator finds, and the rows that it splits like the header."""
    with suppress(csv.Error):  # the wrong one can leave a cell too long to read
        _, header, sample = _top(content, separator, request)
        alike = sum(len(row) == len(header) > 1 for row in sample)
        return request.header([header])[1], alike
    return -1, 0


def _top(
    content: bytes, separator: str, request: Request
) -> tuple[int, list[str], list[list[str]]]:
    """How many rows precede the header, the header, and the first rows below it."""
    rows = list(islice(_rows(content, separator), 2 * TOP))
    start = request.header(rows[:TOP])[0]
    header, sample = rows[start], [row for row in rows[start + 1 : start + TOP] if row]
    one_more = {len(row) for row in sample} == {len(header) + 1} and sample[0][-1]
    unheaded_row_names = [""] if one_more and separator in " \t" else []  # as R writes them
    return start, unheaded_row_names + header, sample


def _refuse_faulty_row(content: bytes, separator: str, start: int, columns: int) -> None:
    """Name any row whose cells may have slipped from their columns."""
    for number, row in islice(enumerate(_rows(content, separator), 1), start + 1, None):
        if any(cell.count(separator) >= max(columns - 1, 1) * cell.count("\n") > 1 for cell in row):
            raise InputError(f"An unclosed quote in row {number} swallows the rows after it.")
        if "".join(row[columns:]).strip():
            advice = f"A value may contain {separator!r} without quotes around it."
        elif separator == " " and 0 < len(row) < columns:
            advice = "Between spaces, a missing cell must be written as NA."
        else:
            continue
        raise InputError(
            f"Row {number} has {len(row)} cells and the header has {columns}. {advice}"
        )


def _rows(content: bytes, separator: str) -> Iterator[list[str]]:
    lines = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8")
    stripped = (line.rstrip(" \n") + "\n" for line in lines)
    return csv.reader(stripped, delimiter=separator, skipinitialspace=True)

"""CSV and its relatives, as spreadsheets and statistics programs save them."""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import numpy as np
import pandas as pd

from hetbias.checks import InputError
from hetbias.inputs import numerals
from hetbias.inputs.table import Table
from hetbias.inputs.wanted import TOP, ColumnsWanted, check_length

Rows = list[list[str]]


def read_delimited(content: bytes, wanted: ColumnsWanted) -> Table:
    """`content` is UTF-8 text, with a line feed between rows and none after the last."""
    marks = [mark for mark in ";,\t| " if mark.encode() in content or mark == ";"]
    separator = max(marks, key=lambda mark: _plausibility(content, mark, wanted))
    (*titles, header), sample = _split_at_header(content, separator, wanted)
    found, first_row = wanted.locate(header), len(titles) + 2
    lines_above = sum(1 + "".join(row).count("\n") for row in [*titles, header])
    body = b"".join(content.split(b"\n", lines_above)[lines_above:])
    check_length(lines := body.count(b"\n") + 1)
    cells = {i: [row[i] for row in sample if i < len(row)] for i in found.values()}
    quantities = [i for name, i in found.items() if name not in wanted.labels]
    numeric = {i for i in quantities if any(map(numerals.is_number, cells[i]))}
    mark = wanted.decimal or numerals.decimal_mark(cell for i in numeric for cell in cells[i])
    if separator != ",":
        mark = mark or numerals.decimal_mark(cell for row in sample[:20] for cell in row)
    decimal = numerals.convention(mark, separator)
    positions = range(max(map(len, [header, *sample])) + 1)  # one more, to catch an overflow
    # Two spaces enclose a blank cell only in a file that has exactly one space a gap.
    single_spaced = separator == " " and body.count(b" ") == (len(header) - 1) * lines
    try:
        frame = pd.read_csv(
            io.BytesIO(body),
            sep=separator,
            names=positions,
            # One byte of an unwanted cell is enough to show that it is filled.
            dtype={i: str if i in cells else "S1" for i in positions if i not in numeric},
            decimal=decimal.mark,
            na_values={i: numerals.MISSING if i in numeric else [""] for i in cells},
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=not single_spaced,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        _refuse_faulty_row(body, separator, first_row, len(header))
        raise InputError(f"{str(error).strip()}. Look for an unclosed quote.") from None
    filled = np.array([c.notna() if i in cells else c.to_numpy() != b"" for i, c in frame.items()])
    may_be_short = separator == " " and not single_spaced and not filled[len(header) - 1].all()
    if may_be_short or filled[len(header) :].any() or len(frame) < lines:
        _refuse_faulty_row(body, separator, first_row, len(header))
    return Table.of(frame.set_axis(frame.index + first_row)[filled.any(axis=0)], found, decimal)


def _plausibility(content: bytes, separator: str, wanted: ColumnsWanted) -> tuple[int, int]:
    """The wanted columns that a separator finds, and the rows that it splits like the header."""
    (*_, header), sample = _split_at_header(content, separator, wanted)
    return wanted.header([header])[1], sum(len(row) == len(header) > 1 for row in sample)


def _split_at_header(content: bytes, separator: str, wanted: ColumnsWanted) -> tuple[Rows, Rows]:
    """The rows down to the header, and a sample of those below it."""
    rows: Rows = []
    with suppress(InputError):  # the wrong separator, too, can leave a cell too long to read
        rows.extend(islice(_rows(content, separator), 2 * TOP))
    rows = rows or [[]]
    i = wanted.header(rows[:TOP])[0]
    sample = [row for row in rows[i + 1 : i + TOP] if row]
    if separator in " \t" and set(map(len, sample)) == {len(rows[i]) + 1} and sample[0][-1]:
        rows[i].insert(0, "")  # R gives its row names no heading
    return rows[: i + 1], sample


def _refuse_faulty_row(body: bytes, separator: str, first_row: int, columns: int) -> None:
    """Name any row whose cells may have slipped from their columns."""
    for number, row in enumerate(_rows(body, separator), first_row):
        if any(cell.count(separator) >= max(columns - 1, 1) * cell.count("\n") > 1 for cell in row):
            raise InputError(f"An unclosed quote in row {number} swallows the rows after it.")
        if "".join(row[columns:]).strip() or (separator == " " and 0 < len(row) < columns):
            raise InputError(
                f"Row {number} has {len(row)} cells and the header has {columns}. Put quotes "
                f"around a value that contains {separator!r}, and write NA for a missing one."
            )


def _rows(content: bytes, separator: str) -> Iterator[list[str]]:
    lines = (line.decode().rstrip(" \n") + "\n" for line in io.BytesIO(content))
    try:
        yield from csv.reader(lines, delimiter=separator, skipinitialspace=True)
    except csv.Error:
        raise InputError("A cell is too long to read. Look for an unclosed quote.") from None

"""Excel and OpenDocument workbooks."""

import re
import zipfile
from pathlib import Path
from typing import Any

import pandas as pd
from python_calamine import CellError, SheetTypeEnum, load_workbook

from hetbias import checks
from hetbias.checks import InputError
from hetbias.inputs.columns import text_of
from hetbias.inputs.wanted import TOP, ColumnsWanted

SUFFIXES = {".xlsx", ".xlsm", ".xls", ".ods"}

# calamine reads an OpenDocument error, and all but the first of some merged cells, as blank.
_LOST_FROM_ODS = re.compile(rb'number-rows-spanned="(?!1")|value-type="error"')


def read_workbook(path: Path, wanted: ColumnsWanted) -> pd.DataFrame:
    """The rows below the header, labelled with their row numbers."""
    excel = path.suffix.lower() != ".ods"
    if not excel and _LOST_FROM_ODS.search(zipfile.Path(path, "content.xml").read_bytes()):
        raise InputError(f"{path} has merged rows or error values. Save it as xlsx.")
    with path.open("rb") as file:  # so that the contents tell the format, and not the name
        book: Any = load_workbook(file)
        names = [s.name for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        if wanted.sheet is not None:
            names = [checks.choice("sheet", wanted.sheet, names)]
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=excel) for name in names}
    headers = {name: wanted.header(sheet.to_python(False, TOP)) for name, sheet in sheets.items()}
    best = max(score for _, score in headers.values())
    names = [name for name, (_, score) in headers.items() if score == best]
    if len(names) > 1 and best == len(wanted.names):
        raise InputError(f"The sheets {names} all have these columns. Choose one with --sheet.")
    sheet, start = sheets[names[0]], headers[names[0]][0]
    # A row at a time, since one stray cell can stretch a sheet to a million rows.
    rows = {
        i: [cell.value if isinstance(cell, CellError) else cell for cell in row]
        for i, row in enumerate(sheet.iter_rows(preserve_errors=True))
        if i >= start and _is_filled(row)
    }
    if start not in rows:
        raise InputError(f"{path} is empty.")
    header = list(map(text_of, rows.pop(start)))
    margin = sheet.start[1]  # iter_rows omits empty columns on the left
    for (top, left), (bottom, right) in sheet.merged_cell_ranges if excel else []:
        covered = [rows[i] for i in range(top, bottom + 1) if top in rows and i in rows]
        _unmerge(covered, slice(left - margin, right - margin + 1))
    return pd.DataFrame(list(rows.values()), [i + 1 for i in rows], header, dtype=object)


def _unmerge(rows: list[list[Any]], columns: slice) -> None:
    """Copy a merged cell's value to all that it covers, unless it is a note on a row of its own."""
    for row in rows:
        others = row[: max(columns.start, 0)] + row[columns.stop :]
        if columns.start >= 0 and _is_filled(others):
            row[columns] = rows[0][columns][:1] * len(row[columns])


def _is_filled(cells: Any) -> bool:
    # Counting settles a million empty rows far sooner than looking at each cell.
    return cells.count("") < len(cells) and any(str(cell).strip() for cell in cells)

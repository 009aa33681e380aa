"""From a data frame or a file to the columns that a model needs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from hetbias import checks
from hetbias.analysis import numerals
from hetbias.analysis.delimited import read_delimited
from hetbias.analysis.request import TOP, Request, Table, check_length
from hetbias.checks import InputError

MAX_BYTES = 1_000_000_000
_WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods"}


def read(data: object, request: Request) -> Table:
    if request.decimal is not None:
        checks.choice("decimal mark", request.decimal, [".", ","])
    if isinstance(data, str | os.PathLike):
        path = Path(data)
        if not path.exists() or path.is_dir():
            raise InputError(f"There is no file {path}.")
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_BYTES / 1e9:g} GB.")
        if path.suffix.lower() == ".dta":
            data = _stata(path, request)
        elif path.suffix.lower() in _WORKBOOKS:
            data = _workbook(path, request)
        else:
            return read_delimited(path, request)
    elif isinstance(data, dict):
        with _explained("the dict"):
            data = pd.DataFrame(data, None if any(map(np.ndim, data.values())) else [0])
    if not isinstance(data, pd.DataFrame):
        raise InputError(f"data must be a pandas DataFrame or a path, not {type(data).__name__}.")
    found = request.locate(data.columns)
    check_length(len(data))
    return Table.of(data, found, numerals.convention(request.decimal))


def _stata(path: Path, request: Request) -> pd.DataFrame:
    with _explained(path), pd.read_stata(path, iterator=True) as file:
        names = list(file.variable_labels())
    # Only these columns, since one with faulty value labels would spoil the whole file.
    wanted = [names[i] for i in request.locate(names).values()]
    with _explained(path):
        frame = pd.read_stata(path, columns=wanted)
    return frame.set_axis(frame.index + 1)


def _workbook(path: Path, request: Request) -> pd.DataFrame:
    with _explained(path):
        options = {"header": None, "dtype": object, "na_filter": False, "engine": "calamine"}
        sheets = pd.read_excel(path, sheet_name=None, **options)
    if request.sheet is not None:
        sheets = {request.sheet: sheets[checks.choice("sheet", request.sheet, sheets)]}
    headers = {name: request.header(rows.head(TOP).to_numpy()) for name, rows in sheets.items()}
    best = max(score for _, score in headers.values())
    names = [name for name, (_, score) in headers.items() if score == best]
    if len(names) > 1 and best == len(request.names):
        raise InputError(f"The sheets {names} all have these columns. Choose one with --sheet.")
    cells, header = sheets[names[0]], headers[names[0]][0]
    if cells.empty:
        raise InputError(f"{path} is empty.")
    rows = cells.iloc[header + 1 :].set_axis(cells.iloc[header], axis=1)
    return rows.set_axis(rows.index + 1)[(rows != "").any(axis=1).to_numpy()]


@contextmanager
def _explained(source: object) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # these readers have no common class of error
        raise InputError(f"Cannot read {source}: {' '.join(str(error).split())}") from None

"""From a data frame or a file to the columns that a model needs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from hetbias import checks
from hetbias.checks import InputError
from hetbias.inputs import numerals, statistical, workbooks
from hetbias.inputs.delimited import read_delimited
from hetbias.inputs.table import Table
from hetbias.inputs.wanted import ColumnsWanted, check_length

MAX_BYTES = 1_000_000_000


def read(data: object, wanted: ColumnsWanted) -> Table:
    if wanted.decimal is not None:
        checks.choice("decimal mark", wanted.decimal, [".", ","])
    if isinstance(data, str | os.PathLike):
        with _explained(data):
            table = _file(Path(data), wanted)
    else:
        table = _frame(data, wanted)
    check_length(len(table.index))
    return table.without(wanted.missing) if wanted.missing else table


def _file(path: Path, wanted: ColumnsWanted) -> Table:
    if not path.exists() or path.is_dir():
        raise InputError(f"There is no file {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES / 1e9:g} GB.")
    if path.suffix.lower() in statistical.READERS:
        return statistical.read_statistical(path, wanted)
    if path.suffix.lower() in workbooks.SUFFIXES:
        return _frame(workbooks.read_workbook(path, wanted), wanted)
    return read_delimited(_as_utf8(path, wanted.encoding), wanted)


def _as_utf8(path: Path, encoding: str | None) -> bytes:
    import charset_normalizer

    if encoding:
        text = path.read_bytes().decode(encoding)
    else:
        # Left to choose among all code pages, it takes Western text for Polish or Japanese.
        usual = ["utf_8", "utf_16", "cp1252"]
        match = charset_normalizer.from_path(path, cp_isolation=usual, threshold=1).best()
        text = "\0" if match is None else str(match)
    if "\0" in text:  # which no table has
        raise InputError(
            f"{path} is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. Save it as CSV "
            "or xlsx, or name its encoding with --encoding."
        )
    if not text.strip():
        raise InputError(f"{path} is empty.")
    content = text.removeprefix("\ufeff").encode()
    return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n").rstrip(b"\n")


def _frame(data: Any, wanted: ColumnsWanted) -> Table:
    decimal = numerals.convention(wanted.decimal)
    if isinstance(data, dict):
        with _explained("the dict"):
            data = pd.DataFrame(data, None if any(map(np.ndim, data.values())) else [0])
    if isinstance(data, pd.DataFrame):
        return Table.of(data, wanted.locate(data.columns), decimal)
    frame = nw.from_native(data, pass_through=True)
    if not isinstance(frame, nw.DataFrame | nw.LazyFrame):
        raise InputError(f"data must be a data frame or a path, not {type(data).__name__}.")
    with _explained("the frame"):
        rows = frame.lazy().collect()
    found = wanted.locate(rows.columns)
    columns = {name: pd.Series(_for_pandas(rows[:, i]), name=name) for name, i in found.items()}
    return Table(columns, pd.RangeIndex(len(rows)), decimal)


def _for_pandas(column: nw.Series) -> Any:
    """Not by `to_pandas`, which needs pyarrow."""
    if isinstance(column.dtype, nw.Enum):
        return pd.Categorical(column.to_numpy(), column.dtype.categories)
    if column.dtype.is_integer() and column.null_count():  # as floats, long ids would merge
        return pd.array(column.to_list())
    return column.to_numpy()


@contextmanager
def _explained(source: object) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # these readers have no common class of error
        raise InputError(f"Cannot read {source}: {' '.join(str(error).split())}") from None

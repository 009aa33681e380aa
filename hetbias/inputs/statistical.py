"""Stata, SPSS and SAS files."""

import codecs
from functools import partial
from pathlib import Path

import pandas as pd

from hetbias.inputs import numerals
from hetbias.inputs.table import Table
from hetbias.inputs.wanted import ColumnsWanted, check_length

READERS = {
    ".dta": "read_dta",
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".sas7bdat": "read_sas7bdat",
}

# Singles stay singles, so that ids too long for one are noticed.
_DTYPES = {"float": "float32", "int8": float, "int16": float, "int32": float}


def read_statistical(path: Path, wanted: ColumnsWanted) -> Table:
    """The codes, with their labels apart. Values that the file declares missing are blank."""
    import pyreadstat

    encoding = wanted.encoding and codecs.lookup(wanted.encoding).name
    read = partial(getattr(pyreadstat, READERS[path.suffix.lower()]), path, encoding=encoding)
    _, about = read(metadataonly=True)
    check_length(about.number_rows or 1)
    titles = {name: about.column_names[i] for name, i in wanted.locate(about.column_names).items()}
    rows, about = read(usecols=list(titles.values()), output_format="dict")
    index = pd.RangeIndex(1, about.number_rows + 1)
    columns, labels = {}, {}
    for name, title in titles.items():
        dtype = _DTYPES.get(about.readstat_variable_types[title])
        columns[name] = pd.Series(rows[title], index, dtype, name)
        if title in about.variable_value_labels:
            labels[name] = about.variable_value_labels[title]
    return Table(columns, index, numerals.convention(wanted.decimal), labels)

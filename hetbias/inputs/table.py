"""The columns that were read, with the labels and missing codes that stand for their values."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from hetbias.arrays import BoolArray, FloatArray
from hetbias.inputs import columns, numerals
from hetbias.inputs.columns import Values, text_of


@dataclass(frozen=True)
class Table:
    """The requested columns. A file's rows are labelled with their row numbers."""

    columns: dict[str, pd.Series]
    index: pd.Index
    decimal: numerals.Convention
    value_labels: dict[str, dict[Any, str]] = field(default_factory=dict)
    """For each column that has them, the label of each code."""

    @classmethod
    def of(cls, rows: pd.DataFrame, found: dict[str, int], decimal: numerals.Convention) -> "Table":
        """The columns at the positions `found`, under the names that the user gave them."""
        columns = {}
        for name, position in found.items():
            as_named = rows.columns.is_unique and rows.columns[position] == name
            columns[name] = rows[name] if as_named else rows.iloc[:, position].rename(name)
        return cls(columns, rows.index, decimal)

    def without(self, missing: Sequence[str]) -> "Table":
        """With a blank in each cell that has one of these values or labels."""
        blanked = {}
        for name, column in self.columns.items():
            gaps = _among(column, missing, self.decimal.mark)
            if name in self.value_labels:
                gaps |= _among(column.map(self.value_labels[name]), missing, ".")
            if gaps.any() and column.dtype.kind in "iu":  # as floats, long ids would merge
                column = column.convert_dtypes()
            blanked[name] = column.mask(gaps)
        return replace(self, columns=blanked)

    def covariate(self, name: str, categorical: bool = False) -> Values:
        """A column of codes is a category if every code in use has a label."""
        column, labels = self.columns[name], self.value_labels.get(name)
        if labels and (categorical or column.dtype.kind != "f" or _all_labelled(column, labels)):
            column = self.labelled(name)
        elif labels:
            _refuse_special_codes(column, labels)
        return columns.covariate(column, self.decimal, categorical)

    def quantity(self, name: str) -> FloatArray:
        _refuse_special_codes(self.columns[name], self.value_labels.get(name, {}))
        return columns.quantity(self.columns[name], self.decimal)

    def labelled(self, name: str) -> pd.Series:
        """A column with labels for its codes. Codes that share a label stay apart: Other (8)."""
        column, labels = self.columns[name], self.value_labels.get(name, {})
        if not labels or not column.isin(labels).any():
            return column
        positions, codes = pd.factorize(column, sort=True)
        texts = {code: text_of(code) for code in codes.tolist()}
        texts |= {code: text_of(label) for code, label in labels.items() if label.strip()}
        uses = Counter(text.casefold() for text in texts.values())
        levels = [
            texts[code] if uses[texts[code].casefold()] == 1 else f"{texts[code]} ({text_of(code)})"
            for code in codes.tolist()
        ]
        in_order = pd.Categorical([*levels, None], list(dict.fromkeys(levels)))
        return pd.Series(in_order[positions], self.index, name=name)


def _among(column: pd.Series, codes: Sequence[str], mark: str) -> BoolArray:
    """Which cells are one of `codes`, however the number is spelled or the word capitalised."""
    if column.dtype.kind in "iuf":
        numbers = [n for code in codes if (n := numerals.parse(code, ".")) is not None]
        # Each is compared at the column's own precision, which may be single.
        return np.any([column.eq(n).to_numpy(bool, na_value=False) for n in [*numbers, np.nan]], 0)
    keys = {columns.key_of(code, ".") for code in codes}
    found = [value for value in column.dropna().unique() if columns.key_of(value, mark) in keys]
    return column.isin(found).to_numpy(copy=True)


def _all_labelled(column: pd.Series, labels: dict[Any, str]) -> bool:
    return bool(column.dropna().isin(labels).all())


def _refuse_special_codes(column: pd.Series, labels: dict[Any, str]) -> None:
    """A few labels may mark points on a scale, such as its ends. 99 for Refused is not one."""
    if not labels or column.dtype.kind != "f" or _all_labelled(column, labels):
        return
    used = column.dropna().drop_duplicates()
    marked, plain = used[used.isin(labels)], used[~used.isin(labels)]
    for code in marked.tolist():
        beside = plain.min() - 1 <= code <= plain.max() + 1
        customary = code < 0 <= plain.min() or (code > plain.max() and not text_of(code).strip("9"))
        if customary or not beside or len(marked) > len(plain):
            columns.refuse(
                column,
                code,
                f"is labelled {labels[code]!r}, and other values have no label. If it means "
                f"missing, say missing=[{text_of(code)}] (or --missing). For categories write "
                f"C({column.name}); for a number, remove the label.",
            )

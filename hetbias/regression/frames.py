"""The frames that comparisons return."""

from typing import Any

import numpy as np
import pandas as pd


def indexed(rows: dict[Any, Any], levels: list[str], columns: Any = None) -> pd.DataFrame:
    """`rows` under their keys, with each level's labels in the order that they first appear."""
    parts = zip(*rows, strict=True)
    codes, labels = zip(*(pd.factorize(pd.Series(part)) for part in parts), strict=True)
    index = pd.MultiIndex(list(labels), list(codes), names=levels)
    return pd.DataFrame(list(rows.values()), index, columns).iloc[np.lexsort(codes[::-1])]


def without_a_lone_contrast(table: pd.DataFrame) -> pd.DataFrame:
    return table.droplevel("contrast") if len(table.index.unique("contrast")) == 1 else table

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


def for_the_user(table: pd.DataFrame, step: float | None, effects: list[str]) -> pd.DataFrame:
    """With the columns of `effects` scaled from a quantity's `step` to 1, and no lone contrast."""
    table = table.assign(**{name: table[name] / (step or 1) for name in effects})
    return table.droplevel("contrast") if len(table.index.unique("contrast")) == 1 else table

"""Nested groups: numbering them, and refusing those that cannot identify a σ."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hetbias.analysis.columns import as_number, text_of
from hetbias.arrays import FloatArray, IntArray
from hetbias.checks import InputError


@dataclass(frozen=True)
class Level:
    name: str
    codes: IntArray
    """Each row's group, counted from 0."""
    ids: pd.Index
    """Each group's id; for an inner level, its outer id too."""
    recurring: int = 0
    """Ids that appear in more than one outer group, and so name different groups."""

    def find(self, ids: list[pd.Series]) -> IntArray:
        """The group of each row, given its ids from the outermost in; −1 if it is new."""

        known, wanted = [], []
        for depth, column in enumerate(ids):
            # pandas may have read as the number 7 an id that the fit kept as the text 007.
            spell = as_number if pd.api.types.is_numeric_dtype(column) else text_of
            known.append(list(map(spell, self.ids.get_level_values(depth))))
            wanted.append(list(map(spell, column)))
        index = pd.MultiIndex.from_arrays(known)
        if not index.is_unique:
            raise InputError(f"As numbers, some {self.name} ids are equal. Give them as text.")
        return np.asarray(index.get_indexer(pd.MultiIndex.from_arrays(wanted)))


def levels(frame: pd.DataFrame, names: list[str]) -> list[Level]:
    """The levels, outermost first. Inner ids are read within their outer group."""
    found = [Level(name, *pd.factorize(frame[name])) for name in names]
    if len(found) < 2:
        return [Level(level.name, level.codes, level.ids.rename(level.name)) for level in found]
    outer, inner = found
    codes, pairs = pd.factorize(outer.codes * len(inner.ids) + inner.codes)
    # A few mistyped ids must not hide the wrong order. Ids that restart at 1 are not that.
    nearly = len(pairs) <= 1.02 * len(outer.ids) and np.bincount(inner.codes).max() < 0.9 * len(
        codes
    )
    if len(outer.ids) > len(inner.ids) > 1 and (nearly or len(pairs) == len(outer.ids)):
        strays = len(pairs) - len(outer.ids)
        raise InputError(
            f"Every {outer.name}{f' but {strays}' if strays else ''} lies within one {inner.name}, "
            "so the groups are inner first. "
            f"Give the outermost first: groups={names[::-1]}."
        )
    if len(pairs) == len(outer.ids):
        raise InputError(
            f"Each {outer.name} has just one {inner.name}, so their two σs are not identified. "
            "Use one of them as the group."
        )
    outer_code, inner_code = np.divmod(pairs, len(inner.ids))
    ids = pd.MultiIndex([outer.ids, inner.ids], [outer_code, inner_code], names=names)
    recurring = int((np.bincount(inner_code) > 1).sum())
    return [
        Level(outer.name, outer.codes, outer.ids.rename(outer.name)),
        Level(inner.name, codes, ids, recurring),
    ]


def check_identified(level: Level, events: FloatArray, trials: FloatArray) -> None:
    in_group, size = np.bincount(level.codes, events), np.bincount(level.codes, trials)
    if len(size) == 1:
        raise InputError(f"There is only one {level.name}, so its σ is not identified.")
    if size.max() == 1:
        raise InputError(
            f"Every {level.name} has one observation, so σ is not identified. Without repeats, "
            "hetbias bias (or hb.sensitivity) shows how much heterogeneity could matter."
        )
    if not ((in_group > 0) & (in_group < size)).any():
        raise InputError(
            f"The outcome never varies within any {level.name}, so σ is infinite. If the outcome "
            f"belongs to the {level.name}, fit one row for each."
        )

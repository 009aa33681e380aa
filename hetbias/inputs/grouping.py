"""Nested groups: numbering them, and refusing those that cannot identify a σ."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hetbias.arrays import FloatArray, IntArray
from hetbias.checks import InputError
from hetbias.inputs import columns
from hetbias.inputs.columns import as_number, text_of
from hetbias.inputs.intercepts import OTHER_TOOLS, Nesting

MAX_TRIALS = 1_000_000_000
"""In an innermost group; an outer one may have ten times as many. More would lose digits."""


@dataclass(frozen=True)
class Level:
    name: str
    codes: IntArray
    """Each row's group, counted from 0."""
    labels: dict[str, NDArray[Any]]
    """Each group's id; for an inner level, its outer id first."""
    parts: tuple[IntArray, ...] = ()
    """For an inner level: each group's outer group, and its own id, both counted from 0."""

    @property
    def recurring(self) -> int:
        """Ids that appear in more than one outer group, and so name different groups."""
        return int((np.bincount(self.parts[1]) > 1).sum()) if self.parts else 0

    @property
    def count(self) -> int:
        return len(self.labels[self.name])

    @cached_property
    def ids(self) -> pd.Index:
        frame = pd.DataFrame({name: values.tolist() for name, values in self.labels.items()})
        return frame.set_index(list(frame)).index

    def find(self, ids: list[pd.Series]) -> IntArray:
        """The group of each row, given its ids from the outermost in; −1 if it is new."""

        known, wanted = [], []
        for depth, column in enumerate(ids):
            # pandas may have read as the number 7 an id that the fit kept as the text 007.
            spell = as_number if pd.api.types.is_numeric_dtype(column) else text_of
            known.append(list(map(spell, self.ids.get_level_values(depth))))
            wanted.append(list(map(spell, columns.ids(column, keep_case=True))))
        index = pd.MultiIndex.from_arrays(known)
        if not index.is_unique:
            raise InputError(f"As numbers, some {self.name} ids are equal. Give them as text.")
        return np.asarray(index.get_indexer(pd.MultiIndex.from_arrays(wanted)))


def levels(ids: dict[str, NDArray[Any]], nesting: Nesting) -> list[Level]:
    """The levels, outermost first. Inner ids are read within their outer group."""
    numbered = {name: pd.factorize(column) for name, column in ids.items()}
    found = [Level(name, codes, {name: labels}) for name, (codes, labels) in numbered.items()]
    if len(found) < 2:
        return found
    if nesting == "unknown":
        found.sort(key=lambda level: level.count)
    outer, inner = found
    codes, pairs = pd.factorize(outer.codes * inner.count + inner.codes)
    if nesting == "unknown" and len(pairs) > inner.count:
        evidence = f"Neither {outer.name} nor {inner.name} lies within the other"
        raise crossed(evidence, *ids)
    # A few mistyped ids must not hide the wrong order. Ids that restart at 1 are not that.
    nearly = len(pairs) <= 1.02 * outer.count and np.bincount(inner.codes).max() < 0.9 * len(codes)
    if outer.count > inner.count > 1 and (nearly or len(pairs) == outer.count):
        strays = len(pairs) - outer.count
        raise InputError(
            f"Every {outer.name}{f' but {strays}' if strays else ''} lies within one {inner.name}, "
            "so the groups are inner first. "
            f"Give the outermost first: groups={[inner.name, outer.name]}, or "
            f"(1 | {inner.name}/{outer.name})."
        )
    if len(pairs) == outer.count:
        raise InputError(
            f"Each {outer.name} has just one {inner.name}, so their two σs are not identified. "
            "Use one of them as the group."
        )
    by_level = np.divmod(pairs, inner.count)
    labels = {
        level.name: level.labels[level.name][own]
        for level, own in zip(found, by_level, strict=True)
    }
    return [outer, Level(inner.name, codes, labels, by_level)]


def crossed(evidence: str, outer: str, inner: str) -> InputError:
    return InputError(
        f"{evidence}, so the groups look crossed. {_if_crossed(outer, inner)} "
        f"If the ids merely restart in each {outer}, say so by adding + (1 | {outer}/{inner}) to "
        "the formula, with no other groups."
    )


def _if_crossed(outer: str, inner: str) -> str:
    return (
        f"Group by {outer} alone and add C({inner}) to the formula, in place of any term that is "
        f"fixed for each {inner}; or fit crossed effects with {OTHER_TOOLS}."
    )


def check_sizes(levels: list[Level], trials: FloatArray) -> None:
    for level, limit in zip(levels[::-1], [MAX_TRIALS, 10 * MAX_TRIALS], strict=False):
        if (largest := np.bincount(level.codes, trials).max()) > limit:
            raise InputError(
                f"One {level.name} has {largest:,.0f} trials; the limit is {limit:,}. With so "
                "many, fit a linear model to each row's log odds instead."
            )


def check_identified(level: Level, events: FloatArray, trials: FloatArray) -> None:
    in_group, size = np.bincount(level.codes, events), np.bincount(level.codes, trials)
    if len(size) == 1:
        raise InputError(f"There is only one {level.name}, so its σ is not identified.")
    if size.max() == 1 and level.recurring:
        outer, inner = level.labels
        raise InputError(
            f"Every {inner} has one observation in each {outer}, so as a nested group its σ is not "
            f"identified. Are the groups crossed? {_if_crossed(outer, inner)}"
        )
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

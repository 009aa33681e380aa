"""A model's arrays, with the names and the account of rows that a result needs."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from formulaic import ModelSpec

from hetbias.arrays import FloatArray
from hetbias.estimation.sample import Sample
from hetbias.inputs import grouping, matrix
from hetbias.inputs.estimability import Aliases
from hetbias.inputs.formula import Parsed
from hetbias.inputs.matrix import ModelMatrix
from hetbias.inputs.wanted import ColumnsWanted


@dataclass(frozen=True)
class Dataset:
    formula: str
    parsed: Parsed
    matrix: ModelMatrix
    """With a column for every term of the formula, estimable or not."""
    aliases: Aliases | None
    sample: Sample
    levels: list[grouping.Level]
    event: str
    offset: Any
    """As the user gave it."""
    wanted: ColumnsWanted
    nobs: int
    """Here and below, a row of a frequency table counts as often as its frequency says."""
    rows_read: int
    dropped: dict[str, int]
    """Rows by cause. A row with two causes is counted under both."""

    @property
    def terms(self) -> list[str]:
        terms = self.matrix.terms
        return list(compress(terms, self.aliases.kept)) if self.aliases else terms

    @property
    def not_estimable(self) -> list[str]:
        """Terms of the formula that these rows say nothing about. They are not in `terms`."""
        return list(compress(self.matrix.terms, ~self.aliases.kept)) if self.aliases else []

    @property
    def spec(self) -> ModelSpec:
        return self.matrix.spec

    @property
    def frame(self) -> pd.DataFrame:
        """The covariates of the rows used."""
        return self.matrix.frame

    @property
    def groups(self) -> list[np.ndarray]:
        return [level.codes for level in self.levels]

    @cached_property
    def weights(self) -> FloatArray:
        """Each row's share of the trials."""
        return self.sample.trials / self.sample.trials.sum()

    def x_of(self, frame: pd.DataFrame) -> FloatArray:
        """The `terms` of other rows; NaN in a row that would need one that is not estimable."""
        x = matrix.evaluate(self.spec, frame)[0]
        if not self.aliases:
            return x
        return np.where(self.aliases.estimable(x.dot)[:, None], x[:, self.aliases.kept], np.nan)

    def categories(self, name: str) -> list[Any] | None:
        """A covariate's levels, with the reference first; None if it is a quantity."""
        column = self.frame[name]
        if column.dtype != "category" and name not in self.parsed.categorical:
            return None
        return self.reference_first(name, column.astype("category").cat.categories.tolist())

    def reference_first(self, name: str, levels: list[Any]) -> list[Any]:
        """Levels of a covariate, or of its bands, led by the one that no term is named after."""
        terms = self.parsed.terms_using(name)
        indices = (i for term in terms for i in self.spec.term_indices[term])
        named = " ".join(self.spec.column_names[i] for i in indices)
        return sorted(levels, key=lambda level: f"[T.{level}]" in named)

"""From a user's table to the estimator's arrays, with an account of every row."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from formulaic import ModelSpec

from hetbias.analysis import columns, formula, grouping, matrix
from hetbias.analysis.formula import Parsed
from hetbias.analysis.matrix import ModelMatrix
from hetbias.analysis.reading import read
from hetbias.analysis.request import Request
from hetbias.analysis.response import name_of, quantity, response
from hetbias.checks import InputError
from hetbias.estimation.sample import Sample


@dataclass(frozen=True)
class Dataset:
    formula: str
    parsed: Parsed
    matrix: ModelMatrix
    sample: Sample
    levels: list[grouping.Level]
    event: str
    offset: Any
    """As the user gave it."""
    request: Request
    rows_read: int
    dropped: dict[str, int]
    """Rows by cause. A row with two causes is counted under both."""

    @property
    def terms(self) -> list[str]:
        return self.matrix.terms

    @property
    def nobs(self) -> int:
        return len(self.sample.x)

    @property
    def not_estimable(self) -> list[str]:
        """Terms of the formula that these rows say nothing about. They are not in `terms`."""
        return []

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

    def terms_using(self, name: str) -> dict[Any, set[str]]:
        """formulaic's terms that read a column, each with all the columns that it reads."""
        return {term: names for term, names in self._reads.items() if name in names}

    @cached_property
    def _reads(self) -> dict[Any, set[str]]:
        return {t: {c for f in t.factors for c in formula.columns_of(f)} for t in self.spec.terms}

    @cached_property
    def pooled(self) -> set[str]:
        """Covariates in terms such as I(age - age.mean()), which would change with new rows."""
        x, differs = self.sample.x, np.zeros(len(self.terms), dtype=bool)
        if any(f.eval_method.value == "python" for t in self.spec.terms for f in t.factors):
            for row in 0, len(x) // 2, len(x) - 1:
                try:
                    alone = matrix.evaluate(self.spec, self.frame.iloc[[row]])[0][0]
                except InputError:
                    return set(self.parsed.covariates)
                differs |= ~np.isclose(alone, x[row])
        return {
            name
            for name in self.parsed.covariates
            if any(differs[self.spec.term_indices[term]].any() for term in self.terms_using(name))
        }

    def categories(self, name: str) -> list[Any] | None:
        """A covariate's levels, with the reference first; None if it is a quantity."""
        column = self.frame[name]
        if column.dtype != "category" and name not in self.parsed.categorical:
            return None
        indices = (i for term in self.terms_using(name) for i in self.spec.term_indices[term])
        named = " ".join(self.spec.column_names[i] for i in indices)
        levels = column.astype("category").cat.categories.tolist()
        return sorted(levels, key=lambda level: f"[T.{level}]" in named)


def prepare(
    text: str,
    data: object,
    groups: str | Sequence[str] | None,
    event: object,
    trials: Any,
    offset: Any,
    options: Request,
) -> Dataset:
    names, case_matters = _group_names(groups)
    if not isinstance(text, str):
        raise InputError(f"The formula comes first and must be text, not {type(text).__name__}.")
    everything = formula.uses_every_column(text)
    parsed = formula.parse(text)
    extras = [extra for extra in (trials, offset) if isinstance(extra, str)]
    wanted = list(dict.fromkeys([*parsed.outcome_columns, *parsed.covariates, *names, *extras]))
    labels = (set(names) - set(parsed.covariates)) | parsed.categorical
    table = read(data, replace(options, names=wanted, labels=labels, everything=everything))
    if everything:
        parsed = formula.parse(text, tuple(n for n in table.columns if n not in [*names, *extras]))

    values = {
        name: columns.covariate(table.columns[name], table.decimal, name in parsed.categorical)
        for name in parsed.covariates
    }
    ids = {name: columns.ids(table.columns[name], name in case_matters) for name in names}
    outcome = parsed.outcome.expr
    y, n, event_label = response(parsed, table, event, trials)
    shift = quantity("offset", offset, table, default=0)
    used = {outcome: y, name_of("trials", trials): n, name_of("offset", offset): shift}
    causes = {f"missing {name}": pd.isna(column) for name, column in (used | values | ids).items()}
    causes["no trials"] = n == 0
    dropped = {cause: int(rows.sum()) for cause, rows in causes.items() if rows.any()}
    keep = ~np.any([causes[cause] for cause in dropped], axis=0) if dropped else slice(None)
    events, totals, offsets = y[keep], n[keep], shift[keep]
    if not len(events):
        counts = ", ".join(f"{cause} in {count:,}" for cause, count in dropped.items())
        raise InputError(f"None of the {len(y):,} rows is complete: {counts}.")

    values = {name: _tidied(c[keep], name in parsed.categorical) for name, c in values.items()}
    model_matrix = ModelMatrix(parsed, values, table.index[keep])
    if events.sum() in (0, totals.sum()):
        raise InputError(f"The outcome {outcome} is constant in the rows used.")
    levels = grouping.levels({name: column[keep] for name, column in ids.items()})
    for level in levels[::-1]:
        grouping.check_identified(level, events, totals)
    sample = Sample(model_matrix.x, events[:, None], totals, offsets)
    return Dataset(
        text, parsed, model_matrix, sample, levels, event_label, offset, options, len(y), dropped
    )


def _tidied(values: columns.Values, categorical: bool) -> Any:
    """Without levels that no row has, and with whole numbers as such: a level is 2, not 2.0."""
    if isinstance(values, pd.Categorical):
        return values.remove_unused_categories()
    return values.astype(int) if categorical and (values % 1 == 0).all() else values


def _group_names(groups: str | Sequence[str] | None) -> tuple[list[str], set[str]]:
    """The names, and those written as C(name) to keep ids that differ in case apart."""
    given = [] if groups is None else list(groups) if isinstance(groups, list | tuple) else [groups]
    if not all(isinstance(name, str) for name in given):
        raise InputError("groups must be the name of a column, or a list of two names.")
    names = [re.sub(r"^C\((.*)\)$", r"\1", str(name)) for name in given]
    if len(names) > 2:
        raise InputError(f"At most two levels of groups can be fitted, not {len(names)}: {names}.")
    if len(set(names)) < len(names):
        raise InputError(f"{names[0]} is given twice in groups.")
    return names, set(names) - set(given)

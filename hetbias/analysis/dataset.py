"""From a user's table to the estimator's arrays, with an account of every row."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from formulaic import Formula, ModelSpec

from hetbias.analysis import columns, formula, grouping, matrix
from hetbias.analysis.formula import Parsed
from hetbias.analysis.reading import read
from hetbias.analysis.request import Request, Table
from hetbias.checks import InputError
from hetbias.estimation.sample import Sample


@dataclass(frozen=True)
class Dataset:
    formula: str
    parsed: Parsed
    spec: ModelSpec
    frame: pd.DataFrame
    """The covariates of the rows used."""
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
        return list(self.spec.column_names)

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
    everything = isinstance(text, str) and formula.uses_every_column(text)
    parsed = formula.parse(text)
    extras = [extra for extra in (trials, offset) if isinstance(extra, str)]
    wanted = list(dict.fromkeys([*parsed.outcome_columns, *parsed.covariates, *names, *extras]))
    labels = (set(names) - set(parsed.covariates)) | parsed.categorical
    table = read(data, replace(options, names=wanted, labels=labels, everything=everything))
    if everything:
        parsed = formula.parse(text, [n for n in table.frame if n not in [*names, *extras]])

    values = {
        name: columns.covariate(table.frame[name], table.decimal, name in parsed.categorical)
        for name in parsed.covariates
    }
    ids = {name: columns.ids(table.frame[name], name in case_matters) for name in names}
    y, n, event_label = _response(parsed, table, event, trials)
    shift = _quantity("offset", offset, table, default=0)
    blank = {str(c.name): c.isna().to_numpy() for c in (y, n, shift)}
    blank |= {name: column.isna().to_numpy() for name, column in (values | ids).items()}
    causes = {f"missing {name}": rows for name, rows in blank.items()}
    causes["no trials"] = (n == 0).to_numpy()
    dropped = {cause: int(rows.sum()) for cause, rows in causes.items() if rows.any()}
    keep = ~np.any(list(causes.values()), axis=0)
    if not keep.any():
        counts = ", ".join(f"{cause} in {count:,}" for cause, count in dropped.items())
        raise InputError(f"None of the {len(keep):,} rows is complete: {counts}.")

    index = table.frame.index[keep]
    frame = pd.DataFrame(
        {name: _tidied(c.array[keep], name in parsed.categorical) for name, c in values.items()},
        index,
    )
    x, spec = matrix.build(parsed, frame)
    events, totals, offsets = (column.to_numpy()[keep] for column in (y, n, shift))
    if events.sum() in (0, totals.sum()):
        raise InputError(f"The outcome {y.name} is constant in the rows used.")
    levels = grouping.levels(pd.DataFrame({k: v.to_numpy()[keep] for k, v in ids.items()}), names)
    for level in levels[::-1]:
        grouping.check_identified(level, events, totals)
    sample = Sample(x, events[:, None], totals, offsets)
    return Dataset(
        text, parsed, spec, frame, sample, levels, event_label, offset, options, len(keep), dropped
    )


def _tidied(values: Any, categorical: bool) -> Any:
    """Without levels that no row has, and with whole numbers as such: a level is 2, not 2.0."""
    if isinstance(values, pd.Categorical):
        return values.remove_unused_categories()
    numbers = np.asarray(values)
    return numbers.astype(int) if categorical and (numbers % 1 == 0).all() else numbers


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


def _response(
    parsed: Parsed, table: Table, event: object, trials: Any
) -> tuple[pd.Series, pd.Series, str]:
    """Events, trials, and what counts as an event."""
    name = parsed.outcome.expr
    if parsed.outcome_columns == [name]:
        cells = table.frame[name]
    else:
        inputs = {
            c: columns.covariate(table.frame[c], table.decimal) for c in parsed.outcome_columns
        }
        frame = pd.DataFrame(inputs)
        computed = matrix.evaluate(Formula(f"0 + {{{name}}}"), frame)[0][:, -1]
        cells = pd.Series(computed, frame.index, name=name).where(frame.notna().all(axis=1))
    n = _quantity("trials", trials, table, default=1)
    if trials is None:
        y, label = columns.outcome(cells, table.decimal, event)
        return y, n, f"{name} = {label}"
    if event is not None:
        raise InputError("With trials the outcome is a count of events, so leave event out.")
    y = _quantity(name, cells, table, default=0)
    y, n = y.round(6), n.round(6)  # a count may have been computed from a proportion
    wrong = (y < 0) | (y > n) | (y % 1 > 0) | (n % 1 > 0)
    if wrong.any():
        i = int(wrong.argmax())
        raise InputError(
            f"Row {y.index[i]} has {y.iloc[i]:g} events in {n.iloc[i]:g} trials. Both must be "
            "whole numbers, with events from 0 to trials."
        )
    if len(n) > 3 and all(column.iloc[-1] == column.iloc[:-1].sum() for column in (y, n)):
        raise InputError(
            f"Row {y.index[-1]} is the sum of the rows above it. Delete it if it is a total; if it "
            "is real data, move it up."
        )
    return y, n, f"{name} out of {n.name}"


def _quantity(role: str, source: Any, table: Table, default: float) -> pd.Series:
    """A number for each row, from a column's name, an array, or one number for all."""
    index = table.frame.index
    if isinstance(source, str):
        column = table.frame[source]
    elif np.ndim(source) == 0:
        column = pd.Series(default if source is None else source, index, name=role)
    elif np.shape(source) != (len(index),):
        raise InputError(
            f"{role} needs one value for each of {len(index):,} rows, not shape {np.shape(source)}."
        )
    elif isinstance(source, pd.Series) and index.is_unique and source.index.isin(index).all():
        column = source.reindex(index).rename(role)
    else:
        column = pd.Series(np.asarray(source), index, name=role)
    return columns.quantity(column, table.decimal)

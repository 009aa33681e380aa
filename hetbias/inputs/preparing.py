"""From a user's table to the estimator's arrays, with an account of every row."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from hetbias.arrays import BoolArray, FloatArray
from hetbias.checks import InputError
from hetbias.estimation.sample import Sample
from hetbias.inputs import columns, counts, estimability, formula, grouping, intercepts
from hetbias.inputs.dataset import Dataset
from hetbias.inputs.expressions import is_stateful
from hetbias.inputs.formula import Parsed
from hetbias.inputs.matrix import ModelMatrix
from hetbias.inputs.reading import read
from hetbias.inputs.response import count, name_of, quantity, response
from hetbias.inputs.table import Table
from hetbias.inputs.wanted import ColumnsWanted


@dataclass(frozen=True)
class Roles:
    """The arguments of `fit` that give a column, or a value, its part in the model."""

    groups: object = None
    event: object = None
    trials: Any = None
    frequency: Any = None
    offset: Any = None
    by: str | None = None
    """The column that divides the rows into strata."""

    @property
    def columns(self) -> list[str]:
        given = self.trials, self.frequency, self.offset, self.by
        return [name for name in given if isinstance(name, str)]


@dataclass(frozen=True)
class _Model:
    """One formula, with its covariates and ids in every row that was read."""

    text: str
    parsed: Parsed
    covariates: dict[str, columns.Values]
    ids: dict[str, Any]


class Rows:
    """The data, read once for some formulas. A row is used only if it is complete for them all."""

    def __init__(self, texts: list[str], data: object, roles: Roles, wanted: ColumnsWanted) -> None:
        formulas, table = _read(texts, data, roles, wanted)
        self._roles, self._wanted, self._index = roles, wanted, table.index
        covariate = cache(table.covariate)
        ids = cache(lambda name, keep_case: columns.ids(table.labelled(name), keep_case))
        self._models = [
            _Model(
                text,
                parsed,
                {name: covariate(name, name in parsed.categorical) for name in parsed.covariates},
                {n: ids(n, n in parsed.intercepts.case_matters) for n in parsed.intercepts.names},
            )
            for text, parsed in zip(texts, formulas, strict=True)
        ]
        events, trials, self._event = response(formulas[0], table, roles.event, roles.trials)
        self._copies, self._offset = np.ones(len(events)), np.zeros(len(events))
        if roles.frequency is not None:
            self._copies = count("frequency", roles.frequency, table)
        if roles.offset is not None:
            self._offset = quantity("offset", roles.offset, table)
        self._strata = {roles.by: covariate(roles.by, True)} if roles.by else {}
        shared = {
            formulas[0].outcome: events,
            name_of("trials", roles.trials): trials,
            name_of("frequency", roles.frequency): self._copies,
            name_of("offset", roles.offset): self._offset,
        }
        self._own_gaps = [
            _gaps(shared | self._strata | model.covariates | model.ids, trials, self._copies)
            for model in self._models
        ]
        self._gaps = {cause: rows for own in self._own_gaps for cause, rows in own.items()}
        self._used = self._complete(self._gaps)
        if not self._used.any():
            reasons = ", ".join(f"{cause} in {rows:,}" for cause, rows in self.dropped().items())
            reasons = reasons or "every frequency is 0"
            raise InputError(f"None of the {len(events):,} rows is complete: {reasons}.")
        self._events, self._trials = events * self._copies, trials * self._copies
        if (self._trials > 1).any():
            counts.refuse_totals(self._events, self._trials, self._used, table)

    def dropped(self, within: BoolArray | bool = True) -> dict[str, int]:
        """Rows by cause. A row with two causes is counted under both."""
        by_cause = {cause: _rows(self._copies[rows & within]) for cause, rows in self._gaps.items()}
        return {cause: rows for cause, rows in by_cause.items() if rows}

    @property
    def rows_read(self) -> int:
        return _rows(self._copies)

    def rows_lost(self) -> list[int]:
        """For each formula, the rows that it could have used if it had been fitted alone."""
        return [_rows(self._copies[self._complete(own) & ~self._used]) for own in self._own_gaps]

    def strata(self, most: int) -> dict[Any, BoolArray]:
        """The rows with each value of `by` that some complete row has."""
        ((name, values),) = self._strata.items()
        levels = pd.Categorical(_tidied(values[self._used], True)).categories.tolist()
        if not 2 <= len(levels) <= most:
            raise InputError(
                f"Strata need from 2 to {most} values of {name}, and the complete rows have "
                f"{len(levels):,}."
            )
        return {level: np.asarray(values == level) for level in levels}

    def dataset(self, position: int = 0, within: BoolArray | bool = True) -> Dataset:
        """For the formula at that `position`, on the complete rows that are `within` a stratum."""
        model, used = self._models[position], self._used & within
        parsed, keep = model.parsed, slice(None) if used.all() else used  # a slice copies nothing
        shares_state = within is not True and any(map(is_stateful, parsed.factors.values()))
        learnt = self._matrix(model, self._used).spec.transform_state if shares_state else None
        matrix = self._matrix(model, keep, learnt)
        events, trials = self._events[keep], self._trials[keep]
        if events.sum() in (0, trials.sum()):
            raise InputError(f"The outcome {parsed.outcome} is constant in the rows used.")
        ids = {name: column[keep] for name, column in model.ids.items()}
        levels = grouping.levels(ids, parsed.intercepts.nesting)
        grouping.check_sizes(levels, trials)
        for level in levels[::-1]:
            grouping.check_identified(level, events, trials)
        sample = Sample(matrix.x, events[:, None], trials, self._offset[keep])
        if aliases := estimability.aliases(matrix, sample):
            sample = replace(sample, x=matrix.x[:, aliases.kept])
        return Dataset(
            formula=model.text,
            parsed=parsed,
            matrix=matrix,
            aliases=aliases,
            sample=sample,
            levels=levels,
            event=self._event,
            offset=self._roles.offset,
            wanted=self._wanted,
            nobs=int(self._copies[keep].sum()),
            rows_read=self.rows_read if within is True else _rows(self._copies[within]),
            dropped=self.dropped(within),
        )

    def _matrix(self, model: _Model, keep: Any, learnt: Any = None) -> ModelMatrix:
        categorical = model.parsed.categorical
        values = {n: _tidied(v[keep], n in categorical) for n, v in model.covariates.items()}
        copies = None if self._roles.frequency is None else self._copies[keep]
        return ModelMatrix(model.parsed, values, self._index[keep], copies, learnt)

    def _complete(self, gaps: dict[str, BoolArray]) -> BoolArray:
        return (self._copies != 0) & ~np.any(list(gaps.values()), axis=0)


def _read(
    texts: list[str], data: object, roles: Roles, wanted: ColumnsWanted
) -> tuple[list[Parsed], Table]:
    """The formulas, each with its groups, and the columns that they and the `roles` name."""
    formulas = [_parsed(text, roles) for text in texts]
    if len(outcomes := list(dict.fromkeys(parsed.outcome for parsed in formulas))) > 1:
        raise InputError(f"The models must have one outcome, not {outcomes[0]} and {outcomes[1]}.")
    names: dict[str, None] = {}
    labels = set(filter(None, [roles.by]))
    for parsed in formulas:
        groups = parsed.intercepts.names
        names |= dict.fromkeys([*parsed.outcome_columns, *parsed.covariates, *groups])
        labels |= (set(groups) - set(parsed.covariates)) | parsed.categorical
    names |= dict.fromkeys(roles.columns)
    everything = any(map(formula.uses_every_column, texts))
    table = read(data, replace(wanted, names=list(names), labels=labels, everything=everything))
    if everything:
        groups = [name for parsed in formulas for name in parsed.intercepts.names]
        taken = [*formulas[0].outcome_columns, *groups, *roles.columns]
        rest = tuple(name for name in table.columns if name not in taken)
        formulas = [_parsed(text, roles, rest) for text in texts]
    return formulas, table


def _parsed(text: str, roles: Roles, rest: tuple[str, ...] = ()) -> Parsed:
    groups = intercepts.from_argument(roles.groups)
    if not isinstance(text, str):
        raise InputError(f"The formula comes first and must be text, not {type(text).__name__}.")
    parsed = formula.parse(text, rest)
    if groups.names and parsed.intercepts.names:
        raise InputError("The formula names its groups already, so leave groups (or --group) out.")
    if roles.by in parsed.covariates:
        raise InputError(
            f"{roles.by} is the same throughout a stratum. Take it out of the formula."
        )
    return replace(parsed, intercepts=groups) if groups.names else parsed


def _gaps(needed: dict[str, Any], trials: FloatArray, copies: FloatArray) -> dict[str, BoolArray]:
    """The rows that cannot be used, by cause."""
    causes = {f"missing {name}": pd.isna(column) for name, column in needed.items()}
    causes["no trials"] = trials == 0
    return {cause: rows for cause, rows in causes.items() if rows.any()}


def _rows(copies: FloatArray) -> int:
    """A row whose frequency is missing counts once."""
    return int(np.where(np.isnan(copies), 1, copies).sum())


def _tidied(values: columns.Values, categorical: bool) -> Any:
    """Without levels that no row has, and with whole numbers as such: a level is 2, not 2.0."""
    if isinstance(values, pd.Categorical):
        return values.remove_unused_categories()
    return values.astype(int) if categorical and (values % 1 == 0).all() else values

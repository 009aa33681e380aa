"""From a user's table to the estimator's arrays, with an account of every row."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hetbias.arrays import BoolArray, FloatArray
from hetbias.checks import InputError
from hetbias.estimation.sample import Sample
from hetbias.inputs import columns, counts, estimability, formula, grouping, intercepts
from hetbias.inputs.dataset import Dataset
from hetbias.inputs.formula import Parsed
from hetbias.inputs.matrix import ModelMatrix
from hetbias.inputs.reading import read
from hetbias.inputs.response import count, name_of, quantity, response
from hetbias.inputs.table import Table
from hetbias.inputs.wanted import ColumnsWanted


def prepare(
    text: str,
    data: object,
    groups: object,
    event: object,
    trials: Any,
    frequency: Any,
    offset: Any,
    wanted: ColumnsWanted,
) -> Dataset:
    extras = [extra for extra in (trials, frequency, offset) if isinstance(extra, str)]
    parsed, random, table = _read(text, data, groups, extras, wanted)
    values = {name: table.covariate(name, name in parsed.categorical) for name in parsed.covariates}
    ids = {n: columns.ids(table.labelled(n), n in random.case_matters) for n in random.names}
    y, n, event_label = response(parsed, table, event, trials)
    copies = np.ones(len(y)) if frequency is None else count("frequency", frequency, table)
    shift = np.zeros(len(y)) if offset is None else quantity("offset", offset, table)
    numbers = {
        name_of("trials", trials): n,
        name_of("frequency", frequency): copies,
        name_of("offset", offset): shift,
    }
    used, dropped = _complete({parsed.outcome: y} | numbers | values | ids, n, copies)
    y, n = y * copies, n * copies
    if (n > 1).any():
        counts.refuse_totals(y, n, used, table)

    keep = slice(None) if used.all() else used  # a slice copies nothing
    values = {name: _tidied(c[keep], name in parsed.categorical) for name, c in values.items()}
    matrix = ModelMatrix(
        parsed, values, table.index[keep], None if frequency is None else copies[keep]
    )
    events, totals = y[keep], n[keep]
    if events.sum() in (0, totals.sum()):
        raise InputError(f"The outcome {parsed.outcome} is constant in the rows used.")
    levels = grouping.levels({name: column[keep] for name, column in ids.items()}, random.nesting)
    grouping.check_sizes(levels, totals)
    for level in levels[::-1]:
        grouping.check_identified(level, events, totals)
    sample = Sample(matrix.x, events[:, None], totals, shift[keep])
    if aliases := estimability.aliases(matrix, sample):
        sample = replace(sample, x=matrix.x[:, aliases.kept])
    return Dataset(
        formula=text,
        parsed=parsed,
        matrix=matrix,
        aliases=aliases,
        sample=sample,
        levels=levels,
        event=event_label,
        offset=offset,
        wanted=wanted,
        nobs=int(copies[keep].sum()),
        rows_read=_rows(copies),
        dropped=dropped,
    )


def _read(
    text: str, data: object, groups: object, extras: list[str], wanted: ColumnsWanted
) -> tuple[Parsed, intercepts.Intercepts, Table]:
    """The formula, its random intercepts, and the columns that they and `extras` name."""
    random = intercepts.from_argument(groups)
    if not isinstance(text, str):
        raise InputError(f"The formula comes first and must be text, not {type(text).__name__}.")
    parsed, everything = formula.parse(text), formula.uses_every_column(text)
    if random.names and parsed.intercepts.names:
        raise InputError("The formula names its groups already, so leave groups (or --group) out.")
    random = random if random.names else parsed.intercepts
    reserved = [*random.names, *extras]
    names = list(dict.fromkeys([*parsed.outcome_columns, *parsed.covariates, *reserved]))
    labels = (set(random.names) - set(parsed.covariates)) | parsed.categorical
    table = read(data, replace(wanted, names=names, labels=labels, everything=everything))
    if everything:
        taken = [*parsed.outcome_columns, *reserved]
        parsed = formula.parse(text, tuple(name for name in table.columns if name not in taken))
    return parsed, random, table


def _complete(
    needed: dict[str, Any], trials: FloatArray, copies: FloatArray
) -> tuple[BoolArray, dict[str, int]]:
    """Which rows can be used, and how many others are dropped for each cause."""
    causes = {f"missing {name}": pd.isna(column) for name, column in needed.items()}
    causes["no trials"] = trials == 0
    used, dropped = copies != 0, {}
    for cause, rows in causes.items():
        if rows.any() and _rows(copies[rows]):
            used &= ~rows
            dropped[cause] = _rows(copies[rows])
    if not used.any():
        reasons = ", ".join(f"{cause} in {rows:,}" for cause, rows in dropped.items())
        raise InputError(
            f"None of the {len(used):,} rows is complete: {reasons or 'every frequency is 0'}."
        )
    return used, dropped


def _rows(copies: FloatArray) -> int:
    """A row whose frequency is missing counts once."""
    return int(np.where(np.isnan(copies), 1, copies).sum())


def _tidied(values: columns.Values, categorical: bool) -> Any:
    """Without levels that no row has, and with whole numbers as such: a level is 2, not 2.0."""
    if isinstance(values, pd.Categorical):
        return values.remove_unused_categories()
    return values.astype(int) if categorical and (values % 1 == 0).all() else values

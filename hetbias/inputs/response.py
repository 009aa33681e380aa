"""The outcome, with the trials, frequency and offset that go with it."""

import ast
from typing import Any

import numpy as np
import pandas as pd
from formulaic import Formula

from hetbias.arrays import FloatArray
from hetbias.checks import InputError
from hetbias.inputs import columns, counts, expressions, matrix, outcomes
from hetbias.inputs.formula import Parsed
from hetbias.inputs.table import Table


def response(
    parsed: Parsed, table: Table, event: object, trials: Any
) -> tuple[FloatArray, FloatArray, str]:
    """Events, trials, and what counts as an event."""
    name, (first, *second) = parsed.outcome, parsed.outcome_parts
    if trials is None and not second:
        if expressions.column_name(first) == name:
            cells, codes = table.labelled(name), table.columns[name]
        else:
            cells = codes = pd.Series(_numbers(first, table), table.index, name=name)
        y, label = outcomes.binary(cells, codes, table.decimal.mark, event)
        return y, np.ones(len(y)), f"{name} = {label}"
    if event is not None:
        raise InputError("This outcome is a count of events, so leave event out.")
    if not second:
        n = count("trials", trials, table)
        y = counts.events(name, _numbers(first, table), n, table.index)
        return y, n, f"{name} out of {name_of('trials', trials)}"
    if trials is not None:
        raise InputError("cbind() gives the totals already, so leave trials out.")
    y, others = (_numbers(part, table).round(6) for part in parsed.outcome_parts)
    y = counts.checked(y, y + others, table.index) + 0 * others  # missing if either is
    return y, np.nan_to_num(y + others, nan=1), f"the first count of {name}"


def _numbers(node: ast.expr, table: Table) -> FloatArray:
    """A column, or an expression in some; NaN where any of them is missing."""
    if name := expressions.column_name(node):
        return table.quantity(name)
    inputs = {name: table.covariate(name) for name in expressions.columns_of(node)}
    frame = pd.DataFrame(inputs, table.index)
    computed = matrix.evaluate(Formula(f"0 + {{{ast.unparse(node)}}}"), frame)[0][:, -1]
    return np.where(frame.notna().all(axis=1), computed, np.nan)


def count(role: str, source: Any, table: Table) -> FloatArray:
    """A `quantity` that must be a whole number."""
    return counts.whole(name_of(role, source), quantity(role, source, table), table.index)


def quantity(role: str, source: Any, table: Table) -> FloatArray:
    """A number for each row, from a column's name, an array, or one number for all."""
    index = table.index
    if isinstance(source, str):
        return table.quantity(source)
    if np.ndim(source) == 0:
        column = pd.Series(source, index, name=role)
    elif np.shape(source) != (len(index),):
        raise InputError(
            f"{role} needs one value for each of {len(index):,} rows, not shape {np.shape(source)}."
        )
    elif isinstance(source, pd.Series) and index.is_unique and source.index.isin(index).all():
        column = source.reindex(index).rename(role)
    else:
        column = pd.Series(np.asarray(source), index, name=role)
    return columns.quantity(column, table.decimal)


def name_of(role: str, source: Any) -> str:
    """What to call a `quantity` in messages."""
    return source if isinstance(source, str) else role

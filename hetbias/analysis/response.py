"""The outcome, with the trials and offset that go with it."""

from typing import Any

import numpy as np
import pandas as pd
from formulaic import Formula

from hetbias.analysis import columns, matrix
from hetbias.analysis.formula import Parsed
from hetbias.analysis.request import Table
from hetbias.arrays import FloatArray
from hetbias.checks import InputError


def response(
    parsed: Parsed, table: Table, event: object, trials: Any
) -> tuple[FloatArray, FloatArray, str]:
    """Events, trials, and what counts as an event."""
    name, index = parsed.outcome.expr, table.index
    if parsed.outcome_columns == [name]:
        cells = table.columns[name]
    else:
        inputs = {
            c: columns.covariate(table.columns[c], table.decimal) for c in parsed.outcome_columns
        }
        frame = pd.DataFrame(inputs, index)
        computed = matrix.evaluate(Formula(f"0 + {{{name}}}"), frame)[0][:, -1]
        cells = pd.Series(computed, index, name=name).where(frame.notna().all(axis=1))
    n = quantity("trials", trials, table, default=1)
    if trials is None:
        y, label = columns.outcome(cells, table.decimal, event)
        return y, n, f"{name} = {label}"
    if event is not None:
        raise InputError("With trials the outcome is a count of events, so leave event out.")
    y = columns.quantity(cells, table.decimal)
    y, n = y.round(6), n.round(6)  # a count may have been computed from a proportion
    wrong = (y < 0) | (y > n) | (y % 1 > 0) | (n % 1 > 0)
    if wrong.any():
        i = int(wrong.argmax())
        raise InputError(
            f"Row {index[i]} has {y[i]:g} events in {n[i]:g} trials. Both must be "
            "whole numbers, with events from 0 to trials."
        )
    if len(n) > 3 and all(column[-1] == np.nansum(column[:-1]) for column in (y, n)):
        raise InputError(
            f"Row {index[-1]} is the sum of the rows above it. Delete it if it is a total; if it "
            "is real data, move it up."
        )
    return y, n, f"{name} out of {name_of('trials', trials)}"


def quantity(role: str, source: Any, table: Table, default: float) -> FloatArray:
    """A number for each row, from a column's name, an array, or one number for all."""
    index = table.index
    if source is None:
        return np.full(len(index), float(default))
    if isinstance(source, str):
        column = table.columns[source]
    elif np.ndim(source) == 0:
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

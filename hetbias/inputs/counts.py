"""Events out of trials: checking them, and recovering them from proportions."""

import re

import numpy as np
import pandas as pd

from hetbias.arrays import BoolArray, FloatArray
from hetbias.checks import InputError
from hetbias.inputs.columns import text_of
from hetbias.inputs.table import Table

_NO_WEIGHTS = "For sampling weights, use R's survey package or Stata's svy: melogit."
_MAX_DECIMALS = 6
_TOTAL = re.compile(r"(.*\s|sub-?)?totals?:?|all|overall|sum", re.IGNORECASE)


def whole(name: str, values: FloatArray, index: pd.Index) -> FloatArray:
    """Numbers of trials or of rows."""
    values = values.round(_MAX_DECIMALS)  # they may have been computed
    for i in np.flatnonzero((values < 0) | (values % 1 > 0)):
        raise InputError(
            f"{name} is {values[i]:g} in row {index[i]}, and must be a count. {_NO_WEIGHTS}"
        )
    return values


def events(name: str, outcome: FloatArray, trials: FloatArray, index: pd.Index) -> FloatArray:
    """The events, from an outcome that holds either counts or proportions."""
    counts = outcome.round(_MAX_DECIMALS)
    if not ((counts < 0) | (counts > 1)).any():
        if (counts % 1 > 0).any():
            return _from_proportions(outcome, trials, index)
        # As counts, so many ones without a single two would be odd.
        if np.mean(counts == 1) >= 1 / 3 and len(set(trials[trials > 1])) > 1:
            raise InputError(
                f"{name} is only ever 0 or 1. If each row stands for several with that outcome, "
                "give their number as frequency= (or --frequency), not as trials. If it does count "
                "events, write cbind(events, trials - events) ~ x."
            )
    return checked(counts, trials, index)


def checked(events: FloatArray, trials: FloatArray, index: pd.Index) -> FloatArray:
    for i in np.flatnonzero((events < 0) | (events > trials) | (events % 1 > 0) | (trials % 1 > 0)):
        raise InputError(
            f"Row {index[i]} has {events[i]:g} events in {trials[i]:g} trials. Give whole numbers, "
            "with events from 0 to trials, or proportions from 0 to 1 in every row."
        )
    return events


def _from_proportions(share: FloatArray, trials: FloatArray, index: pd.Index) -> FloatArray:
    """The one count that would round to each proportion as it is written."""
    events = np.round(share * trials)
    error = np.abs(events - share * trials)
    if not (error > np.minimum(1e-7 * trials, 0.01)).any():  # exact, if only in single precision
        return events
    decimals = np.sum([np.abs(share - share.round(d)) > 1e-7 for d in range(_MAX_DECIMALS)], axis=0)
    # Trailing zeros are lost, so a row may be as rough as it looks or as fine as the finest.
    roughest, finest = (0.5 * 10.0**-d * trials for d in (decimals, np.max(decimals)))
    for problem, rows in [
        ("is no whole number", error > roughest * 1.001),
        ("is too roughly rounded to give the number", 1 - error < finest),
    ]:
        for i in np.flatnonzero(rows):
            raise InputError(
                f"Row {index[i]}: {share[i]:g} of {trials[i]:g} trials {problem} of events. Give "
                "the counts, or more decimals."
            )
    return events


def refuse_totals(events: FloatArray, trials: FloatArray, used: BoolArray, table: Table) -> None:
    """Refuse a used row that adds up all the others, or those above it if it is called a total."""
    counts = np.nan_to_num([events, trials - events])
    all_others = 2 * counts == counts.sum(axis=1, keepdims=True)
    those_above = 2 * counts == counts.cumsum(axis=1)
    # A frequency table has one total row for its events and another for its non-events.
    suspects = (all_others | those_above | (counts == 0)).all(axis=0) & used & (trials > 1)
    for i in np.flatnonzero(suspects):
        called_total = any(_TOTAL.fullmatch(text_of(c.iloc[i])) for c in table.columns.values())
        if called_total or (all_others[:, i].all() and np.count_nonzero(trials > 0) > 3):
            raise InputError(
                f"Row {table.index[i]} is the sum of other rows. Delete it if it is a total; if it "
                "is real data, split it into two rows."
            )

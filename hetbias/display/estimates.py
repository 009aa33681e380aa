"""Estimates as the summaries show them. A `fit` here is the record that `FitResult` makes."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from hetbias.display.words import number

_INFERENCE = {"adjusted": "t tests, adjusted for the number of groups", "wald": "Wald's z tests"}
_FEW_CLUSTERS = 30
_SPREAD = ["estimate", "se", "lower", "upper", "p_value", "df"]


def interval(value: float, lower: float, upper: float, decimals: int = 2) -> str:
    return "{} ({} to {})".format(*(figures(v, decimals) for v in (value, lower, upper)))


def with_limits(record: dict[str, Any], name: str) -> tuple[float, float, float]:
    return record[name], record[f"{name}_lower"], record[f"{name}_upper"]


def odds_ratio(*log_value_and_limits: float) -> str:
    with np.errstate(over="ignore"):
        value, lower, upper = np.exp(log_value_and_limits)
    # An odds ratio for one dollar or one day needs more digits to differ from 1.
    width = min(upper - lower, 1) if 0.9 < value < 1.1 and upper > lower + 1e-12 else 1
    return interval(value, lower, upper, min(max(2, 1 - math.floor(np.log10(width + 1e-9))), 9))


def odds_ratio_of(fit: dict[str, Any], term: str) -> str:
    """Nothing, if the fit lacks that term."""
    return odds_ratio(fit["params"][term], *fit["conf_int"][term]) if term in fit["params"] else ""


def figures(value: float, decimals: int) -> str:
    """Fixed decimals, unless they would hide a small number altogether."""
    tiny = 1e-12 < abs(value) < 10**-decimals / 2
    return f"{value:.1e}".replace("-", "−") if tiny else number(value, decimals)


def degrees_of_freedom(value: float) -> str:
    return ">999" if value > 999 else number(value, 1 if value < 100 else 0)


def p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else number(value, 3)


def rows_used(record: dict[str, Any]) -> str:
    rows = f"{record['nobs']:,} used, {record['rows_read'] - record['nobs']:,} dropped"
    causes = ", ".join(f"{cause}: {count:,}" for cause, count in record["dropped"].items())
    return f"{rows} ({causes})" if causes else rows


def event(fit: dict[str, Any]) -> str:
    return f"{fit['event']} ({fit['events']:,} of {fit['trials']:,})"


def reference_levels(fit: dict[str, Any]) -> str:
    return ", ".join(f"{name} = {level}" for name, level in fit["reference_levels"].items())


def inference(fit: dict[str, Any]) -> str:
    return _INFERENCE[fit["inference"] if fit["groups"] else "wald"]


def about_few_clusters(fits: list[dict[str, Any]]) -> list[str]:
    clusters = min((count for fit in fits for count in fit["groups"].values()), default=math.inf)
    if clusters < _FEW_CLUSTERS and fits[0]["inference"] == "wald":
        return [f"With only {clusters} clusters, Wald intervals are often too narrow."]
    return []


def tidy_coefficients(fit: dict[str, Any], **labels: Any) -> list[dict[str, Any]]:
    """A row for each term, under the given `labels`."""
    return [
        labels
        | {"term": term, "measure": "log_odds_ratio", "estimate": value, "se": fit["bse"][term]}
        | dict(zip(["lower", "upper"], fit["conf_int"][term], strict=True))
        | {"p_value": fit["pvalues"][term], "df": fit["df"][term]}
        for term, value in fit["params"].items()
    ]


def tidy_frame(rows: list[dict[str, Any]], labels: list[str], logs: Iterable[str]) -> pd.DataFrame:
    """The `rows`, with odds ratios beside those whose measure is one of `logs`."""
    table = pd.DataFrame(rows, columns=[*labels, "term", "measure", *_SPREAD])
    logarithms = table.loc[table.measure.isin(list(logs)), ["estimate", "lower", "upper"]]
    with np.errstate(over="ignore"):
        table[["odds_ratio", "odds_ratio_lower", "odds_ratio_upper"]] = np.exp(logarithms)
    return table

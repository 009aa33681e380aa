"""A fit's summary: one record, shown as text, HTML, a tidy frame or JSON."""

import math
import textwrap
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from hetbias.checks import listing
from hetbias.display.words import counted, number, strict_json, text_table

_FEW_CLUSTERS = 30
_INFERENCE = {"adjusted": "t tests, adjusted for the number of groups", "wald": "Wald's z tests"}
_MEASURES = {
    "odds_ratio": "Odds ratio",
    "risk_ratio": "Risk ratio",
    "risk_difference": "Risk difference",
}
_DECIMALS = {"odds_ratio": 2, "risk_ratio": 2, "risk_difference": 3}


@dataclass(frozen=True, repr=False)
class Summary:
    """Prints as text, and displays as tables in a notebook."""

    record: dict[str, Any]

    def as_text(self) -> str:
        title, facts = self._title(), self._facts()
        width = max(map(len, facts))
        parts = [title, "\n".join(f"{name:<{width}}  {fact}" for name, fact in facts.items())]
        for heading, rows in self._tables().items():
            head, _, body = text_table(rows).partition("\n")
            parts.append(f"{heading}\n{head}\n{'-' * len(head)}\n{body}")
        return "\n\n".join([*parts, *(textwrap.fill(note, 96) for note in self._notes())])

    def as_html(self) -> str:
        def table(caption: str, rows: pd.DataFrame, header: bool = True) -> str:
            html = rows.to_html(header=header, index=False, border=0, justify="right")
            return f"<p><strong>{escape(caption)}</strong></p>{html}"

        parts = [table(self._title(), pd.DataFrame(self._facts().items()), header=False)]
        for caption, (headings, *rows) in self._tables().items():
            parts.append(table(caption, pd.DataFrame(rows, columns=headings)))
        parts += [f"<p><small>{escape(note)}</small></p>" for note in self._notes()]
        # The classes stop MathJax from reading a $ in a label as mathematics.
        return f'<div class="fit-summary tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'

    def to_json(self) -> str:
        """Strict JSON: a limit that is infinite or unknown is null."""
        return strict_json(self.record, indent=1, ensure_ascii=False)

    def tidy(self) -> pd.DataFrame:
        r, rows = self.record, []
        fits = {"conditional": r, "logistic": r["logistic"]} if r["logistic"] else {"logistic": r}
        for part, fit in fits.items():
            for term, value in fit["params"].items():
                spread = fit["bse"][term], *fit["conf_int"][term], fit["pvalues"][term]
                rows.append((part, term, "log_odds_ratio", value, *spread, fit["df"][term]))
        for name, level in r["heterogeneity"].items():
            spread = tuple(level[key] for key in ("se", "lower", "upper", "p_value"))
            rows.append(("heterogeneity", name, "sigma", level["sigma"], *spread, np.nan))
            rows += [
                ("heterogeneity", name, key, *_without_se(level, key)) for key in ("icc", "mor")
            ]
        for effect in r["marginal"]:
            rows += [("marginal", _label(effect), m, *_without_se(effect, m)) for m in _MEASURES]
        names = ["part", "term", "measure", "estimate", "se", "lower", "upper", "p_value", "df"]
        return pd.DataFrame(rows, columns=names)

    __str__ = __repr__ = as_text
    _repr_html_ = as_html

    def _title(self) -> str:
        levels = len(self.record["groups"])
        kind = ["", " with a random intercept", " with nested random intercepts"][levels]
        return f"Logistic regression{kind}, by maximum likelihood"

    def _facts(self) -> dict[str, str]:
        r = self.record
        rows = f"{r['nobs']:,} used, {r['rows_read'] - r['nobs']:,} dropped"
        causes = ", ".join(f"{cause}: {count:,}" for cause, count in r["dropped"].items())
        facts = {
            "Formula": r["formula"],
            "Event": f"{r['event']} ({r['events']:,} of {r['trials']:,})",
            "Reference levels": ", ".join(f"{k} = {v}" for k, v in r["reference_levels"].items()),
            "Rows": f"{rows} ({causes})" if causes else rows,
            "Groups": ", ".join(f"{name}: {count:,}" for name, count in r["groups"].items()),
            "Not estimable": ", ".join(r["not_estimable"]),
            "Log-likelihood": f"{number(r['llf'], 3)} (AIC {number(r['aic'], 1)})",
            "Inference": _INFERENCE[r["inference"] if r["groups"] else "wald"],
        }
        return {name: fact for name, fact in facts.items() if fact}

    def _tables(self) -> dict[str, list[list[str]]]:
        tables = {
            "Fixed effects": self._fixed_effects(),
            "Heterogeneity": self._heterogeneity(),
            "Marginal effects that this model implies": self._marginal_effects(),
        }
        return {heading: rows for heading, rows in tables.items() if len(rows) > 1}

    def _fixed_effects(self) -> list[list[str]]:
        r, terms = self.record, list(self.record["params"])
        kind = "profile" if r["method"] == "profile" else "robust" * (r["cov_type"] == "cluster")
        scale = "Conditional OR" if r["logistic"] else "Odds ratio"
        table = {
            "": terms,
            "Log odds": [_figures(value, 3) for value in r["params"].values()],
            "SE": [_figures(se, 3) for se in r["bse"].values()],
            f"{scale} ({f'95% {kind}'.strip()} CI)": [_odds_ratio(r, term) for term in terms],
        }
        if r["groups"] and r["inference"] == "adjusted":
            table["df"] = list(map(_df, r["df"].values()))
        table["p"] = list(map(_p, r["pvalues"].values()))
        if r["logistic"]:
            table["Ordinary OR (robust CI)"] = [_odds_ratio(r["logistic"], term) for term in terms]
        return [list(table), *map(list, zip(*table.values(), strict=True))]

    def _heterogeneity(self) -> list[list[str]]:
        headings = "σ (95% profile CI)", "Latent ICC (95% CI)", "Median OR (95% CI)"
        rows = [["", *headings, "χ² for σ = 0", "p"]]
        for name, level in self.record["heterogeneity"].items():
            sigma = _interval(level["sigma"], level["lower"], level["upper"])
            scales = (_interval(*_with_limits(level, key)) for key in ("icc", "mor"))
            rows.append([name, sigma, *scales, number(level["statistic"]), _p(level["p_value"])])
        return rows

    def _marginal_effects(self) -> list[list[str]]:
        rows = [["", *(f"{heading} (95% CI)" for heading in _MEASURES.values())]]
        for effect in self.record["marginal"]:
            cells = (_interval(*_with_limits(effect, m), _DECIMALS[m]) for m in _MEASURES)
            rows.append([_label(effect), *cells])
        return rows

    def _notes(self) -> list[str]:
        r, notes = self.record, []
        for outer, clusters in list(r["groups"].items())[:1]:
            notes.append(
                "A conditional odds ratio compares rows with the same random effects. The ordinary "
                f"one ignores them, and its errors are clustered by {outer}."
            )
            if clusters < _FEW_CLUSTERS and r["inference"] == "wald":
                notes.append(f"With only {clusters} clusters, Wald intervals are often too narrow.")
            for kind, fit in ("conditional", r), ("ordinary", r["logistic"]):
                if unknown := [term for term, df in fit["df"].items() if not df]:
                    notes.append(
                        f"The {kind} estimate of {listing(unknown)} has no finite interval, as "
                        f"there are too few values of {outer} to tell how much it varies."
                    )
        for name, count in r["recurring_ids"].items():
            notes.append(
                f"{counted(count, f'{name} id')} recur in more than one {outer}, and are read as "
                "different groups. Crossed groups cannot be fitted."
            )
        for name in (name for name, sigma in r["sigma"].items() if sigma == 0):
            notes.append(
                f"σ for {name} converged to the boundary: these groups vary no more than chance."
            )
        return notes


def _with_limits(effect: dict[str, Any], measure: str) -> tuple[float, float, float]:
    return effect[measure], effect[f"{measure}_lower"], effect[f"{measure}_upper"]


def _without_se(effect: dict[str, Any], measure: str) -> tuple[float, ...]:
    value, lower, upper = _with_limits(effect, measure)
    return value, np.nan, lower, upper, np.nan, np.nan


def _label(effect: dict[str, Any]) -> str:
    return f"{effect['variable']}: {effect['contrast']}"


def _odds_ratio(fit: dict[str, Any], term: str) -> str:
    with np.errstate(over="ignore"):
        value, lower, upper = np.exp([fit["params"][term], *fit["conf_int"][term]])
    # An odds ratio for one dollar or one day needs more digits to differ from 1.
    width = min(upper - lower, 1) if 0.9 < value < 1.1 else 1
    return _interval(value, lower, upper, min(max(2, 1 - math.floor(np.log10(width + 1e-9))), 9))


def _interval(value: float, lower: float, upper: float, decimals: int = 2) -> str:
    return "{} ({} to {})".format(*(_figures(v, decimals) for v in (value, lower, upper)))


def _figures(value: float, decimals: int) -> str:
    """Fixed decimals, unless they would hide a small number altogether."""
    tiny = 1e-12 < abs(value) < 10**-decimals / 2
    return f"{value:.1e}".replace("-", "−") if tiny else number(value, decimals)


def _df(value: float) -> str:
    return ">999" if value > 999 else number(value, 1 if value < 100 else 0)


def _p(value: float) -> str:
    return "<0.001" if value < 0.001 else number(value, 3)

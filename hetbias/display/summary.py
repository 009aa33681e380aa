"""The summary of one fit."""

from typing import Any

import pandas as pd

from hetbias.checks import listing
from hetbias.display import estimates
from hetbias.display.document import Document, Rows
from hetbias.display.estimates import figures, interval, odds_ratio_of, p_value, with_limits
from hetbias.display.words import counted, number

_MEASURES = {
    "odds_ratio": "Odds ratio",
    "risk_ratio": "Risk ratio",
    "risk_difference": "Risk difference",
}
_DECIMALS = {"odds_ratio": 2, "risk_ratio": 2, "risk_difference": 3}


class Summary(Document):
    def tidy(self) -> pd.DataFrame:
        r, rows = self.record, []
        fits = {"conditional": r, "logistic": r["logistic"]} if r["logistic"] else {"logistic": r}
        for part, fit in fits.items():
            rows += estimates.tidy_coefficients(fit, part=part)
        for name, level in r["heterogeneity"].items():
            labels = {"part": "heterogeneity", "term": name}
            spread = {key: level[key] for key in ("se", "lower", "upper", "p_value")}
            rows.append(labels | {"measure": "sigma", "estimate": level["sigma"]} | spread)
            rows += [labels | _tidy_limits(level, measure) for measure in ("icc", "mor")]
        for effect in r["marginal"]:
            labels = {"part": "marginal", "term": _label(effect)}
            rows += [labels | _tidy_limits(effect, measure) for measure in _MEASURES]
        return estimates.tidy_frame(rows, ["part"], ["log_odds_ratio"])

    def _title(self) -> str:
        levels = len(self.record["groups"])
        kind = ["", " with a random intercept", " with nested random intercepts"][levels]
        return f"Logistic regression{kind}, by maximum likelihood"

    def _facts(self) -> dict[str, str]:
        r = self.record
        facts = {
            "Formula": r["formula"],
            "Event": estimates.event(r),
            "Reference levels": estimates.reference_levels(r),
            "Rows": estimates.rows_used(r),
            "Groups": ", ".join(f"{name}: {count:,}" for name, count in r["groups"].items()),
            "Not estimable": ", ".join(r["not_estimable"]),
            "Log-likelihood": f"{number(r['llf'], 3)} (AIC {number(r['aic'], 1)})",
            "Inference": estimates.inference(r),
        }
        return {name: fact for name, fact in facts.items() if fact}

    def _tables(self) -> dict[str, Rows]:
        tables = {
            "Fixed effects": self._fixed_effects(),
            "Heterogeneity": self._heterogeneity(),
            "Marginal effects that this model implies": self._marginal_effects(),
        }
        return {heading: rows for heading, rows in tables.items() if len(rows) > 1}

    def _fixed_effects(self) -> Rows:
        r, terms = self.record, list(self.record["params"])
        kind = "profile" if r["method"] == "profile" else "robust" * (r["cov_type"] == "cluster")
        scale = "Conditional OR" if r["logistic"] else "Odds ratio"
        level = f"95% {kind}".strip()
        table = {
            "": terms,
            "Log odds": [figures(value, 3) for value in r["params"].values()],
            "SE": [figures(se, 3) for se in r["bse"].values()],
            f"{scale} ({level} CI)": [odds_ratio_of(r, term) for term in terms],
        }
        if r["groups"] and r["inference"] == "adjusted":
            table["df"] = list(map(estimates.degrees_of_freedom, r["df"].values()))
        table["p"] = list(map(p_value, r["pvalues"].values()))
        if r["logistic"]:
            table["Ordinary OR (robust CI)"] = [
                odds_ratio_of(r["logistic"], term) for term in terms
            ]
        return [list(table), *map(list, zip(*table.values(), strict=True))]

    def _heterogeneity(self) -> Rows:
        headings = "σ (95% profile CI)", "Latent ICC (95% CI)", "Median OR (95% CI)"
        rows = [["", *headings, "χ² for σ = 0", "p"]]
        for name, level in self.record["heterogeneity"].items():
            sigma = interval(level["sigma"], level["lower"], level["upper"])
            scales = (interval(*with_limits(level, key)) for key in ("icc", "mor"))
            rows.append(
                [name, sigma, *scales, number(level["statistic"]), p_value(level["p_value"])]
            )
        return rows

    def _marginal_effects(self) -> Rows:
        rows = [["", *(f"{heading} (95% CI)" for heading in _MEASURES.values())]]
        for effect in self.record["marginal"]:
            cells = (interval(*with_limits(effect, m), _DECIMALS[m]) for m in _MEASURES)
            rows.append([_label(effect), *cells])
        return rows

    def _notes(self) -> list[str]:
        r, notes = self.record, []
        for outer in list(r["groups"])[:1]:
            notes.append(
                "A conditional odds ratio compares rows with the same random effects. The ordinary "
                f"one ignores them, and its errors are clustered by {outer}."
            )
            notes += estimates.about_few_clusters([r])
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


def _tidy_limits(record: dict[str, Any], measure: str) -> dict[str, Any]:
    value, lower, upper = with_limits(record, measure)
    return {"measure": measure, "estimate": value, "lower": lower, "upper": upper}


def _label(effect: dict[str, Any]) -> str:
    return f"{effect['variable']}: {effect['contrast']}"

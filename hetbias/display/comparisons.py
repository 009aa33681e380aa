"""Summaries that set several fits side by side, and say what their differences mean."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from hetbias.checks import listing
from hetbias.display import estimates
from hetbias.display.document import Document, Rows
from hetbias.display.estimates import interval, odds_ratio, odds_ratio_of, p_value, with_limits
from hetbias.display.words import METHOD_NAMES, counted, number, plain, ratio

_MOST_SENTENCES = 5
_NEGLIGIBLE = 1e-6  # a log odds ratio that is only the error of the fits
_BY_METHOD = {"standardised": "standardisation", "khb": "the method of Karlson, Holm and Breen"}
_MEASURES = {
    "conditional": "Conditional odds ratio",
    "marginal": "Marginal odds ratio",
    "risk_difference": "Risk difference",
}


class ModelsSummary(Document):
    def tidy(self) -> pd.DataFrame:
        rows: list[dict[str, Any]] = []
        for fit, test in zip(self.record["models"], self.record["tests"], strict=True):
            labels = {"model": fit["formula"]}
            rows += _tidy_fit(fit, **labels)
            rows += [labels | {"measure": m, "estimate": test[m]} for m in ("llf", "aic", "bic")]
            if not math.isnan(test["statistic"]):
                tested = {
                    "estimate": test["statistic"],
                    "p_value": test["p_value"],
                    "df": test["df"],
                }
                rows.append(labels | {"measure": "likelihood_ratio"} | tested)
        for row in self._split:
            for part in "confounding", "rescaling":
                spread = {name: row[f"{part}_{name}"] for name in ("se", "lower", "upper")}
                labels = {"method": row["method"], "term": self._exposure(row), "measure": part}
                rows.append(labels | {"estimate": row[part], "df": row["df"]} | spread)
        logs = "log_odds_ratio", "confounding", "rescaling"
        return estimates.tidy_frame(rows, ["model", "method"], logs)

    @property
    def _split(self) -> list[dict[str, Any]]:
        return self.record["decomposition"]["rows"] if self.record["decomposition"] else []

    def _exposure(self, row: dict[str, Any]) -> str:
        return f"{self.record['decomposition']['exposure']}: {row['contrast']}"

    def _title(self) -> str:
        return f"{len(self.record['models'])} logistic regressions, fitted to the same rows"

    def _facts(self) -> dict[str, str]:
        models = self.record["models"]
        lost = (
            f"{counted(n, 'row')} from model {i}"
            for i, n in enumerate(self.record["rows_lost"], 1)
            if n
        )
        references = {
            name: level for fit in models for name, level in fit["reference_levels"].items()
        }
        facts = {f"Model {i}": fit["formula"] for i, fit in enumerate(models, start=1)} | {
            "Event": estimates.event(models[0]),
            "Reference levels": estimates.reference_levels({"reference_levels": references}),
            "Rows": estimates.rows_used(models[0]),
            "Cost of sharing them": listing(lost),
            "Inference": estimates.inference(max(models, key=lambda fit: len(fit["groups"]))),
        }
        return {name: fact for name, fact in facts.items() if fact}

    def _tables(self) -> dict[str, Rows]:
        models = {f"Model {i}": fit for i, fit in enumerate(self.record["models"], start=1)}
        tests = [["", "Log-likelihood", "AIC", "BIC", "χ²", "df", "p"]]
        for name, test in zip(models, self.record["tests"], strict=True):
            criteria = (number(test[each], 1) for each in ("llf", "aic", "bic"))
            tested = number(test["statistic"]), number(test["df"], 0), p_value(test["p_value"])
            tests.append([name, *criteria, *tested])
        tables = {
            "Odds ratios (95% CI)": _side_by_side(models),
            "Fit, with a likelihood-ratio test against the model before": tests,
        }
        if self._split:
            caption = (
                f"From model 1 to model {len(models)}: before × confounding × rescaling = after"
            )
            tables[caption] = self._decomposition()
        return tables

    def _decomposition(self) -> Rows:
        rows = [["", "Method", "Before", "Confounding (95% CI)", "Rescaling (95% CI)", "After"]]
        for row in sorted(self._split, key=self._position):
            parts = (_part(row, part) for part in ("confounding", "rescaling"))
            before, after = (_ratio(row[end]) for end in ("before", "after"))
            rows.append([self._exposure(row), METHOD_NAMES[row["method"]], before, *parts, after])
        return rows

    def _position(self, row: dict[str, Any]) -> int:
        return int(self.record["decomposition"]["contrasts"].index(row["contrast"]))

    def _notes(self) -> list[str]:
        models, tests = self.record["models"], self.record["tests"]
        notes = [f"Models {i} and {i + 1}. {t['note']}" for i, t in enumerate(tests) if t["note"]]
        notes += _about_groups({f"model {i}": fit for i, fit in enumerate(models, start=1)})
        if not self._split:
            return [*notes, f"The change is not split. {self.record['why_no_decomposition']}"]
        return [
            *notes,
            *self._reading(),
            "Rescaling is the change that would be left if the exposure had been randomised. It is "
            "no bias: a model that explains more of the outcome shrinks its odds ratios less.",
            "The split assumes that the last model is right, and says nothing of what both leave "
            "out. The data cannot tell a confounder from a mediator: if the exposure affects an "
            "added term, the confounding shown includes the effect that passes through it.",
        ]

    def _reading(self) -> Iterator[str]:
        """The split in words, by the method that suits the exposure."""
        split, has_khb = self.record["decomposition"], self._split[-1]["method"] == "khb"
        method = "khb" if split["step"] and has_khb else "standardised"
        for row in [row for row in self._split if row["method"] == method][:_MOST_SENTENCES]:
            shown = (
                row["confounding_lower"] > _NEGLIGIBLE or row["confounding_upper"] < -_NEGLIGIBLE
            )
            verdict = "So the data show confounding."
            if not shown:
                verdict = (
                    "So the data do not show confounding, though they allow any in its interval."
                )
            yield (
                f"The odds ratio for {split['exposure']} ({row['contrast']}) goes from "
                f"{_ratio(row['before'])} to {_ratio(row['after'])}. By {_BY_METHOD[method]}, "
                f"confounding multiplies it by {_part(row, 'confounding')}, and rescaling by "
                f"{_part(row, 'rescaling')}. {verdict}"
            )
        if split["averaged"]:
            yield (
                "That odds ratio is not the same for everyone, as the exposure is in an "
                "interaction or a curve. The figures are for its geometric mean over the rows."
            )
        if split["step"]:
            yield (
                "For a quantity, standardisation also counts any misfit of the first model's curve "
                "as confounding."
            )
        if not has_khb:
            yield "Karlson, Holm and Breen's method does not apply to an added random intercept."


class StrataSummary(Document):
    def tidy(self) -> pd.DataFrame:
        rows = []
        for fit in self.record["strata"]:
            rows += _tidy_fit(fit, part="fit", stratum=fit["stratum"])
        for part in "effect", "difference":
            rows += [
                row | {"part": part, "term": self._exposure(row)} for row in self.record[f"{part}s"]
            ]
        logs = "log_odds_ratio", "conditional", "marginal"
        return estimates.tidy_frame(rows, ["part", "stratum"], logs)

    def _exposure(self, row: dict[str, Any]) -> str:
        return f"{self.record['exposure']}: {row['contrast']}"

    def _name(self, stratum: Any) -> str:
        return f"{self.record['by']} = {stratum}"

    def _title(self) -> str:
        return f"Logistic regression in {len(self.record['strata'])} strata of {self.record['by']}"

    def _facts(self) -> dict[str, str]:
        first = self.record["strata"][0]
        return {
            "Formula": first["formula"],
            "Event": first["event"],
            "Rows": estimates.rows_used(self.record),
            "Inference": estimates.inference(first),
        }

    def _tables(self) -> dict[str, Rows]:
        r = self.record
        strata = {self._name(fit["stratum"]): fit for fit in r["strata"]}
        fits = _side_by_side(strata)
        fits.append(["Events", *(f"{fit['events']:,} of {fit['trials']:,}" for fit in r["strata"])])
        if any(references := list(map(estimates.reference_levels, r["strata"]))):
            fits.append(["Reference levels", *references])
        tables = {"Odds ratios (95% CI)": fits}
        for contrast in dict.fromkeys(row["contrast"] for row in r["effects"]):
            exposure = self._exposure({"contrast": contrast})
            tables[f"The effect of {exposure} (95% CI)"] = self._effects(contrast)
            tables[f"The effect of {exposure}, against {next(iter(strata))}"] = self._differences(
                contrast
            )
            if "explaining_variances" in r:
                caption = f"Unobserved variances at which the effect of {exposure} would not differ"
                tables[caption] = self._variances(contrast)
        return tables

    def _effects(self, contrast: str) -> Rows:
        cells: dict[str, list[str]] = {}
        for row in _of(contrast, self.record["effects"]):
            cells.setdefault(self._name(row["stratum"]), []).append(_measure(row))
        return [["", *_MEASURES.values()], *([name, *row] for name, row in cells.items())]

    def _differences(self, contrast: str) -> Rows:
        rows = [["", "Measure", "Compared by", "Estimate (95% CI)", "p"]]
        for row in _of(contrast, self.record["differences"]):
            by = "Difference" if row["measure"] == "risk_difference" else "Ratio"
            compared = _MEASURES[row["measure"]], by, _measure(row), p_value(row["p_value"])
            rows.append([self._name(row["stratum"]), *compared])
        return rows

    def _variances(self, contrast: str) -> Rows:
        first = self.record["strata"][0]["stratum"]
        rows = [["", "Its variance", f"Variance where {self._name(first)}", "Odds ratio in both"]]
        for row in _of(contrast, self.record["explaining_variances"]):
            variances = [number(row["matching_variance"]), plain(row["variance"])]
            own, of_first = variances if row["stronger"] == first else variances[::-1]
            common = _ratio(row["conditional"]) if math.isfinite(row["matching_variance"]) else "–"
            rows.append([self._name(row["stratum"]), own, of_first, common])
        return rows

    def _notes(self) -> list[str]:
        r = self.record
        if not r["differences"]:
            return [f"The effects are not compared. {r['why_no_differences']}"]
        if "explaining_variances" in r:
            notes = [
                "Without repeated observations, a difference in odds ratios cannot be told from a "
                "difference in unobserved heterogeneity, which shrinks an odds ratio towards 1. "
                "The table of variances shows how unequal it would have to be, taking the "
                "estimates as exact. The marginal effects describe each stratum either way."
            ]
            if any(math.isinf(row["matching_variance"]) for row in r["explaining_variances"]):
                notes.append(
                    "∞ means that no variance would do. Heterogeneity never reverses an effect."
                )
            return notes
        groups = listing(r["strata"][0]["groups"])
        notes = [
            "A conditional odds ratio allows for each stratum's own variance between values of "
            f"{groups}, though not for any that is left within them. A marginal one averages over "
            "that variance, so it can differ between strata when the conditional one does not.",
            *_about_groups({self._name(fit["stratum"]): fit for fit in r["strata"]}),
        ]
        if r["share_groups"]:
            notes.append("Some groups lie in several strata, and the differences allow for that.")
        return notes


def _side_by_side(fits: dict[str, dict[str, Any]]) -> Rows:
    terms, groups = (
        {n: 0 for fit in fits.values() for n in fit[key]} for key in ("params", "sigma")
    )
    rows = [["", *fits], *([t, *(odds_ratio_of(fit, t) for fit in fits.values())] for t in terms)]
    for name in groups:
        cells = (
            f"{number(fit['sigma'][name])} ({counted(fit['groups'][name], 'group')})"
            if name in fit["sigma"]
            else ""
            for fit in fits.values()
        )
        rows.append([f"σ for {name}", *cells])
    return rows


def _about_groups(fits: dict[str, dict[str, Any]]) -> list[str]:
    at_zero = [
        f"For {name}, σ for {group} is zero: those groups vary no more than chance."
        for name, fit in fits.items()
        for group, sigma in fit["sigma"].items()
        if not sigma
    ]
    return estimates.about_few_clusters(list(fits.values())) + at_zero


def _tidy_fit(fit: dict[str, Any], **labels: Any) -> list[dict[str, Any]]:
    sigmas = [
        labels | {"term": name, "measure": "sigma", "estimate": sigma, "se": fit["sigma_se"][name]}
        for name, sigma in fit["sigma"].items()
    ]
    return estimates.tidy_coefficients(fit, **labels) + sigmas


def _of(contrast: str, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [row for row in rows if row["contrast"] == contrast]


def _part(row: dict[str, Any], part: str) -> str:
    return odds_ratio(*(value * (abs(value) > _NEGLIGIBLE) for value in with_limits(row, part)))


def _measure(row: dict[str, Any]) -> str:
    values = row["estimate"], row["lower"], row["upper"]
    return interval(*values, 3) if row["measure"] == "risk_difference" else odds_ratio(*values)


def _ratio(log_odds_ratio: float) -> str:
    """With two figures of its distance from 1, however small that is."""
    decimals = 1 - math.floor(math.log10(abs(log_odds_ratio) + 1e-9))
    return ratio(math.exp(min(log_odds_ratio, 700)), max(min(decimals, 5), 2))

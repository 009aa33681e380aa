"""Figures of a sensitivity analysis, a fit and a simulation study."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from hetbias import checks
from hetbias.arrays import Z_95, IntArray
from hetbias.display import style
from hetbias.estimation.student import critical_value, two_sided_p
from hetbias.theory.sensitivity import OTHER

if TYPE_CHECKING:
    from hetbias.simulation.study import Study

_SCALES = {
    "variance": "Variance of the heterogeneity, σ²",
    "sigma": "Standard deviation of the heterogeneity, σ",
    "icc": "Intraclass correlation",
    "mor": "Median odds ratio",
}
_NAMED_GROUPS = 30
_DRAWN_GROUPS = 1_000
_DRAWN_DESIGNS = 40
_ZIPPED_DESIGNS = 6
_ZIPPED_INTERVALS = 120


@style.applied
def plot_sensitivity(table: pd.DataFrame, scale: str = "variance") -> Figure:
    """The frame from `sensitivity`, against ``variance``, ``sigma``, ``icc`` or ``mor``."""
    given = table.attrs.get("given", "marginal")
    table = table.sort_values(checks.choice("scale", scale, _SCALES))
    figure, axes = style.subplots()
    for kind, colour in ("conditional", style.BLUE), ("marginal", style.ORANGE):
        label = f"{kind.capitalize()} odds ratio" + " (given)" * (kind == given)
        line = "--" if kind == given else "o-" if len(table) < 20 else "-"
        axes.plot(table[scale], table[f"{kind}_odds_ratio"], line, color=colour, label=label)
        if kind == OTHER[given] and f"{kind}_lower" in table:
            limits = table[f"{kind}_lower"], table[f"{kind}_upper"]
            axes.fill_between(table[scale], *limits, color=colour, alpha=0.15, label="Its interval")
    style.reference(axes, y=1)
    axes.set(xlabel=_SCALES[scale], ylabel="Odds ratio")
    style.legend_above(figure)
    return figure


@style.applied
def caterpillar(effects: pd.DataFrame) -> Figure:
    """Groups in order of predicted effect, with 95% bars. Of very many, an even sample."""
    ranked = effects.sort_values("effect")
    rank = _even_sample(len(ranked), _DRAWN_GROUPS)
    effect, reach = ranked.effect.iloc[rank], Z_95 * ranked.sd.iloc[rank]
    figure, axes = style.subplots()
    axes.vlines(rank + 1, effect - reach, effect + reach, color=style.SKY, linewidth=0.9)
    axes.plot(rank + 1, effect, ".", color=style.BLUE)
    style.reference(axes, y=0)
    if len(ranked) <= _NAMED_GROUPS:
        names = [" / ".join(map(str, np.atleast_1d(name))) for name in ranked.index]
        axes.set_xticks(rank + 1, names, rotation=90, parse_math=False)
    axes.set_xlabel(f"{effects.index.names[-1]}, in order of predicted effect", parse_math=False)
    axes.set_ylabel("Effect on the log odds")
    return figure


@style.applied
def plot_lollipop(study: "Study", term: str = "beta") -> Figure:
    """Bias, spread, coverage and power of `term`, for each model in the first 40 designs.

    A stick runs from the ideal value to the result, and its brackets are two Monte Carlo errors.
    """
    rows = _with_term(study.summary(), term)
    rows = rows[rows.design < _DRAWN_DESIGNS]
    models = list(rows.model.unique())
    y = -rows.design - (rows.model.map(models.index) - (len(models) - 1) / 2) * 0.7 / len(models)
    designs = rows.design.unique()
    figure, panels = style.subplots(1, 4, 1.5 + 0.16 * (len(rows) + len(designs)), sharey=True)
    measures = {"bias": 0, "ratio": 1, "coverage": 0.95, "power": 0}
    titles = "Bias", "Empirical ÷ model SE", "Coverage", "Power"
    for axes, title, (measure, ideal) in zip(panels, titles, measures.items(), strict=True):
        for model, part in rows.groupby("model", sort=False):
            look, value, error = _look(model), part[measure], 2 * part[f"{measure}_mcse"]
            axes.hlines(y[part.index], ideal, value, color=look["color"], linewidth=1)
            axes.plot(value, y[part.index], linestyle="", **look)
            for end in value - error, value + error:
                axes.plot(end, y[part.index], "|", color=look["color"])
        style.reference(axes, x=ideal)
        axes.set_title(title, fontsize=9.5)
        axes.grid(axis="y", visible=False)
    panels[0].set_yticks(-designs, [f"Design {i}" for i in designs])
    style.legend_above(figure)
    return figure


@style.applied
def plot_zip(study: "Study", term: str = "beta") -> Figure:
    """The 95% intervals for `term`, ranked by the p-value that each gives to the truth.

    Those that miss gather at the top, and should reach down to the line at 95%. Rows are the
    first six designs, and each panel draws an even sample of the ranks.
    """
    cases = _with_term(study.summary(), term)
    cases = cases[cases.design < _ZIPPED_DESIGNS]
    shape = cases.design.nunique(), cases.model.nunique()
    figure, panels = style.subplots(
        *shape, 0.9 + 1.3 * shape[0], sharex="row", sharey=True, squeeze=False
    )
    for axes, case in zip(panels.flat, cases.itertuples(), strict=True):
        estimate, se = study.estimates(case.design, case.model, term)
        df = study.df(case.design, case.model, term)
        p_value = two_sided_p((estimate - case.true) / np.where(np.isfinite(se), se, np.nan), df)
        ranked = np.argsort(-p_value)[: np.isfinite(p_value).sum()]
        rank = _even_sample(len(ranked), _ZIPPED_INTERVALS)
        drawn, centile = ranked[rank], 100 * (rank + 0.5) / max(len(ranked), 1)
        limits = estimate[drawn] + critical_value(0.05, df[drawn]) * se[drawn] * [[-1], [1]]
        for missed, colour, label in (False, style.SKY, "Covers"), (True, style.ORANGE, "Misses"):
            chosen = (p_value[drawn] < 0.05) == missed
            axes.hlines(
                centile[chosen], *limits[:, chosen], color=colour, linewidth=0.7, label=label
            )
        style.reference(axes, x=case.true)
        style.reference(axes, y=95)
        axes.set_title(f"Design {case.design}, {case.model}", fontsize=9)
        axes.grid(visible=False)
    figure.supylabel("Centile of distance from the truth", fontsize=10)
    style.legend_above(figure)
    return figure


def _with_term(summary: pd.DataFrame, term: str) -> pd.DataFrame:
    return summary[summary.term == checks.choice("term", term, summary.term.unique())]


def _look(model: str) -> dict[str, Any]:
    return style.MODEL_STYLES.get(model, {"color": style.GREY, "marker": "o", "label": model})


def _even_sample(size: int, most: int) -> IntArray:
    return np.linspace(0, size - 1, min(size, most)).round().astype(int)

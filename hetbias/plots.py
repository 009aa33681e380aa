"""Figures of a fit and of a sensitivity analysis."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from hetbias import checks, style
from hetbias.arrays import Z_95
from hetbias.theory.sensitivity import OTHER

_SCALES = {
    "variance": "Variance of the heterogeneity, σ²",
    "sigma": "Standard deviation of the heterogeneity, σ",
    "icc": "Intraclass correlation",
    "mor": "Median odds ratio",
}
_NAMED_GROUPS = 30
_DRAWN_GROUPS = 1_000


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
    rank = np.unique(np.linspace(0, len(ranked) - 1, _DRAWN_GROUPS).round().astype(int))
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

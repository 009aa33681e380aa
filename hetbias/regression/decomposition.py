"""The change in a log odds ratio between two nested models, as confounding plus rescaling."""

import numpy as np
import pandas as pd

from hetbias.arrays import FloatArray
from hetbias.estimation.influence import Estimand, Influences
from hetbias.estimation.student import margin
from hetbias.regression.averaging import Effect
from hetbias.regression.contrasts import Contrasts
from hetbias.regression.frames import indexed
from hetbias.regression.result import FitResult


class Decomposer:
    """The `first` fit must be nested in the `last`, and on the same rows."""

    def __init__(self, first: FitResult, last: FitResult) -> None:
        self._fits = first, last
        clusters = last.data.groups[0] if last.data.levels else None
        self._on_first, self._on_last = (Influences(fit.errors, clusters) for fit in self._fits)

    def table(self, contrasts: Contrasts, alpha: float) -> pd.DataFrame:
        """A row for each method and contrast."""
        first, last = (
            contrasts.estimable_effects(fit.data, fit.errors.fit.estimate[:, 0])
            for fit in self._fits
        )
        rows = {
            (method, label): row
            for label, in_first, in_last in zip(contrasts.labels, first, last, strict=True)
            for method, row in self._rows(in_first, in_last).items()
        }
        table = indexed(rows, ["method", "contrast"])
        for part in "confounding", "rescaling":
            reach = margin(alpha, table.df, table[f"{part}_se"])
            table[f"{part}_lower"] = table[part] - reach
            table[f"{part}_upper"] = table[part] + reach
        table.attrs["averaged"] = bool(table.pop("averaged").any())
        return table

    def _rows(self, in_first: Effect, in_last: Effect) -> dict[str, dict[str, float]]:
        on_first, on_last = self._on_first, self._on_last
        before, after = in_first.conditional(), in_last.conditional()
        on_after = on_last.on(after)
        on_change = on_after - on_first.on(before)

        crude, standardised = in_first.marginal("odds_ratio"), in_last.marginal("odds_ratio")
        reduced, on_reduced = self._reduced(in_first)
        if len(self._fits[0].sigma) < len(self._fits[1].sigma):
            # A random intercept has no residual to take, so all its confounding would be missed.
            reduced, on_reduced = np.nan, np.nan * on_reduced
        confounding = {
            "standardised": (
                standardised.value - crude.value,
                on_last.on(standardised) - on_first.on(crude),
            ),
            "khb": (after.value - reduced, on_after - on_reduced),
        }
        df = min(on_first.df(before.gradient), on_last.df(after.gradient))
        return {
            method: {
                "before": before.value,
                "after": after.value,
                "confounding": value,
                "rescaling": after.value - before.value - value,
                "confounding_se": float(np.linalg.norm(influence)) if df else np.inf,
                "rescaling_se": float(np.linalg.norm(on_change - influence)) if df else np.inf,
                "df": df,
                "averaged": bool(max(np.ptp(before.by_row), np.ptp(after.by_row)) > 1e-9),
            }
            for method, (value, influence) in confounding.items()
        }

    def _reduced(self, in_first: Effect) -> tuple[float, FloatArray]:
        """The first model's effect on the last one's scale, and its influences.

        Karlson, Holm and Breen refit the last model, with each added term replaced by its residual
        on the first model's terms. That spans the same space, so it has the same log odds. Its
        coefficients for the first terms are those of regressing these log odds on them.
        """
        first, last = (fit.data.sample for fit in self._fits)
        log_odds = last.x @ self._fits[1].params.to_numpy()
        beta = first.least_squares(log_odds)
        effect = in_first.conditional(beta)
        contrast = effect.gradient[: len(beta)]
        by_coefficient = first.least_squares_weights(contrast) @ last.x
        gradient = np.pad(by_coefficient, (0, len(self._fits[1].sigma)))
        influence = self._on_last.on(Estimand(effect.value, gradient, effect.by_row))
        residual = log_odds - first.x @ beta
        return effect.value, influence + self._on_first.on_least_squares(residual, contrast)

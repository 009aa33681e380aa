"""`compare_strata`: one formula, fitted within each value of a column."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

import hetbias
from hetbias import checks
from hetbias.checks import InputError
from hetbias.estimation.influence import Estimand, Influences
from hetbias.estimation.student import margin, two_sided_p
from hetbias.regression import contrasts
from hetbias.regression.averaging import Effect
from hetbias.regression.contrasts import Contrasts
from hetbias.regression.fitting import Fitter
from hetbias.regression.frames import indexed, without_a_lone_contrast
from hetbias.regression.matching import matching_variance
from hetbias.regression.result import FitResult
from hetbias.regression.scenarios import Scenarios

if TYPE_CHECKING:
    from hetbias.display.comparisons import StrataSummary

MAX_STRATA = 100
MEASURES = ("conditional", "marginal", "risk_difference")


def compare_strata(
    formula: str,
    data: Any,
    by: str,
    groups: str | Sequence[str] | None = None,
    event: object = None,
    **options: Any,
) -> "StrataComparison":
    """Fit `formula` to the rows with each value of the column `by`, each with its own σ.

    The other arguments are those of `fit`.

    Examples
    --------
    >>> import hetbias as hb
    >>> rows = hb.simulate(hb.Design(variance1=1), reps=1).data().eval("half = cluster // 6")
    >>> strata = hb.compare_strata("y ~ x", rows, by="half", groups="individual")
    >>> strata.differences("x").index.tolist()
    [(1, 'conditional'), (1, 'marginal'), (1, 'risk_difference')]
    """
    if not isinstance(by, str) or not by:
        raise InputError(f"by must be the name of one column, not {by!r}.")
    fitter = Fitter([formula], data, groups, event, by=by, **options)
    fits = {
        level: fitter.fit(within=rows, context=f"Where {by} is {level!r}")
        for level, rows in fitter.rows.strata(MAX_STRATA).items()
    }
    return StrataComparison(by, fits, fitter.rows.rows_read, fitter.rows.dropped())


class StrataComparison:
    """What `compare_strata` returns.

    Each method takes an exposure, by default the first covariate. If that is a category with
    several contrasts, the frame's index has a last level, ``contrast``.

    Attributes
    ----------
    fits
        A `FitResult` for each stratum, by its value. The first is the reference.
    nobs, dropped
        Rows used in all, and a dict of rows dropped by cause.
    """

    def __init__(
        self, by: str, fits: dict[Any, FitResult], rows_read: int, dropped: dict[str, int]
    ) -> None:
        self.by, self.fits, self.dropped, self._rows_read = by, fits, dropped, rows_read
        self.nobs = sum(fit.nobs for fit in fits.values())
        self._first, *self._others = fits

    def effects(self, exposure: str | None = None, alpha: float = 0.05) -> pd.DataFrame:
        """The exposure's effect in each stratum, with the index and columns of `differences`."""
        rows = {}
        for label, effects in self._effects(exposure):
            for stratum, effect in effects.items():
                for measure, estimand in _measures(effect).items():
                    rows[stratum, measure, label] = estimand.value, *self._error(stratum, estimand)
        return self._with_tests(rows, alpha)

    def differences(self, exposure: str | None = None, alpha: float = 0.05) -> pd.DataFrame:
        """The effect in each stratum less that in the first, by ``stratum`` and ``measure``.

        The measures are the ``conditional`` and ``marginal`` log odds ratios, and the
        ``risk_difference``. The columns are `estimate`, `se`, `lower`, `upper`, `p_value` and `df`.
        """
        rows = {}
        for label, effects in self._effects(exposure):
            reference = _measures(effects[self._first])
            for stratum in self._others:
                for measure, estimand in _measures(effects[stratum]).items():
                    error = self._error_of_difference(stratum, estimand, reference[measure])
                    rows[stratum, measure, label] = (
                        estimand.value - reference[measure].value,
                        *error,
                    )
        return self._with_tests(rows, alpha)

    def explaining_variances(
        self, exposure: str | None = None, variance: ArrayLike = (0, 1, 2)
    ) -> pd.DataFrame:
        """How unequal the unobserved heterogeneity would have to be to explain each difference.

        Of each stratum and the first, suppose that the one with the `stronger` odds ratio has each
        unobserved `variance` in turn. The other would need `matching_variance` for both to have
        the same `conditional` log odds ratio. That is infinite if no variance would do.
        """
        variances, rows = np.unique(checks.numbers("variance", variance, 0, 100)), {}
        for label, effects in self._effects(exposure):
            for stratum in self._others:
                pair = self._first, stratum
                weaker, stronger = sorted(pair, key=lambda s: abs(effects[s].conditional().value))
                for each in variances:
                    needed, common = matching_variance(
                        effects[stronger].by_row, effects[weaker].by_row, each
                    )
                    rows[stratum, each, label] = stronger, needed, common / effects[weaker].step
        columns = ["stronger", "matching_variance", "conditional"]
        return without_a_lone_contrast(indexed(rows, ["stratum", "variance", "contrast"], columns))

    def summary(self, exposure: str | None = None) -> "StrataSummary":
        """The strata side by side, their `effects` and `differences`, and how to read them."""
        from hetbias.display.comparisons import StrataSummary

        def listed(table: pd.DataFrame) -> list[dict[Any, Any]]:
            table = table.reset_index()
            return (table if "contrast" in table else table.assign(contrast=label)).to_dict(
                "records"
            )

        compared = self._contrasts(exposure)
        label, repeats = compared.labels[0], len(self.fits[self._first].sigma) > 0
        record = {
            "hetbias": hetbias.__version__,
            "by": self.by,
            "nobs": self.nobs,
            "rows_read": self._rows_read,
            "dropped": self.dropped,
            "strata": [{"stratum": stratum} | fit.record() for stratum, fit in self.fits.items()],
            "exposure": compared.variable,
            "effects": listed(self.effects(exposure)),
            "differences": listed(self.differences(exposure)),
            "share_groups": any(map(self._shares_groups, self._others)),
            "explaining_variances": [] if repeats else listed(self.explaining_variances(exposure)),
        }
        return StrataSummary(record)

    def __repr__(self) -> str:
        return f"<StrataComparison by {self.by!r}, {self.nobs:,} rows; see .summary()>"

    def _contrasts(self, exposure: str | None) -> Contrasts:
        data = self.fits[self._first].data
        exposure = next(iter(data.parsed.covariates), "") if exposure is None else exposure
        compared = contrasts.of_exposure(data, exposure)
        for name in compared.covariates:
            for stratum, fit in self.fits.items():
                if set(fit.data.categories(name) or []) != set(data.categories(name) or []):
                    raise InputError(
                        f"{name} has other levels where {self.by} is {stratum!r} than where it is "
                        f"{self._first!r}. Keep only the rows with levels that every stratum has."
                    )
        return compared

    def _effects(self, exposure: str | None) -> Iterator[tuple[str, dict[Any, Effect]]]:
        """For each contrast, the effect in every stratum."""
        compared = self._contrasts(exposure)
        by_stratum = [
            compared.effects(Scenarios(fit.data, {}), fit.errors.fit.estimate[:, 0])
            for fit in self.fits.values()
        ]
        for label, *effects in zip(compared.labels, *by_stratum, strict=True):
            yield label, dict(zip(self.fits, effects, strict=True))

    def _error(self, stratum: Any, estimand: Estimand) -> tuple[float, float]:
        (se,), (df,) = self.fits[stratum].errors.delta_method(estimand.gradient[None])
        return se, df

    def _error_of_difference(
        self, stratum: Any, estimand: Estimand, reference: Estimand
    ) -> tuple[float, float]:
        """A standard error, and its degrees of freedom."""
        pair = (stratum, estimand), (self._first, reference)
        if self._shares_groups(stratum):  # then the two estimates are correlated
            own, other = (self._by_group(name, each) for name, each in pair)
            df = min(self._influences[name].df(each.gradient) for name, each in pair)
            return float(np.linalg.norm(own.sub(other, fill_value=0))) if df else np.inf, df
        se, df = np.array([self._error(name, each) for name, each in pair]).T
        if not df.all():
            return np.inf, 0
        with np.errstate(divide="ignore"):
            return np.hypot(*se), (se @ se) ** 2 / (se**4 / df).sum()  # Welch and Satterthwaite's

    def _shares_groups(self, stratum: Any) -> bool:
        own, first = (self.fits[name].data.levels for name in (stratum, self._first))
        return bool(own) and bool(own[0].ids.isin(first[0].ids).any())

    def _by_group(self, stratum: Any, estimand: Estimand) -> pd.Series:
        influence = self._influences[stratum].through_fit(estimand.gradient)
        return pd.Series(influence, self.fits[stratum].data.levels[0].ids)

    @cached_property
    def _influences(self) -> dict[Any, Influences]:
        return {name: Influences(fit.errors, fit.data.groups[0]) for name, fit in self.fits.items()}

    def _with_tests(self, rows: dict[Any, Any], alpha: float) -> pd.DataFrame:
        table = indexed(rows, ["stratum", "measure", "contrast"], ["estimate", "se", "df"])
        reach, df = margin(checks.risk("alpha", alpha), table.df, table.se), table.pop("df")
        p_value = two_sided_p(table.estimate / table.se, df)
        lower, upper = table.estimate - reach, table.estimate + reach
        return without_a_lone_contrast(
            table.assign(lower=lower, upper=upper, p_value=p_value, df=df)
        )


def _measures(effect: Effect) -> dict[str, Estimand]:
    estimands = (
        effect.conditional(),
        effect.marginal("odds_ratio"),
        effect.marginal("risk_difference"),
    )
    return dict(zip(MEASURES, estimands, strict=True))

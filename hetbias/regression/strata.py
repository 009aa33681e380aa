"""`compare_strata`: one formula, fitted within each value of a column."""

from collections.abc import Iterable, Iterator, Sequence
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
from hetbias.regression.frames import for_the_user, indexed
from hetbias.regression.matching import matching_variance
from hetbias.regression.result import FitResult

if TYPE_CHECKING:
    from hetbias.display.comparisons import StrataSummary

MAX_STRATA = 100
MEASURES = ("conditional", "marginal", "risk_difference")

_SUPPOSED = 0, 1, 2
_ON_ITS_SCALE = ["estimate", "se", "lower", "upper"]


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
        compared = self._contrasts(exposure)
        return for_the_user(self._effects(compared, alpha), compared.step, _ON_ITS_SCALE)

    def differences(self, exposure: str | None = None, alpha: float = 0.05) -> pd.DataFrame:
        """The effect in each stratum less that in the first, by ``stratum`` and ``measure``.

        The measures are the ``conditional`` and ``marginal`` log odds ratios, and the
        ``risk_difference``. The columns are `estimate`, `se`, `lower`, `upper`, `p_value` and `df`.
        """
        compared = self._contrasts(exposure)
        return for_the_user(self._differences(compared, alpha), compared.step, _ON_ITS_SCALE)

    def explaining_variances(
        self, exposure: str | None = None, variance: ArrayLike = _SUPPOSED
    ) -> pd.DataFrame:
        """How unequal the unobserved heterogeneity would have to be to explain each difference.

        Of each stratum and the first, suppose that the one with the `stronger` odds ratio has each
        unobserved `variance` in turn. The other would need `matching_variance` for both to have
        the same `conditional` log odds ratio. That is infinite if no variance would do.
        """
        compared = self._contrasts(exposure)
        table = self._variances(compared, np.unique(checks.numbers("variance", variance, 0, 100)))
        return for_the_user(table, compared.step, ["conditional"])

    def summary(self, exposure: str | None = None) -> "StrataSummary":
        """The strata side by side, their `effects` and `differences`, and how to read them."""
        from hetbias.display.comparisons import StrataSummary

        data = self.fits[self._first].data
        if exposure is not None:  # a misspelling is an error, where other obstacles are only noted
            contrasts.exposure_named([data], exposure)
        try:
            comparison = self._compared(self._contrasts(exposure))
        except InputError as error:
            comparison = {"effects": [], "differences": [], "why_no_differences": str(error)}
        record = {
            "hetbias": hetbias.__version__,
            "by": self.by,
            "nobs": self.nobs,
            "rows_read": self._rows_read,
            "dropped": self.dropped,
            "strata": [{"stratum": stratum} | fit.record() for stratum, fit in self.fits.items()],
            "share_groups": any(map(self._shares_groups, self._others)),
        }
        return StrataSummary(record | comparison)

    def __repr__(self) -> str:
        return f"<StrataComparison by {self.by!r}, {self.nobs:,} rows; see .summary()>"

    def _contrasts(self, exposure: str | None) -> Contrasts:
        data = self.fits[self._first].data
        compared = contrasts.of_exposure(data, exposure)
        for name in compared.covariates:
            for stratum, fit in self.fits.items():
                if set(fit.data.categories(name) or []) != set(data.categories(name) or []):
                    raise InputError(
                        f"{name} has other levels where {self.by} is {stratum!r} than where it is "
                        f"{self._first!r}. Keep only the rows with levels that every stratum has."
                    )
        return compared

    def _compared(self, compared: Contrasts) -> dict[str, Any]:
        tables = {"effects": self._effects(compared), "differences": self._differences(compared)}
        if not len(self.fits[self._first].sigma):
            tables["explaining_variances"] = self._variances(compared, _SUPPOSED)
        rows = {name: table.reset_index().to_dict("records") for name, table in tables.items()}
        return {"exposure": compared.variable} | rows

    def _effects(self, compared: Contrasts, alpha: float = 0.05) -> pd.DataFrame:
        rows = {}
        for label, effects in self._by_contrast(compared):
            for stratum, effect in effects.items():
                for measure, estimand in _measures(effect).items():
                    rows[stratum, measure, label] = estimand.value, *self._error(stratum, estimand)
        return self._with_tests(rows, alpha)

    def _differences(self, compared: Contrasts, alpha: float = 0.05) -> pd.DataFrame:
        rows = {}
        for label, effects in self._by_contrast(compared):
            reference = _measures(effects[self._first])
            for stratum in self._others:
                for measure, estimand in _measures(effects[stratum]).items():
                    error = self._error_of_difference(stratum, estimand, reference[measure])
                    rows[stratum, measure, label] = (
                        estimand.value - reference[measure].value,
                        *error,
                    )
        return self._with_tests(rows, alpha)

    def _variances(self, compared: Contrasts, variances: Iterable[float]) -> pd.DataFrame:
        rows = {}
        for label, effects in self._by_contrast(compared):
            for stratum in self._others:
                pair = self._first, stratum
                weaker, stronger = sorted(pair, key=lambda s: abs(effects[s].conditional().value))
                for each in variances:
                    needed, common = matching_variance(
                        effects[stronger].by_row, effects[weaker].by_row, each
                    )
                    rows[stratum, each, label] = stronger, needed, common
        columns = ["stronger", "matching_variance", "conditional"]
        return indexed(rows, ["stratum", "variance", "contrast"], columns)

    def _by_contrast(self, compared: Contrasts) -> Iterator[tuple[str, dict[Any, Effect]]]:
        """For each contrast, the effect in every stratum."""
        by_stratum = [
            compared.estimable_effects(fit.data, fit.errors.fit.estimate[:, 0])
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
        return table.assign(lower=lower, upper=upper, p_value=p_value, df=df)


def _measures(effect: Effect) -> dict[str, Estimand]:
    estimands = (
        effect.conditional(),
        effect.marginal("odds_ratio"),
        effect.marginal("risk_difference"),
    )
    return dict(zip(MEASURES, estimands, strict=True))

"""`compare_models`: several formulas, fitted to the same rows."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import pandas as pd

import hetbias
from hetbias import checks
from hetbias.checks import InputError
from hetbias.regression import contrasts, nesting
from hetbias.regression.decomposition import Decomposer
from hetbias.regression.fitting import Fitter
from hetbias.regression.frames import for_the_user
from hetbias.regression.result import FitResult

if TYPE_CHECKING:
    from hetbias.display.comparisons import ModelsSummary

MAX_MODELS = 30


def compare_models(
    formulas: Sequence[str],
    data: Any,
    groups: str | Sequence[str] | None = None,
    event: object = None,
    **options: Any,
) -> "ModelComparison":
    """Fit each of `formulas` to the rows that are complete for them all.

    The other arguments are those of `fit`. The formulas must share their outcome, and each may
    name its own groups, as in ``["y ~ x", "y ~ x + (1 | site)"]``.

    Examples
    --------
    >>> import hetbias as hb
    >>> rows = hb.simulate(hb.Design(variance2=1), reps=1).data()
    >>> comparison = hb.compare_models(["y ~ x", "y ~ x + C(cluster)"], rows)
    >>> comparison.decomposition("x").index.tolist()
    ['standardised', 'khb']
    """
    if not isinstance(formulas, list | tuple) or not 2 <= len(formulas) <= MAX_MODELS:
        raise InputError(
            f'Give a list of 2 to {MAX_MODELS} formulas, such as ["y ~ x", "y ~ x + age"].'
        )
    if "by" in options:
        raise InputError("To compare the strata of by, use compare_strata with one formula.")
    fitter = Fitter(list(formulas), data, groups, event, **options)
    fits = [fitter.fit(i, context=f"In model {i + 1}") for i in range(len(formulas))]
    return ModelComparison(fits, fitter.rows.rows_lost())


class ModelComparison:
    """What `compare_models` returns.

    Attributes
    ----------
    fits
        A `FitResult` for each formula, all on the same rows.
    nobs, dropped
        Rows used, and a dict of rows dropped by cause.
    rows_lost
        For each model, how many more rows it would have had if it had been fitted alone.
    """

    def __init__(self, fits: list[FitResult], rows_lost: list[int]) -> None:
        self.fits, self.rows_lost = fits, rows_lost
        self.nobs, self.dropped = fits[0].nobs, fits[0].dropped

    @cached_property
    def tests(self) -> pd.DataFrame:
        """A row a model, by formula: `llf`, `aic` and `bic`, and a test against the one before.

        `statistic`, `df` and `p_value` are the likelihood-ratio test's. Where they are NaN, `note`
        says why.
        """
        tests = [nesting.Test(), *(nesting.likelihood_ratio_test(*p) for p in pairwise(self.fits))]
        rows = [
            {"llf": fit.llf, "aic": fit.aic, "bic": fit.bic} | asdict(test)
            for fit, test in zip(self.fits, tests, strict=True)
        ]
        return pd.DataFrame(rows, pd.Index([fit.data.formula for fit in self.fits], name="model"))

    def decomposition(self, exposure: str | None = None, alpha: float = 0.05) -> pd.DataFrame:
        """Why the log odds ratio of `exposure` differs between the first model and the last.

        The rows are the two methods, ``standardised`` and ``khb``. In each, `confounding` +
        `rescaling` = `after` − `before`. Both parts have a ``*_se``, ``*_lower`` and ``*_upper``,
        on `df` degrees of freedom. KHB's are NaN if the last model adds groups. A category with
        several contrasts has a row for each under each method. The default exposure is the first
        model's first covariate.
        """
        table = self._decomposition(exposure, checks.risk("alpha", alpha))
        return for_the_user(table, table.attrs["step"], list(table.columns.drop("df")))

    def summary(self, exposure: str | None = None) -> "ModelsSummary":
        """The models side by side, their tests, and the `decomposition` with what it means."""
        from hetbias.display.comparisons import ModelsSummary

        split, obstacle = None, ""
        if exposure is not None:  # a misspelling is an error, where other obstacles are only noted
            contrasts.exposure_named([fit.data for fit in self.fits], exposure)
        try:
            table = self._decomposition(exposure, 0.05)
            split = table.attrs | {"rows": table.dropna().reset_index().to_dict("records")}
        except InputError as error:
            obstacle = str(error)
        record = {
            "hetbias": hetbias.__version__,
            "models": [fit.record() for fit in self.fits],
            "rows_lost": self.rows_lost,
            "tests": self.tests.to_dict("records"),
            "decomposition": split,
            "why_no_decomposition": obstacle,
        }
        return ModelsSummary(record)

    def __repr__(self) -> str:
        return f"<ModelComparison of {len(self.fits)} models, {self.nobs:,} rows; see .summary()>"

    def _decomposition(self, exposure: str | None, alpha: float) -> pd.DataFrame:
        first, last, decomposer = self.fits[0].data, self.fits[-1].data, self._decomposer
        exposure = contrasts.exposure_named(
            [first] if exposure is None else [first, last], exposure
        )
        for data, which in (first, "first"), (last, "last"):
            if exposure not in [*data.parsed.covariates, *data.terms]:
                raise InputError(f"The exposure, {exposure}, must be in the {which} model.")
        compared = contrasts.of_exposure(last, exposure)
        table = decomposer.table(compared, alpha)
        table.attrs.update(exposure=compared.variable, contrasts=compared.labels)
        table.attrs.update(step=compared.step, alpha=alpha)
        return table

    @cached_property
    def _decomposer(self) -> Decomposer:
        if nesting.restrictions(self.fits[0], self.fits[-1]) is None:
            raise InputError(
                "A change can be split only if the last model has all the terms and groups of the "
                "first. Put the smaller model first."
            )
        return Decomposer(self.fits[0], self.fits[-1])

"""`fit`: a formula and data in, a `FitResult` out."""

import inspect
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from numpy.typing import ArrayLike

from hetbias import checks
from hetbias.arrays import BoolArray
from hetbias.checks import InputError
from hetbias.estimation import INFERENCES
from hetbias.estimation.models import despite_outliers, fit_logistic, fit_mixed
from hetbias.inputs.dataset import Dataset
from hetbias.inputs.preparing import Roles, Rows
from hetbias.inputs.wanted import ColumnsWanted, missing_codes
from hetbias.regression import diagnosis
from hetbias.regression.result import FitResult


def fit(
    formula: str,
    data: Any,
    groups: str | Sequence[str] | None = None,
    event: object = None,
    *,
    trials: str | ArrayLike | None = None,
    frequency: str | ArrayLike | None = None,
    offset: str | ArrayLike | None = None,
    missing: Any = (),
    inference: str = "adjusted",
    cov_type: str = "nonrobust",
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
) -> FitResult:
    """Logistic regression with up to two nested random intercepts, by exact maximum likelihood.

    Parameters
    ----------
    formula
        In formulaic's syntax, such as ``"y ~ x + C(site) + np.log(age)"``. As in lme4, it may
        have ``(1 | practice/patient)`` on the right and ``cbind(events, others)`` on the left.
    data
        A data frame, such as pandas' or polars', or the path of a CSV, TSV, Excel, Stata, SPSS or
        SAS file.
    groups
        The column, or two columns with the outermost first, whose values get random intercepts.
        With none here or in the formula, the fit is ordinary logistic regression.
    event
        The outcome's level that is modelled. It is needed unless the levels are 0/1, False/True,
        no/yes or N/Y.
    trials
        A column's name, or values, if the outcome is a count or a proportion of so many trials.
    frequency
        A column's name, or values, if each row stands for so many identical rows.
    offset
        A column's name, or values, to add to the log odds.
    missing
        Numbers or words that mean a missing value in any column, such as ``[-99, "refused"]``.
    inference
        ``"adjusted"`` allows for the number of groups, with larger errors and t tests where they
        are few. ``"wald"`` gives the errors and z tests that Stata and lme4 print.
    cov_type
        ``"cluster"`` for standard errors that are robust within the outermost groups.
    sheet, encoding, decimal
        For a file, where they cannot be worked out.

    Examples
    --------
    >>> import hetbias as hb
    >>> rows = hb.simulate(hb.Design(variance1=1), reps=1).data()
    >>> result = hb.fit("y ~ x", rows, groups="individual")
    >>> list(result.params.index), list(result.sigma.index)
    (['Intercept', 'x'], ['individual'])
    """
    options = missing, inference, cov_type, sheet, encoding, decimal
    roles: Any = {"trials": trials, "frequency": frequency, "offset": offset}
    return Fitter([formula], data, groups, event, *options, **roles).fit()


class Fitter:
    """Reads the data once for some formulas, with the arguments of `fit`, and then fits them."""

    def __init__(
        self,
        formulas: list[str],
        data: Any,
        groups: object,
        event: object,
        missing: Any = (),
        inference: str = "adjusted",
        cov_type: str = "nonrobust",
        sheet: str | None = None,
        encoding: str | None = None,
        decimal: str | None = None,
        **roles: Any,
    ) -> None:
        self._inference = checks.choice("inference", inference, INFERENCES)
        self._robust = checks.choice("cov_type", cov_type, ["nonrobust", "cluster"]) == "cluster"
        for name in roles.keys() - {field.name for field in fields(Roles)}:
            checks.choice("argument", name, inspect.signature(fit).parameters)
        codes = missing_codes(missing)
        wanted = ColumnsWanted(sheet=sheet, encoding=encoding, decimal=decimal, missing=codes)
        self.rows = Rows(formulas, data, Roles(groups, event, **roles), wanted)

    def fit(
        self, position: int = 0, within: BoolArray | bool = True, context: str = ""
    ) -> FitResult:
        """One formula, on the rows `within` a stratum. Any refusal opens with the `context`."""
        try:
            return self._fitted(self.rows.dataset(position, within))
        except InputError as error:
            raise InputError(
                f"{context}: {error}" if context else str(error), error.field
            ) from None

    def _fitted(self, dataset: Dataset) -> FitResult:
        if self._robust and not dataset.levels:
            raise InputError("Cluster-robust errors need groups to say what the clusters are.")
        diagnosis.check_rank(dataset)
        diagnosis.check_groups_remain(dataset)
        logistic = despite_outliers(fit_logistic(dataset.sample))
        if not logistic.converged[0]:
            raise diagnosis.separation(dataset, logistic)
        diagnosis.check_nested(dataset, logistic)
        full = fit_mixed(logistic, dataset.groups) if dataset.levels else logistic
        if not full.converged[0]:
            raise diagnosis.divergence(dataset, full)
        return FitResult(dataset, full, logistic, self._inference, self._robust)

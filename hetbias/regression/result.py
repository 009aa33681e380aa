"""A fitted model, and everything that can be asked of it."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

import hetbias
from hetbias import checks
from hetbias.arrays import FloatArray, expit
from hetbias.estimation.inference import Inference
from hetbias.estimation.models import Fit, fit_mixed
from hetbias.estimation.student import margin
from hetbias.inputs.dataset import Dataset
from hetbias.regression import effects, prediction
from hetbias.regression.heterogeneity import heterogeneity

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from hetbias.display.summary import Summary


class FitResult:
    """What `fit` returns. Names follow statsmodels.

    Attributes
    ----------
    params, bse, tvalues, pvalues
        Fixed effects as conditional log odds ratios, with standard errors, t and p.
    df
        Each term's degrees of freedom: infinite for a z test, and 0 where the groups cannot give
        an interval.
    inference, cov_type
        As given to `fit`.
    sigma, sigma_se
        Each level's standard deviation and its Wald standard error, by group name. For an
        interval, use `heterogeneity`.
    llf, aic, bic
        The log-likelihood of the 0/1 trials, with no binomial coefficients, and two criteria. BIC
        takes the trials as its sample size.
    nobs, dropped
        Rows used, and a dict of rows dropped by cause.
    not_estimable
        Terms that were left out because no row has their combination of levels.
    converged, boundary
        `converged` is always true, as `fit` raises otherwise. `boundary` says if a σ is zero.
    """

    def __init__(
        self, data: Dataset, fit: Fit, logistic: Fit, inference: str, robust: bool
    ) -> None:
        self.data, self._fit, self._logistic = data, fit, logistic
        self.inference, self.cov_type = inference, "cluster" if robust else "nonrobust"
        self.errors = Inference(fit, logistic, data.groups, inference, robust)
        estimate, se, terms = fit.estimate[:, 0], self.errors.se[:, 0], len(data.terms)
        index = pd.Index([*data.terms, *(level.name for level in data.levels[: fit.levels])])
        fixed, random = index[:terms], index[terms:]
        self.params = pd.Series(estimate[:terms], fixed)
        self.bse = pd.Series(se[:terms], fixed)
        self.sigma = pd.Series(estimate[terms:], random)
        self.sigma_se = pd.Series(se[terms:], random)
        self.llf = float(fit.loglik[0])
        self.aic = 2 * (len(se) - self.llf)
        self.bic = len(se) * math.log(data.sample.trials.sum()) - 2 * self.llf
        self.nobs, self.dropped = data.nobs, data.dropped
        self.not_estimable = data.not_estimable
        self.converged, self.boundary = bool(fit.converged[0]), bool(fit.boundary[0])

    @cached_property
    def tvalues(self) -> pd.Series:
        return self.params / self.bse

    @cached_property
    def df(self) -> pd.Series:
        return self._by_term(self.errors.df)

    @cached_property
    def pvalues(self) -> pd.Series:
        return self._by_term(self.errors.p_value)

    def cov_params(self) -> pd.DataFrame:
        """The covariance of `params`. It is NaN for a term that has no finite error."""
        terms, known = len(self.params), np.isfinite(self.bse.to_numpy())
        fixed = self.errors.covariance[0, :terms, :terms]
        fixed[~np.outer(known, known)] = np.nan
        return pd.DataFrame(fixed, self.data.terms, self.data.terms)

    def conf_int(self, alpha: float = 0.05, method: str = "wald") -> pd.DataFrame:
        """Limits for `params` in columns 0 and 1.

        `method` is ``"wald"`` for a multiple of `bse` each way, or ``"profile"`` to follow the
        likelihood. Both are adjusted if the fit is.
        """
        alpha = checks.risk("alpha", alpha)
        if checks.choice("method", method, ["wald", "profile"]) == "wald":
            reach = margin(alpha, self.df, self.bse)
            return pd.DataFrame({0: self.params - reach, 1: self.params + reach})
        limits = [self.errors.profile_limits(term, alpha) for term in range(len(self.params))]
        return pd.DataFrame(limits, self.data.terms)

    def t_test(self, hypothesis: Any) -> Any:
        """A test of each linear combination, such as ``"x - age = 0"``, in statsmodels' form."""
        from hetbias.regression.hypotheses import t_test  # statsmodels is slow to import

        return t_test(hypothesis, self.data.terms, self.errors)

    def wald_test(self, hypothesis: Any) -> Any:
        """A joint test: by F if it is adjusted, and otherwise χ².

        Give a hypothesis, such as ``"x = 0, age = 0"``, or whole terms, such as ``"site"`` or
        ``["site", "x:site"]``.
        """
        from hetbias.regression.hypotheses import wald_test

        return wald_test(hypothesis, self.data, self.errors)

    def heterogeneity(self, alpha: float = 0.05) -> pd.DataFrame:
        """A row a level: σ, the ICC and the median odds ratio, each with its limits, and a test.

        `lower` and `upper` are σ's profile limits, and the others follow from them. `icc` is the
        latent correlation of two rows in the same group. `statistic` and `p_value` are the
        likelihood-ratio test of that σ = 0, allowing for the boundary.
        """
        table = heterogeneity(self.errors, self._loglik_without, checks.risk("alpha", alpha))
        counts = [level.count for level in self.data.levels[: len(self.sigma)]]
        return pd.DataFrame({"groups": counts} | table, self.sigma.index)

    @cached_property
    def logistic(self) -> "FitResult":
        """The ordinary logistic fit, with errors that are robust within the outermost groups."""
        logistic, robust = self._logistic, bool(self.data.levels)
        return FitResult(self.data, logistic, logistic, self.inference, robust)

    def marginal_effects(
        self,
        alpha: float = 0.05,
        *,
        at: Mapping[str, Any] | None = None,
        contrast: Mapping[str, tuple[Any, Any]] | None = None,
    ) -> pd.DataFrame:
        """The population-average odds ratio, risk ratio and risk difference of each covariate.

        A category is set against its reference, a covariate coded 0/1 or 1/2 has the higher code
        against the lower, and any other is raised by 1. Risks are averaged over the random effects
        and the other covariates.

        ``at={"month": 12}`` holds covariates at those values, and gives the others' effects there.
        ``contrast={"dose": (10, 20)}`` gives only the effect of the second value against the first.
        """
        alpha = checks.risk("alpha", alpha)
        return effects.marginal_effects(self.data, self.errors, alpha, at, contrast)

    def predict(
        self,
        new: Any = None,
        marginal: bool = False,
        group_effects: bool = False,
        *,
        interval: bool = False,
        alpha: float = 0.05,
    ) -> pd.Series | pd.DataFrame:
        """The risk of each row of `new`, or of the rows fitted.

        By default this is the conditional risk, with random effects of zero. `marginal` averages
        over them instead, and `group_effects` adds the predicted effect of each group in the fit.
        With `interval`, it is a frame of `risk`, `lower` and `upper`.
        """
        if interval not in (True, False):
            raise checks.InputError(
                "interval must be True or False. For 90% limits, give alpha=0.1."
            )
        if group_effects and (marginal or interval):
            other = "marginal" if marginal else "interval"
            raise checks.InputError(f"Choose {other} or group_effects, not both.")
        data, names = self.data, list(self.sigma.index) if group_effects else []
        frame = data.frame if new is None else prediction.new_rows(data, new, names)
        if new is None:
            x, offset = data.sample.x, data.sample.offset
        else:
            x, offset = prediction.terms_and_offset(data, frame)
        fixed = x @ self.params.to_numpy() + offset
        for depth, level in enumerate(data.levels[: len(names)], start=1):
            own = np.append(self.group_effects(level.name).effect, 0)  # 0 for a new group
            if new is None:
                fixed += own[level.codes]
            else:
                fixed += own[level.find([frame[name] for name in names[:depth]])]
        sigmas = self.sigma.to_numpy() * marginal
        log_odds = prediction.averaged(fixed, float(sigmas @ sigmas))
        if not interval:
            return pd.Series(expit(log_odds), frame.index)
        reach = prediction.margins(self.errors, x, fixed, sigmas, checks.risk("alpha", alpha))
        limits = {"risk": log_odds, "lower": log_odds - reach, "upper": log_odds + reach}
        return pd.DataFrame({name: expit(value) for name, value in limits.items()}, frame.index)

    def group_effects(self, group: str | None = None) -> pd.DataFrame:
        """Each group's predicted `effect` on the log odds (its posterior mean) and that `sd`.

        The default level is the outermost. Both take the estimated parameters as known.
        """
        names = list(self.sigma.index)
        if not names:
            raise checks.InputError("This model has no groups.")
        position = names.index(checks.choice("group", group or names[0], names))
        mean, square = self.errors.group_report.moments[position]
        table = {"effect": mean, "sd": np.sqrt(np.maximum(square - mean**2, 0))}
        return pd.DataFrame(table, self.data.levels[position].ids) * self.sigma.iloc[position]

    def plot_groups(self, group: str | None = None) -> "Figure":
        """A caterpillar plot of `group_effects`."""
        from hetbias.display.plots import caterpillar

        return caterpillar(self.group_effects(group))

    def summary(self, method: str = "wald") -> "Summary":
        """The results as a paper would table them. `method` is as for `conf_int`."""
        from hetbias.display.summary import Summary

        return Summary(self._full_record(method))

    def tidy(self, method: str = "wald") -> pd.DataFrame:
        """Every estimate of the summary, a row each, with its 95% limits."""
        return self.summary(method).tidy()

    def to_json(self, method: str = "wald") -> str:
        """The summary's contents as JSON."""
        return self.summary(method).to_json()

    def __repr__(self) -> str:
        return f"<FitResult of {self.data.formula!r}, {self.nobs:,} rows; see .summary()>"

    def record(self, method: str = "wald") -> dict[str, Any]:
        # What any summary shows of this fit, under the names that this class uses.
        data = self.data
        coded = " ".join(data.terms)
        references = {name: (data.categories(name) or [None])[0] for name in data.parsed.covariates}
        return {
            "hetbias": hetbias.__version__,
            "formula": data.formula,
            "event": data.event,
            "reference_levels": {
                name: str(level)
                for name, level in references.items()
                if level is not None and "[T." in coded
            },
            "nobs": self.nobs,
            "rows_read": data.rows_read,
            "dropped": self.dropped,
            "events": int(data.sample.events.sum()),
            "trials": int(data.sample.trials.sum()),
            "groups": {level.name: level.count for level in data.levels[: len(self.sigma)]},
            "recurring_ids": {
                level.name: level.recurring for level in data.levels if level.recurring
            },
            "llf": self.llf,
            "aic": self.aic,
            "bic": self.bic,
            "converged": self.converged,
            "boundary": self.boundary,
            "not_estimable": self.not_estimable,
            "inference": self.inference,
            "method": method,
            **self._coefficients(method),
            "sigma": self.sigma.to_dict(),
            "sigma_se": self.sigma_se.to_dict(),
        }

    def _full_record(self, method: str) -> dict[str, Any]:
        return self.record(method) | {
            "heterogeneity": self.heterogeneity().to_dict("index"),
            "logistic": self.logistic._coefficients("wald") if len(self.sigma) else None,
            "marginal": self.marginal_effects().to_dict("records"),
        }

    def _coefficients(self, method: str) -> dict[str, Any]:
        limits = self.conf_int(method=method)
        return {
            "cov_type": self.cov_type,
            "params": self.params.to_dict(),
            "bse": self.bse.to_dict(),
            "df": self.df.to_dict(),
            "pvalues": self.pvalues.to_dict(),
            "conf_int": dict(zip(limits.index, limits.to_numpy().tolist(), strict=True)),
        }

    @cached_property
    def _loglik_without(self) -> FloatArray:
        """The log-likelihood with each level left out in turn."""
        if self._fit.levels < 2:
            return np.repeat(self._logistic.loglik, self._fit.levels)
        others = self.data.groups[::-1]
        return np.concatenate([fit_mixed(self._logistic, [other]).loglik for other in others])

    def _by_term(self, values: FloatArray) -> pd.Series:
        return pd.Series(values[: len(self.params), 0], self.params.index)

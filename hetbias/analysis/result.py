"""A fitted model, and everything that can be asked of it."""

from functools import cached_property
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from hetbias import checks
from hetbias.analysis import averaging, prediction, reporting
from hetbias.analysis.dataset import Dataset
from hetbias.arrays import FloatArray, expit, normal_tail
from hetbias.estimation.derivatives import GroupReport
from hetbias.estimation.inference import boundary_p_value, robust_logistic_covariance, sandwich
from hetbias.estimation.models import Fit, describe_groups, fit_mixed
from hetbias.estimation.profile import profile_limit
from hetbias.theory.scales import LOGISTIC_VARIANCE, median_odds_ratio

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class FitResult:
    """What `fit` returns. Names follow statsmodels.

    Attributes
    ----------
    params, bse, tvalues, pvalues
        Fixed effects as conditional log odds ratios, with standard errors, z and p.
    sigma, sigma_se
        Each level's standard deviation and its standard error, indexed by group name.
    llf, aic
        The log-likelihood of the 0/1 trials, with no binomial coefficients, and Akaike's criterion.
    nobs, dropped
        Rows used, and a dict of rows dropped by cause.
    converged, boundary
        `converged` is always true, as `fit` raises otherwise. `boundary` says if a σ is zero.
    """

    def __init__(self, data: Dataset, fit: Fit, logistic: Fit, robust: bool) -> None:
        self.data, self._fit, self._logistic = data, fit, logistic
        self._limits: dict[tuple[int, float], float] = {}
        self.cov_type = "cluster" if robust else "nonrobust"
        self._estimate, self._working = fit.estimate[:, 0], fit.working_covariance[0]
        self._terms = terms = len(data.terms)
        if robust and fit.levels:
            self._working = sandwich(self._working, self._groups.scores)
        elif robust:
            self._working = robust_logistic_covariance(fit, data.groups[0])[0]
        self._covariance = fit.reported(self._working)
        se = fit.standard_errors(self._working[None])[:, 0]
        index = pd.Index([*data.terms, *(level.name for level in data.levels[: fit.levels])])
        fixed, random = index[:terms], index[terms:]
        self.params = pd.Series(self._estimate[:terms], fixed)
        self.bse = pd.Series(se[:terms], fixed)
        self.sigma = pd.Series(self._estimate[terms:], random)
        self.sigma_se = pd.Series(se[terms:], random)
        self.llf = float(fit.loglik[0])
        self.aic = 2 * (len(se) - self.llf)
        self.nobs, self.dropped = data.nobs, data.dropped
        self.converged, self.boundary = bool(fit.converged[0]), bool(fit.boundary[0])

    @cached_property
    def tvalues(self) -> pd.Series:
        return self.params / self.bse

    @cached_property
    def pvalues(self) -> pd.Series:
        return pd.Series(2 * normal_tail(self.tvalues.abs()), self.params.index)

    def cov_params(self) -> pd.DataFrame:
        """The covariance of `params`."""
        fixed = self._covariance[: self._terms, : self._terms]
        return pd.DataFrame(fixed, self.data.terms, self.data.terms)

    def conf_int(self, alpha: float = 0.05, method: str = "wald") -> pd.DataFrame:
        """Limits for `params` in columns 0 and 1, by ``"wald"`` or ``"profile"`` likelihood."""
        sides = _quantile(alpha) * np.array([-1, 1])
        if checks.choice("method", method, ["wald", "profile"]) == "wald":
            return pd.DataFrame({i: self.params + z * self.bse for i, z in enumerate(sides)})
        limits = [[self._profile_limit(i, z) for z in sides] for i in range(self._terms)]
        return pd.DataFrame(limits, self.data.terms)

    def t_test(self, hypothesis: Any) -> Any:
        """statsmodels' test of each linear combination, such as ``"x - age = 0"``."""
        return self._test(hypothesis, joint=False)

    def wald_test(self, hypothesis: Any) -> Any:
        """statsmodels' joint test, such as ``"x = 0, age = 0"``."""
        return self._test(hypothesis, joint=True)

    def heterogeneity(self, alpha: float = 0.05) -> pd.DataFrame:
        """A row a level: σ with its profile limits, the ICC, the median odds ratio, and a test.

        `icc` is the latent correlation of two rows in the same group. `statistic` and `p_value`
        are the likelihood-ratio test of that σ = 0, allowing for the boundary.
        """
        z = _quantile(alpha)
        without = self._loglik_without
        statistic = np.maximum(2 * (self.llf - without), 0)
        rows = range(self._terms, len(self._estimate))
        variance = self.sigma**2
        return pd.DataFrame(
            {
                "groups": [level.count for level in self.data.levels[: len(rows)]],
                "sigma": self.sigma,
                "se": self.sigma_se,
                "lower": [
                    0.0 if fall <= z**2 else self._profile_limit(row, -z)
                    for row, fall in zip(rows, statistic, strict=True)
                ],
                "upper": [self._profile_limit(row, z) for row in rows],
                "icc": variance.cumsum() / (variance.sum() + LOGISTIC_VARIANCE),
                "mor": median_odds_ratio(variance),
                "statistic": statistic,
                "p_value": boundary_p_value(self._fit.loglik, without),
            }
        )

    @cached_property
    def logistic(self) -> "FitResult":
        """The ordinary logistic fit, with errors that are robust within the outermost groups."""
        return FitResult(self.data, self._logistic, self._logistic, bool(self.data.levels))

    def marginal_effects(self, alpha: float = 0.05) -> pd.DataFrame:
        """The population-average odds ratio, risk ratio and risk difference of each covariate.

        A category is set against its reference, a 0/1 covariate is 1 against 0, and any other is
        raised by 1. Risks are averaged over the random effects and the other covariates.
        """
        z = _quantile(alpha)
        return averaging.marginal_effects(
            self.data, self._fit, lambda slope: z * np.sqrt(slope @ self._covariance @ slope)
        )

    def predict(
        self, new: Any = None, marginal: bool = False, group_effects: bool = False
    ) -> pd.Series:
        """The risk of each row of `new`, or of the rows fitted.

        By default this is the conditional risk, with random effects of zero. `marginal` averages
        over them instead, and `group_effects` adds the predicted effect of each group in the fit.
        """
        if marginal and group_effects:
            raise checks.InputError("Choose marginal or group_effects, not both.")
        data, beta = self.data, self.params.to_numpy()
        names = list(self.sigma.index) if group_effects else []
        if new is None:
            index, fixed = data.frame.index, data.sample.x @ beta + data.sample.offset
        else:
            frame = prediction.new_rows(data, new, names)
            index, fixed = frame.index, prediction.log_odds(data, frame, beta)
        for depth, level in enumerate(data.levels[: len(names)], start=1):
            effects = np.append(self.group_effects(level.name).effect, 0)  # 0 for a new group
            if new is None:
                fixed += effects[level.codes]
            else:
                fixed += effects[level.find([frame[name] for name in names[:depth]])]
        variance = float((self.sigma**2).sum())
        return pd.Series(
            averaging.average_risk(fixed, variance) if marginal else expit(fixed), index
        )

    def group_effects(self, group: str | None = None) -> pd.DataFrame:
        """Each group's predicted `effect` on the log odds (its posterior mean) and that `sd`.

        The default level is the outermost. Both take the estimated parameters as known.
        """
        names = list(self.sigma.index)
        if not names:
            raise checks.InputError("This model has no groups.")
        position = names.index(checks.choice("group", group or names[0], names))
        mean, square = self._groups.moments[position]
        table = {"effect": mean, "sd": np.sqrt(np.maximum(square - mean**2, 0))}
        return pd.DataFrame(table, self.data.levels[position].ids) * self.sigma.iloc[position]

    def plot_groups(self, group: str | None = None) -> "Figure":
        """A caterpillar plot of `group_effects`."""
        from hetbias.plots import caterpillar

        return caterpillar(self.group_effects(group))

    def summary(self, method: str = "wald") -> reporting.Summary:
        """The results as a paper would table them. `method` is as for `conf_int`."""
        return reporting.Summary(reporting.record(self, method))

    def tidy(self, method: str = "wald") -> pd.DataFrame:
        """Every estimate of the summary, a row each, with its 95% limits."""
        return self.summary(method).tidy()

    def to_json(self, method: str = "wald") -> str:
        """The summary's contents as JSON."""
        return self.summary(method).to_json()

    def __repr__(self) -> str:
        return f"<FitResult of {self.data.formula!r}, {self.nobs:,} rows; see .summary()>"

    @cached_property
    def _groups(self) -> GroupReport:
        return describe_groups(self._fit, self.data.groups)

    @cached_property
    def _loglik_without(self) -> FloatArray:
        """The log-likelihood with each level left out in turn."""
        if self._fit.levels < 2:
            return np.repeat(self._logistic.loglik, self._fit.levels)
        others = self.data.groups[::-1]
        return np.concatenate([fit_mixed(self._logistic, [other]).loglik for other in others])

    def _profile_limit(self, parameter: int, z: float) -> float:
        """Kept, since each costs several fits' work and every form of the summary asks for it."""
        if (parameter, z) not in self._limits:
            self._limits[parameter, z] = profile_limit(self._fit, parameter, z)
        return self._limits[parameter, z]

    def _test(self, hypothesis: Any, joint: bool) -> Any:
        from hetbias.analysis.hypotheses import linear_test  # statsmodels is slow to import

        return linear_test(hypothesis, self.data.terms, self._fit, self._working, joint)


def _quantile(alpha: float) -> float:
    return -NormalDist().inv_cdf(checks.single("alpha", checks.risk("alpha", alpha)) / 2)

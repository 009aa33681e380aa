"""Standard errors, degrees of freedom, tests and limits, for one data set or a batch.

`fit` and `simulate` both come through `Inference`. Gradients and contrasts are in the reported
parameters: the coefficients, then one σ a level.
"""

from functools import cached_property

import numpy as np

from hetbias.arrays import FloatArray, IntArray, expit, normal_tail, run_starts
from hetbias.estimation.derivatives import GroupReport
from hetbias.estimation.linearised import Linearised, cell_weights
from hetbias.estimation.models import Fit, cluster_of_unit, describe_groups
from hetbias.estimation.profile import profile_limit
from hetbias.estimation.restricted import Restricted
from hetbias.estimation.sample import Cells
from hetbias.estimation.sandwich import BellMcCaffrey, plain_influence
from hetbias.estimation.student import critical_value, margin, two_sided_p

_AS_NORMAL = 1e7  # degrees of freedom past which t is normal to seven digits


class Inference:
    """The uncertainty of `fit`, which grew from `logistic` with intercepts for `groups`.

    `robust` errors are clustered by the first of `groups`, which a logistic fit uses for no more.
    With random intercepts they take one data set only.
    """

    def __init__(
        self, fit: Fit, logistic: Fit, groups: list[IntArray], kind: str, robust: bool = False
    ) -> None:
        self.fit, self.logistic, self.groups = fit, logistic, groups
        self.terms, self.kind, self.robust = len(fit.sample.basis), kind, robust
        self._adjustment: Restricted | BellMcCaffrey | None = None
        self._limits: dict[tuple[Fit, int, float], float] = {}
        if kind == "adjusted" and robust:
            self._adjustment = self._bell_mccaffrey()
        elif kind == "adjusted" and fit.levels:
            self._adjustment = self._restricted
        if self._adjustment:
            self.working_covariance = self._adjustment.covariance
        elif robust:
            self.working_covariance = self.influence @ self.influence.mT
        else:
            self.working_covariance = fit.working_covariance

    @property
    def adjusted(self) -> bool:
        """Whether anything differs from Wald's. Without groups, nothing does."""
        return self._adjustment is not None

    @cached_property
    def df(self) -> FloatArray:
        """(parameters, data sets). It is 0 where nothing can be said, and infinite for a σ."""
        df = np.full(self.fit.estimate.shape, np.inf)
        df[: self.terms] = self.working_df(self.fit.sample.basis).T
        return df

    @cached_property
    def se(self) -> FloatArray:
        return np.where(self.df == 0, np.inf, self.fit.standard_errors(self.working_covariance))

    @property
    def covariance(self) -> FloatArray:
        """(data sets, parameters, parameters)."""
        return self.fit.reported(self.working_covariance)

    @property
    def p_value(self) -> FloatArray:
        return two_sided_p(self.fit.estimate / np.maximum(self.se, 1e-300), self.df)

    def working_df(self, contrasts: FloatArray) -> FloatArray:
        """(data sets, contrasts), for rows of working coefficients."""
        if not self._adjustment:
            return np.full((self.fit.sample.datasets, len(contrasts)), np.inf)
        df = self._adjustment.df(contrasts)
        return np.where(self.fit.converged[:, None] & (df < _AS_NORMAL), df, np.inf)

    @cached_property
    def influence(self) -> FloatArray:
        """For robust errors: (data sets, working parameters, clusters)."""
        if isinstance(self._adjustment, BellMcCaffrey):
            return self._adjustment.influence
        return plain_influence(self.fit.working_covariance, self._scores())

    def delta_method(self, gradients: FloatArray) -> tuple[FloatArray, FloatArray]:
        """For one data set: the standard error and degrees of freedom of each row's quantity.

        A row with a NaN has a NaN error.
        """
        working = gradients @ self.fit.basis
        se = np.sqrt(np.vecdot(working @ self.working_covariance[0], working).clip(0))
        df, known = np.full(len(se), np.inf), np.isfinite(se)
        if known.any():
            df[known] = self.working_df(working[known, : self.terms])[0]
        return np.where(df == 0, np.inf, se), df

    def margins(self, gradients: FloatArray, alpha: float) -> FloatArray:
        """Half the width of each one's interval."""
        se, df = self.delta_method(gradients)
        return margin(alpha, df, se)

    def wald_for(self, deviance: float, df: float) -> float:
        """The Wald χ² that goes with a likelihood-ratio one. With many groups they are equal."""
        if not (self.fit.levels and df < np.inf):
            return deviance
        return self._restricted.wald(deviance, self._spread_over(df))

    def _spread_over(self, df: float) -> float:
        """How many groups show the spread against which an error is judged."""
        return max(self.groups[0].max() + 1, df)

    def profile_limits(self, term: int, alpha: float) -> tuple[float, float]:
        """For one data set. The likelihood falls as far as a normal one would at the t limits."""
        df = self.df[term, 0]
        z = float(critical_value(alpha, df))
        if not df:
            return -np.inf, np.inf
        if self.adjusted:
            z *= self.se[term, 0] / self.fit.standard_errors(self.fit.working_covariance)[term, 0]
        if self.adjusted and self.fit.levels and df < np.inf:
            z = np.sqrt(self._restricted.deviance(z * z, self._spread_over(df)))
        return self._limit(self.fit, term, -z), self._limit(self.fit, term, z)

    def sigma_limits(self, level: int, alpha: float, statistic: float) -> tuple[float, float]:
        """Profile limits for one data set, given the likelihood-ratio `statistic` for that σ = 0.

        As σ̂ errs low, only the upper limit needs the restricted likelihood. The lower one then
        stays below the estimate, and agrees with the test.
        """
        z, row = float(critical_value(alpha, np.inf)), self.terms + level
        lower = self._limit(self.fit, row, -z) if statistic > z * z else 0.0
        peak = self._restricted.fit if self.adjusted else self.fit
        return lower, self._limit(peak, row, z) if peak.converged[0] else np.inf

    @cached_property
    def group_report(self) -> GroupReport:
        return describe_groups(self.fit, self.groups)

    def _limit(self, fit: Fit, parameter: int, z: float) -> float:
        """Kept, since each costs several fits' work and every form of the summary asks for it."""
        if (fit, parameter, z) not in self._limits:
            self._limits[fit, parameter, z] = profile_limit(fit, parameter, z)
        return self._limits[fit, parameter, z]

    @cached_property
    def _linear(self) -> Linearised:
        clusters = cluster_of_unit(self.groups) if self.fit.levels == 2 else None
        return Linearised(self._cells, self._logistic_beta, clusters)

    @cached_property
    def _restricted(self) -> Restricted:
        return Restricted(self.fit, self._linear)

    @property
    def _logistic_beta(self) -> FloatArray:
        return np.where(self.logistic.converged, self.logistic.optimum.theta, 0)

    @cached_property
    def _cells(self) -> Cells:
        """By innermost group, or for a logistic fit by cluster."""
        return self.fit.cells if self.fit.levels else self.fit.sample.collapse(self.groups[0])

    def _bell_mccaffrey(self) -> BellMcCaffrey:
        fit, cells, cluster = self.fit, self._cells, self._cells.unit
        if fit.levels:
            x = self._linear.whitened(fit.variances)
        else:
            x = np.sqrt(cell_weights(cells, self._logistic_beta)) * cells.x.T
        if fit.levels == 2:  # only then can a cluster's cells lie apart
            cluster = cluster_of_unit(self.groups)[cells.unit]
            order = np.argsort(cluster, kind="stable")
            x, cluster = x.take(order, axis=-1), cluster[order]
        return BellMcCaffrey(fit.working_covariance, self._scores(), x, cluster)

    def _scores(self) -> FloatArray:
        """(data sets, parameters, clusters)."""
        if self.fit.levels:
            return self.group_report.scores[None]
        cells = self._cells
        risk = expit(self.fit.optimum.theta.T @ cells.x.T + cells.offset)
        residual = cells.events.T - cells.trials.T * risk
        return np.add.reduceat(residual[:, None] * cells.x.T, run_starts(cells.unit), axis=-1)


def boundary_p_value(loglik: FloatArray, loglik_without: FloatArray) -> FloatArray:
    """The likelihood-ratio test of σ = 0.

    Zero is the edge of σ's range, so under the null the statistic is 0 half the time and χ²₁
    otherwise (Self and Liang, 1987).
    """
    statistic = np.maximum(2 * (loglik - loglik_without), 0)
    return np.where(statistic < 1e-6, 1.0, normal_tail(np.sqrt(statistic)))

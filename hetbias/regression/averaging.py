"""Risks averaged over the rows and the random effects, and the effects that they give."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hetbias.arrays import FloatArray, expit, logit
from hetbias.estimation.influence import Estimand
from hetbias.inputs.dataset import Dataset
from hetbias.regression.scenarios import Scenario
from hetbias.theory.marginal import marginal_risk

_GRID_STEP = 0.004

# Each measure is a difference of risks on some scale. These are that scale and its derivative.
SCALES = {
    "odds_ratio": lambda risk: (logit(risk), 1 / (risk * (1 - risk))),
    "risk_ratio": lambda risk: (np.log(risk), 1 / risk),
    "risk_difference": lambda risk: (risk, 1),
}


@dataclass(frozen=True)
class Population:
    """The rows of a fit in one scenario. Its numbers are NaN if any row is not estimable."""

    data: Dataset
    estimate: FloatArray
    """The coefficients, then the σs."""
    scenario: Scenario

    @property
    def beta(self) -> FloatArray:
        return self.estimate[: len(self.data.terms)]

    @cached_property
    def log_odds(self) -> FloatArray:
        """Each row's, with random effects of zero."""
        return self._times(self.beta) + self.data.sample.offset

    @cached_property
    def risk(self) -> Estimand:
        """The mean over the rows and the random effects."""
        if not np.isfinite(self.log_odds).all():
            return Estimand(np.nan, np.nan * self.estimate, self.log_odds)
        sigmas, weight = self.estimate[len(self.beta) :], self.data.weights
        risk, slope, bend = _risk_curve(self.log_odds, float(sigmas @ sigmas))
        # The risk's derivative in the variance is half its second derivative in the log odds.
        gradient = np.concatenate([self._total(weight * slope), sigmas * (weight @ bend)])
        return Estimand(float(weight @ risk), gradient, risk)

    def on_scale(self, measure: str) -> Estimand:
        """`risk` on the scale of one of `SCALES`."""
        with np.errstate(all="ignore"):
            value, slope = SCALES[measure](np.float64(self.risk.value))
            return Estimand(float(value), slope * self.risk.gradient, slope * self.risk.by_row)

    def mean_log_odds(self, beta: FloatArray) -> Estimand:
        """Under any coefficients, and without the offset."""
        by_row, weight = self._times(beta), self.data.weights
        gradient = np.pad(self._total(weight), (0, len(self.estimate) - len(beta)))
        return Estimand(float(weight @ by_row), gradient, by_row)

    def _times(self, beta: FloatArray) -> FloatArray:
        aliases = self.data.aliases
        if not aliases:
            return self.scenario.times(beta)
        estimable = aliases.estimable(self.scenario.times)
        return np.where(estimable, self.scenario.times(aliases.padded(beta)), np.nan)

    def _total(self, by_row: FloatArray) -> FloatArray:
        total = self.scenario.total(by_row)
        return total[self.data.aliases.kept] if self.data.aliases else total


@dataclass(frozen=True)
class Effect:
    """One population against another."""

    before: Population
    after: Population

    def conditional(self, beta: FloatArray | None = None) -> Estimand:
        """The rows' mean log odds ratio, by default under the fitted coefficients.

        Without interactions or curves, it is the exposure's own coefficient.
        """
        beta = self.before.beta if beta is None else beta
        return self.after.mean_log_odds(beta) - self.before.mean_log_odds(beta)

    def marginal(self, measure: str) -> Estimand:
        """One of `SCALES`; a ratio as its logarithm."""
        return self.after.on_scale(measure) - self.before.on_scale(measure)

    @property
    def by_row(self) -> tuple[FloatArray, FloatArray]:
        """The log odds before and after, and each row's share of the trials."""
        return np.array([self.before.log_odds, self.after.log_odds]), self.before.data.weights


def _risk_curve(fixed: FloatArray, variance: float) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The marginal risk at each of `fixed` and its first two derivatives, from parabolas.

    Many rows share the parabolas of one fine table.
    """
    if not variance:
        risk = expit(fixed)
        slope = risk * (1 - risk)
        return risk, slope, slope * (1 - 2 * risk)
    tabulated = len(fixed) > 0 and len(fixed) > np.ptp(fixed) / _GRID_STEP / 3
    if tabulated:
        lowest = fixed.min()
        nearest = ((fixed - lowest) / _GRID_STEP + 0.5).astype(int)
        table = marginal_risk(lowest + _GRID_STEP * np.arange(-1, nearest.max() + 2), variance)
        before, at, after = table[:-2], table[1:-1], table[2:]
    else:
        before, at, after = marginal_risk(fixed + _GRID_STEP * np.array([[-1], [0], [1]]), variance)
    slope, bend = (after - before) / (2 * _GRID_STEP), (after - 2 * at + before) / _GRID_STEP**2
    if not tabulated:
        return at, slope, bend
    at, slope, bend = at.take(nearest), slope.take(nearest), bend.take(nearest)
    off = fixed - lowest - _GRID_STEP * nearest
    return at + off * (slope + off * bend / 2), slope + off * bend, bend

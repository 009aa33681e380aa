"""The likelihood with no random intercept: ordinary logistic regression."""

import numpy as np

from hetbias.arrays import BoolArray, FloatArray
from hetbias.estimation.batching import CACHE
from hetbias.estimation.integrand import Evaluation
from hetbias.estimation.sample import Cells


class Logistic:
    def __init__(self, cells: Cells) -> None:
        self.cells = cells

    def start(self) -> FloatArray:
        """Weighted least squares on the empirical log odds."""
        cells = self.cells
        trials = cells.trials[:, None]
        overall = (cells.events.sum(axis=0) + 0.5) / (trials.sum() + 1)
        risk = (cells.events + overall) / (trials + 1)
        target = np.log(risk / (1 - risk)) - cells.offset[:, None]
        weighted = cells.x.T * cells.trials
        return np.linalg.solve(weighted @ cells.x, weighted @ target)

    def evaluate(self, beta: FloatArray, active: BoolArray) -> Evaluation:
        cells, total = self.cells, Evaluation.zeros(*beta.shape)
        slab = max(CACHE // beta.size, 256)
        for start in range(0, len(cells.x), slab):
            rows = slice(start, start + slab)
            x, events, trials = cells.x[rows], cells.events[rows].T, cells.trials[rows]
            log_odds = beta.T @ x.T + cells.offset[rows]
            small_odds = np.exp(-np.abs(log_odds))
            likelier = 1 / (1 + small_odds)
            risk = np.where(log_odds > 0, likelier, small_odds * likelier)
            log_spared = np.log(likelier) - np.maximum(log_odds, 0)
            variance = trials * small_odds * likelier**2
            total.loglik[:] += (events * log_odds + trials * log_spared).sum(axis=1)
            total.gradient[:] += ((events - trials * risk) @ x).T
            total.hessian[:] -= (np.multiply(variance[:, None], x.T, order="C") @ x).T
        return total

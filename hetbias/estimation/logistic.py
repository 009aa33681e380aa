"""The likelihood with no random intercept: ordinary logistic regression."""

import numpy as np

from hetbias.arrays import BoolArray, FloatArray
from hetbias.estimation.batching import CACHE
from hetbias.estimation.derivatives import Evaluation
from hetbias.estimation.integrand import bounded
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
            log_odds = bounded(beta.T @ x.T + cells.offset[rows])
            odds = np.exp(log_odds)
            spared = 1 / (1 + odds)
            expected = odds * spared * trials
            total.loglik[:] += (events * log_odds + trials * np.log(spared)).sum(axis=1)
            total.gradient[:] += ((events - expected) @ x).T
            total.hessian[:] -= (np.multiply((expected * spared)[:, None], x.T, order="C") @ x).T
        return total

"""The likelihood with no random intercept: ordinary logistic regression."""

import numpy as np

from hetbias.arrays import CACHE, BoolArray, FloatArray, logit, slices
from hetbias.estimation.derivatives import Evaluation
from hetbias.estimation.integrand import bounded
from hetbias.estimation.sample import Cells


class Logistic:
    def __init__(self, cells: Cells) -> None:
        self.cells = cells

    def start(self) -> FloatArray:
        """Weighted least squares on the empirical log odds."""
        cells, terms = self.cells, self.cells.x.shape[1]
        overall = (cells.events.sum(axis=0) + 0.5) / (cells.trials.sum(axis=0) + 1)
        gram, moment = np.zeros((terms, terms)), np.zeros((terms, len(overall)))
        for rows in self._slabs(moment.size):
            events, trials = cells.events[rows] + overall, cells.trials[rows]
            target = np.log(events / (trials + 1 - events))
            # The added trial pulls a small cell towards the overall risk; this pushes it back.
            target += (target - logit(overall)) * (4 * overall * (1 - overall) / trials)
            target -= cells.offset[rows, None]
            weighted = cells.x[rows].T * trials.mean(axis=1)
            gram += weighted @ cells.x[rows]
            moment += weighted @ target
        return np.asarray(np.linalg.solve(gram, moment), dtype=float)

    def evaluate(self, theta: FloatArray, active: BoolArray, *, hessian: bool) -> Evaluation:
        cells, total = self.cells, Evaluation.zeros(*theta.shape)
        for rows in self._slabs(theta.size):
            x, events, trials = cells.x[rows], cells.events[rows].T, cells.trials[rows].T
            log_odds = bounded(theta.T @ x.T + cells.offset[rows])
            odds = np.exp(log_odds)
            no_event = 1 / (1 + odds)
            expected = odds * no_event * trials
            total.loglik[:] += np.vecdot(events, log_odds) + np.vecdot(trials, np.log(no_event))
            total.gradient[:] += ((events - expected) @ x).T
            if hessian:
                weighted = np.multiply((expected * no_event)[:, None], x.T, order="C")
                total.hessian[:] -= (weighted @ x).T
        return total

    def _slabs(self, width: int) -> list[slice]:
        return slices(len(self.cells.x), max(CACHE // width, 256))

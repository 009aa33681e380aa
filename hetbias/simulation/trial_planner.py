"""Simulating one trial at several numbers of clusters, and the search for the number it needs."""

import math
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import starmap
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hetbias import checks
from hetbias.arrays import FloatArray
from hetbias.estimation import INFERENCES
from hetbias.simulation.batches import WORTH_WORKERS, batches, fit_batch, work
from hetbias.simulation.design import Design, trial_design
from hetbias.simulation.measures import proportion
from hetbias.simulation.models import COLUMNS, MODELS
from hetbias.simulation.planning import MAX_SEED
from hetbias.theory.trials import FEWEST_IN_AN_ARM, MAX_CLUSTERS, Trial, signal_for

_MAX_WORK = 200_000_000  # clusters × replicates, which take a few minutes
_MAX_ROWS = 200
_LONGEST_RATIO = 5  # so that 1:1 to 4:1 and 3:2 are met exactly
_CURVE = 0.5, 0.75, 1, 1.25, 1.5  # multiples of the clusters needed
_SPENT = 2  # clusters that a t test needs beyond a z test; it only guides the search
_MODEL = MODELS["level2"]


@dataclass(frozen=True)
class Planner:
    """One trial and its test, at any number of clusters. Nothing is simulated twice."""

    trial: Trial
    alpha: float
    inference: str
    reps: int
    seed: int
    may_use_workers: bool = True
    """A browser has none."""
    _simulated: dict[Design, FloatArray] = field(default_factory=dict, repr=False)

    @classmethod
    def checked(cls, trial: Trial, alpha: float, inference: str, reps: int, seed: int) -> "Planner":
        return cls(
            trial,
            checks.number("alpha", checks.risk("alpha", alpha), 1e-6, 0.5),
            checks.choice("inference", inference, INFERENCES),
            checks.count("reps", reps, 1, 1_000_000),
            checks.count("seed", seed, 0, MAX_SEED),
        )

    def rows(self, clusters: ArrayLike) -> list[dict[str, float]]:
        """The rows of `power`, without pandas."""
        wanted = "a number, or a list like 8,12,16"
        listed = checks.finite_numbers("clusters", clusters, wanted).ravel()
        if not 1 <= len(listed) <= _MAX_ROWS:
            raise checks.InputError(f"clusters must list 1 to {_MAX_ROWS} numbers.", "clusters")
        counts = [self.trial.checked(count) for count in listed]
        self._check_work(sum(counts))
        self._simulate(
            [trial_design(trial, n) for n in counts for trial in (self.trial, self._null)]
        )
        return [self._row(count) for count in counts]

    def needed(self, target: float) -> int:
        """Narrow the gap between too few clusters and enough, guessing as the formula would."""
        target = self._checked_target(target)
        too_few, most = self.fewest - self.step, MAX_CLUSTERS // self.step * self.step
        enough, guess = most + self.step, self.trial.formula_clusters(target, self.alpha) + _SPENT
        while enough - too_few > self.step:
            clusters = min(max(self.rounded_up(guess), too_few + self.step), enough - self.step)
            self._check_work(clusters)
            found, mcse = self._rejected(self.trial, clusters)
            if target <= found < target + mcse:
                return clusters
            too_few, enough = (too_few, clusters) if found >= target else (clusters, enough)
            # The signal grows as the root of the clusters. The aim is the middle of that window.
            growth = (self._signal(target + mcse / 2) / self._signal(found)) ** 2
            guess = _SPENT + (clusters - _SPENT) * np.clip(growth, 1 / 4, 4)
        if enough > most:
            raise self._out_of_reach(target, f"{most:,} give {found:.0%}")
        return enough

    def around(self, needed: int) -> list[int]:
        """Numbers of clusters for a curve through the `needed` one."""
        counts = {round(share * needed / self.step) * self.step for share in _CURVE}
        return sorted(count for count in counts if self.fewest <= count <= MAX_CLUSTERS)

    def rounded_up(self, clusters: float) -> int:
        return self.step * math.ceil(clusters / self.step)

    @property
    def step(self) -> int:
        """The fewest clusters that divide exactly between the arms, if their ratio is simple."""
        ratio = Fraction(self.trial.share).limit_denominator(_LONGEST_RATIO)
        return ratio.denominator if abs(ratio - self.trial.share) < 0.005 else 1

    @property
    def fewest(self) -> int:
        """The first step at which each arm has enough clusters, or failing that the last."""
        counts = range(self.step, MAX_CLUSTERS + 1, self.step)
        possible = (n for n in counts if self.trial.smaller_arm(n) >= FEWEST_IN_AN_ARM)
        return next(possible, counts[-1])

    @property
    def _null(self) -> Trial:
        return replace(self.trial, risk1=self.trial.risk0)

    def _row(self, clusters: int) -> dict[str, float]:
        trial = self.trial
        found, found_mcse = self._rejected(trial, clusters)
        false, false_mcse = self._rejected(self._null, clusters)
        return {
            "clusters": clusters,
            "power": found,
            "power_mcse": found_mcse,
            "false_positive": false,
            "false_positive_mcse": false_mcse,
            "formula": trial.formula_power(clusters, self.alpha),
            "failed": float(np.isnan(self._p_values(trial, clusters)).mean()),
            "treated": trial.treated(clusters),
        } | trial.implied()

    def _rejected(self, trial: Trial, clusters: int) -> tuple[float, float]:
        """The share of replicates that are significant, and its Monte Carlo error."""
        return proportion(self._p_values(trial, clusters) < self.alpha)

    def _p_values(self, trial: Trial, clusters: int) -> FloatArray:
        """For the treatment, in each replicate; NaN where the fit failed."""
        design = trial_design(trial, clusters)
        self._simulate([design])
        return self._simulated[design]

    def _simulate(self, designs: list[Design]) -> None:
        new = [design for design in dict.fromkeys(designs) if design not in self._simulated]
        if not new:
            return
        calls = [
            (design, batch, self.seed, self.inference, self.reps)
            for design in new
            for batch in batches(design, self.reps)
        ]
        # A search takes many short steps, so the work already done counts towards using workers.
        so_far = sum(work(design, [_MODEL], self.reps) for design in [*self._simulated, *new])
        is_shared = self.may_use_workers and so_far >= WORTH_WORKERS
        found = _on_workers(calls, so_far) if is_shared else dict(starmap(_tested, calls))
        for design in new:
            in_order = [found[design, batch] for batch in batches(design, self.reps)]
            self._simulated[design] = np.concatenate(in_order)[: self.reps]

    def _signal(self, power: float) -> float:
        """Finite and above zero even for a simulated power of 0 or 1."""
        return signal_for(min(max(power, self.alpha), 0.9999), self.alpha)

    def _checked_target(self, value: float) -> float:
        target = checks.risk("power", value)
        if not self.alpha < target <= 0.999:
            raise checks.InputError(
                f"power must be above alpha, {self.alpha:g}, and at most 0.999.", "power"
            )
        if self.trial.risk0 == self.trial.risk1:
            raise checks.InputError(
                "risk0 and risk1 are equal, so no number of clusters can find an effect.", "risk1"
            )
        # The formula can ask too much of unequal clusters, but never by this far of equal ones.
        at_least = self.trial.with_equal_sizes().formula_clusters(target, self.alpha)
        if at_least > 2 * MAX_CLUSTERS:
            raise self._out_of_reach(target, f"the formula asks for {at_least:,.0f} equal ones")
        return target

    def _out_of_reach(self, target: float, evidence: str) -> checks.InputError:
        return checks.InputError(
            f"No number of clusters up to the limit of {MAX_CLUSTERS:,} gives {100 * target:g}% "
            f"power: {evidence}. The risks are too close, or the events too few, for clusters of "
            "this size and ICC.",
            "power",
        )

    def _check_work(self, clusters: int) -> None:
        if clusters * self.reps > _MAX_WORK:
            raise checks.InputError(
                f"clusters × reps is {clusters * self.reps:,}; the limit is {_MAX_WORK:,}.", "reps"
            )


def _tested(
    design: Design, batch: range, seed: int, inference: str, most: int
) -> tuple[tuple[Design, range], FloatArray]:
    """The treatment's p-values in a batch, with which batch that is."""
    results = fit_batch(design, [_MODEL], seed, batch, inference, most)[_MODEL.name]
    return (design, batch), results[COLUMNS.index("p_value"), :, 1]


def _on_workers(calls: list[Any], work: float) -> dict[tuple[Design, range], FloatArray]:
    # Imported here, since a browser has neither and a short plan needs only NumPy.
    from concurrent.futures.process import BrokenProcessPool

    from hetbias.simulation.spreading import spread

    try:
        return dict(spread(_tested, calls, work))
    except BrokenProcessPool:
        raise checks.RunError(
            "A worker was lost, perhaps for lack of memory. Try again, or set the environment "
            "variable LOKY_MAX_CPU_COUNT to use fewer."
        ) from None

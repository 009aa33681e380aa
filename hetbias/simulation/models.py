"""The models that a simulation can fit."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hetbias import checks
from hetbias.arrays import FloatArray, IntArray
from hetbias.estimation.inference import Inference, boundary_p_value
from hetbias.estimation.models import Fit, fit_logistic, fit_mixed
from hetbias.estimation.quadrature import Hermite
from hetbias.estimation.sample import Sample
from hetbias.simulation.design import Design
from hetbias.simulation.layouts import Layout
from hetbias.theory.shapes import SHAPES

STATUSES = ("ok", "boundary", "failed")
ESTIMANDS = ("conditional", "own")
COLUMNS = ("estimate", "se", "p_value", "status", "df")
"""The first axis of a model's results, which are (columns, replicates, terms)."""

Groups = tuple[str, ...]
"""Fields of `Layout`, outermost first."""


class Replicates:
    """Replicates that are fitted together, with the fits that their models share."""

    def __init__(self, layout: Layout, events: NDArray[Any]) -> None:
        self._layout = layout
        x, trials = np.vander(layout.x, 2, increasing=True), layout.trials.astype(float)
        self.logistic = fit_logistic(Sample(x, events, trials, np.zeros(len(x))))
        self._fits: dict[tuple[Groups, Hermite | None], Fit] = {((), None): self.logistic}

    def labels(self, groups: Groups) -> list[IntArray]:
        return [getattr(self._layout, name) for name in groups]

    def fit(self, groups: Groups, rule: Hermite | None = None) -> Fit:
        if (groups, rule) not in self._fits:
            self._fits[groups, rule] = fit_mixed(self.logistic, self.labels(groups), rule)
        return self._fits[groups, rule]


@dataclass(frozen=True)
class Model:
    """Maximum likelihood, with a random intercept for each of `groups`.

    Another method is a subclass with its own `analyse`.
    """

    name: str
    groups: Groups = ()
    hermite: int | None = None
    """Integrate with this many fixed Gauss–Hermite nodes instead of accurately."""
    correction: str | None = field(default=None, init=False)
    """What a saved study calls the subclass."""

    def __call__(self, replicates: Replicates, inference: str) -> FloatArray:
        """The results, as (columns, replicates, terms)."""
        errors = self.analyse(replicates, inference)
        fit, p_value = errors.fit, errors.p_value
        for row, name in enumerate(self.groups, start=errors.terms):
            without = replicates.fit(tuple(group for group in self.groups if group != name))
            p_value[row] = boundary_p_value(fit.loglik, without.loglik)
        status = np.where(fit.converged, fit.boundary, STATUSES.index("failed"))
        table = np.stack(np.broadcast_arrays(fit.estimate, errors.se, p_value, status, errors.df))
        # The estimator puts the outermost σ first; terms count levels from the innermost.
        terms = [0, 1, *range(len(p_value) - 1, 1, -1)]
        return table[:, terms].transpose(0, 2, 1)

    def analyse(self, replicates: Replicates, inference: str) -> Inference:
        fit = replicates.fit(self.groups, self.rule())
        return Inference(fit, replicates.logistic, replicates.labels(self.groups), inference)

    def rule(self) -> Hermite | None:
        return Hermite(self.hermite) if self.hermite else None

    def truth(self, design: Design, estimand: str = "conditional") -> dict[str, float]:
        """Each term with the value that it is judged against."""
        if estimand == "own" and not self.groups:
            return _marginal_truth(design)
        truth = {"alpha": design.alpha, "beta": design.beta}
        # Where the variance differs between arms, σ is judged against its average.
        scale = 1 + (design.variance_ratio - 1) * float(np.mean(design.share))
        one, two = scale * design.variance1, scale * design.variance2
        if len(self.groups) == 1:
            truth["sigma"] = (one + two) ** 0.5
        elif self.groups:
            truth |= {"sigma1": one**0.5, "sigma2": two**0.5}
        return truth

    def check(self, design: Design) -> None:
        """Refuse a design that cannot identify this model."""
        alone = np.max(design.individuals) == 1
        if "individual" in self.groups and design.repeats == 1:
            raise self._refusal("repeats of at least 2", "repeats")
        if "cluster" in self.groups and design.clusters == 1:
            raise self._refusal("at least 2 clusters", "clusters")
        if "cluster" in self.groups and alone and (len(self.groups) == 2 or design.repeats == 1):
            raise self._refusal("at least 2 individuals in a cluster", "individuals")

    def _refusal(self, need: str, field: str, lost: str = "σ is not identified") -> Exception:
        advice = "Change the design, or leave it out of models."
        return checks.InputError(f"The {self.name} model needs {need}, or {lost}. {advice}", field)


@dataclass(frozen=True)
class Robust(Model):
    """Ordinary logistic regression, with errors that are robust within clusters."""

    correction: str = field(default="robust", init=False)

    def analyse(self, replicates: Replicates, inference: str) -> Inference:
        logistic, clusters = replicates.logistic, replicates.labels(("cluster",))
        return Inference(logistic, logistic, clusters, inference, robust=True)

    def check(self, design: Design) -> None:
        if design.clusters == 1:
            raise self._refusal("at least 2 clusters", "clusters", "it has no standard errors")


@dataclass(frozen=True)
class Firth(Model):
    """With one binary covariate, Firth's penalty adds half a count to each cell of the table."""

    correction: str = field(default="firth", init=False)

    def analyse(self, replicates: Replicates, inference: str) -> Inference:
        sample = replicates.logistic.sample
        arms = np.array([1 - sample.x[:, 1], sample.x[:, 1]])
        events, trials = arms @ sample.events + 0.5, arms @ sample.trials + 1
        fit = fit_logistic(Sample(np.array([[1.0, 0], [1, 1]]), events, trials, np.zeros(2)))
        return Inference(fit, fit, [], inference)


@dataclass(frozen=True)
class Started(Model):
    """Fixed nodes, and a search that starts from the logistic fit and a given σ."""

    correction: str = field(default="started", init=False)
    start: float = 1

    def rule(self) -> Hermite | None:
        return Hermite(self.hermite, self.start) if self.hermite else None


MODELS = {
    model.name: model
    for model in [
        Model("logistic"),
        Model("level1", ("individual",)),
        Model("level2", ("cluster",)),
        Model("nested", ("cluster", "individual")),
        Robust("robust"),
        Firth("firth"),
    ]
}


def restored(saved: dict[str, Any]) -> Model:
    """A model from its fields, as a saved study lists them."""
    given: dict[str, Any] = saved | {"groups": tuple(saved["groups"])}
    kinds = {kind.correction: kind for kind in Model.__subclasses__()} | {None: Model}
    return kinds[given.pop("correction")](**given)


def _marginal_truth(design: Design) -> dict[str, float]:
    """The α and β of the arms' risks, averaged over both levels of heterogeneity."""
    total = design.variance1 + design.variance2
    shape = SHAPES[design.shape].summed(design.variance1 / (total or 1))
    unexposed, exposed = shape.marginal_log_odds(
        np.array([design.alpha, design.alpha + design.beta]),
        np.array([total, total * design.variance_ratio]),
    )
    return {"alpha": float(unexposed), "beta": float(exposed - unexposed)}

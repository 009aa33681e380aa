"""The models that a simulation can fit, and the fitting of one block."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hetbias import checks
from hetbias.arrays import FloatArray, IntArray
from hetbias.estimation.inference import Inference, boundary_p_value
from hetbias.estimation.models import Fit, fit_logistic, fit_mixed
from hetbias.estimation.quadrature import Hermite
from hetbias.estimation.sample import Sample
from hetbias.simulation.design import Design
from hetbias.simulation.drawing import draw

STATUSES = ("ok", "boundary", "failed")
COLUMNS = ("estimate", "se", "p_value", "status", "df")
"""The first axis of a model's results, which are (columns, replicates, terms)."""

Groups = tuple[str, ...]
"""Fields of `Layout`, outermost first."""


class Replicates:
    """One block of a design's replicates, with the fits that its models share."""

    def __init__(self, design: Design, seed: int, block: int) -> None:
        self._layout, events = draw(design, seed, block)
        x, trials = np.vander(self._layout.x, 2, increasing=True), self._layout.trials.astype(float)
        self.logistic = fit_logistic(Sample(x, events, trials, np.zeros(len(x))))
        self._fits: dict[tuple[Groups, int | None], Fit] = {((), None): self.logistic}

    def labels(self, groups: Groups) -> list[IntArray]:
        return [getattr(self._layout, name) for name in groups]

    def fit(self, groups: Groups, hermite: int | None = None) -> Fit:
        if (groups, hermite) not in self._fits:
            rule = Hermite(hermite) if hermite else None
            self._fits[groups, hermite] = fit_mixed(self.logistic, self.labels(groups), rule)
        return self._fits[groups, hermite]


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
        fit = replicates.fit(self.groups, self.hermite)
        return Inference(fit, replicates.logistic, replicates.labels(self.groups), inference)

    def truth(self, design: Design) -> dict[str, float]:
        """Each term with the value that it is judged against."""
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
    kinds = {model.correction: type(model) for model in MODELS.values()}
    return kinds[saved["correction"]](saved["name"], tuple(saved["groups"]), saved["hermite"])


def fit_block(
    design: Design, models: list[Model], seed: int, block: int, inference: str = "wald"
) -> dict[str, FloatArray]:
    """Draw one block and fit each model to all its replicates."""
    replicates = Replicates(design, seed, block)
    return {model.name: model(replicates, inference) for model in models}

"""The models that a simulation can fit, and the fitting of one block."""

from dataclasses import dataclass
from functools import cache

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


@dataclass(frozen=True)
class Model:
    name: str
    groups: tuple[str, ...] = ()
    """The fields of `Layout` that get a random intercept, outermost first."""
    hermite: int | None = None
    """Integrate with this many fixed Gauss–Hermite nodes instead of accurately."""
    correction: str | None = None
    """For a model with no groups: ``"robust"`` standard errors, or ``"firth"``'s penalty."""

    def truth(self, design: Design) -> dict[str, float]:
        """Each term with the value that it is judged against."""
        truth = {"alpha": design.alpha, "beta": design.beta}
        # Where the variance differs between arms, σ is judged against its average.
        scale = 1 + (design.variance_ratio - 1) * design.share
        one, two = scale * design.variance1, scale * design.variance2
        if len(self.groups) == 1:
            truth["sigma"] = (one + two) ** 0.5
        elif self.groups:
            truth |= {"sigma1": one**0.5, "sigma2": two**0.5}
        return truth

    def check(self, design: Design) -> None:
        """Refuse a design that cannot identify this model."""
        problem, alone = None, design.rows == design.clusters * design.repeats
        if "individual" in self.groups and design.repeats == 1:
            problem = "repeats of at least 2"
        elif ("cluster" in self.groups or self.correction == "robust") and design.clusters == 1:
            problem = "at least 2 clusters"
        elif "cluster" in self.groups and alone and (len(self.groups) == 2 or design.repeats == 1):
            problem = "at least 2 individuals in a cluster"
        if problem:
            lost = "σ is not identified" if self.groups else "it has no standard errors"
            raise checks.InputError(
                f"The {self.name} model needs {problem}, or {lost}. "
                "Change the design, or leave it out of models."
            )


MODELS = {
    model.name: model
    for model in [
        Model("logistic"),
        Model("level1", ("individual",)),
        Model("level2", ("cluster",)),
        Model("nested", ("cluster", "individual")),
        Model("robust", correction="robust"),
        Model("firth", correction="firth"),
    ]
}


def fit_block(
    design: Design, models: list[Model], seed: int, block: int, inference: str = "wald"
) -> dict[str, FloatArray]:
    """Draw one block and fit each model to all its replicates."""
    layout, ones = design.layout, np.ones(design.rows)
    x = np.column_stack([ones, layout.x])
    logistic = fit_logistic(Sample(x, draw(design, seed, block), ones, np.zeros(design.rows)))

    def labels(groups: tuple[str, ...]) -> list[IntArray]:
        return [getattr(layout, name) for name in groups]

    @cache
    def fit(groups: tuple[str, ...], hermite: int | None = None) -> Fit:
        if not groups:
            return logistic
        return fit_mixed(logistic, labels(groups), Hermite(hermite) if hermite else None)

    results = {}
    for model in models:
        full = (
            _firth(logistic.sample)
            if model.correction == "firth"
            else fit(model.groups, model.hermite)
        )
        robust = model.correction == "robust"
        errors = Inference(
            full, logistic, labels(("cluster",) if robust else model.groups), inference, robust
        )
        se, p_value = errors.se, errors.p_value
        for row, name in enumerate(model.groups, start=2):
            others = tuple(group for group in model.groups if group != name)
            p_value[row] = boundary_p_value(full.loglik, fit(others, None).loglik)
        status = np.where(full.converged, full.boundary, STATUSES.index("failed"))
        table = np.stack(np.broadcast_arrays(full.estimate, se, p_value, status, errors.df))
        # The estimator puts the outermost σ first; terms count levels from the innermost.
        terms = [0, 1, *range(len(se) - 1, 1, -1)]
        results[model.name] = table[:, terms].transpose(0, 2, 1)
    return results


def _firth(sample: Sample) -> Fit:
    """With one binary covariate, Firth's penalty adds half a count to each cell of the table."""
    arms = np.array([1 - sample.x[:, 1], sample.x[:, 1]])
    x = np.array([[1.0, 0], [1, 1]])
    return fit_logistic(Sample(x, arms @ sample.events + 0.5, arms.sum(axis=1) + 1, np.zeros(2)))

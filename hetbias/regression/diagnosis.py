"""Saying why a model cannot be fitted, in terms of the user's own columns."""

import numpy as np

from hetbias.checks import InputError, listing
from hetbias.estimation.crossing import look_crossed
from hetbias.estimation.models import Fit
from hetbias.inputs import grouping
from hetbias.inputs.dataset import Dataset

_LARGE_SIGMA = 4


def check_rank(data: Dataset) -> None:
    rows, terms = data.sample.x.shape
    if rows < terms:
        raise InputError(f"The model has {terms} terms and only {rows} rows.")
    triangle = data.sample.triangle
    length = np.linalg.norm(triangle, axis=0)
    for j in data.sample.dependent:
        shares = np.linalg.solve(triangle[:j, :j], triangle[:j, j]) * length[:j]
        others = [data.terms[i] for i in np.flatnonzero(np.abs(shares) > 1e-6 * length[j])]
        problem = f"is collinear with {listing(others)}" if others else "is 0 in every row used"
        raise InputError(f"{data.terms[j]} {problem}, so it cannot be estimated. Leave it out.")


def check_groups_remain(data: Dataset) -> None:
    """Refuse terms that give each group its own intercept, and so leave none to vary."""
    x = data.sample.x
    for level in (level for level in data.levels if level.count <= len(data.terms)):
        first = np.unique(level.codes, return_index=True)[1]
        if (x == x[first][level.codes]).all(axis=0).sum() >= level.count:
            raise InputError(
                f"The formula's terms already tell all {level.count} values of {level.name} "
                "apart, so its σ is not identified. Leave out a term, or that group."
            )


def check_nested(data: Dataset, logistic: Fit) -> None:
    """Refuse groups that were assumed to be nested, if they look crossed."""
    if data.parsed.intercepts.nesting == "stated" or not any(g.recurring for g in data.levels):
        return
    outer, inner = data.levels
    if look_crossed(logistic, inner.codes, *inner.parts):
        evidence = f"Each {inner.name} has much the same effect in every {outer.name}"
        raise grouping.crossed(evidence, outer.name, inner.name)


def separation(data: Dataset, logistic: Fit) -> InputError:
    """The error for a logistic fit that ran off to infinity."""
    sample, advice = data.sample, "so no finite odds ratio exists"
    events = np.asarray(sample.events[:, 0], dtype=float)
    for name in data.parsed.covariates:
        for level in data.categories(name) or []:
            rows = (data.frame[name] == level).to_numpy()
            if events[rows].sum() in (0, sample.trials[rows].sum()):
                return InputError(
                    f"{name} separates the outcome: it never varies where {name} is {level!r}, "
                    f"{advice}. Merge that level with another, or drop its rows."
                )
    had, had_not = sample.x[events > 0], sample.x[events < sample.trials]
    apart = (had.min(axis=0) >= had_not.max(axis=0)) | (had.max(axis=0) <= had_not.min(axis=0))
    guilty = apart & (np.ptp(sample.x, axis=0) > 0)
    if not guilty.any():  # a combination does it
        influence = np.abs(logistic.runaway_direction()) * sample.x.std(axis=0)
        guilty = influence > 0.05 * influence.max()
    names = listing(term for term, named in zip(data.terms, guilty, strict=True) if named)
    return InputError(f"The outcome is separated by {names}, {advice}. Drop or coarsen a term.")


def divergence(data: Dataset, mixed: Fit) -> InputError:
    """The error for a random-intercept fit that did not converge."""
    sigmas = mixed.last_sigmas()
    name = data.levels[sigmas.argmax()].name
    if sigmas.max() > _LARGE_SIGMA:
        return InputError(
            f"σ for {name} grows without limit: within each {name}, the "
            "outcome is constant or follows the covariates almost perfectly. No estimate exists."
        )
    return InputError(
        f"The likelihood has no single peak: these data do not identify σ for {name}. There may "
        "be too few groups with more than one observation."
    )

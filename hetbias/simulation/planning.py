"""Checking a study before any work starts."""

from collections.abc import Iterable

from hetbias import checks
from hetbias.estimation import INFERENCES
from hetbias.simulation.design import Design
from hetbias.simulation.models import MODELS, Model

MAX_REPS = 20_000_000
MAX_SEED = 2**53 - 1  # the largest that JSON readers and browsers keep exactly


def plan(
    designs: Design | Iterable[Design], models: str | Iterable[str | Model], reps: int, seed: int
) -> tuple[list[Design], list[Model], int, int]:
    """The arguments of `simulate`, cleaned. Raises InputError if they cannot be run."""
    listed = list(designs) if isinstance(designs, Iterable) else [designs]
    if not listed or not all(isinstance(design, Design) for design in listed):
        raise checks.InputError("designs must be a hetbias.Design, or a list of at least one.")
    named = models if isinstance(models, Iterable) and not isinstance(models, str) else [models]
    chosen = [
        m if isinstance(m, Model) else MODELS[checks.choice("model", m, MODELS)] for m in named
    ]
    if not chosen:
        raise checks.InputError(f"models is empty. Choose from: {', '.join(MODELS)}.")
    reps = checks.count("reps", reps, 1, MAX_REPS)
    if reps * len(listed) > MAX_REPS:
        raise checks.InputError(
            f"designs × reps is {reps * len(listed):,}; the limit is {MAX_REPS:,}."
        )
    for design in listed:
        for model in chosen:
            model.check(design)
    return listed, list(dict.fromkeys(chosen)), reps, checks.count("seed", seed, 0, MAX_SEED)


def check_study(
    designs: Design | Iterable[Design],
    models: str | Iterable[str],
    reps: int,
    seed: int,
    inference: str = "wald",
    term: str = "beta",
) -> None:
    """Raise InputError now if `simulate` would refuse these, or if no model has this `term`."""
    (first, *_), chosen, _, _ = plan(designs, models, reps, seed)
    checks.choice("inference", inference, INFERENCES)
    checks.choice("term", term, {name: 0 for model in chosen for name in model.truth(first)})

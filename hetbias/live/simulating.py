"""Simulating a batch at a time, with the random numbers and results of `simulate`."""

from collections.abc import Iterator, Sequence

from hetbias.checks import InputError
from hetbias.display.words import percent
from hetbias.live.fields import Range
from hetbias.simulation.batches import fit_in_turn
from hetbias.simulation.design import Design
from hetbias.simulation.measures import MOST_FAILURES, performance
from hetbias.simulation.models import MODELS

MAX_ROWS = 100_000
REPS = Range(1, 20_000, whole=True)

Measures = dict[tuple[str, str], dict[str, float]]
"""A row of `Study.summary`, by model and term."""


def check_size(observations: int, field: str) -> None:
    if observations > MAX_ROWS:
        raise InputError(
            f"A study here can have {MAX_ROWS:,} observations, and this one would have up to "
            f"{observations:,}. The package itself takes larger ones.",
            field,
        )


def so_far(
    designs: Sequence[Design], names: Sequence[str], reps: int, seed: int
) -> Iterator[tuple[list[Measures], int]]:
    """After each batch: the measures of the designs begun, and the replicates done in all."""
    models = [MODELS[name] for name in names]
    finished: list[Measures] = []
    for position, design in enumerate(designs):
        for results in fit_in_turn(design, models, seed, reps):
            measures = {
                (model.name, term): performance(results[model.name][..., i], true)
                for model in models
                for i, (term, true) in enumerate(model.truth(design).items())
                if term != "alpha"
            }
            yield [*finished, measures], position * reps + results[names[0]].shape[1]
        finished.append(measures)


def failures(measures: Sequence[Measures]) -> str:
    """A warning, if the fits that failed are too many to pass over."""
    worst = max(row["failed"] / row["reps"] for each in measures for row in each.values())
    if worst <= MOST_FAILURES:
        return ""
    return (
        f"Up to {percent(worst)} of a model's fits found no estimate, and are left out. That "
        "happens when a group has no events, or nobody's outcome varies. Try less extreme risks, "
        "or more people."
    )

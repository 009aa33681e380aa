"""Fitting a design's replicates, a few blocks at a time.

A fit's last digits depend on the others that are fitted beside it. So the design alone decides
which blocks go together, and a study fits a whole batch however little of it is wanted.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from hetbias.arrays import FloatArray
from hetbias.simulation.design import Design
from hetbias.simulation.drawing import BLOCK, block_size, draw
from hetbias.simulation.models import Model, Replicates

Results = dict[str, FloatArray]
"""Each model's, as (columns, replicates, terms)."""

WORTH_WORKERS = 80_000_000
"""`work` that takes over a second. Starting workers takes half of one."""

_TOGETHER = 4  # blocks of a small design; Python's own time is a third of one's


def batches(design: Design, reps: int) -> list[range]:
    """The blocks of each batch. The first is alone, so that a short study is quick."""
    blocks = math.ceil(reps / block_size(design))
    step = _TOGETHER if design.has_fixed_rows and block_size(design) == BLOCK else 1
    edges = sorted({1, *range(0, blocks + step, step)})
    return [range(start, stop) for start, stop in pairwise(edges) if start < blocks]


def work(design: Design, models: list[Model], reps: int) -> float:
    """Roughly how long these take, in the time that one row of a fixed layout takes in one fit."""
    fits = sum(1 + 20 * (len(model.groups) == 2) for model in models)
    # Rows merge into a few kinds of unit. Counts seldom do, and their clusters are often unequal.
    return reps * fits * (design.draws if design.has_fixed_rows else 3_000 + 6 * design.draws)


def fit_batch(
    design: Design,
    models: list[Model],
    seed: int,
    batch: range,
    inference: str,
    most: int | None = None,
) -> Results:
    """Draw these blocks, and fit each model to their replicates.

    Fitting only the first `most` is for a caller to whom the last digits do not matter.
    """
    (layout, *_), events = zip(*(draw(design, seed, block) for block in batch), strict=True)
    layout = replace(layout, trials=layout.trials[:, :most])
    replicates = Replicates(layout, np.hstack(events)[:, :most])
    return {model.name: model(replicates, inference) for model in models}


def fit_in_turn(design: Design, models: list[Model], seed: int, reps: int) -> Iterator[Results]:
    """After each batch, the results so far. This needs no workers, and so suits a browser."""
    fitted = []
    for batch in batches(design, reps):
        fitted.append(fit_batch(design, models, seed, batch, "wald"))
        yield {name: np.hstack([each[name] for each in fitted])[:, :reps] for name in fitted[0]}

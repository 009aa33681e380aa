"""The results of a simulation, as tidy frames."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from hetbias import checks
from hetbias.arrays import FloatArray
from hetbias.simulation.design import Design
from hetbias.simulation.drawing import block_size, draw
from hetbias.simulation.measures import performance
from hetbias.simulation.models import COLUMNS, STATUSES, Model


@dataclass(frozen=True, eq=False)
class Study:
    """Every fit of every replicate of some designs."""

    designs: list[Design]
    models: list[Model]
    reps: int
    seed: int
    inference: str
    results: dict[tuple[int, str], FloatArray] = field(repr=False)

    @classmethod
    def empty(
        cls, designs: list[Design], models: list[Model], reps: int, seed: int, inference: str
    ) -> "Study":
        results = {
            (i, model.name): np.empty((len(COLUMNS), reps, len(model.truth(design))))
            for i, design in enumerate(designs)
            for model in models
        }
        return cls(designs, models, reps, seed, inference, results)

    def blocks(self) -> dict[tuple[int, int], int]:
        """Each (position of the design, block) that the study needs, and its replicates."""
        return {
            (i, block): min(block_size(design), self.reps - start)
            for i, design in enumerate(self.designs)
            for block, start in enumerate(range(0, self.reps, block_size(design)))
        }

    def fill(self, position: int, block: int, results: Mapping[str, FloatArray]) -> None:
        size = block_size(self.designs[position])
        for model in self.models:
            target = self.results[position, model.name][:, block * size : (block + 1) * size]
            target[:] = results[model.name][:, : target.shape[1]]

    @cached_property
    def replicates(self) -> pd.DataFrame:
        """One row a design, replicate, model and term.

        `status` is ``ok``, ``boundary`` (a σ is estimated as zero) or ``failed`` (no estimate
        exists). `p_value` tests zero: by Wald for α and β, by the boundary test for a σ.
        """
        names = [(m.name, term) for m in self.models for term in m.truth(self.designs[0])]
        rows = self.reps * len(names)
        values = np.empty((len(COLUMNS), len(self.designs), self.reps, len(names)))
        for i in range(len(self.designs)):
            values[:, i] = np.concatenate([self.results[i, m.name] for m in self.models], axis=2)
        estimate, se, p_value, status, df = values.reshape(len(COLUMNS), -1)
        name = np.tile(np.arange(len(names)), len(self.designs) * self.reps)
        model, term = (
            pd.array(list(labels), dtype=str).take(name) for labels in zip(*names, strict=True)
        )
        return pd.DataFrame(
            {
                "design": np.repeat(np.arange(len(self.designs)), rows),
                "rep": np.tile(np.arange(rows) // len(names), len(self.designs)),
                "model": model,
                "term": term,
                "estimate": estimate,
                "se": se,
                "status": pd.array(list(STATUSES), dtype=str).take(status.astype(int)),
                "p_value": p_value,
                "df": df,
            },
            copy=False,
        )

    def summary(self, true: Mapping[str, float] | None = None) -> pd.DataFrame:
        """One row a design, model and term, over the fits that did not fail.

        The measures, each followed by its Monte Carlo error as ``*_mcse``, are the mean
        `estimate` and model `se`; `reject`, the share of 95% Wald intervals that miss `true`;
        `ratio`, the empirical `sd` over the mean `se`; `bias`; `coverage`; `power`, the share of
        p-values under 0.05; and `mse`. `reps`, `boundary` and `failed` count replicates.

        `true` judges some terms against other values, such as a marginal β.
        """
        return pd.DataFrame(
            {"design": i, **asdict(design), "model": model.name, "term": term}
            | performance(self.results[i, model.name][..., column], (true or {}).get(term, value))
            for i, design in enumerate(self.designs)
            for model in self.models
            for column, (term, value) in enumerate(model.truth(design).items())
        )

    def estimates(self, design: int, model: str, term: str) -> tuple[FloatArray, FloatArray]:
        """One term's estimate and standard error in every replicate, without building a frame."""
        (fitted,) = (each for each in self.models if each.name == model)
        column = list(fitted.truth(self.designs[design])).index(term)
        estimate, se = self.results[design, model][:2, :, column]
        return estimate, se

    def data(self, design: int = 0, rep: int = 0) -> pd.DataFrame:
        """One replicate's rows, drawn again: `y`, `x`, `individual` and `cluster`."""
        chosen = self.designs[checks.count("design", design, 0, len(self.designs) - 1)]
        block, column = divmod(checks.count("rep", rep, 0, self.reps - 1), block_size(chosen))
        y = draw(chosen, self.seed, block)[:, column]
        return pd.DataFrame({"y": y} | asdict(chosen.layout)).astype(int)

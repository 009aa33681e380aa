"""The values of a covariate that its marginal effect compares."""

import ast
from typing import Any

import pandas as pd

from hetbias.inputs.dataset import Dataset
from hetbias.inputs.expressions import columns_of

Settings = dict[str, dict[str, Any]]
"""Under each level's name, the values of the covariates that give it. The reference is first."""


def settings(data: Dataset, name: str) -> tuple[str, Settings]:
    """What is varied, and its levels. A quantity has none."""
    if steps := data.parsed.steps(name):
        return ", ".join(map(ast.unparse, steps)), _of_steps(data, name, steps)
    levels = data.categories(name)
    if levels is None:
        observed = data.frame[name].to_numpy()
        levels = [0, 1] if ((observed == 0) | (observed == 1)).all() else []
    return name, {str(level): {name: level} for level in levels}


def _of_steps(data: Dataset, name: str, steps: list[ast.AST]) -> Settings:
    """The model sees only which side of a threshold a row is on, so any row stands for its side."""
    states = pd.DataFrame({i: data.matrix.values_of(step) for i, step in enumerate(steps)})
    examples = states.drop_duplicates().sort_values(list(states))
    rows = {", ".join(map(str, state)): row for row, *state in examples.itertuples()}
    names = [column for step in steps for column in columns_of(step)]
    return {
        level: {column: data.frame[column].iloc[rows[level]] for column in names}
        for level in data.reference_first(name, list(rows))
    }

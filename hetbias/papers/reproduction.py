"""Every printed cell of both papers, recomputed."""

import pandas as pd

from hetbias.papers import paper1, paper2
from hetbias.simulation.runner import simulate


def reproduce(reps: int, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The cells of paper 1 and of paper 2, each with `printed`, `ours`, `mcse` and `verdict`."""
    rows = paper1.settings(2)
    first = [
        paper1.computed_cells(1, paper1.settings(1)),
        paper1.computed_cells(2, rows),
        paper1.simulated_cells(rows, simulate(paper1.designs(rows), "logistic", reps, seed)),
    ]
    second = [
        paper2.cells(simulate(paper2.designs(table), paper2.MODELS, reps, seed))
        for table in paper2.LAYOUTS
    ]
    printed = pd.concat(first).dropna(subset="printed")
    in_order = printed.groupby(["table", "p0", "p1", "variance"], sort=False).ngroup()
    return (
        printed.iloc[in_order.argsort(kind="stable")].reset_index(drop=True),
        pd.concat(second, ignore_index=True),
    )

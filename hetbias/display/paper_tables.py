"""The papers' cells, arranged as the papers arrange them."""

import pandas as pd
from numpy.typing import ArrayLike

from hetbias.display.tables import Cell, compared
from hetbias.display.words import number, plain
from hetbias.papers import paper1

KEY = "Our value is above and the printed one beneath; † marks a cell that differs."

_NAMES = {
    "delta1": "δ₁",
    "delta2": "δ₂",
    "delta3": "δ₃",
    "total": "Total",
    "exact": "Exact",
    "sim_bias": "Bias",
    "interval": "95% C.I.",
    "estimate": "Estimate",
    "se": "se",
    "ratio": "Ratio",
    "beta": "β",
    "sigma": "σ",
    "logistic": "Logistic",
    "level1": "Level 1",
    "level2": "Level 2",
}
_PAPER1_HEADINGS = {
    **{name: ("Series", _NAMES[name]) for name in ("delta1", "delta2", "delta3", "total")},
    "exact": ("Integral", "Exact"),
    "sim_bias": ("Simulation", "Bias"),
    "interval": ("Simulation", "95% C.I."),
    "reject": ("Simulation", "Rej%"),
    "enumerated_bias": ("Enumeration", "Bias"),
    "enumerated_reject": ("Enumeration", "Rej%"),
}


def paper1_layout(cells: pd.DataFrame, columns: list[str], by_variance: bool) -> pd.DataFrame:
    """A table of paper 1 with these `columns`: a row for each pair of risks, and each variance."""
    rows: dict[tuple[str, ...], dict[str, Cell]] = {}
    intervals = paper1.intervals(cells) if "interval" in columns else None
    for cell in cells.itertuples():
        stub = (_pair(cell.p0, cell.p1), plain(cell.variance))
        row = rows.setdefault(stub, {})
        row[cell.quantity] = compared(cell, 0 if cell.quantity == "reject" else 2, 1)
        if cell.quantity == "reject":
            row["enumerated_reject"] = Cell(number(cell.enumerated, 1))
        elif cell.quantity == "sim_bias" and intervals is not None:
            row["enumerated_bias"] = Cell(number(cell.enumerated, 3))
            ends = intervals.loc[cell.Index]
            row["interval"] = Cell(
                _interval(ends.lower, ends.upper, 3),
                _interval(ends.printed_lower, ends.printed_upper, 2),
            )
    table = pd.DataFrame(
        [[row[name] for name in columns] for row in rows.values()],
        pd.MultiIndex.from_tuples(rows, names=["p₀, p₁", "σ²"]),
        pd.MultiIndex.from_tuples(_PAPER1_HEADINGS[name] for name in columns),
    )
    return table if by_variance else table.droplevel("σ²")


def paper2_layout(cells: pd.DataFrame, predicted: ArrayLike) -> pd.DataFrame:
    """A table of paper 2. `predicted` is the limit of the logistic estimate, for each design."""
    rows: dict[tuple[str, str], dict[tuple[str, str], object]] = {}
    for cell in cells.itertuples():
        stub = (_pair(cell.variance1, cell.variance2), _NAMES.get(cell.quantity, "Reject %"))
        row = rows.setdefault(stub, {})
        row[_NAMES[cell.model], _NAMES[cell.term]] = compared(cell, 2 * (cell.quantity != "reject"))
    table = pd.DataFrame(
        list(rows.values()), pd.MultiIndex.from_tuples(rows, names=["σ₁², σ₂²", ""])
    )
    table.columns = pd.MultiIndex.from_tuples(table.columns)
    estimates = table.index[table.index.get_level_values(1) == "Estimate"]
    table.insert(0, ("Exact marginal", "β"), pd.Series(predicted, estimates).map(number))
    return table


def audit_layout(cells: pd.DataFrame, last_column: str) -> pd.DataFrame:
    """A row a cell, for either paper."""

    def row(cell: pd.Series) -> dict[str, str]:
        if "p0" in cell:
            where = {"p₀, p₁": _pair(cell.p0, cell.p1), "σ²": plain(cell.variance)}
            where["Cell"] = _NAMES.get(cell.quantity, "Rej%")
        else:
            name = _NAMES.get(cell.quantity, "Reject %")
            where = {"σ₁², σ₂²": _pair(cell.variance1, cell.variance2)}
            where["Cell"] = f"{_NAMES[cell.model]} {_NAMES[cell.term]}, {name}".replace(" ", "\xa0")
        decimals = 0 if cell.quantity == "reject" else 2
        return {
            "Table": str(cell.table),
            **where,
            "Printed": number(cell.printed, decimals),
            "Ours": number(cell.ours, decimals + 1),
            "MC error": number(cell.mcse, decimals + 2) if cell.mcse else "",
            last_column.capitalize(): cell[last_column],
        }

    table = pd.DataFrame([row(cell) for _, cell in cells.iterrows()])
    return table.loc[:, (table != "").any()]


def interval_layout(intervals: pd.DataFrame) -> pd.DataFrame:
    """A row for each of `paper1.intervals`, with remarks on the printed one."""
    return pd.DataFrame(
        {
            "p₀, p₁": _pair(row.p0, row.p1),
            "σ²": plain(row.variance),
            "Printed bias": number(row.printed),
            "Printed interval": _interval(row.printed_lower, row.printed_upper, 2),
            "Our interval": _interval(row.lower, row.upper, 3),
            "Exact": number(row.enumerated, 3),
            "Remarks": ", ".join(
                remark
                for remark, fine in [
                    ("off centre", row.centred),
                    ("wrong width", row.right_width),
                    ("misses", row.covers),
                ]
                if not fine
            ),
        }
        for row in intervals.itertuples()
    )


def _pair(first: float, second: float) -> str:
    return f"{plain(first)},\xa0{plain(second)}"


def _interval(lower: float, upper: float, decimals: int) -> str:
    return "" if pd.isna(lower) else f"{number(lower, decimals)}, {number(upper, decimals)}"

"""What the book's live panels compute. It runs in the reader's browser, so it needs NumPy alone.

Each panel takes its form's values as typed, and yields answers until the work is done. An answer
holds a table, charts, the raw numbers, and the Python that gives the same.
"""

import json
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import hetbias as hb
from hetbias import checks
from hetbias.display.bias import SCALE_HEADINGS, sensitivity_rows
from hetbias.display.words import number, ratio, strict_json
from hetbias.inputs.numerals import typed_list
from hetbias.simulation.drawing import block_size
from hetbias.simulation.measures import performance
from hetbias.simulation.models import fit_block
from hetbias.simulation.planning import plan
from hetbias.theory import scales
from hetbias.theory.sensitivity import OTHER, convert

MAX_ROWS = 100_000
MAX_REPS = 20_000

Answer = dict[str, Any]


def answers(panel: str, form: str) -> Iterator[str]:
    """Each answer as JSON. A bad value gives an `error`, and the `field` that it is about."""
    typed = json.loads(form)
    try:
        for answer in PANELS[panel](**{name: _read(text) for name, text in typed.items()}):
            yield strict_json(answer)
    except checks.InputError as error:
        field = error.field if error.field in typed else None
        yield json.dumps({"error": str(error), "field": field})


def curves(p0: Any, p1: Any, variance: Any) -> Iterator[Answer]:
    p0, p1 = checks.risk("p0", p0), checks.risk("p1", p1)
    variance = checks.number("variance", variance, 0, 100)
    b, arms = hb.bias(p0, p1, variance), hb.logit([p0, p1])
    t = np.linspace(-1, 1, 81) * max(6, 1 + np.abs(arms).max())
    variances = np.linspace(0, max(4, variance), 61)
    along = hb.bias(p0, p1, variances)
    people = np.sqrt(variance) * np.array([-1.6, -1, -0.5, 0.5, 1, 1.6])
    s_curves = [
        *(_line(t, hb.expit(t + effect), "sky", style="thin") for effect in people),
        _line(t, hb.expit(t), "blue", "The person with ε = 0"),
        _line(t, hb.marginal_risk(t, variance), "orange", "Their average", "dashed"),
        _line(arms, [p0, p1], "blue", style="dots"),
        _line(arms, [b.risk0, b.risk1], "orange", style="dots"),
    ]
    series = [
        _line(variances, along.exact, "blue", "Exact"),
        _line(variances, along.total, "orange", "Paper 1's series", "dashed"),
        _line([variance], [b.exact], "blue", style="dots"),
    ]
    edge = 1.6 * along.exact[-1] or 1
    yield {
        "table": [
            ["Conditional odds ratio", "Marginal odds ratio", "Exact bias", "Series"],
            [
                *map(ratio, np.exp([b.beta, b.marginal_beta])),
                number(b.exact, 3),
                number(b.total, 3),
            ],
        ],
        "charts": [
            _chart("Log odds before ε is added", "Risk", s_curves, [0, 1]),
            _chart("Variance σ²", "Bias", series, sorted([-0.1 * edge, edge])),
        ],
        "numbers": b.to_dict(),
        "python": _python(f"print(hb.bias({_arguments(p0=p0, p1=p1, variance=variance)}))"),
    }


def sensitivity(
    odds_ratio: Any, lower: Any, upper: Any, risk0: Any, given: Any, scale: Any, values: Any
) -> Iterator[Answer]:
    scale = checks.choice("scale", scale, scales.NAMES)
    checks.risk("risk0", risk0)
    settings = {"odds_ratio": odds_ratio, "risk0": risk0, "given": given}
    if lower is not None or upper is not None:
        estimate = checks.single("odds_ratio", checks.odds_ratios("odds_ratio", odds_ratio))
        checks.number("lower", lower, 1e-9, estimate)
        checks.number("upper", upper, estimate, 1e9)
        settings["interval"] = lower, upper
    checks.numbers("values", values, *scales.RANGES[scale])
    table = convert(**settings | {scale: values})
    other = OTHER[given]
    between: Any = np.linspace(table[scale].min(), table[scale].max(), 41)
    fine = convert(**settings | {scale: between})
    lines = [
        _line(fine[scale], fine[f"{other}_odds_ratio"], "blue", other.capitalize()),
        _line(table[scale], table[f"{other}_odds_ratio"], "blue", style="dots"),
        _line(fine[scale], fine[f"{given}_odds_ratio"], "orange", given.capitalize(), "dashed"),
    ]
    if "interval" in settings:
        lines += [
            _line(fine[scale], fine[f"{other}_{end}"], "sky", style="thin")
            for end in ("lower", "upper")
        ]
    yield {
        "table": sensitivity_rows(table, given),
        "charts": [_chart(SCALE_HEADINGS[scale], "Odds ratio", lines)],
        "numbers": table,
        "python": _python(f"print(hb.sensitivity({_arguments(**settings, **{scale: values})}))"),
    }


def design(reps: Any, seed: Any, **fields: Any) -> Iterator[Answer]:
    names = ["logistic", "level2", "level1"]
    reps = checks.count("reps", reps, 1, MAX_REPS)
    (chosen,), models, reps, seed = plan(hb.Design(**fields), names, reps, seed)
    if chosen.draws > MAX_ROWS:
        raise checks.InputError(
            f"clusters × individuals × repeats can be at most {MAX_ROWS:,} here.", "clusters"
        )
    code = _python(
        f"design = hb.Design({_arguments(**fields)})\n"
        f"print(hb.simulate(design, {_arguments(models=names, reps=reps, seed=seed)}).summary())"
    )
    blocks, size = [], block_size(chosen)
    for block in range(-(-reps // size)):
        blocks.append(fit_block(chosen, models, seed, block))
        columns = {}
        for model in models:
            results = np.concatenate([each[model.name] for each in blocks], axis=1)[:, :reps]
            for i, (term, true) in list(enumerate(model.truth(chosen).items()))[1:]:
                columns[f"{model.name} {term}"] = performance(results[..., i], true)
        done = min(len(blocks) * size, reps)
        yield {
            "table": _paper2_rows(columns),
            "numbers": columns,
            "python": code,
            "progress": [done, reps],
        }


PANELS: dict[str, Callable[..., Iterator[Answer]]] = {
    "curves": curves,
    "sensitivity": sensitivity,
    "design": design,
}


def _paper2_rows(columns: dict[str, dict[str, float]]) -> list[list[str]]:
    rows = [["", "Logistic β", "Level 2 β", "Level 2 σ", "Level 1 β", "Level 1 σ"]]
    for label, name in (
        ("Estimate", "estimate"),
        ("se", "se"),
        ("Reject %", "reject"),
        ("Ratio", "ratio"),
    ):
        scale, decimals = (100, 1) if name == "reject" else (1, 3)
        pairs = ([scale * c[name], scale * c[f"{name}_mcse"]] for c in columns.values())
        rows.append([label, *("\n±".join(number(v, decimals) for v in pair) for pair in pairs)])
    for label, name in ("At σ = 0", "boundary"), ("Failed", "failed"):
        rows.append([label, *(number(column[name], 0) for column in columns.values())])
    return rows


def _read(text: str) -> object:
    """Nothing, a number, a list of numbers, or failing that the text itself."""
    values = typed_list(text, r"[,;]?\s+|;")  # 0,5 may mean a half, so it is not a list
    if any(isinstance(value, str) for value in values):
        return text.strip()
    return values if len(values) > 1 else next(iter(values), None)


def _line(x: Any, y: Any, colour: str, label: str = "", style: str = "solid") -> Answer:
    return {"x": x, "y": y, "colour": colour, "label": label, "style": style}


def _chart(x_label: str, y_label: str, lines: list[Answer], y_range: Any = None) -> Answer:
    return {"xLabel": x_label, "yLabel": y_label, "lines": lines, "yRange": y_range}


def _arguments(**values: object) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in values.items())


def _python(lines: str) -> str:
    return f"import hetbias as hb\n\n{lines}"

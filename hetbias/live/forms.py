"""The forms of the live panels. `live.js` brings them to life, and `panels` does the sums."""

import json
from dataclasses import asdict, dataclass
from html import escape
from typing import Any

from hetbias.display.words import plain
from hetbias.live import panels
from hetbias.papers import paper2
from hetbias.simulation.design import EXPOSURES
from hetbias.theory import scales


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    value: str
    slider: tuple[float, float, float] | None = None
    """Its least value, greatest value and step."""
    options: tuple[str, ...] = ()


FIELDS = {
    "curves": [
        Field("p0", "Risk of the unexposed", "0.27", slider=(0.01, 0.99, 0.01)),
        Field("p1", "Risk of the exposed", "0.73", slider=(0.01, 0.99, 0.01)),
        Field("variance", "Unobserved variance", "1", slider=(0, 8, 0.05)),
    ],
    "sensitivity": [
        Field("odds_ratio", "Odds ratio", "1.8"),
        Field("lower", "Lower limit, if any", "1.2"),
        Field("upper", "Upper limit, if any", "2.7"),
        Field("risk0", "Baseline risk", "0.1"),
        Field("given", "Kind of odds ratio", "marginal", options=("marginal", "conditional")),
        Field("scale", "Heterogeneity scale", "variance", options=scales.NAMES),
        Field("values", "Amounts to try", "0 0.5 1 2 4"),
    ],
    "design": [
        Field("alpha", "Intercept", "-1"),
        Field("beta", "Log odds ratio", "2"),
        Field("clusters", "Clusters", "12"),
        Field("individuals", "People in each", "32"),
        Field("repeats", "Observations of each", "2"),
        Field("variance1", "Variance at level 1", "0.5"),
        Field("variance2", "Variance at level 2", "0.5"),
        Field("exposure", "Exposure by", "individual", options=tuple(EXPOSURES)),
        Field("reps", "Replicates", "200"),
        Field("seed", "Seed", "1"),
    ],
}
_BUTTONS = {"curves": "Start", "sensitivity": "Convert", "design": "Simulate"}
_WITHOUT_RUNTIME = (
    "This copy of the book was built without the panels' runtime. To add it, install Node.js, "
    "which provides npm, and build again with a network. The Python below gives the same results."
)


def first_answer(name: str) -> Any:
    """What a panel gives for the values that it starts with."""
    form = json.dumps({field.name: field.value for field in FIELDS[name]})
    return json.loads(list(panels.answers(name, form))[-1])


def opening(name: str, runnable: bool) -> str:
    """The form, and the start of the element in which the static figure stands."""
    fields = "".join(_field(name, field) for field in FIELDS[name])
    buttons = f'<button type="submit">{_BUTTONS[name]}</button>'
    if name == "design":
        fields = _presets() + fields
        buttons += '<button type="button" class="stop" disabled>Stop</button>'
        buttons += '<progress value="0" aria-label="Replicates done" hidden></progress>'
    status = "" if runnable else _WITHOUT_RUNTIME
    return (
        f'<div class="live" id="live-{name}" data-panel="{name}"{" data-runnable" * runnable}>'
        f'<form class="live-only" novalidate><fieldset disabled><div class="fields">{fields}</div>'
        f'<div class="actions">{buttons}</div></fieldset>'
        f'<p class="status" role="status">{status}</p><noscript>'
        "<p>This panel needs JavaScript. The figure shows its first answer.</p></noscript>"
        '</form><div class="results-area live-only"></div><div class="static">'
    )


def closing(name: str) -> str:
    code = escape(first_answer(name)["python"])
    return f'</div><p class="same">The same in Python:</p><pre class="python">{code}</pre></div>'


def _field(panel: str, field: Field) -> str:
    key = f"{panel}-{field.name}"
    shared = f'id="{key}" name="{field.name}" aria-describedby="{key}-error"'
    if field.options:
        options = (f"<option{' selected' * (o == field.value)}>{o}</option>" for o in field.options)
        control = f"<select {shared}>{''.join(options)}</select>"
    else:
        control = f'<input {shared} value="{field.value}" autocomplete="off" spellcheck="false">'
    if field.slider:
        limits = 'min="{}" max="{}" step="{}"'.format(*field.slider)
        name = f'aria-label="{field.label}, slider"'
        control += f'<input type="range" {limits} value="{field.value}" {name}>'
    return (
        f'<div class="field"><label for="{key}">{field.label} <code>{field.name}</code></label>'
        f'<div class="control">{control}</div>'
        f'<span class="problem" id="{key}-error" role="alert"></span></div>'
    )


def _presets() -> str:
    options = ['<option value="{}">Choose…</option>']
    for table in paper2.LAYOUTS:
        for d in paper2.designs(table):
            values = escape(json.dumps(asdict(d)))
            split = f"{plain(d.variance1)} and {plain(d.variance2)}"
            options.append(f'<option value="{values}">Table {table}: {split}</option>')
    return (
        '<div class="field"><label for="design-preset">A row of paper 2</label>'
        f'<div class="control"><select id="design-preset">{"".join(options)}</select></div></div>'
    )

"""What the live panels answer, without a browser."""

import json

import pytest

from hetbias.live import forms, panels


def answer(panel, **typed):
    form = {field.name: field.value for field in forms.FIELDS[panel]} | typed
    return json.loads(next(panels.answers(panel, json.dumps(form))))


@pytest.mark.parametrize(
    ("panel", "typed", "field"),
    [
        ("curves", {"p1": "p0"}, "p1"),
        ("curves", {"variance": ""}, "variance"),
        ("sensitivity", {"values": "0,5"}, "values"),
        ("sensitivity", {"scale": "icc"}, "values"),
        ("sensitivity", {"upper": "1.5"}, "upper"),
        ("sensitivity", {"given": "risk0"}, None),
        ("design", {"repeats": "1"}, "repeats"),
        ("design", {"clusters": "1"}, "clusters"),
        ("design", {"clusters": "5000"}, "clusters"),
        ("design", {"individuals": "5 6.5"}, "individuals"),
    ],
)
def test_an_error_stands_beside_the_field_at_fault(panel, typed, field):
    found = answer(panel, **typed)
    assert found["error"]
    assert found["field"] == field


@pytest.mark.parametrize("typed", ["0 0.5 2", "0, 0.5, 2", "0;0.5;2", " −0  5e-1; 2.0 "])
def test_a_list_may_be_typed_in_any_usual_way(typed):
    assert answer("sensitivity", values=typed)["numbers"]["variance"] == [0, 0.5, 2]

"""Stata, SPSS and SAS files, whose values are codes that may have labels."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from pytest import approx

import hetbias as hb


@pytest.fixture(params=["dta", "sav"])
def saved(request, tmp_path):
    def save(frame, **labels):
        path = tmp_path / f"data.{request.param}"
        getattr(pyreadstat, f"write_{request.param}")(frame, path, variable_value_labels=labels)
        return path

    return save


def test_a_fully_labelled_variable_is_a_category_in_the_order_of_its_codes(visits, saved):
    coded = visits.assign(school=visits.school.map({"Primary": 1, "None": 2, "Lycée": 3}))
    path = saved(coded, school={1: "Primary", 2: "None", 3: "Lycée", 9: "Refused"})
    found = hb.fit("y ~ school", path)
    assert list(found.params.index[1:]) == ["school[T.None]", "school[T.Lycée]"]
    risks = visits.groupby("school").y.transform("mean").to_numpy()
    for new in path, visits:
        assert found.predict(new).to_numpy() == approx(risks)


@pytest.mark.parametrize("labels", [{99: "Refused"}, {1: "Least", 10: "Most"}])
def test_a_number_with_a_few_labels_is_one_slope(visits, saved, labels):
    found = hb.fit("y ~ patient", saved(visits, patient=labels))
    pd.testing.assert_series_equal(found.params, hb.fit("y ~ patient", visits).params)


def test_missing_values_that_the_file_declares(visits, tmp_path):
    expected = hb.fit("y ~ patient", visits[7:]).params
    visits["patient"] = visits.patient.astype(object)
    visits.loc[:6, "patient"] = "a"
    labels, declared = {"patient": {"a": "Refused"}}, {"patient": ["a"]}
    options = {"variable_value_labels": labels, "missing_user_values": declared}
    pyreadstat.write_dta(visits, tmp_path / "a.dta", **options)
    visits["patient"] = visits.patient.replace("a", 98).astype(int)
    pyreadstat.write_sav(visits, tmp_path / "a.sav", missing_ranges={"patient": [98]})
    for name in "a.dta", "a.sav":
        pd.testing.assert_series_equal(hb.fit("y ~ patient", tmp_path / name).params, expected)


@pytest.mark.parametrize("code", [99, -1, 9])
def test_a_labelled_code_among_numbers_is_not_taken_for_one(visits, saved, code):
    visits["kids"] = (visits.patient % 9).mask(visits.index < 7, code)
    path = saved(visits, kids={code: "Refused"})
    with pytest.raises(hb.InputError, match=rf"labelled 'Refused'.*missing=\[{code}\]"):
        hb.fit("y ~ kids", path)
    for missing in code, "refused":
        found = hb.fit("y ~ kids", path, missing=missing)
        assert found.params.kids == approx(hb.fit("y ~ kids", visits[7:]).params.kids)


@pytest.mark.parametrize(
    ("codes", "labels", "event"),
    [
        ([0, 1], ["alive", "dead"], None),
        ([0, 1], ["alive", "dead"], "Dead"),
        ([1, 2], ["alive", "dead"], 2),
        ([2, 1], ["No", "Yes"], None),
    ],
)
def test_a_labelled_outcome(visits, saved, codes, labels, event):
    path = saved(visits.assign(y=np.take(codes, visits.y)), y=dict(zip(codes, labels, strict=True)))
    found = hb.fit("y ~ x", path, event=event)
    assert found.data.event == f"y = {labels[1]}"
    pd.testing.assert_series_equal(found.params, hb.fit("y ~ x", visits).params)


def test_groups_that_share_a_label_stay_apart(visits, saved):
    visits["practice"] = visits.index // 30
    names = dict(enumerate(["High Street", "HIGH STREET", "High Street", "Mill Lane"]))
    path = saved(visits, practice=names)
    found = hb.fit("y ~ x", path, "practice")
    assert found.llf == approx(hb.fit("y ~ x", visits, "practice").llf)
    assert list(found.group_effects().index[2:5]) == ["High Street (2)", "Mill Lane", "4"]
    own = found.predict(group_effects=True)
    pd.testing.assert_series_equal(found.predict(path, group_effects=True), own)


def test_a_sas_file():
    # From R: haven::write_sas(data.frame(arm = rep(c("new", "old"), each = 10),
    #   y = c(rep(1:0, c(7, 3)), rep(1:0, c(2, 7)), NA)), "arms.sas7bdat")
    found = hb.fit("y ~ arm", Path(__file__).with_name("arms.sas7bdat"))
    assert found.params["arm[T.old]"] == approx(np.log((2 / 7) / (7 / 3)))
    assert found.dropped == {"missing y": 1}

"""Counts, proportions and frequency tables give the fit of the rows that they stand for."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import hetbias as hb

NESTED = ["practice", "patient"]


def numbers(result):
    return np.r_[result.params, result.bse, result.sigma, result.llf]


@pytest.fixture
def rows(visits):
    return visits.assign(dose=visits.dose.round())


@pytest.fixture
def cells(rows):
    totals = rows.groupby(["practice", "x", "dose"]).y.agg(ev="sum", n="size").reset_index()
    return totals.assign(others=totals.n - totals.ev, share=totals.ev / totals.n)


@pytest.mark.parametrize(
    ("outcome", "trials"),
    [
        ("cbind(ev, others)", None),
        ("cbind(ev, n - ev)", None),
        ("cbind(`no. ill`, n - `no. ill`)", None),
        ("share", "n"),
        ("rounded", "n"),
        ("single", "n"),
        ("I(ev / n)", "n"),
        ("I(percent / 100)", "n"),
    ],
)
def test_counts_and_proportions(rows, cells, outcome, trials):
    cells = cells.assign(rounded=cells.share.round(2), single=cells.share.astype("float32"))
    cells = cells.assign(percent=(100 * cells.share).round(1), **{"no. ill": cells.ev})
    found = hb.fit(f"{outcome} ~ x + dose + (1 | practice)", cells, trials=trials)
    assert numbers(found) == approx(numbers(hb.fit("y ~ x + dose", rows, "practice")), abs=1e-5)


def test_a_missing_count_drops_its_row(cells):
    gaps = cells.assign(
        ev=cells.ev.mask(cells.index == 0), others=cells.others.mask(cells.index == 1)
    )
    found = hb.fit("cbind(ev, others) ~ .", gaps[["ev", "others", "x"]])
    assert found.dropped == {"missing cbind(ev, others)": 2}
    assert numbers(found) == approx(numbers(hb.fit("ev ~ x", cells[2:], trials="n")))


@pytest.mark.parametrize(
    ("y", "n", "message"),
    [
        ([0.25, 0.43], [4, 4], "Row 1: 0.43 of 4 trials is no whole number"),
        ([0.25, 0.43], [4, 1234], "Row 1: 0.43 of 1234 trials is too roughly rounded"),
        ([0.5, 3], [4, 4], "0.5 events in 4 trials"),
        ([0, 1, 0, 1], [40, 9, 31, 20], "frequency="),
        ([1, 2], [4, 2.5], "n is 2.5 in row 1.*survey"),
    ],
)
def test_what_is_neither_a_count_nor_a_proportion(y, n, message):
    with pytest.raises(hb.InputError, match=message):
        hb.fit("y ~ 1", {"y": y, "n": n}, trials="n")


def test_rare_counts_that_never_pass_one_are_counts():
    found = hb.fit("y ~ 1", {"y": [0, 1, 0, 0, 0, 1, 0], "n": range(11, 18)}, trials="n")
    assert hb.expit(found.params.Intercept) == approx(2 / 98)


@pytest.mark.parametrize("groups", [None, "practice", NESTED])
@pytest.mark.parametrize("terms", ["x + dose", "x * school", "scale(dose) + x", "bs(dose, df=4)"])
def test_a_frequency_table_is_its_rows(rows, terms, groups):
    rows.loc[:9, "dose"] = np.nan
    table = rows.value_counts(dropna=False).reset_index(name="n")
    never = table.head(1).assign(n=0, school="College", practice="P99", dose=50)
    found = hb.fit(f"y ~ {terms}", pd.concat([table, never]), groups, frequency="n")
    expected = hb.fit(f"y ~ {terms}", rows, groups)
    assert numbers(found) == approx(numbers(expected), abs=1e-5)
    assert (found.nobs, found.dropped) == (expected.nobs, expected.dropped)
    assert found.data.rows_read == 360
    pd.testing.assert_frame_equal(found.marginal_effects(), expected.marginal_effects(), atol=1e-5)


def test_a_frequency_table_is_not_expanded(hetbias, tmp_path):
    counts = np.array([9e9, 1e9, 8e9, 2e9])
    pd.DataFrame({"y": [0, 1, 0, 1], "x": [0, 0, 1, 1], "n": counts}).to_csv(tmp_path / "a.csv")
    output = hetbias("fit", tmp_path / "a.csv", "y ~ x", "--frequency", "n", "--json").stdout
    record = json.loads(output)
    assert record["nobs"] == counts.sum()
    assert record["params"]["x"] == approx(np.log(9 / 4))
    assert record["bse"]["x"] == approx(np.sqrt((1 / counts).sum()), rel=1e-4)


def test_frequencies_of_counts(cells):
    copies = cells.index % 3
    found = hb.fit("ev ~ x", cells, "practice", trials="n", frequency=copies)
    expected = hb.fit("ev ~ x", cells.loc[cells.index.repeat(copies)], "practice", trials="n")
    assert numbers(found) == approx(numbers(expected), abs=1e-5)


@pytest.mark.parametrize(
    ("term", "frequency", "message"),
    [
        ("x", 1.5, "sampling weights, use R's survey"),
        ("x", -1, "must be a count"),
        ("x", 0, "every frequency is 0"),
        ("I(dose - dose.mean())", 2, "would ignore their frequencies"),
        ("center(dose)", 10**6, "plain numbers"),
    ],
)
def test_frequencies_that_cannot_be_used(rows, term, frequency, message):
    with pytest.raises(hb.InputError, match=message):
        hb.fit(f"y ~ {term}", rows, frequency=frequency)


SITES = [("A", 3, 20), ("B", 5, 20), ("C", 9, 30), ("D", 2, 25)]


@pytest.mark.parametrize(
    ("position", "table"),
    [
        *((i, [*SITES[:i], ("Everywhere", 19, 95), *SITES[i:]]) for i in (0, 2, 4)),
        (4, [*SITES, ("Everywhere", 19, 95), ("Source: our audit", None, None)]),
        (2, [*SITES[:2], ("Total", 8, 40)]),
        (2, [*SITES[:2], ("North total", 8, 40), *SITES[2:], ("South total", 11, 55)]),
    ],
)
def test_a_total_row_is_not_taken_for_a_group(position, table):
    with pytest.raises(hb.InputError, match=f"Row {position} is the sum"):
        hb.fit("y ~ 1", pd.DataFrame(table, columns=["site", "y", "n"]), "site", trials="n")


def test_the_margins_of_a_frequency_table_are_not_taken_for_a_group(rows):
    table = pd.crosstab(rows.practice, rows.y, margins=True)[[0, 1]].stack().reset_index(name="n")
    with pytest.raises(hb.InputError, match="Row 24 is the sum"):
        hb.fit("y ~ 1", table, "practice", frequency="n")


def test_a_row_that_only_happens_to_add_up_those_above_is_kept():
    table = pd.DataFrame([*SITES[:2], ("E", 8, 40), *SITES[2:]], columns=["site", "y", "n"])
    assert hb.fit("y ~ 1", table, "site", trials="n").nobs == 5

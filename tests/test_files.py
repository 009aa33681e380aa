"""Files as people save them give the clean file's fit, or a message that names the cause."""

import json

import numpy as np
import pandas as pd
import pytest

import hetbias as hb
from hetbias.analysis.request import MAX_ROWS

FORMULA, NESTED = "y ~ x + dose + school", ["practice", "patient"]


def same_fit(path, visits, **options):
    found, clean = hb.fit(FORMULA, path, NESTED, **options), hb.fit(FORMULA, visits, NESTED)
    pd.testing.assert_series_equal(found.params, clean.params, atol=1e-7)
    assert (found.nobs, found.dropped) == (clean.nobs, clean.dropped)
    return found


SAVED = {
    "semicolons and decimal commas": lambda d: d.to_csv(sep=";", decimal=",", index=False).encode(),
    "quoted decimal commas": lambda d: d.to_csv(decimal=",", index=False).encode(),
    "tabs in UTF-16": lambda d: d.to_csv(sep="\t", index=False).encode("utf-16"),
    "spaces": lambda d: d.to_csv(sep=" ", index=False).encode(),
    "BOM and CRLF": lambda d: d.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig"),
    "Windows-1252": lambda d: d.to_csv(index=False).encode("cp1252"),
    "a title": lambda d: f"Visits: y by x, dose\n\nsep=;\n{d.to_csv(sep=';')}".encode(),
    "empty rows": lambda d: d.to_csv(index=False).replace("\n1,", "\n\n,,,,,\n1,").encode(),
    "stray spaces": lambda d: d.to_csv(index=False).replace(",", " , ").encode(),
    "trailing commas": lambda d: d.to_csv(index=False).replace("\n", ",,\n").encode(),
    "a shouted header": lambda d: d.rename(columns=str.upper).to_csv(index=False).encode(),
    "a comma in the header": lambda d: (
        d.assign(**{"a, b": 1}).to_csv(sep=";", decimal=",").encode()
    ),
    "notes in quotes": lambda d: d.assign(note='a "b",\nc; d').to_csv(index=False).encode(),
    "R's row names": lambda d: d.to_csv(sep="\t", index_label=False).encode(),
    "true minus signs": lambda d: d.to_csv(index=False).replace("-", "−").encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_text_files(visits, tmp_path, form):
    (tmp_path / "data.csv").write_bytes(SAVED[form](visits))
    same_fit(tmp_path / "data.csv", visits)


def test_excel_and_stata(visits, tmp_path):
    with pd.ExcelWriter(tmp_path / "data.xlsx") as book:
        pd.DataFrame({"About": ["y is the outcome"]}).to_excel(book, sheet_name="Notes")
        visits.to_excel(book, sheet_name="Visits", startrow=3, startcol=1, index=False)
    same_fit(tmp_path / "data.xlsx", visits)
    visits.astype({"school": "category"}).to_stata(tmp_path / "data.dta", version=118)
    same_fit(tmp_path / "data.dta", visits)


def test_two_sheets_that_both_fit_need_a_choice(visits, tmp_path):
    with pd.ExcelWriter(tmp_path / "data.xlsx") as book:
        visits.head(50).to_excel(book, sheet_name="Pilot")
        visits.to_excel(book, sheet_name="Main")
    with pytest.raises(hb.InputError, match="--sheet"):
        hb.fit(FORMULA, tmp_path / "data.xlsx")
    same_fit(tmp_path / "data.xlsx", visits, sheet="Main")


@pytest.mark.parametrize(
    ("no", "yes"),
    [
        (["False"], ["TRUE"]),
        (["no", "No"], ["Yes", "yes", "YES"]),
        (["N"], ["Y"]),
        (["0.0"], ["1"]),
    ],
)
def test_spellings_of_the_outcome(visits, tmp_path, no, yes):
    labels = np.where(visits.y, np.resize(yes, 360), np.resize(no, 360))
    visits.assign(y=labels).to_csv(tmp_path / "data.csv")
    assert same_fit(tmp_path / "data.csv", visits).data.event.removeprefix("y = ").title() in {
        label.title() for label in yes
    }


def test_other_labels_need_an_event(visits):
    labelled = visits.assign(y=visits.y.map({0: "well", 1: "Ill"}))
    with pytest.raises(hb.InputError, match="'Ill', 'well'"):
        hb.fit(FORMULA, labelled)
    same_fit(labelled, visits, event="ill")
    same_fit(visits.assign(y=visits.y + 1), visits, event="2")


def test_blank_cells_drop_rows_only_for_the_columns_used(visits, tmp_path):
    typed = visits.astype(str).assign(unused="")
    typed.loc[[3, 4, 5, 6], "dose"] = ["", "NA", "n/a", "."]
    typed.loc[[6, 50], "patient"] = ""
    typed.loc[70, "y"] = ""
    typed.to_csv(tmp_path / "data.csv", index=False)
    found = hb.fit(FORMULA, tmp_path / "data.csv", NESTED)
    assert found.dropped == {"missing y": 1, "missing dose": 4, "missing patient": 2}
    assert "354 used, 6 dropped" in str(found.summary())
    assert "school[T.None]" in found.params
    assert found.llf == pytest.approx(
        hb.fit(FORMULA, visits.drop([3, 4, 5, 6, 50, 70]), NESTED).llf
    )


def test_ids_are_text(visits, tmp_path):
    ids = ["7", "007", "07", "7.0", *(str(10**19 + i) for i in range(8))]
    visits.assign(practice=np.repeat(ids, 30)).to_csv(tmp_path / "data.csv")
    assert list(same_fit(tmp_path / "data.csv", visits).group_effects().index) == ids


def test_words_that_differ_in_case_are_one_level_but_genotypes_are_not(visits):
    same_fit(
        visits.assign(school=visits.school.mask(visits.index < 40, visits.school.str.upper())),
        visits,
    )
    visits["gene"] = np.resize(["AA", "Aa", "aa"], 360)
    with pytest.raises(hb.InputError, match=r"C\(gene\)"):
        hb.fit("y ~ gene", visits)
    assert len(hb.fit("y ~ C(gene)", visits).params) == 3


def test_thousands_are_read_or_queried(visits, tmp_path):
    visits["dose"] = (visits.dose * 1000).round() + 5000
    visits.assign(dose=visits.dose.map("{:,.0f}".format)).to_csv(tmp_path / "us.csv")
    same_fit(tmp_path / "us.csv", visits)
    visits.assign(dose=(visits.dose / 1000).map("{:.3f}".format)).to_csv(
        tmp_path / "de.csv", sep=";"
    )
    with pytest.raises(hb.InputError, match="decimals or thousands"):
        hb.fit(FORMULA, tmp_path / "de.csv")
    same_fit(tmp_path / "de.csv", visits, decimal=",")


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("dose", "12 kg", "Column dose, row 302: '12 kg' is not a number"),
        ("dose", "1,5", "row 302: '1,5' does not use '.'"),
        ("y", "maybe", "must have two levels"),
        ("practice", "p00", "only in case"),
        ("practice", "1.23457E+19", "spreadsheet has rounded"),
    ],
)
def test_a_bad_cell_is_named(visits, tmp_path, suffix, column, cell, message):
    typed, path = visits.astype(object), tmp_path / f"data{suffix}"
    typed.loc[300, column] = cell
    (typed.to_csv if suffix == ".csv" else typed.to_excel)(path, index=False)
    with pytest.raises(hb.InputError, match=message):
        hb.fit(FORMULA, path, NESTED)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", None, "There is no file"),
        ("a.csv", b"", "is empty"),
        ("a.csv", b"id,age,y,x\n", "no rows"),
        ("a.csv", b"y,x\n1,2\n0,1,5\n", "Row 3 has 3 cells"),
        ("a.csv", b"y,x,x\n1,2,3\n", "2 columns are called 'x'"),
        ("a.csv", b'y,x\n1,"2\n0,1\n', "unclosed quote"),
        ("a.csv", bytes(range(256)), "is not text"),
        ("a.xlsx", b"y,x\n", "Cannot read"),
        ("a.dta", b"y,x\n", "Cannot read"),
    ],
)
def test_the_command_explains_a_bad_file(hetbias, tmp_path, name, content, message):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    result = hetbias("fit", tmp_path / name, "y ~ x")
    assert result.exit_code == 1
    assert message in result.stderr


def test_too_many_rows_are_refused(tmp_path):
    (tmp_path / "a.csv").write_bytes(b"y,x\n" + b"1,0\n" * (MAX_ROWS + 1_000))
    with pytest.raises(hb.InputError, match="5,000,000 rows"):
        hb.fit("y ~ x", tmp_path / "a.csv")


def test_the_command_gives_the_functions_answer(hetbias, visits, tmp_path):
    visits.to_csv(tmp_path / "data.csv")
    flags = "--group", "practice", "--group", "patient", "--json", "--plot", tmp_path / "groups.svg"
    record = json.loads(hetbias("fit", tmp_path / "data.csv", FORMULA, *flags).stdout)
    assert record["sigma"] == pytest.approx(hb.fit(FORMULA, visits, NESTED).sigma.to_dict())
    assert "<svg" in (tmp_path / "groups.svg").read_text()


def test_a_total_row_is_not_taken_for_a_group():
    counts = {"y": [3, 5, 9, 17], "n": [20, 20, 30, 70], "site": ["A", "B", "C", "Total"]}
    with pytest.raises(hb.InputError, match="Row 3 is the sum"):
        hb.fit("y ~ 1", counts, "site", trials="n")


def test_accents_typed_either_way_are_one_level(visits):
    same_fit(
        visits.assign(
            school=visits.school.mask(visits.index < 40, visits.school.str.normalize("NFD"))
        ),
        visits,
    )


@pytest.mark.parametrize("dtype", ["str", "string", "category", object])
def test_text_is_cleaned_whatever_its_dtype(visits, dtype):
    spaced = visits.assign(practice=visits.practice + np.resize(["", " "], 360))
    spaced.loc[:2, "school"] = "n/a"
    spaced.loc[3, "practice"] = ""
    found = hb.fit(FORMULA, spaced.astype({"practice": dtype, "school": dtype}), NESTED)
    assert found.llf == pytest.approx(hb.fit(FORMULA, visits[4:], NESTED).llf)


def test_a_categorical_keeps_its_order(visits):
    order = pd.Index(["3", "1", "2"], dtype=object)
    r = hb.fit("y ~ a", visits.assign(a=pd.Categorical(np.resize(order, 360), order)))
    assert list(r.params.index) == ["Intercept", "a[T.1]", "a[T.2]"]
    assert r.predict({"a": "2"})[0] == pytest.approx(r.predict()[2])


def test_codes_that_are_equal_as_numbers_stay_apart(visits, tmp_path):
    visits.assign(code=np.resize(["250.1", "250.10", "401"], 360)).to_csv(tmp_path / "a.csv")
    assert len(hb.fit("y ~ C(code)", tmp_path / "a.csv").params) == 3


def test_stray_quotes_do_not_swallow_rows(visits, tmp_path):
    lines = visits.assign(note="fine").to_csv(sep="\t", index=False).splitlines()
    lines[10], lines[200] = lines[10].replace("fine", '"tall'), lines[200] + '6"'
    (tmp_path / "a.tsv").write_text("\n".join(lines), encoding="utf-8")
    with pytest.raises(hb.InputError, match="unclosed quote in row 11"):
        hb.fit(FORMULA, tmp_path / "a.tsv")


def test_three_decimals_after_a_comma_are_not_taken_for_thousands(visits, tmp_path):
    visits["dose"] = (visits.dose.abs() + 1.001).round(3)
    visits.to_csv(tmp_path / "a.tsv", sep="\t", decimal=",")
    with pytest.raises(hb.InputError, match="decimals or thousands"):
        hb.fit(FORMULA, tmp_path / "a.tsv")
    visits.assign(unused=0.25).to_csv(tmp_path / "a.tsv", sep="\t", decimal=",")
    same_fit(tmp_path / "a.tsv", visits)


def test_ids_too_long_for_their_float_are_refused(visits):
    ids = (20_200_000 + visits.index // 9).astype("float32")
    with pytest.raises(hb.InputError, match="has lost digits"):
        hb.fit("y ~ x", visits.assign(id=ids), "id")

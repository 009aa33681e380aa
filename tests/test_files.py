"""Files as people save them give the clean file's fit, or a message that names the cause."""

import json
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyreadstat
import pytest

import hetbias as hb
from hetbias.inputs.wanted import MAX_ROWS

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
    "a heading on two lines": lambda d: (
        pd.concat([d.x.rename("a\nb"), d], axis=1).to_csv().encode()
    ),
    "R's row names": lambda d: d.to_csv(sep="\t", index_label=False).encode(),
    "R's row names and spaces": lambda d: d.to_csv(sep=" ", index_label=False).encode(),
    "aligned with spaces": lambda d: d.to_string(index=False).encode(),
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
    same_fit((tmp_path / "data.xlsx").rename(tmp_path / "misnamed.xls"), visits)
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
        ("dose", "#DIV/0!", "Column dose, row 302: '#DIV/0!' is a spreadsheet's error"),
        ("school", "#NAME?", "Column school, row 302: .* is a spreadsheet's error"),
        ("practice", "#REF!", "Column practice, row 302: '#REF!' is a spreadsheet's error"),
        ("patient", "#####", "Column patient, row 302: .* is a spreadsheet's error"),
        ("y", "#VALUE!", "Column y, row 302: .* is a spreadsheet's error"),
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
        ("a.csv", b"y,x\n" + b"1,2\n" * 500 + b"0,1,5\n", "Row 502 has 3 cells"),
        ("a.csv", b"y,x\n" + b"1,2\n" * 500 + b"0,1,5,6\n", "Row 502 has 4 cells"),
        ("a.txt", b"y  x  z\n1  2  3\n0     3\n", "Row 3 has 2 cells"),
        ("a.txt", b"y x z\n" + b"1 2 3\n" * 500 + b"0 3\n", "Row 502 has 2 cells"),
        ("a.csv", b'y,x\n1,"2\n' + b"1,2\n" * 50_000 + b'1,2"\n', "unclosed quote"),
        ("a.sav", b"y,x\n", "Cannot read"),
        ("a.csv", b"y,x,x\n1,2,3\n", "2 columns are called 'x'"),
        ("a.csv", b'y,x\n1,"2\n0,1\n', "unclosed quote"),
        ("a.csv", bytes(range(256)), "is not text"),
        ("a.xlsx", b"y,x\n", "Cannot read"),
        ("a.dta", b"y,x\n", "Cannot read"),
    ],
    ids=lambda value: str(value)[:30],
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


@pytest.mark.parametrize("separator", [" ", "\t"])
def test_blank_cells_do_not_shift_the_columns(visits, tmp_path, separator):
    visits.loc[[5, 300], "dose"] = visits.loc[[9, 310], "y"] = np.nan
    visits.to_csv(tmp_path / "a.txt", sep=separator, index=False)
    assert same_fit(tmp_path / "a.txt", visits).nobs == 356


@pytest.mark.parametrize(
    "encoding", ["UTF8", "UTF-8-SIG", "UTF-16LE", "utf_32", "Latin-1", "macroman", "IBM850"]
)
def test_any_encoding_that_python_knows(visits, tmp_path, encoding):
    visits.to_csv(tmp_path / "a.csv", index=False, encoding=encoding)
    found = same_fit(tmp_path / "a.csv", visits, encoding=encoding)
    assert found.summary().record["reference_levels"] == {"school": "Lycée"}


@pytest.mark.parametrize(
    ("encoding", "message"), [("UTF-9", "unknown encoding"), ("ascii", "ascii")]
)
def test_a_wrong_encoding_is_named(visits, tmp_path, encoding, message):
    visits.to_csv(tmp_path / "a.csv")
    with pytest.raises(hb.InputError, match=message):
        hb.fit(FORMULA, tmp_path / "a.csv", encoding=encoding)


def test_merged_cells_hold_their_value_in_every_row(visits, tmp_path):
    path = tmp_path / "a.xlsx"
    visits.set_index(["practice", "patient", "school", "x"]).to_excel(path, startrow=2, startcol=3)
    book = openpyxl.load_workbook(path)
    book.active["D1"] = "Visits"
    book.active.merge_cells("D1:I1")
    book.save(path)
    assert len(book.active.merged_cells.ranges) > 120
    same_fit(path, visits)


def test_what_an_opendocument_file_would_lose_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as file:
        file.writestr("content.xml", '<table:table-cell table:number-rows-spanned="3"/>')
    with pytest.raises(hb.InputError, match="merged rows"):
        hb.fit("y ~ x", tmp_path / "a.ods")


def test_a_stray_space_far_below_the_data_makes_no_rows(visits, tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        visits.to_excel(book, sheet_name="Visits", index=False)
        book.sheets["Visits"]["Z200000"] = " "
    same_fit(visits, visits)  # so that imports are not counted
    tracemalloc.start()
    same_fit(tmp_path / "a.xlsx", visits)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200_000 * 26  # under a byte a cell


def test_polars_frames(visits):
    frame = pl.DataFrame(visits.to_dict("list"))
    found = same_fit(frame, visits)
    same_fit(frame.lazy(), visits)
    assert found.predict(frame).to_numpy() == pytest.approx(found.predict().to_numpy())
    ordered = frame.cast({"school": pl.Enum(["Primary", "None", "Lycée"])})
    assert hb.fit("y ~ school", ordered).data.terms[1:] == ["school[T.None]", "school[T.Lycée]"]


def test_nulls_in_a_polars_frame(visits):
    typed = visits.assign(y=visits.y == 1, patient=visits.patient + 2**60).astype(object)
    for row, name in enumerate(typed):
        typed.loc[row, name] = None
    found = hb.fit(FORMULA, pl.DataFrame(typed.to_dict("list")), NESTED)
    assert found.llf == pytest.approx(hb.fit(FORMULA, visits[6:], NESTED).llf)


SAVERS = {
    "a.csv": lambda d, path: d.to_csv(path, index=False),
    "b.csv": lambda d, path: d.to_csv(path, sep=";", decimal=",", float_format="%.2f"),
    "a.xlsx": lambda d, path: d.to_excel(path),
    "a.dta": lambda d, path: d.to_stata(path),
    "a.sav": pyreadstat.write_sav,
}


@pytest.mark.parametrize("name", [*SAVERS, "pandas", "polars"])
def test_codes_for_missing_values(visits, tmp_path, name):
    coded = visits.copy()
    cells = {
        "y": -99,
        "dose": -99,
        "x": -99,
        "patient": -99,
        "practice": "-99",
        "school": "Refused",
    }
    for row, (column, code) in enumerate(cells.items()):
        coded.loc[row, column] = code
    data = pl.DataFrame(coded.to_dict("list")) if name == "polars" else coded
    if name in SAVERS:
        SAVERS[name](coded, data := tmp_path / name)
    found = hb.fit(FORMULA, data, NESTED, missing=[-99, "refused"])
    assert found.dropped == {f"missing {column}": 1 for column in cells}
    assert found.llf == pytest.approx(hb.fit(FORMULA, visits[6:], NESTED).llf)
    assert np.flatnonzero(found.predict(data).isna()).tolist() == [1, 2, 5]


def test_the_command_takes_missing_codes(hetbias, visits, tmp_path):
    visits.loc[:2, "dose"] = [-99, -9.9, 999]
    visits.astype({"dose": "float32"}).to_stata(tmp_path / "a.dta")
    flags = "--missing", "-99", "--missing", "-9.9", "--missing", "999", "--json"
    record = json.loads(hetbias("fit", tmp_path / "a.dta", FORMULA, *flags).stdout)
    assert record["dropped"] == {"missing dose": 3}


@pytest.mark.parametrize(
    "bands",
    [
        ["0", "1", "2", "5+"],
        ["<18", "18-24", "25–64", "65+"],
        ["Under 5 years", "5 to 9 years", "10 to 14 years", "15 years or more"],
        ["$0-$9,999", "$10,000-$99,999", "$100,000+"],
        [f"{age}-{age + 4}" for age in range(0, 75, 5)],
    ],
)
def test_bands_are_categories_in_their_natural_order(visits, tmp_path, bands):
    visits["band"] = np.resize(bands[::-1], 360)
    visits.to_csv(tmp_path / "a.csv")
    found = hb.fit("y ~ band", tmp_path / "a.csv")
    assert list(found.params.index[1:]) == [f"band[T.{band}]" for band in bands[1:]]
    risks = visits.groupby("band").y.mean()
    assert found.predict({"band": bands[:2]}).tolist() == pytest.approx(risks[bands[:2]].tolist())


@pytest.mark.parametrize(
    "cells",
    [
        ["1", "2", "12 kg"],
        ["<0.5", "0.7", "1.2"],
        ["1", "2", "3", "1-3"],
        [*map(str, range(20)), "20+"],
    ],
)
def test_numbers_with_a_stray_word_are_not_bands(visits, cells):
    with pytest.raises(hb.InputError, match="is not a number"):
        hb.fit("y ~ z", visits.assign(z=np.resize(cells, 360)))

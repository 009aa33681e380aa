"""`hetbias run`, and parameter files."""

import subprocess
import sys

import nbformat
import pandas as pd
import pytest
from click.testing import CliRunner

import hetbias as hb
from hetbias.cli import main
from hetbias.publishing import catalogue, parameters, report

AIM = '<script>alert(1)</script> **{{ 1 + 1 }}** ``` "; raise SystemExit # $x$'


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run") / "my {study}"
    (folder / "tables").mkdir(parents=True)
    (folder / "tables/mine.csv").write_text("mine")
    values = {"aim": AIM, "clusters": "4,6", "individuals": "[[3, 9]]", "reps": "40", "seed": "010"}
    flags = [part for pair in values.items() for part in ("-p", *pair)]
    result = CliRunner().invoke(main, ["run", "own-study", *flags, "-o", str(folder)])
    assert result.exit_code == 0, result.output
    return folder


def test_a_run_gives_the_packages_numbers_and_leaves_the_users_files(first_run):
    grid = {"clusters": [4, 6], "individuals": [[3, 9]], "exposure": ["individual", "cluster"]}
    designs = hb.Design.grid(beta=0.7, repeats=3, variance1=0.5, variance2=0.5, **grid)
    expected = hb.simulate(
        designs, ["logistic", "robust", "level1", "nested"], reps=40, seed=10
    ).summary()
    found = pd.read_csv(first_run / "tables/performance.csv")
    assert found.bias.tolist() == pytest.approx(expected.query("term == 'beta'").bias.tolist())
    assert (first_run / "figures/zip.pdf").read_bytes().startswith(b"%PDF")
    assert (first_run / "tables/mine.csv").read_text() == "mine"


def test_the_report_stands_alone_and_the_users_words_stay_words(first_run, browser):
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.on("dialog", lambda dialog: pytest.fail("The aim ran as a script."))
    page.goto((first_run / "report.html").as_uri())
    page.wait_for_selector("mjx-container svg")
    assert page.inner_text("blockquote") == AIM
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 2
    assert len([url for url in requests if not url.startswith("data:")]) == 1


def test_the_record_reruns_to_the_same_numbers(first_run, hetbias, tmp_path):
    assert hetbias("run", "-f", first_run / "record.yml", "-o", tmp_path).exit_code == 0
    for file in "tables/performance.csv", "record.yml":
        assert (tmp_path / file).read_bytes() == (first_run / file).read_bytes()


def test_plain_papermill_reruns_the_notebook_and_its_prose_follows(first_run, tmp_path):
    command = [sys.executable, "-m", "papermill", "own-study.ipynb", tmp_path / "out.ipynb"]
    subprocess.run(
        [*command, "-p", "clusters", "8"], cwd=first_run, check=True, capture_output=True
    )
    outputs = [
        o
        for cell in nbformat.read(tmp_path / "out.ipynb", 4).cells
        for o in cell.get("outputs", [])
    ]
    prose = " ".join(output.get("data", {}).get("text/markdown", "") for output in outputs)
    assert "The study has 2 designs" in prose
    assert "over 40 replicates" in prose


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["shrinkage", "-p", "varience", 2], "Did you mean 'variance'"),
        (["shrinkge"], "Did you mean 'shrinkage'"),
        (["shrinkage", "-p", "p0", 0], "p0 must be"),
        (["shrinkage", "-p", "p1", 27], "p1 must be"),
        (["shrinkage", "-p", "variance", -1], "variance must be"),
        (["shrinkage", "-p", "variance", "nan"], "variance must be"),
        (["shrinkage", "-p", "variance", "1,2"], "variance must be one number"),
        (["series", "-p", "variance", "[1, 2"], "variance is not a list"),
        (["series", "-p", "variance", "[]"], "variance is an empty list"),
        (["paper2", "-p", "reps", 0], "reps must be"),
        (["paper2", "-p", "repeats", 1], "σ is not identified"),
        (["own-study", "-p", "term", "sigma3"], "Unknown term"),
        (["shrinkage", "-f", "absent.yml"], "absent.yml: No such file"),
    ],
)
def test_bad_parameters_stop_before_a_kernel_starts(
    hetbias, tmp_path, monkeypatch, arguments, message
):
    monkeypatch.setattr(report, "Kernels", None)
    result = hetbias("run", *arguments, "-o", tmp_path / "out")
    assert result.exit_code == 1
    assert message in result.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("notebook", catalogue.notebooks().values(), ids=lambda n: n.name)
def test_every_parameter_is_explained_and_checked(notebook):
    assert notebook.meanings.keys() == notebook.defaults.keys()
    for name in notebook.defaults.keys() - {"aim"}:
        for nonsense in "abc", float("nan"), [["a"]]:
            with pytest.raises(hb.InputError):
                notebook.check({name: nonsense})


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("0.5,1", [0.5, 1]),
        ("[0.5, 1e-3]", [0.5, 0.001]),
        ("(1, 2)", [1, 2]),
        ("10,000", 10_000),
        ("10_000", 10_000),
        ("1e4", 10_000),
        ("None", None),
        ("no", "no"),
    ],
)
def test_values_as_people_type_them(text, value):
    assert parameters.typed(catalogue.find("series").notebook, {"variance": text}) == {
        "variance": value
    }


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_parameter_files_from_windows(tmp_path, encoding):
    (tmp_path / "p.yml").write_text("# σ²\r\nvariance: 2\r\n", encoding=encoding)
    assert parameters.read_file(tmp_path / "p.yml") == {"variance": "2"}


@pytest.mark.parametrize(
    ("text", "message"),
    [("reps = 5", "name: value"), ("reps: 5\nreps: 6", "given twice"), ("a: [1", "not valid YAML")],
)
def test_bad_parameter_files(tmp_path, text, message):
    (tmp_path / "p.yml").write_text(text)
    with pytest.raises(hb.InputError, match=message):
        parameters.read_file(tmp_path / "p.yml")


def test_a_books_parameters_go_from_general_to_particular():
    given = {"reps": "300", "paper2": {"reps": "400"}, "paper2-table3": {"reps": "500"}}
    pages = {page.name: page.parameters for page in parameters.for_book(catalogue.pages(), given)}
    assert pages["shrinkage"] == {}
    assert [pages[name]["reps"] for name in ("report", "paper2-table1", "paper2-table3")] == [
        300,
        400,
        500,
    ]
    for wrong, message in [({"shrinkag": {}}, "'shrinkage'"), ({"rep": "1"}, "'reps'")]:
        with pytest.raises(hb.InputError, match=f"Did you mean {message}"):
            parameters.for_book(catalogue.pages(), wrong)


def test_listing_and_help(hetbias):
    assert all(name in hetbias("run").stdout for name in catalogue.notebooks())
    assert (
        "table = 2\n      which of the paper's" in hetbias("run", "paper2-table2", "--help").stdout
    )
    assert "--scheduler" in hetbias("run", "--help").stdout


def test_a_users_own_notebook_is_saved_with_the_parameters_that_it_ran_with(hetbias, tmp_path):
    new = nbformat.v4.new_code_cell
    cells = [new("size = 1", metadata={"tags": ["parameters"]}), new("print(2 * size)")]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    own = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
    nbformat.write(own, tmp_path / "own.ipynb")
    result = hetbias("run", tmp_path / "own.ipynb", "-p", "size", 21, "-o", tmp_path / "out")
    assert result.exit_code == 0, result.output
    saved = nbformat.read(tmp_path / "out/own.ipynb", 4).cells
    assert saved[-1].outputs[0].text == "42\n"
    assert "size = 21" in saved[-2].source

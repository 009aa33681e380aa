"""The examples run as a reader would run them, with nothing defined beforehand."""

import doctest
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[1]
MANUAL = ROOT / "book/manual"
VISITS = MANUAL / "visits.csv"
TOPICS = ["fit", "compare", "intervals", "bias", "power", "simulate", "notebooks"]
PAGES = [ROOT / "README.md", *(MANUAL / f"{topic}.md" for topic in TOPICS)]
COMMAND = re.compile(r"^ *hetbias ((?:bias|fit|compare|power) .*)", re.MULTILINE)


def blocks(page, language):
    text = page.read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)


def commands():
    """Those in the pages' sh blocks, and in the command's own help."""
    texts = [block for page in PAGES for block in blocks(page, "sh")]
    texts += [path.read_text(encoding="utf-8") for path in (ROOT / "hetbias/cli").glob("*.py")]
    return sorted({line for text in texts for line in COMMAND.findall(text)})


def docstrings():
    """Every docstring that has an example, with none of its module's names."""
    for path in sorted((ROOT / "hetbias").rglob("*.py")):
        if ">>> " in path.read_text(encoding="utf-8"):
            name = ".".join(path.relative_to(ROOT).with_suffix("").parts)
            found = doctest.DocTestFinder().find(import_module(name), globs={})
            yield from (docstring for docstring in found if docstring.examples)


@pytest.fixture
def beside_visits(tmp_path, monkeypatch):
    shutil.copy(VISITS, tmp_path)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("docstring", list(docstrings()), ids=lambda docstring: docstring.name)
def test_a_docstrings_example_runs_with_empty_globals(docstring):
    assert docstring.examples[0].source == "import hetbias as hb\n"
    assert doctest.DocTestRunner(verbose=False).run(docstring).failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_python_runs_in_order_in_a_fresh_interpreter(page, beside_visits):
    """A block that imports Dask needs a cluster, so it is left out."""
    code = [block for block in blocks(page, "python") if "from dask" not in block]
    assert code
    result = subprocess.run(
        [sys.executable, "-W", "error::RuntimeWarning", "-c", "\n".join(code)],
        env=os.environ | {"MPLBACKEND": "agg", "PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
        timeout=300,
    )
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("line", commands())
def test_a_command_runs(line, hetbias, beside_visits):
    result = hetbias(*shlex.split(line, comments=True))
    assert result.exit_code == 0, result.output


def test_the_example_data_are_what_their_script_writes(tmp_path):
    runpy.run_path(shutil.copy(MANUAL / "make_visits.py", tmp_path), run_name="__main__")
    assert (tmp_path / VISITS.name).read_text() == VISITS.read_text()


def test_the_manual_shows_the_first_rows_and_explains_every_column():
    page = MANUAL / "fit.md"
    (shown,) = blocks(page, "text")
    assert VISITS.read_text().startswith(shown)
    section = page.read_text(encoding="utf-8").split("## The example data")[1].split("\n## ")[0]
    assert set(re.findall(r"`(\w+)`", section)) == set(shown.splitlines()[0].split(","))


def test_the_coverage_under_unequal_variances_is_what_the_pages_code_gives():
    page, names = MANUAL / "intervals.md", {}
    (code,) = [block for block in blocks(page, "python") if "variance_ratio" in block]
    exec(f"import hetbias as hb\n{code}", names)
    section = page.read_text(encoding="utf-8").split("## Unequal variances")[1].split("\n## ")[0]
    shown = [float(cell) for cell in re.findall(r"(\d+\.\d)\** \|", section)]
    assert shown == pytest.approx((100 * names["rows"].coverage).tolist(), abs=0.11)


def test_the_speed_page_gives_the_benchmarks_results(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    page = import_module("page")
    text, results = page.PAGE.read_text(encoding="utf-8"), pd.read_csv(page.CSV)
    assert page.with_tables(text, results) == text
    assert page.with_tables(text, results.assign(seconds=2 * results.seconds)) != text

"""`hetbias run` on a notebook that a user wrote for Jupyter."""

from pathlib import Path

import nbformat
import pytest
import yaml
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_raw_cell

from hetbias.publishing import catalogue, report

PARAMETERS = """%matplotlib inline
!echo ran >> log.txt
import scales
file = Path("doses.csv")
factor: int = 2
half = factor / 2
logged = False
codes = ["01", "a,b"]
limits = {"low": 1}
shape = (2, 3)
skipped = []
"""
SHOW = "print(scales.UNIT * factor * int(file.read_text()), logged, codes, limits, shape, skipped)"
REST = "False ['01', 'a,b'] {'low': 1} (2, 3) []\n"


def tagged(source, tag):
    return new_code_cell(source, metadata={"tags": [tag]})


def save(path, *cells):
    Path(path).parent.mkdir(exist_ok=True)
    nbformat.write(new_notebook(cells=list(cells)), path)


def printed(path):
    return nbformat.read(path, 4).cells[-1].outputs[0].text


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = tmp_path / "Zoë's {project}"
    folder.mkdir()
    monkeypatch.chdir(folder)
    save(
        "code/mine.ipynb",
        new_code_cell("from pathlib import Path"),
        tagged(PARAMETERS, "parameters"),
        tagged("assert file.exists() and scales.UNIT", "checks"),
        new_code_cell(SHOW),
    )
    Path("code/scales.py").write_text("UNIT = 10")
    Path("doses.csv").write_text("7")
    return folder


def test_it_runs_once_from_the_current_folder_and_reruns_from_any(project, hetbias, monkeypatch):
    assert "factor = 2" in hetbias("run", "code/mine.ipynb", "--help").stdout
    result = hetbias("run", "code/mine.ipynb", "-p", "factor", 3, "-o", "first")
    assert result.exit_code == 0, result.output
    assert printed("first/mine.ipynb") == f"210 {REST}"
    assert Path("log.txt").read_text().split() == ["ran"]
    recorded = yaml.safe_load(Path("first/record.yml").read_bytes())["parameters"]
    assert list(recorded) == ["factor", "logged", "codes", "limits", "skipped"]
    monkeypatch.chdir(project.parent)
    project.rename("moved")
    Path("doses.csv").write_text("1000")
    assert hetbias("run", "-f", "moved/first/record.yml", "-o", "again").exit_code == 0
    assert printed("again/mine.ipynb") == f"210 {REST}"


def test_it_needs_no_parameters_cell_and_may_hold_what_jupyter_allows(project, hetbias):
    Path("code/my plan.png").write_bytes(b"picture")
    prose = "# Mine\n\n#### Deep\n\n![](my%20plan.png) ![](lost.png) [data](../doses.csv)"
    cells = new_markdown_cell(prose), new_raw_cell("raw"), new_code_cell("raise SystemExit(0)")
    save("code/plain.ipynb", new_code_cell("print('dose', open('doses.csv').read())"), *cells)
    result = hetbias("run", "code/plain.ipynb", "-o", "out")
    assert result.exit_code == 0, result.output
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert "dose 7" in page
    assert "data:image/png;base64,cGljdHVyZQ==" in page


def test_the_first_heading_is_the_title_and_later_ones_stay(project, hetbias):
    save("parts.ipynb", *map(new_markdown_cell, ["# First\n\nOne.", "# Second\n\nTwo."]))
    assert hetbias("run", "parts.ipynb", "-o", "out").exit_code == 0
    page = BeautifulSoup(Path("out/report.html").read_bytes(), "html.parser")
    assert page.title.string == "First"
    assert [heading.get_text() for heading in page.select("h1")] == ["First", "Second"]


def test_its_outputs_reach_the_report_and_its_text_stays_text(project, hetbias):
    words = "``` <script>alert(1)</script> **bold** [link](other.md)"
    sources = [
        f"import sys\nprint({words!r})\nprint('a warning', file=sys.stderr)",
        "%matplotlib inline\nimport matplotlib.pyplot as plt\nplt.plot([1, 2]);",
        "import pandas as pd\npd.DataFrame({'dose': ['<b>7</b>']})",
        "from IPython.display import Javascript, Markdown\nJavascript('alert(2)')",
        "Markdown('---\\n\\nSee [the *other* page](other.md).')",
        "from IPython.display import Math\nMath('x^2')",
        "sys.exit(0)",
    ]
    save("outputs.ipynb", *map(new_code_cell, sources))
    result = hetbias("run", "outputs.ipynb", "-o", "out")
    assert result.exit_code == 0, result.output
    page = BeautifulSoup(Path("out/report.html").read_bytes(), "html.parser")
    text, plot, frame, script, prose, formula, error = page.select(".cell_output")
    assert text.get_text().strip() == words
    assert plot.img["src"].startswith("data:image/png;base64,")
    assert frame.td.get_text() == "<b>7</b>"
    assert "Javascript object" in script.get_text()
    assert prose.hr
    assert prose.p.get_text() == "See the other page."
    assert formula.select(".math")
    assert "MathJax" in page.script.string
    assert "SystemExit: 0" in error.get_text()
    assert not page.select("article script, a")


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (new_code_cell("size = 1"), "has no parameters"),
        (tagged("size = = 1", "parameters"), "line 1"),
    ],
)
def test_parameters_that_cannot_be_set_are_explained(project, hetbias, monkeypatch, cell, message):
    monkeypatch.setattr(report, "Kernels", None)
    save("bad.ipynb", cell)
    result = hetbias("run", "bad.ipynb", "-p", "size", 2)
    assert result.exit_code == 1
    assert message in result.stderr


def test_stray_files_do_not_reach_the_books_notebooks(project, hetbias):
    Path("numpy.py").write_text("raise SystemExit('the wrong numpy')")
    Path("matplotlibrc").write_text("axes.facecolor: abcdef")
    result = hetbias("run", catalogue.SOURCES / "notebooks/shrinkage.md", "-o", "out")
    assert result.exit_code == 0, result.output
    figures = [path.read_text(encoding="utf-8") for path in Path("out").glob("figures/*.svg")]
    assert figures
    assert not any("#abcdef" in figure for figure in figures)

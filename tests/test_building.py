"""The build's promises, tried on a book of one small chapter."""

import re
import shutil
import subprocess
import sys
import threading
import urllib.request
from contextlib import closing
from importlib.metadata import version

import pytest
import yaml
from pypdf import PdfReader

from hetbias.checks import InputError, RunError
from hetbias.publishing import building, catalogue, runtime
from hetbias.publishing.execution import Kernels
from hetbias.publishing.folders import Output
from hetbias.publishing.serving import server

CHAPTER = """---
description: A test
jupytext:
  text_representation: {extension: .md, format_name: myst}
kernelspec: {display_name: Python 3, language: python, name: python3}
---

# A chapter

```{code-cell} ipython3
:tags: [parameters]

reps = 5000  # replicates
```

```{code-cell} ipython3
print("twice is", 2 * reps)
```

**Exercise 1.** What is half?

+++ {"tags": ["solution"]}

The secret answer.
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    sources = tmp_path_factory.mktemp("sources")
    shutil.copytree(catalogue.SOURCES / "book", sources / "book")
    config = catalogue.configuration()
    config["hetbias"]["pages"] = {"index": {"notebook": "chapter"}}
    config["exclude_patterns"] = ["book/*.md", "book/manual"]
    (sources / "_config.yml").write_text(yaml.safe_dump(config))
    parts = [{"caption": "Part", "chapters": [{"file": "notebooks/chapter"}]}]
    toc = {"format": "jb-book", "root": "index", "parts": parts}
    (sources / "_toc.yml").write_text(yaml.safe_dump(toc))
    (sources / "notebooks").mkdir()
    (sources / "notebooks/chapter.md").write_text(CHAPTER)
    building.build(sources / "out", sources=sources)
    return sources


@pytest.fixture
def sources(built, tmp_path):
    return shutil.copytree(built, tmp_path / "a folder")


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("```{code-cell} ipython3\nreps / 0\n```", r"(?s)cell \d: ZeroDivisionError.*reps / 0"),
        ("```{code-cell} ipython3\nimport os\nos._exit(1)\n```", "kernel running .* stopped"),
        ("See {numref}`nothing`.", "(?s)Sphinx.*nothing"),
    ],
)
def test_a_failed_build_names_the_cause_and_leaves_the_last_book_whole(sources, fault, message):
    before = snapshot(sources / "out")
    (sources / "notebooks/chapter.md").write_text(f"{CHAPTER}\n{fault}\n")
    with pytest.raises(RunError, match=message):
        building.build(sources / "out", sources=sources)
    assert snapshot(sources / "out") == before


def test_a_rebuild_shows_no_stale_page_and_keeps_the_users_files(sources):
    out = sources / "out"
    assert "twice is 10000" in (out / "html/index.html").read_text()
    assert "Quick build" not in (out / "html/index.html").read_text()
    for own in out / "notes.txt", out / "html/CNAME":
        own.write_text("mine")
    (sources / "notebooks/chapter.md").rename(sources / "notebooks/renamed.md")
    for file in sources / "_toc.yml", sources / "_config.yml":
        file.write_text(file.read_text().replace("chapter\n", "renamed\n"))
    page = building.build(out, quick=True, sources=sources).read_text()
    assert "twice is 400" in page
    assert "Quick build" in page
    assert not (out / "html/notebooks/chapter.html").exists()
    assert (out / "notes.txt").read_text() == (out / "html/CNAME").read_text() == "mine"


def test_someone_elses_site_is_not_overwritten(hetbias, tmp_path):
    (tmp_path / "html").mkdir()
    (tmp_path / "html/index.html").write_text("mine")
    result = hetbias("build", "-o", tmp_path)
    assert result.exit_code == 1
    assert "index.html is not from hetbias" in result.stderr
    assert (tmp_path / "html/index.html").read_text() == "mine"


def test_a_clash_found_late_changes_nothing(tmp_path):
    for folder, text in ("out", "mine"), ("new", "ours"):
        (tmp_path / folder / "tables").mkdir(parents=True)
        (tmp_path / folder / "tables/results.csv").write_text(text)
    before = snapshot(tmp_path / "out")
    with pytest.raises(InputError, match=r"results\.csv"):
        Output(tmp_path / "out", ".ledger").replace_with(tmp_path / "new")
    assert snapshot(tmp_path / "out") == before


def test_serve_listens_on_loopback(built):
    with server(built / "out", 0) as running:
        threading.Thread(target=running.serve_forever).start()
        try:
            assert running.server_address[0] == "127.0.0.1"
            with urllib.request.urlopen(f"http://127.0.0.1:{running.server_port}/") as page:
                assert b"A chapter" in page.read()
        finally:
            running.shutdown()


def test_serve_says_when_there_is_no_book(hetbias, tmp_path):
    assert "There is no book" in hetbias("serve", tmp_path).stderr


def test_a_lecturers_parameters_launch_links_and_the_pdf(sources, browser):
    url = "https://github.com/owner/name"
    front = building.build(
        sources / "out", given={"reps": "21"}, repository=url, pdf=True, sources=sources
    )
    page = front.read_text()
    assert "twice is 42" in page
    assert "mybinder.org/v2/gh/owner/name/main" in page
    assert "colab.research.google.com/github/owner/name/blob/gh-pages/notebooks/index.ipynb" in page
    assert f"git+{url}" in (front.parent / "notebooks/index.ipynb").read_text()
    cover, *chapters, back = (
        p.extract_text() for p in PdfReader(sources / "out/hetbias.pdf").pages
    )
    assert re.search(r"Part\s+A chapter\s*3\s+Solutions\s*4", cover)
    assert ["secret" in text for text in [*chapters, back]] == [False, False, True]


def test_a_book_for_homework_has_no_solution_anywhere(sources, browser):
    building.build(sources / "out", solutions=False, pdf=True, sources=sources)
    pdf = " ".join(page.extract_text() for page in PdfReader(sources / "out/hetbias.pdf").pages)
    assert "What is half?" in pdf
    assert "secret" not in pdf
    assert not [
        path for path, content in snapshot(sources / "out").items() if b"secret a" in content
    ]


def test_notebooks_for_a_class_never_replace_a_students_work(hetbias, tmp_path):
    (tmp_path / "01-shrinkage.ipynb").write_text("mine")
    assert "Wrote 21 new notebooks" in hetbias("notebooks", tmp_path, "--no-solutions").stdout
    assert (tmp_path / "01-shrinkage.ipynb").read_text() == "mine"
    command = [sys.executable, "-m", "papermill", "04-paper1-table1.ipynb", "-"]
    run = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True)
    assert "Your answer" in run.stdout
    assert "must be a slip" not in run.stdout


def test_there_are_no_launch_links_without_a_repository(built):
    assert "mybinder" not in (built / "out/html/index.html").read_text()


def test_the_book_builds_without_npm_and_says_what_the_panels_need(sources, monkeypatch, capsys):
    monkeypatch.setattr(runtime.platformdirs, "user_cache_path", lambda name: sources / "cache")
    monkeypatch.setenv("PATH", str(sources))
    shutil.copy(catalogue.SOURCES / "notebooks/explore.md", sources / "notebooks")
    text = (sources / "notebooks/explore.md").read_text(encoding="utf-8")
    unlinked = re.sub(r"\]\([\w-]+\.md[^)]*\)", "](chapter.md)", text)
    (sources / "notebooks/explore.md").write_text(unlinked, encoding="utf-8")
    toc = yaml.safe_load((sources / "_toc.yml").read_text())
    toc["parts"][0]["chapters"].append({"file": "notebooks/explore"})
    (sources / "_toc.yml").write_text(yaml.safe_dump(toc))
    site = building.build(sources / "out", sources=sources).parent
    assert "npm was not found" in capsys.readouterr().err
    assert "install Node.js" in (site / "notebooks/explore.html").read_text(encoding="utf-8")


def test_the_citation_file_has_the_packages_version():
    citation = yaml.safe_load((catalogue.SOURCES / "CITATION.cff").read_bytes())
    assert citation["version"] == version("hetbias")


def test_a_notebook_sees_no_variable_of_the_one_before_it_in_the_same_kernel(sources, tmp_path):
    cell = "```{code-cell} ipython3\nprint('left' in dir())\nleft = 1\n```\n"
    (sources / "notebooks/chapter.md").write_text(f"{CHAPTER}\n{cell}")
    pages = catalogue.pages(sources)
    with closing(Kernels([pages[0].notebook], 1, tmp_path / "cache")) as kernels:
        executed = [notebook for _, notebook in kernels.run(pages)]
    assert [notebook.cells[-1].outputs[0].text for notebook in executed] == ["False\n"] * 2
    assert [notebook.cells[-1].execution_count for notebook in executed] == [3, 3]


def test_a_notebook_leaves_nothing_in_the_users_ipython_history(sources, tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    page = catalogue.pages(sources)[0]
    with closing(Kernels([page.notebook], 1, tmp_path / "cache")) as kernels:
        list(kernels.run([page]))
    assert (tmp_path / "ipython/profile_default").is_dir()
    assert list(tmp_path.rglob("history.sqlite")) == []


def test_a_kernel_that_cannot_start_is_reported(sources, tmp_path, monkeypatch):
    (tmp_path / "ipykernel_launcher.py").write_text("raise SystemExit(1)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(RunError, match=r"The kernel running .* stopped"):
        building.build(sources / "out", sources=sources)

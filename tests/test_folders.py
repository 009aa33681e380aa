"""An output folder: what a later run may replace in it, and what it may not."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from hetbias.checks import InputError
from hetbias.publishing import building, report
from hetbias.publishing.folders import Output, workspace

LEDGER = ".hetbias-files.json"
FIRST = {"report.html": "first", "tables/a.csv": "1", "figures/a.svg": "<svg/>"}
SECOND = {"report.html": "second", "tables/b.csv": "2"}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def publish(folder, files, ledger=LEDGER):
    with workspace(folder) as work:
        write(work / "new", files)
        Output(folder, ledger).replace_with(work / "new")


def contents(folder):
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def test_a_run_replaces_its_own_files_though_some_are_deleted_renamed_or_touched(tmp_path):
    publish(tmp_path, FIRST)
    (tmp_path / "tables/a.csv").rename(tmp_path / "tables/kept.csv")
    os.utime(tmp_path / "report.html", (2e9, 2e9))
    publish(tmp_path, SECOND)
    assert contents(tmp_path) == SECOND | {"tables/kept.csv": "1"}
    assert not (tmp_path / "figures").exists()


@pytest.mark.parametrize(
    ("command", "ledger", "file"),
    [
        (["run", "shrinkage"], LEDGER, "another-notebook.ipynb"),
        (["build"], f"html/{LEDGER}", "html/tables/a.csv"),
    ],
)
def test_an_edited_file_stops_a_run_before_any_work(
    hetbias, tmp_path, monkeypatch, command, ledger, file
):
    publish(tmp_path, {file: "ours"}, ledger)
    dates = (tmp_path / file).stat()
    (tmp_path / file).write_text("mine")
    os.utime(tmp_path / file, ns=(dates.st_atime_ns, dates.st_mtime_ns))
    for module in building, report:
        monkeypatch.setattr(module, "Kernels", None)
    result = hetbias(*command, "-o", tmp_path)
    assert result.exit_code == 1
    assert str(tmp_path / file) in result.stderr
    assert contents(tmp_path) == {file: "mine"}


def test_a_file_edited_during_the_run_is_kept_with_all_the_earlier_output(tmp_path):
    publish(tmp_path, FIRST)
    output = Output(tmp_path, LEDGER)
    output.check(SECOND)
    with pytest.raises(InputError, match=r"a\.csv"), workspace(tmp_path) as work:
        write(tmp_path, {"tables/a.csv": "mine"})
        write(work / "new", SECOND)
        output.replace_with(work / "new")
    assert contents(tmp_path) == FIRST | {"tables/a.csv": "mine"}


def test_nothing_is_replaced_through_a_link(tmp_path):
    publish(tmp_path / "out", FIRST)
    (tmp_path / "out/tables").rename(tmp_path / "paper")
    (tmp_path / "out/tables").symlink_to(tmp_path / "paper")
    with pytest.raises(InputError, match="is a link"):
        publish(tmp_path / "out", {"report.html": "second"})
    assert contents(tmp_path / "paper") == {"a.csv": "1"}


def test_a_ledger_of_names_alone_goes_by_dates_and_deletes_nothing(tmp_path):
    write(tmp_path, FIRST | {LEDGER: json.dumps(list(FIRST))})
    finished = (tmp_path / LEDGER).stat().st_mtime
    write(tmp_path, {"tables/a.csv": "mine"})
    os.utime(tmp_path / "tables/a.csv", (finished + 5, finished + 5))
    with pytest.raises(InputError, match=r"a\.csv"):
        Output(tmp_path, LEDGER).check([])
    os.utime(tmp_path / "tables/a.csv", (finished + 0.01, finished + 0.01))  # as in a copy
    for _ in range(2):
        publish(tmp_path, SECOND)
    (earlier,) = tmp_path.glob("earlier-*")
    assert contents(earlier) == FIRST | {"tables/a.csv": "mine"}
    shutil.rmtree(earlier)
    assert contents(tmp_path) == SECOND


def test_a_file_that_cannot_be_moved_leaves_the_earlier_output_whole(tmp_path, monkeypatch):
    def renames(source, target, move=os.renames):
        if source.name == "b.csv":
            raise PermissionError
        move(source, target)

    publish(tmp_path, FIRST)
    monkeypatch.setattr(os, "renames", renames)
    with pytest.raises(PermissionError):
        publish(tmp_path, SECOND)
    assert contents(tmp_path) == FIRST
    Output(tmp_path, LEDGER).check(FIRST)


@pytest.mark.parametrize("moves", [2, 4, 6])
def test_the_next_run_repairs_a_kill_in_the_midst_of_the_swap(tmp_path, moves):
    publish(tmp_path, FIRST)
    mine = {"tables/mine.csv": "mine", ".hetbias-my_notes/notes.txt": "mine"}
    write(tmp_path, mine)
    script = f"""
import itertools, os, pathlib, test_folders
made, move = itertools.count(), os.renames
os.renames = lambda *paths: move(*paths) if next(made) < {moves} else os._exit(9)
test_folders.publish(pathlib.Path({str(tmp_path)!r}), test_folders.SECOND)
"""
    killed = subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parent)
    assert killed.returncode == 9
    publish(tmp_path, SECOND)
    assert contents(tmp_path) == SECOND | mine


@pytest.mark.parametrize("command", [["run", "shrinkage"], ["build"]])
def test_a_folder_in_use_is_refused_and_its_scratch_is_left(hetbias, tmp_path, command):
    with workspace(tmp_path) as work:
        result = hetbias(*command, "-o", tmp_path)
        assert work.is_dir()
    assert result.exit_code == 1
    assert "Another run or build" in result.stderr

"""Stored and interrupted studies give the same numbers as a plain one."""

import json
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import joblib
import pandas as pd
import psutil
import pytest

import hetbias as hb
from hetbias.simulation import runner, store

DESIGNS = [hb.Design(variance1=0.5, variance2=0.5), hb.Design(individuals=[8, 40], shape="skewed")]
REPS = 6_000


@pytest.fixture(scope="module")
def plain():
    return hb.simulate(DESIGNS, reps=REPS, n_jobs=1).replicates


def same(study, plain):
    pd.testing.assert_frame_equal(study.replicates, plain, check_exact=True)


def blocks(folder):
    return {path.name: path.stat().st_mtime_ns for path in folder.glob("blocks/*.npz")}


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def once_started(folder, action):
    """Do `action` in the background when a few blocks are done. The list gets their number."""
    seen = []

    def watch():
        wait_for(lambda: len(blocks(folder)) >= 4)
        action()
        seen.append(len(blocks(folder)))

    threading.Thread(target=watch, daemon=True).start()
    return seen


def test_a_killed_run_resumes_from_its_finished_blocks(tmp_path, plain):
    call = f"simulate({DESIGNS}, reps={REPS}, n_jobs=1, output='.')"
    script = f"from hetbias import Design, simulate; {call}"
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path) as process:
        wait_for(lambda: len(blocks(tmp_path)) >= 4)
        process.kill()
    with pytest.raises(hb.InputError, match="unfinished"):
        hb.load(tmp_path)
    (tmp_path / "blocks/0-1.npz").write_bytes(b"PK\x03\x04 cut short")
    kept = blocks(tmp_path)
    del kept["0-1.npz"]
    same(hb.simulate(DESIGNS, reps=REPS, output=tmp_path), plain)
    assert kept.items() < blocks(tmp_path).items()
    same(hb.load(tmp_path), plain)


def test_a_run_survives_the_loss_of_a_local_worker(tmp_path, plain):
    def kill_a_worker():
        children = psutil.Process().children()
        next(child for child in children if "popen_loky" in " ".join(child.cmdline())).kill()

    joblib.externals.loky.get_reusable_executor().shutdown(kill_workers=True)
    at_kill = once_started(tmp_path, kill_a_worker)
    same(hb.simulate(DESIGNS, reps=REPS, n_jobs=2, output=tmp_path), plain)
    assert at_kill[0] < len(blocks(tmp_path))


def test_a_longer_run_extends_a_stored_one_and_a_shorter_one_loses_nothing(tmp_path, monkeypatch):
    hb.simulate(DESIGNS, reps=100, output=tmp_path)
    longer = hb.simulate(DESIGNS, reps=600, output=tmp_path).replicates
    monkeypatch.setattr(runner, "run_batch", None)
    assert hb.simulate(DESIGNS, reps=10, output=tmp_path).reps == 10
    same(hb.load(tmp_path), longer)


def test_a_folder_is_never_shared_between_studies(tmp_path):
    hb.simulate(DESIGNS, reps=10, output=tmp_path)
    before = blocks(tmp_path)
    with pytest.raises(hb.InputError, match="other seed"):
        hb.simulate(DESIGNS, reps=10, seed=2, output=tmp_path)
    manifest = tmp_path / "study.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 99}))
    with pytest.raises(hb.InputError, match="newer format"):
        hb.load(tmp_path)
    manifest.write_text('{"title": "my own study"}')
    with pytest.raises(hb.InputError, match="not written by hetbias"):
        hb.simulate(DESIGNS, reps=10, output=tmp_path)
    assert blocks(tmp_path) == before


def at_once(monkeypatch, *calls):
    """Each call's study or error. The first to write dawdles, so the rest find the folder empty."""

    def write_late(*arguments, write=store.write_whole):
        time.sleep(next(delays, 0))
        write(*arguments)

    delays = iter([0.5])
    monkeypatch.setattr(store, "write_whole", write_late)
    with ThreadPoolExecutor(len(calls)) as pool:
        runs = [pool.submit(hb.simulate, DESIGNS, n_jobs=1, **call) for call in calls]
    return [run.exception() or run.result() for run in runs]


def test_of_two_studies_started_at_once_in_a_folder_one_is_refused(tmp_path, monkeypatch):
    calls = [{"reps": 300, "seed": seed, "output": tmp_path} for seed in (1, 2)]
    outcomes = {type(outcome): outcome for outcome in at_once(monkeypatch, *calls)}
    assert "other seed" in str(outcomes[hb.InputError])
    same(hb.load(tmp_path), outcomes[hb.Study].replicates)


def test_notebooks_may_ask_their_cache_for_one_study_at_once(tmp_path, monkeypatch):
    expected = hb.simulate(DESIGNS, reps=600).replicates
    monkeypatch.setenv("HETBIAS_CACHE", str(tmp_path))
    longer, shorter = at_once(monkeypatch, {"reps": 600}, {"reps": 300})
    same(longer, expected)
    same(shorter, expected[expected.rep < 300].reset_index(drop=True))
    (folder,) = tmp_path.iterdir()
    same(hb.load(folder), expected)


def test_a_change_to_the_package_empties_the_notebooks_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HETBIAS_CACHE", str(tmp_path))
    for digest in "old", "old", "new":
        monkeypatch.setattr("hetbias.simulation.store.code_digest", lambda digest=digest: digest)
        hb.simulate(DESIGNS, reps=10)
    assert len(list(tmp_path.iterdir())) == 2


def test_a_local_worker_with_other_code_is_refused(monkeypatch):
    monkeypatch.setattr(runner, "CODE", "the code that was there before an upgrade")
    with pytest.raises(hb.RunError, match="restart Python"):
        hb.simulate(DESIGNS, reps=10, n_jobs=2)

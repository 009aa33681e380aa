"""A real Dask cluster on loopback gives the same numbers, or an error that says why not."""

import json
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import joblib
import pytest
from distributed import Client
from test_scale import DESIGNS, blocks, once_started, same, wait_for

import hetbias as hb
from hetbias.simulation import dask_backend, runner

ENDLESS = 1_000_000


class Cluster:
    """Each process starts in a folder, and imports hetbias from there if it can."""

    def __init__(self, folder):
        self.folder, self.processes = folder, []
        file = folder / "scheduler.json"
        self.scheduler = self._start("absent", "scheduler", "--port", "0", "--scheduler-file", file)
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def add_worker(self, code="same"):
        name = f"worker{len(self.processes)}"
        options = "--nthreads", "1", "--no-nanny", "--name", name
        worker = self._start(code, "worker", self.address, *options)
        wait_for(lambda: name in self._ask(lambda dask_scheduler: list(dask_scheduler.aliases)))
        return worker

    def tasks(self):
        """How many tasks the scheduler has ever had, and how many it holds."""
        return self._ask(lambda dask_scheduler: (dask_scheduler.n_tasks, len(dask_scheduler.tasks)))

    def _ask(self, question):
        with Client(self.address, set_as_default=False) as client:
            return client.run_on_scheduler(question)

    def _start(self, code, *arguments):
        package = self.folder / f"process{len(self.processes)}" / "hetbias"
        shutil.copytree(Path(hb.__file__).parent, package)
        if code != "same":
            file, addition = FAULTS[code]
            with (package / file).open("a") as source:
                source.write(addition)
        local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
        command = [sys.executable, "-m", "dask", *arguments, *local]
        process = subprocess.Popen(command, cwd=package.parent, stderr=subprocess.DEVNULL)
        self.processes.append(process)
        return process


FAULTS = {
    "absent": ("__init__.py", "raise ModuleNotFoundError('No module named hetbias')"),
    "edited": ("simulation/drawing.py", "_BLOCK_ROWS += 1"),
    "older": ("simulation/worker.py", "del CODE\ndef run_block(position, design): pass"),
}


@pytest.fixture
def dask(tmp_path):
    running = Cluster(tmp_path)
    yield running
    for process in running.processes:
        process.kill()
        process.wait()


@pytest.fixture(params=["scheduler", "parallel_config"])
def simulate_on(request):
    """Each of the two ways to choose a cluster."""

    def simulate(address, **arguments):
        if request.param == "scheduler":
            return hb.simulate(DESIGNS, scheduler=address, **arguments)
        with Client(address, timeout=5), joblib.parallel_config("dask", wait_for_workers_timeout=1):
            return hb.simulate(DESIGNS, **arguments)

    return simulate


def locally(reps):
    return hb.simulate(DESIGNS, reps=reps, n_jobs=1).replicates


def test_one_worker_thread_does_the_work(dask, simulate_on, monkeypatch):
    expected = locally(3_000)
    dask.add_worker()
    monkeypatch.setattr(runner, "run_batch", None)
    monkeypatch.setattr(dask_backend, "_MAX_QUEUED", 2)
    same(simulate_on(dask.address, reps=3_000), expected)


def test_results_are_identical_though_a_worker_is_killed(dask, tmp_path):
    first, _ = dask.add_worker(), dask.add_worker()
    folder = tmp_path / "study"
    at_kill = once_started(folder, first.kill)
    same(hb.simulate(DESIGNS, reps=6_000, scheduler=dask.address, output=folder), locally(6_000))
    assert at_kill[0] < len(blocks(folder))


def test_a_task_can_itself_simulate(dask):
    def task():
        import hetbias as hb  # here, because the scheduler has none

        with joblib.parallel_config("dask"):
            return hb.simulate(hb.Design(), reps=20).reps

    dask.add_worker()
    with Client(dask.address) as client:
        assert client.submit(task).result(120) == 20


def test_the_command_uses_the_cluster_and_checks_it_before_any_work(dask, hetbias, tmp_path):
    command = "run", "paper2", "-p", "reps", 50, "--scheduler", dask.address, "-o"
    dask.add_worker()
    assert hetbias(*command, tmp_path / "run").exit_code == 0
    assert dask.tasks()[0] > 0
    dask.add_worker("edited")
    refused = hetbias(*command, tmp_path / "refused")
    assert refused.exit_code == 1
    assert "another version of hetbias" in refused.stderr
    assert not (tmp_path / "refused").exists()


@pytest.mark.parametrize(
    ("code", "message"), [("older", "another version"), ("absent", "cannot import hetbias")]
)
def test_an_unfit_worker_is_named(dask, simulate_on, code, message):
    dask.add_worker(code)
    with pytest.raises(hb.RunError, match=rf"tcp://127\.0\.0\.1:\d+ .*{message}"):
        simulate_on(dask.address, reps=10)


def test_a_worker_with_other_code_is_refused_when_it_joins_late(dask, simulate_on, tmp_path):
    dask.add_worker()
    once_started(tmp_path / "study", lambda: dask.add_worker("edited"))
    with pytest.raises(hb.RunError, match="another version"):
        simulate_on(dask.address, reps=ENDLESS, output=tmp_path / "study")
    wait_for(lambda: dask.tasks()[1] == 0)


@pytest.mark.parametrize(
    ("lost", "message"), [("worker", "no workers"), ("scheduler", "scheduler was lost")]
)
def test_a_lost_cluster_is_an_error_and_finished_blocks_are_kept(
    dask, simulate_on, tmp_path, monkeypatch, lost, message
):
    def lose():
        monkeypatch.setattr(dask_backend, "time", hurried)
        (worker if lost == "worker" else dask.scheduler).kill()

    hurried = SimpleNamespace(sleep=time.sleep, monotonic=lambda: 10 * time.monotonic())
    worker, folder = dask.add_worker(), tmp_path / "study"
    once_started(folder, lose)
    with pytest.raises(hb.RunError, match=message):
        simulate_on(dask.address, reps=ENDLESS, output=folder)
    kept = blocks(folder)
    same(hb.simulate(DESIGNS, reps=1_000, output=folder), locally(1_000))
    assert len(kept) >= 4
    assert kept.items() <= blocks(folder).items()


def test_a_scheduler_that_is_not_there_is_named(hetbias, monkeypatch):
    monkeypatch.setattr(dask_backend, "_PATIENCE", 1)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        result = hetbias(
            "run", "paper2", "--scheduler", f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        )
    assert result.exit_code == 1
    assert "Cannot reach a Dask scheduler" in result.stderr

"""A process that is killed leaves no others behind."""

import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest
from test_scale import blocks, wait_for

ENDLESS = "import hetbias as hb; hb.simulate(hb.Design(), reps=10**6, n_jobs=2, output={!r})"


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def kill_once(ready, arguments, folder, how):
    """Start Python, and signal it alone. Returns its descendants' commands once they have ended."""
    parent = psutil.Popen([sys.executable, *arguments], cwd=folder, stderr=subprocess.DEVNULL)
    family = []
    try:
        wait_for(ready)
        family = parent.children(recursive=True)
        commands = " ".join(word for process in family for word in process.cmdline())
        parent.send_signal(how)
        wait_for(lambda: not any(map(alive, family)))
    finally:
        for process in filter(alive, [parent, *family]):
            process.kill()
        parent.wait()
    return commands


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=lambda how: how.name)
def test_workers_end_with_their_simulation(tmp_path, how):
    script = ENDLESS.format(str(tmp_path))
    assert "popen_loky" in kill_once(lambda: blocks(tmp_path), ["-c", script], tmp_path, how)


def test_a_killed_run_leaves_no_kernel_and_the_next_clears_its_scratch(hetbias, tmp_path):
    notebook, study, out = tmp_path / "long.md", tmp_path / "study", tmp_path / "out"
    notebook.write_text(f"```python\n{ENDLESS.format(str(study))}\n```\n")
    command = ["-m", "hetbias", "run", notebook, "-o", out]
    ended = kill_once(lambda: blocks(study), command, tmp_path, signal.SIGKILL)
    assert "ipykernel" in ended
    assert "popen_loky" in ended
    (scratch,) = filter(lambda path: path.is_dir(), out.glob(".hetbias-*"))
    notebook.write_text("```python\n1 + 1\n```\n")
    assert hetbias("run", notebook, "-o", out).exit_code == 0
    assert not scratch.exists()


def test_sphinx_ends_with_its_build(tmp_path):
    endless = "import time\nopen('started', 'w').close()\ntime.sleep(600)"
    (tmp_path / "stage").mkdir()
    (tmp_path / "stage/jupyter_book.py").write_text(endless)  # Python looks here first
    script = """
from pathlib import Path
from hetbias.publishing.sphinx_process import SphinxProcess
SphinxProcess(Path("stage")).finish()
"""
    ready = (tmp_path / "stage/started").exists
    assert "jupyter_book" in kill_once(ready, ["-c", script], tmp_path, signal.SIGKILL)

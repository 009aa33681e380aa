"""Python for the browser: Pyodide, NumPy and this package, served from the book itself."""

import inspect
import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

import platformdirs

import hetbias
from hetbias.checks import RunError
from hetbias.publishing import precompiling
from hetbias.publishing.folders import digest_of

# These three belong together: a wheel works only with the Pyodide that has its platform.
# With a new version, renew the licences in book/_static/licences.
PYODIDE = "314.0.8"
NUMPY = "2.6.0"
_WHEEL_FOR = ["--platform", "pyemscripten_2026_0_wasm32", "--python-version", "3.14"]

_PYODIDE_FILES = ["pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "pyodide-lock.json"]
_STDLIB = "python_stdlib.zip"
_PRECOMPILE = """
import { loadPyodide } from "./pyodide.mjs";
const [script, ...archives] = process.argv.slice(1);
const pyodide = await loadPyodide();
pyodide.mountNodeFS("/here", ".");
pyodide.runPython(script);
for (const name of archives) pyodide.globals.get("precompile")(`/here/${name}`);
"""
_PATIENCE = 300  # seconds


def fetch() -> Path:
    """The runtime's folder, downloaded and compiled on first use. Raises RunError if it fails."""
    folder = platformdirs.user_cache_path("hetbias") / f"compiled-{PYODIDE}-numpy-{NUMPY}"
    if folder.is_dir():
        return folder
    npm, node = shutil.which("npm"), shutil.which("node")
    if not (npm and node):
        raise RunError("npm was not found; it comes with Node.js")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as name:
        scratch, pyodide, numpy = Path(name), f"pyodide@{PYODIDE}", f"numpy=={NUMPY}"
        _run([npm, "pack", pyodide, "--fetch-retries=0"], scratch, f"download {pyodide}")
        pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:"]
        _run([*pip, *_WHEEL_FOR, numpy], scratch, f"download {numpy}")
        with tarfile.open(scratch / f"pyodide-{PYODIDE}.tgz") as archive:
            for file in [*_PYODIDE_FILES, _STDLIB]:
                member = archive.extractfile(f"package/{file}")
                assert member
                (scratch / file).write_bytes(member.read())
        next(scratch.glob("numpy-*.whl")).rename(scratch / "numpy.zip")
        archives, script = [_STDLIB, "numpy.zip"], inspect.getsource(precompiling)
        command = [node, "--input-type=module", "-e", _PRECOMPILE, script, *archives]
        _run(command, scratch, "run Pyodide, which needs Node.js 18 or later")
        new = scratch / "runtime"
        new.mkdir()
        for file in [*_PYODIDE_FILES, *archives]:
            shutil.copyfile(scratch / file, new / file)
        if not folder.is_dir():  # another build may have finished first
            new.rename(folder)
    return folder


def bundle(runtime: Path, target: Path) -> None:
    """Copy the runtime into a site, with the package's present source."""
    shutil.copytree(runtime, target)
    package = Path(hetbias.__file__).parent
    with zipfile.ZipFile(
        target / "hetbias.zip", "w", zipfile.ZIP_DEFLATED, strict_timestamps=False
    ) as archive:
        for path in sorted([*package.rglob("*.py"), *package.glob("papers/*.csv")]):
            archive.write(path, path.relative_to(package.parent))
    # The digest tells a browser whether its copy is current. The size shows a download that was
    # cut short, which can look complete.
    manifest = {
        path.name: {"size": path.stat().st_size, "digest": digest_of(path)}
        for path in sorted(target.iterdir())
    }
    (target / "manifest.json").write_text(json.dumps(manifest), encoding="utf-8")


def _run(command: list[str], folder: Path, purpose: str) -> None:
    try:
        subprocess.run(command, cwd=folder, check=True, capture_output=True, timeout=_PATIENCE)
    except subprocess.SubprocessError:
        raise RunError(f"could not {purpose}") from None

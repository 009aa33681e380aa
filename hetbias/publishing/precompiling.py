"""Run by Pyodide, in Node.js: only the browser's own Python can write bytecode for itself.

Otherwise every reader's browser would spend seconds in compiling the libraries.
"""

import io
import py_compile
import re
import tempfile
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

_ONLY_FOR_DEVELOPERS = re.compile(r"/(tests|f2py|include)/|_tests\.|\.(pyi|pxd|a)$")


def precompile(archive: str) -> None:
    """Put bytecode in place of each module in a zip file, and drop what no program reads."""
    with (
        ZipFile(io.BytesIO(Path(archive).read_bytes())) as old,
        ZipFile(archive, "w", ZIP_DEFLATED) as new,
        tempfile.TemporaryDirectory() as scratch,
    ):
        for name in old.namelist():
            if _ONLY_FOR_DEVELOPERS.search(name):
                continue
            if name.endswith(".py"):
                bytecode = Path(scratch, "module.pyc")
                py_compile.compile(old.extract(name, scratch), str(bytecode), name, doraise=True)
                new.write(bytecode, f"{name}c")
            else:
                new.writestr(name, old.read(name))

"""Which software produced a result."""

import hashlib
import platform
from functools import cache
from importlib.metadata import version
from pathlib import Path

import hetbias


def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "pandas", "scipy", "joblib")}
    return {"hetbias": hetbias.__version__, "python": platform.python_version()} | libraries


@cache
def code_digest() -> str:
    """Changes whenever any line of the package does, and is the same on every system."""
    sources = sorted(Path(hetbias.__file__).parent.rglob("*.py"))
    content = b"".join(path.read_bytes() for path in sources)
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()

"""Replacing earlier output only once the new output is whole, and never a user's own file."""

import json
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from hetbias.checks import InputError


@contextmanager
def workspace(folder: Path) -> Iterator[Path]:
    """A scratch folder on the same disk as `folder`, so that results can be renamed into place."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".hetbias-", dir=folder) as scratch:
        yield Path(scratch).resolve()


class Output:
    """A folder in which we own only the files listed in `ledger`, a path within it."""

    def __init__(self, folder: Path, ledger: str) -> None:
        self.folder, self.ledger = folder, ledger

    def check(self, files: Iterable[str]) -> None:
        """Refuse if writing `files` would overwrite something of the user's."""
        ours = self._ours()
        for file in files:
            path = self.folder / file
            for parent in filter(Path.is_file, path.parents):
                raise InputError(f"{parent} is a file where a folder is needed. Use another -o.")
            if file not in ours and (path.exists() or path.is_symlink()):
                raise InputError(
                    f"{path} is not from hetbias and would be overwritten. "
                    "Move it, or choose another folder with -o."
                )

    def replace_with(self, new: Path) -> None:
        """Swap in each entry of `new`. Our old files go; the user's stay where they are."""
        files = _files(new)
        self.check(files)
        ours = self._ours()
        (new / self.ledger).write_text(json.dumps(sorted(files)), encoding="utf-8")
        entries = {Path(file).parts[0] for file in [*files, *ours, self.ledger]}
        for entry in entries:
            if (self.folder / entry).is_symlink():
                raise InputError(f"{self.folder / entry} is a link. Give its target with -o.")
            if (self.folder / entry).is_dir():
                self._carry_over(entry, ours, new)
        old = Path(tempfile.mkdtemp(dir=new.parent))
        with _uninterrupted():
            for entry in entries:
                if (self.folder / entry).exists():
                    (self.folder / entry).rename(old / entry)
                if (new / entry).exists():
                    (new / entry).rename(self.folder / entry)

    def _ours(self) -> set[str]:
        ledger = self.folder / self.ledger
        try:
            listed = json.loads(ledger.read_bytes()) if ledger.exists() else []
        except ValueError:
            raise InputError(f"{ledger} is damaged. Choose another folder with -o.") from None
        return {self.ledger, *(f for f in listed if ".." not in f and not Path(f).is_absolute())}

    def _carry_over(self, entry: str, ours: set[str], new: Path) -> None:
        for path in (self.folder / entry).rglob("*"):
            relative = path.relative_to(self.folder)
            if path.is_dir() and not path.is_symlink():
                if not any(path.iterdir()):
                    (new / relative).mkdir(parents=True, exist_ok=True)
            elif relative.as_posix() not in ours:
                (new / relative).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(path, new / relative, follow_symlinks=False)


def _files(folder: Path) -> list[str]:
    return [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ignore Ctrl-C and termination for the instant in which old and new change places."""
    signals = (signal.SIGINT, signal.SIGTERM)
    main = threading.current_thread() is threading.main_thread()
    handlers = {number: signal.signal(number, signal.SIG_IGN) for number in signals if main}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)

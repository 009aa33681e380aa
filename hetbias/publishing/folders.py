"""Replacing earlier output only once the new output is whole, and never a user's own work."""

import hashlib
import json
import os
import secrets
import shutil
import signal
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from hetbias.checks import InputError

_SCRATCH_DIGITS = 16
_COPYING_SECONDS = 0.2  # how much later than its ledger a file can be dated by copying the folder


@contextmanager
def workspace(folder: Path) -> Iterator[Path]:
    """Sole use of `folder`, and scratch space in it, from which results are renamed into place."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".hetbias.lock").acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"Another run or build is writing to {folder}. Wait for it, or use another -o."
        ) from None
    with lock:
        # A lock dies with its process, so any scratch here is a killed run's.
        for abandoned in folder.glob(".hetbias-" + "[0-9a-f]" * _SCRATCH_DIGITS):
            shutil.rmtree(abandoned, ignore_errors=True)
        scratch = folder.resolve() / f".hetbias-{secrets.token_hex(_SCRATCH_DIGITS // 2)}"
        scratch.mkdir()
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


class Output:
    """A folder in which we own only the files in `ledger`, and only while they are as we left them.

    The ledger is a path within the folder, and gives each file's digest. Up to hetbias 0.2.0 it
    gave names alone.
    """

    def __init__(self, folder: Path, ledger: str) -> None:
        self.folder, self.ledger = folder, ledger

    def check(self, files: Iterable[str]) -> None:
        """Refuse if writing `files` in place of our last output would lose any of the user's."""
        ours = self._ours()
        for file in [*files, *ours]:
            path = self.folder / file
            for parent in filter(Path.is_file, path.parents):
                raise InputError(f"{parent} is a file where a folder is needed. Use another -o.")
            for parent in Path(file).parents[:-1]:
                if (self.folder / parent).is_symlink():
                    raise InputError(f"{self.folder / parent} is a link. Give its target with -o.")
            if file not in ours and os.path.lexists(path):
                raise InputError(
                    f"{path} is not from hetbias and would be overwritten. "
                    "Move it, or choose another folder with -o."
                )
        edited = [str(self.folder / file) for file in ours if self._is_edited(file, ours[file])]
        if edited:
            raise InputError(
                "This run would replace files that have changed since hetbias wrote them. "
                "Rename or delete them, or choose another folder with -o.\n" + "\n".join(edited)
            )

    def replace_with(self, new: Path) -> None:
        """Swap our old files for those in `new`. The user's are never touched."""
        paths = sorted(filter(Path.is_file, new.rglob("*")))
        digests = {path.relative_to(new).as_posix(): digest_of(path) for path in paths}
        (new / self.ledger).write_text(json.dumps(digests), encoding="utf-8")
        self.check(digests)
        ours = self._ours()
        # Without digests an edit can go unseen, so those files are set aside and not deleted.
        set_aside = None in ours.values()
        old = (self.folder if set_aside else new.parent) / f"earlier-{secrets.token_hex(4)}"
        # In this order the ledger is true of every file in the folder, wherever a kill may fall.
        leaving = [(self.folder / file, old / file) for file in [*ours, self.ledger]]
        arriving = [(new / file, self.folder / file) for file in [self.ledger, *digests]]
        _move_all([(source, target) for source, target in leaving + arriving if source.exists()])
        if set_aside:
            print(f"The output of an older hetbias was moved to {old}.", file=sys.stderr)

    def _ours(self) -> dict[str, str | None]:
        """The files that we wrote and that are still there, each with its digest if it has one."""
        ledger = self.folder / self.ledger
        try:
            listed = json.loads(ledger.read_bytes()) if ledger.exists() else {}
            digests = listed if isinstance(listed, dict) else dict.fromkeys(listed)
            inside = [f for f in digests if not Path(f).anchor and ".." not in Path(f).parts]
        except (ValueError, TypeError):
            raise InputError(f"{ledger} is damaged. Choose another folder with -o.") from None
        return {file: digests[file] for file in inside if os.path.lexists(self.folder / file)}

    def _is_edited(self, file: str, digest: str | None) -> bool:
        path = self.folder / file
        if path.is_symlink() or not path.is_file():
            return True
        if digest is None:
            finished = (self.folder / self.ledger).stat().st_mtime  # the ledger was written last
            return path.stat().st_mtime > finished + _COPYING_SECONDS
        return digest_of(path) != digest


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Make every move or none. One can fail: Windows will not move a table that Excel has open."""
    with _uninterrupted(), ExitStack() as undo:
        for source, target in moves:
            os.renames(source, target)  # which also makes folders, and removes emptied ones
            undo.callback(os.renames, target, source)
        undo.pop_all()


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

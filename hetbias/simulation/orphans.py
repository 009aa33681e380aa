"""Ending a helper process when the process that it works for is killed."""

import os
import sys
import threading
import time


def end_with(parent: int) -> None:
    """Exit as soon as `parent`, which started this process, has gone."""
    threading.Thread(target=_exit_after, args=(parent,), daemon=True).start()


def _exit_after(parent: int) -> None:
    if sys.platform == "win32":
        import _winapi

        handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, parent)
        _winapi.WaitForSingleObject(handle, _winapi.INFINITE)
    else:
        while os.getppid() == parent:  # an orphan is given a new parent
            time.sleep(0.5)
    os._exit(1)

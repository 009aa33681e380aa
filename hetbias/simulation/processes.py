"""Settings for the processes that hetbias starts. A user's own is left as it is."""

import atexit
import gc
import os
import sys
import threading
import time


def collect_rarely() -> None:
    """Look for garbage seldom, and not at all on the way out.

    By default Python spends a quarter of its time searching the libraries that it has just loaded.
    """
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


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

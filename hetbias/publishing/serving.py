"""Serving a built book on the loopback address."""

from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from hetbias.checks import InputError


class _Handler(SimpleHTTPRequestHandler):
    # Browsers refuse a module as plain text, which is what some systems' type tables call it.
    extensions_map = {".js": "text/javascript"}  # noqa: RUF012

    def end_headers(self) -> None:
        self.send_header("Cache-Control", "no-cache")  # a rebuilt page must never look stale
        super().end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        pass


def server(folder: Path, port: int) -> ThreadingHTTPServer:
    """A server for the book in `folder` or `folder`/html. Port 0 takes any free one."""
    site = folder / "html" if (folder / "html" / "index.html").is_file() else folder
    if not (site / "index.html").is_file():
        raise InputError(f"There is no book in {folder}. Build one with: hetbias build")
    try:
        return ThreadingHTTPServer(("127.0.0.1", port), partial(_Handler, directory=str(site)))
    except OSError as error:
        raise InputError(f"Cannot use port {port}: {error.strerror}. Try --port 0.") from None

"""The HTTP side of `prov serve`: who may ask, and what a browser may do with the answer."""

from __future__ import annotations

import re
import socketserver
import sqlite3
import sys
import threading
from http.server import BaseHTTPRequestHandler
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote

from prov.encoding import encode
from prov.errors import ProvError
from prov.query.engine import Engine
from prov.web import render
from prov.web.access import Access, same_account
from prov.web.pages import SECTIONS, Pages

PORT = 7768
# A site that points its own name at 127.0.0.1 still sends that name. Any port will do, for `ssh -L`.
_OWN_HOST = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?", re.I)
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",  # or redacted words would stay in the browser's cache
}
_REFUSAL = "prov answers only a browser that has its secret. Open the address that `prov serve` printed.\n"


class _Answer(NamedTuple):
    status: int
    kind: str
    text: str
    headers: tuple[tuple[str, str], ...] = ()


class Server(socketserver.ThreadingTCPServer):
    """Threads keep a browser's idle connections from blocking it. The engine answers one request at a time."""

    daemon_threads = True
    allow_reuse_address = True
    request_queue_size = 64

    def __init__(self, engine: Engine, port: int, access: Access) -> None:
        self.access = access
        self.pages = Pages(engine)
        self.lock = threading.Lock()
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"

    def handle_error(self, *details: object) -> None:
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(*details)  # type: ignore[arg-type]

    def server_close(self) -> None:
        self.pages.overview.close()
        super().server_close()


def listen(engine: Engine, port: int | None, access: Access) -> Server:
    """With no port given: the usual one, so that bookmarks last, or any if that is taken."""
    try:
        return Server(engine, PORT if port is None else port, access)
    except OSError as error:
        if port is None:
            return Server(engine, 0, access)
        raise ProvError(f"cannot listen on port {port} ({error.strerror}); choose another with --port") from None


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 60

    def do_GET(self) -> None:
        answer = self._answer()
        body = encode(answer.text)
        self.send_response(answer.status)
        self.send_header("Content-Type", f"{answer.kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        for name, value in (*_HEADERS.items(), *answer.headers):
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def _answer(self) -> _Answer:
        if not _OWN_HOST.fullmatch(",".join(self.headers.get_all("Host", []))):
            return _Answer(403, "text/plain", f"prov answers only at {self.server.url}\n")
        path, _, given = self.path.removeprefix("/").partition("?")
        if path in render.ASSETS:  # the same in every repository
            return _Answer(200, render.ASSETS[path], render.asset(path))
        query = dict(parse_qsl(given, errors="surrogateescape"))
        access = self.server.access
        if access.is_secret(query.pop("token", "")):
            cookies = tuple(("Set-Cookie", cookie) for cookie in access.cookies(SECTIONS))
            return self._page(path, query)._replace(headers=cookies)
        if self._remembered():
            return self._page(path, query)
        if not path:  # a cookie for "/" would be sent with every request to any server on this machine
            location = ("Location", render.url("overview", span=query.get("span")))
            return _Answer(302, "text/plain", _REFUSAL, headers=(location,))
        return _Answer(403, "text/plain", _REFUSAL)

    def _remembered(self) -> bool:
        if not self.server.access.is_in_cookies(self.headers.get_all("Cookie", [])):
            return False
        return same_account(self.client_address[1], self.server.server_address[1])

    def _page(self, path: str, query: dict[str, str]) -> _Answer:
        page, _, name = unquote(path, errors="surrogateescape").partition("/")
        with self.server.lock:
            pages = self.server.pages
            try:
                return _Answer(200, "text/html", pages.get(page or "overview", name, query))
            except ProvError as error:
                return _Answer(404, "text/html", pages.message("Nothing to show", str(error)))
            except (OSError, sqlite3.Error) as error:
                return _Answer(500, "text/html", pages.message("prov could not answer", f"{error}; see `prov doctor`"))

    def log_message(self, format: str, *args: object) -> None:
        """Requests hold what people search for, so none is logged."""

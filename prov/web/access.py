"""Who may read `prov serve`: whoever has the secret in the printed address, and after that the same browser.

A browser sends a cookie to every port of a host, and so to other programs on this machine. Therefore the cookie is not
the secret, it is set only for the paths of prov's pages, and it counts only from the user's own account.
"""

from __future__ import annotations

import hashlib
import hmac
import os
import re
import secrets
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from html import escape
from pathlib import Path

from prov.git.repo import Repo
from prov.store import state

_SECRET_BYTES = 24
_COOKIE_SECONDS = 400 * 86400  # the longest that browsers keep one
_SOCKET_TABLES = (Path("/proc/net/tcp"), Path("/proc/net/tcp6"))


class Access:
    def __init__(self, secret: str) -> None:
        self._secret = secret
        # Each repository's cookie has its own name, so that serving one does not sign the browser out of another.
        self._cookie = f"prov-{self._derived('name')[:12]}={self._derived('value')}"

    def _derived(self, purpose: str) -> str:
        return hmac.new(self._secret.encode(), purpose.encode(), "sha256").hexdigest()

    def is_secret(self, given: str) -> bool:
        return _same(given, self._secret)

    def cookies(self, sections: Iterable[str]) -> list[str]:
        """Values for `Set-Cookie`. With `Strict`, a link to prov in a note or a chat would not open."""
        return [f"{self._cookie}; Path=/{name}; Max-Age={_COOKIE_SECONDS}; HttpOnly; SameSite=Lax" for name in sections]

    def is_in_cookies(self, headers: Iterable[str]) -> bool:
        """Split by hand, since `http.cookies` gives up at the first odd cookie that another local server has set."""
        return any(_same(cookie.strip(), self._cookie) for header in headers for cookie in header.split(";"))


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())


def same_account(client_port: int, server_port: int, tables: Iterable[Path] = _SOCKET_TABLES) -> bool:
    """False if the system says that another user made this connection. Only Linux says.

    Root counts as the user, since it can read the secret anyway, and relays ports for containers and WSL.
    """
    ends = (f":{client_port:04X}", f":{server_port:04X}")
    for table in filter(Path.exists, tables):
        for row in table.read_text().splitlines()[1:]:
            _slot, local, remote, _state, _queues, _timer, _retransmits, owner, *_ = row.split()
            if (local[-5:], remote[-5:]) == ends and int(owner) not in (0, os.getuid()):
                return False
    return True


def new_secret() -> str:
    return secrets.token_hex(_SECRET_BYTES)


def stored_secret(repo: Repo) -> str:
    """The repository's secret, made on first use. It is kept in the user's home, since `.git` may be read-only."""
    path = Path(state.user_folder(), "serve", hashlib.sha256(os.fsencode(repo.common)).hexdigest()[:32])
    if path.is_file() and not path.stat().st_mode & 0o077:  # one that others could read is a secret no more
        kept = path.read_text("ascii", "replace").strip()
        if re.fullmatch(f"[0-9a-f]{{{2 * _SECRET_BYTES}}}", kept):
            return kept
    secret = new_secret()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as draft:
        draft.write(secret + "\n")
    os.replace(draft.name, path)
    return secret


@contextmanager
def opener(address: str) -> Iterator[str]:
    """The address of a file, for its owner alone, that leads to `address`. Anyone can list a browser's arguments."""
    link = escape(address)
    with tempfile.NamedTemporaryFile("w", prefix="prov-", suffix=".html") as file:
        file.write(f'<!doctype html><meta http-equiv="refresh" content="0; url={link}">')
        file.write(f'<a href="{link}">Open prov</a>\n')
        file.flush()
        yield Path(file.name).as_uri()

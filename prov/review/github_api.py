"""Requests to GitHub's REST API, and when to make them again.

GitHub's "Best practices for using the REST API" says how long to keep away after a rate limit, a 403 or a 429: for
`Retry-After` seconds; until `X-RateLimit-Reset` if no requests remain; or else for a minute, and then ever longer.
"""

from __future__ import annotations

import http.client
import json
import math
import os
import re
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from email.message import Message
from email.utils import mktime_tz, parsedate_tz
from typing import Any, NamedTuple, TypeVar

from prov.encoding import decode
from prov.errors import ProvError

_Result = TypeVar("_Result")

_PAGE = 100  # items; the most that GitHub gives at once
_MOST_PAGES = 100
_TRIES = 3
_SECONDS = 30  # for one request
_LIMITED_PAUSE = 60  # seconds, after a rate limit that names no time
_PATIENCE = 300  # seconds of pauses in all; half of the time that the workflow gives a job
_NO_ANSWER = 0  # in place of an HTTP status
_CURES = {
    401: "check GITHUB_TOKEN",
    403: "the token needs `pull-requests: write`, which a fork's pull request never has",
    404: "check the pull request's number, and that the token may read the repository",
}


class ApiError(ProvError):
    """`wait` is the time that GitHub asks for, in seconds, if it names one."""

    def __init__(self, status: int, said: str, wait: float | None = None) -> None:
        self.status = status
        self.wait = wait
        self.is_limited = status == 429 or (status == 403 and (wait is not None or "rate limit" in said.lower()))
        cause = said[:200] if status == _NO_ANSWER else f"{status} {said[:200]}"
        super().__init__(f"GitHub's API failed ({cause}); {self._cure()}")

    def _cure(self) -> str:
        if not self.is_temporary:
            return _CURES.get(self.status, "try again later")
        return f"try again in {math.ceil(self.wait / 60):,} min" if self.wait else "try again later"

    @property
    def is_temporary(self) -> bool:
        return self.is_limited or self.status == _NO_ANSWER or self.status >= 500

    def pause(self, attempt: int) -> float:
        """Seconds to wait, when this has ended the first, second, ... attempt."""
        if self.wait is not None:
            return max(self.wait, attempt)
        return _LIMITED_PAUSE << (attempt - 1) if self.is_limited else attempt


class Reply(NamedTuple):
    json: Any
    has_next_page: bool


def with_retries(work: Callable[[], _Result]) -> _Result:
    """Where GitHub asks for a longer pause than a job has, it fails at once."""
    waited = 0.0
    for attempt in range(1, _TRIES):
        try:
            return work()
        except ApiError as error:
            waited += error.pause(attempt)
            if not error.is_temporary or waited > _PATIENCE:
                raise
            time.sleep(error.pause(attempt))
    return work()


class Api:
    """Of the repository that the environment names. `option` is the one that needs it."""

    def __init__(self, option: str) -> None:
        self._token = os.environ.get("GITHUB_TOKEN", "").strip()
        self.repository = os.environ.get("GITHUB_REPOSITORY", "")
        is_named = re.fullmatch(r"[\w.-]+/[\w.-]+", self.repository, re.ASCII)
        if not (re.fullmatch(r"[!-~]+", self._token) and is_named):
            raise ProvError(
                f"{option} needs GITHUB_TOKEN and GITHUB_REPOSITORY (owner/name); set them, as Actions does"
            )
        self._address = (os.environ.get("GITHUB_API_URL") or "https://api.github.com").rstrip("/")

    def each(self, path: str, query: str = "") -> Iterator[Any]:
        """The items of a list. Pages are asked for by number: the token goes to no address that an answer names."""
        for page in range(1, _MOST_PAGES + 1):
            reply = self.ask("GET", f"{path}?{query}{'&' if query else ''}per_page={_PAGE}&page={page}")
            yield from reply.json
            if not reply.has_next_page:
                return

    def ask(self, method: str, path: str, sent: object = None) -> Reply:
        headers = {"Accept": "application/vnd.github+json", "Content-Type": "application/json", "User-Agent": "prov"}
        data = None if sent is None else json.dumps(sent).encode()
        request = urllib.request.Request(self._address + path, data, headers, method=method)
        request.add_unredirected_header("Authorization", f"Bearer {self._token}")
        try:
            with urllib.request.urlopen(request, timeout=_SECONDS) as response:
                return Reply(json.load(response), 'rel="next"' in response.headers.get("Link", ""))
        except urllib.error.HTTPError as error:
            said = re.search(r'"message": *"([^"]*)', decode(error.read(4096)))
            raise ApiError(error.code, said[1] if said else str(error.reason), _asked_wait(error.headers)) from None
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise ApiError(_NO_ANSWER, str(error)) from None


def _asked_wait(headers: Message) -> float | None:
    """The later of the two times that an answer may name. The reset is by GitHub's clock, which ours may not match."""
    waits = []
    retry_after = _number(headers, "Retry-After")
    if retry_after is not None:
        waits.append(float(retry_after))
    reset = _number(headers, "X-RateLimit-Reset")
    if reset is not None and _number(headers, "X-RateLimit-Remaining") == 0:
        date = parsedate_tz(headers.get("Date", ""))
        now = mktime_tz(date) if date else time.time()
        waits.append(max(reset - now, 0) + 1)  # until after that second
    return max(waits, default=None)


def _number(headers: Message, name: str) -> int | None:
    text = headers.get(name, "").strip()
    return int(text) if re.fullmatch("[0-9]{1,12}", text) else None

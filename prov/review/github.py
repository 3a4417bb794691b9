"""Keeps one comment of prov's on a pull request, through GitHub's REST API. Only `prov pr --comment` comes here."""

from __future__ import annotations

import http.client
import json
import os
import re
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from typing import Any, NamedTuple

from prov.encoding import decode
from prov.errors import ProvError
from prov.review.markdown import MARK

_PAGE = 100  # comments; the most that GitHub gives at once
_MOST_PAGES = 100
_TRIES = 3
_SECONDS = 30  # for one request
_NO_ANSWER = 0  # in place of an HTTP status
_CURES = {
    401: "check GITHUB_TOKEN",
    403: "the token needs `pull-requests: write`, which a fork's pull request never has",
    404: "check the pull request's number, and that the token may read the repository",
}


class ApiError(ProvError):
    def __init__(self, status: int, said: str) -> None:
        cure = _CURES.get(status) if "rate limit" not in said.lower() else None
        cause = said[:200] if status == _NO_ANSWER else f"{status} {said[:200]}"
        super().__init__(f"GitHub's API failed ({cause}); {cure or 'try again later'}")
        self.status = status

    @property
    def is_temporary(self) -> bool:
        return self.status in (_NO_ANSWER, 429) or self.status >= 500


class _Reply(NamedTuple):
    json: Any
    has_next_page: bool


class _Comment(NamedTuple):
    id: int
    author: str
    body: str


class PullRequestApi:
    def __init__(self, number: int) -> None:
        self.token = os.environ.get("GITHUB_TOKEN", "").strip()
        repository = os.environ.get("GITHUB_REPOSITORY", "")
        if not (re.fullmatch(r"[!-~]+", self.token) and re.fullmatch(r"[\w.-]+/[\w.-]+", repository, re.ASCII)):
            raise ProvError(
                "--comment needs GITHUB_TOKEN and GITHUB_REPOSITORY (owner/name); set them, as Actions does"
            )
        self.api = (os.environ.get("GITHUB_API_URL") or "https://api.github.com").rstrip("/")
        self.issues = f"/repos/{repository}/issues"
        self.number = number

    def comment(self, body: str, create: bool) -> str:
        """Returns "created", "updated", "unchanged" or, if there is none and `create` is false, "skipped"."""
        for attempt in range(1, _TRIES):
            try:
                return self._comment(body, create)  # it looks again each time, as a failed POST may have posted
            except ApiError as error:
                if not error.is_temporary:
                    raise
                time.sleep(attempt)
        return self._comment(body, create)

    def _comment(self, body: str, create: bool) -> str:
        own = next((comment for comment in self._marked_comments() if self._is_own(comment)), None)
        if own:
            if own.body.strip() == body.strip():
                return "unchanged"
            try:
                self._ask("PATCH", f"{self.issues}/comments/{own.id}", body)
                return "updated"
            except ApiError as error:
                if error.status != 404:  # someone has just deleted it
                    raise
        if not create:
            return "skipped"
        self._ask("POST", f"{self.issues}/{self.number}/comments", body)
        return "created"

    def _marked_comments(self) -> Iterator[_Comment]:
        for page in range(1, _MOST_PAGES + 1):  # by number: the token goes to no address that an answer names
            reply = self._ask("GET", f"{self.issues}/{self.number}/comments?per_page={_PAGE}&page={page}")
            for comment in reply.json:
                body = comment.get("body") or ""
                if body.startswith(MARK):
                    user = comment.get("user") or {}
                    yield _Comment(int(comment["id"]), str(user.get("login")), body)
            if not reply.has_next_page:
                return

    def _is_own(self, comment: _Comment) -> bool:
        """Anyone can type the mark, so the author must fit too."""
        if comment.author == "github-actions[bot]":
            return True
        try:
            return comment.author == str(self._ask("GET", "/user").json["login"])
        except ApiError as error:
            if error.status not in (403, 404):  # the tokens of Actions and of apps have no user
                raise
            return comment.author.endswith("[bot]")

    def _ask(self, method: str, path: str, body: str | None = None) -> _Reply:
        headers = {"Accept": "application/vnd.github+json", "Content-Type": "application/json", "User-Agent": "prov"}
        data = None if body is None else json.dumps({"body": body}).encode()
        request = urllib.request.Request(self.api + path, data, headers, method=method)
        request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        try:
            with urllib.request.urlopen(request, timeout=_SECONDS) as response:
                return _Reply(json.load(response), 'rel="next"' in response.headers.get("Link", ""))
        except urllib.error.HTTPError as error:
            said = re.search(r'"message": *"([^"]*)', decode(error.read(4096)))
            raise ApiError(error.code, said[1] if said else str(error.reason)) from None
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise ApiError(_NO_ANSWER, str(error)) from None

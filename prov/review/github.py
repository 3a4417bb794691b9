"""Keeps one comment of prov's on a pull request, through GitHub's REST API. Only `prov pr --comment` comes here."""

from __future__ import annotations

import http.client
import itertools
import json
import os
import re
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from typing import Any

from prov.errors import ProvError
from prov.review.markdown import MARK

_PAGE, _MOST_PAGES, _TRIES = 100, 100, 3
_CURES = {
    401: "check GITHUB_TOKEN",
    403: "the token needs `pull-requests: write`, which a fork's pull request never has",
    404: "check the pull request's number, and that the token may read the repository",
}


class ApiError(ProvError):
    def __init__(self, status: int, said: str) -> None:
        cure = _CURES.get(status) if "rate limit" not in said.lower() else None
        super().__init__(
            f"GitHub's API failed ({f'{status} ' * bool(status)}{said[:200]}); {cure or 'try again later'}"
        )
        self.status = status


class PullRequest:
    def __init__(self, number: int) -> None:
        self.token, repository = os.environ.get("GITHUB_TOKEN", "").strip(), os.environ.get("GITHUB_REPOSITORY", "")
        if not (re.fullmatch(r"[!-~]+", self.token) and re.fullmatch(r"[\w.-]+/[\w.-]+", repository, re.ASCII)):
            raise ProvError(
                "--comment needs GITHUB_TOKEN and GITHUB_REPOSITORY (owner/name); set them, as Actions does"
            )
        self.api = (os.environ.get("GITHUB_API_URL") or "https://api.github.com").rstrip("/")
        self.issues, self.number = f"/repos/{repository}/issues", number

    def comment(self, body: str, create: bool) -> str:
        """Returns "created", "updated", "unchanged" or, if there is none and `create` is false, "skipped"."""
        for attempt in itertools.count(1):
            try:
                return self._comment(body, create)  # it looks again each time, as a failed POST may have posted
            except ApiError as error:
                if attempt == _TRIES or not (error.status in (0, 429) or error.status >= 500):
                    raise
                time.sleep(attempt)
        raise AssertionError

    def _comment(self, body: str, create: bool) -> str:
        if own := next(filter(self._is_own, self._comments()), None):
            if own["body"].strip() == body.strip():
                return "unchanged"
            try:
                self._ask("PATCH", f"{self.issues}/comments/{int(own['id'])}", body)
                return "updated"
            except ApiError as error:
                if error.status != 404:  # someone has just deleted it
                    raise
        if create:
            self._ask("POST", f"{self.issues}/{self.number}/comments", body)
        return "created" if create else "skipped"

    def _comments(self) -> Iterator[dict[str, Any]]:
        for page in range(1, _MOST_PAGES + 1):  # by number: the token goes to no address that an answer names
            comments, more = self._ask("GET", f"{self.issues}/{self.number}/comments?per_page={_PAGE}&page={page}")
            yield from comments
            if not more:
                return

    def _is_own(self, comment: dict[str, Any]) -> bool:
        """Anyone can type the mark, so the author must fit too."""
        if not (comment.get("body") or "").startswith(MARK):
            return False
        author = str((comment.get("user") or {}).get("login"))
        try:
            return author == "github-actions[bot]" or author == str(self._ask("GET", "/user")[0]["login"])
        except ApiError as error:
            if error.status not in (403, 404):  # the tokens of Actions and of apps have no user
                raise
            return author.endswith("[bot]")

    def _ask(self, method: str, path: str, body: str | None = None) -> tuple[Any, bool]:
        """The answer, and whether it has a next page."""
        headers = {"Accept": "application/vnd.github+json", "Content-Type": "application/json", "User-Agent": "prov"}
        data = None if body is None else json.dumps({"body": body}).encode()
        request = urllib.request.Request(self.api + path, data, headers, method=method)
        request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        try:
            with urllib.request.urlopen(request, timeout=30) as response:
                return json.load(response), 'rel="next"' in response.headers.get("Link", "")
        except urllib.error.HTTPError as error:
            said = re.search(r'"message": *"([^"]*)', error.read(4096).decode(errors="replace"))
            raise ApiError(error.code, said[1] if said else str(error.reason)) from None
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise ApiError(0, str(error)) from None

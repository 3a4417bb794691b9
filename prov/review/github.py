"""What the workflow asks of GitHub: to keep one comment on a pull request, and which forks' work has been merged."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple
from urllib.parse import urlencode

from prov.review.github_api import Api, ApiError, with_retries
from prov.review.markdown import MARK


class _Comment(NamedTuple):
    id: int
    author: str
    body: str


class MergedPullRequest(NamedTuple):
    number: int
    fork: str  # its URL
    base: str  # commits
    head: str


class PullRequestApi:
    def __init__(self, number: int) -> None:
        self._api = Api("--comment")
        self._issues = f"/repos/{self._api.repository}/issues"
        self._comments = f"{self._issues}/{number}/comments"

    def comment(self, body: str, create: bool) -> str:
        """Returns "created", "updated", "unchanged" or, if there is none and `create` is false, "skipped"."""
        return with_retries(lambda: self._comment(body, create))  # it looks again, as a failed POST may have posted

    def _comment(self, body: str, create: bool) -> str:
        own = next((comment for comment in self._marked_comments() if self._is_own(comment)), None)
        if own:
            if own.body.strip() == body.strip():
                return "unchanged"
            try:
                self._api.ask("PATCH", f"{self._issues}/comments/{own.id}", {"body": body})
                return "updated"
            except ApiError as error:
                if error.status != 404:  # someone has just deleted it
                    raise
        if not create:
            return "skipped"
        self._api.ask("POST", self._comments, {"body": body})
        return "created"

    def _marked_comments(self) -> Iterator[_Comment]:
        for comment in self._api.each(self._comments):
            body = comment.get("body") or ""
            if body.startswith(MARK):
                user = comment.get("user") or {}
                yield _Comment(int(comment["id"]), str(user.get("login")), body)

    def _is_own(self, comment: _Comment) -> bool:
        """Anyone can type the mark, so the author must fit too."""
        if comment.author == "github-actions[bot]":
            return True
        try:
            return comment.author == str(self._api.ask("GET", "/user").json["login"])
        except ApiError as error:
            if error.is_limited or error.status not in (403, 404):  # the tokens of Actions and of apps have no user
                raise
            return comment.author.endswith("[bot]")


def merged_from_forks(branch: str, since: float) -> list[MergedPullRequest]:
    """The pull requests from forks that were merged into a branch since a time, and whose forks are still there."""
    api = Api("--merged-forks")
    return with_retries(lambda: list(_merged_from_forks(api, branch, since)))


def _merged_from_forks(api: Api, branch: str, since: float) -> Iterator[MergedPullRequest]:
    query = urlencode({"state": "closed", "base": branch, "sort": "updated", "direction": "desc"})
    for pull in api.each(f"/repos/{api.repository}/pulls", query):
        if _seconds(pull["updated_at"]) < since:
            return
        source = pull["head"]["repo"]
        is_fork = source and source["full_name"].lower() != api.repository.lower()
        if is_fork and pull["merged_at"] and _seconds(pull["merged_at"]) >= since:
            yield MergedPullRequest(pull["number"], source["clone_url"], pull["base"]["sha"], pull["head"]["sha"])


def _seconds(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp).timestamp()

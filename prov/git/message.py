"""Reads and edits a commit message that is being written, by git's own rules for comments and trailers."""

from __future__ import annotations

from prov.git.repo import Repo

_SCISSORS = b" ------------------------ >8 ------------------------\n"  # `git commit -v` puts the diff below this
_NO_COMMENTS = ("-c", "core.commentChar=\1")


def words(repo: Repo, message: bytes, *, has_comments: bool) -> str:
    """What git would keep of a message."""
    settings = () if has_comments else _NO_COMMENTS
    return repo.git(*settings, "stripspace", "--strip-comments", stdin=message.partition(_SCISSORS)[0])


def with_trailer(repo: Repo, message: bytes, trailer: str, *, has_comments: bool) -> bytes:
    settings = () if has_comments else _NO_COMMENTS
    args = ("interpret-trailers", "--no-divider", "--if-exists=add", "--trailer", trailer)
    return b"".join(repo.stream(*settings, *args, stdin=message.removesuffix(b"\n") + b"\n"))

"""Reads refs and committed files for a caller that must not hang: git asks nobody for a password, and has a deadline.

Every method raises GitError if git fails or runs out of time.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from prov.git.repo import Repo

_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}  # older gits know only the second
_ONLINE = {"GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}
_SECONDS = 10


class BoundedReader:
    """With `download`, a partial clone may fetch an object that it lacks."""

    def __init__(self, repo: Repo, download: bool) -> None:
        self._repo = repo
        self._env = _ONLINE if download else _OFFLINE

    def settings(self) -> list[tuple[str, str]]:
        """Each name and value in git's configuration."""
        entries = [entry.partition("\n") for entry in self._git("config", "-z", "--list").split("\0")]
        return [(name, value) for name, _, value in entries]

    def ref_field(self, refs: list[str], field: str) -> dict[str, str]:
        """A `for-each-ref` field of each of these refs that exists, in their order."""
        if not refs:
            return {}
        rows = self._git("for-each-ref", f"--format=%(refname) %({field})", *refs).split("\n")
        fields = dict(row.split(" ") for row in rows if row)
        return {ref: fields[ref] for ref in refs if ref in fields}

    def file(self, commit: str, path: str) -> tuple[str, str] | None:
        """A file's mode and blob. Unlike `cat-file`, `ls-tree` tells no file from a missing object."""
        entry = self._git("ls-tree", commit, "--", path).split()
        if not entry or entry[1] != "blob":
            return None
        return entry[0], entry[2]

    def content(self, blob: str) -> bytes:
        return b"".join(self._repo.stream("cat-file", "blob", blob, env=self._env, timeout=_SECONDS))

    def independent(self, commits: list[str]) -> list[str]:
        """Those that are no ancestor of another."""
        return self._git("merge-base", "--independent", *commits).split()

    def is_merged(self, commit: str, branches: list[str]) -> bool:
        return not self._git("rev-list", "-1", commit, "--not", *branches, "--")

    def branches_changing(self, path: str, beyond: list[str]) -> list[str]:
        """The local branches that change a file in a commit which none of the commits `beyond` contains."""
        options = ("--no-show-signature", "--no-follow", "--format=%S", "--branches", "--not", *beyond)
        return sorted(set(self._git("log", *options, "--", path).split()))

    def _git(self, *args: str) -> str:
        return self._repo.git(*args, env=self._env, timeout=_SECONDS)

"""Whether git would show a file in `git status`, for the files that prov wants to keep out of it."""

import os

from prov.git.repo import Repo


def is_reincluded(repo: Repo, path: str) -> bool:
    """Whether a `!` rule asks for a file. One in .gitignore outranks any in info/exclude."""
    args = ("check-ignore", "-vz", "--no-index", "--stdin")
    # check-ignore refuses literal pathspecs, which prov asks for everywhere else.
    output = repo.git(*args, stdin=os.fsencode(path), env={"GIT_LITERAL_PATHSPECS": "0"}, ok=(0, 1))
    fields = output.split("\0")  # the rule's file, its line, its pattern, and the path
    return len(fields) > 2 and fields[2].startswith("!")


def is_tracked_or_unignored(repo: Repo, path: str) -> bool:
    return bool(repo.git("ls-files", "--cached", "--others", "--exclude-standard", "--", path))

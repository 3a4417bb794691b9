"""Which issue a branch is for: the one claimed for it, or else the one in its name."""

from __future__ import annotations

from prov.git.repo import Repo

# 123-retry, fix/123, issue-123, gh-123-retry, feature/ABC-123-retry; but not release/1.2 or 2027-01-02-notes
_NAMED = (
    r"(?:^|/)(?:(?i:issues?|gh|bug|fix)[-_]?|#)?(\d{1,6})(?![.\d]|[-_]\d)(?:$|[-_/])|\b([A-Z][A-Z0-9]{1,9}-\d{1,6})\b"
)


def setting(branch: str) -> str:
    """Git renames and deletes it along with the branch."""
    return f"branch.{branch}.provIssue"


def named(branch: str) -> str:
    plain = branch in ("", "main", "master") or branch.startswith(("release", "v/", "version"))
    if plain or not any(map(str.isdigit, branch)):
        return ""
    import re  # only now, since each session's first hook comes here

    found = re.search(_NAMED, branch)
    return found[1] or found[2] if found else ""


def of_branch(repo: Repo, branch: str) -> str:
    return branch and (repo.config(setting(branch)) or named(branch))

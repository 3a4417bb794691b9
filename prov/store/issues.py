"""Which issue a branch is for: the one claimed for it, or else the one in its name."""

from __future__ import annotations

from prov.git.repo import Repo

# 123-retry, fix/123, issue-123, gh-123-retry; but not release/1.2 or 2027-01-02-notes
_NUMBER = r"(?:^|/)(?:(?i:issues?|gh|bug|fix)[-_]?|#)?(\d{1,6})(?![.\d]|[-_]\d)(?:$|[-_/])"
# feature/ABC-123-retry
_PROJECT_KEY = r"\b([A-Z][A-Z0-9]{1,9}-\d{1,6})\b"


def setting(branch: str) -> str:
    """The git setting that holds a branch's claim. Git renames and deletes it along with the branch."""
    return f"branch.{branch}.provIssue"


def named(branch: str) -> str:
    """The issue in a branch's name; empty if there is none."""
    if branch.startswith(("release", "v/", "version")) or not any(map(str.isdigit, branch)):
        return ""
    import re  # only now, since each session's first hook comes here

    found = re.search(f"{_NUMBER}|{_PROJECT_KEY}", branch)
    if not found:
        return ""
    return found[1] or found[2]


def of_branch(repo: Repo, branch: str) -> str:
    if not branch:
        return ""
    return repo.config(setting(branch)) or named(branch)

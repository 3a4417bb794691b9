"""Whether git sees a change to a file, after its own filters and its sparse checkout."""

from prov.git.repo import Repo


def is_changed(repo: Repo, path: str) -> bool:
    """Whether the file differs from HEAD's, in the working tree or the index."""
    return bool(repo.git("status", "--porcelain", "--", path))

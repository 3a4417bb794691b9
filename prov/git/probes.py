"""What `prov doctor` asks of the git program itself."""

from prov.git.repo import Repo


def version(repo: Repo) -> str:
    """As git words it, such as `2.39.5 (Apple Git-154)`."""
    return repo.git("version").removeprefix("git version ")


def head_has_note(repo: Repo) -> bool:
    """Whether plain git finds prov's note on HEAD."""
    return bool(repo.git("notes", "--ref=prompts", "list", "HEAD", ok=(0, 1)))

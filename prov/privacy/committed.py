"""The committed versions of `.provignore` that count: HEAD's, and those of the default branches, local and remote.

A remote's branch stops counting once a local default branch contains it. So a commit there retires a pattern, and no
other branch can. A local branch that has changed the file counts too, until it is merged or deleted.

Hooks need these versions and should start no git. They are kept in a file under `.git/prov/`, with a stamp of each
file in which git would record a move of those branches.
"""

from __future__ import annotations

import os

from parsers.events import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from prov.git.repo import Repo

PATTERN_FILE = ".provignore"
_USUAL_DEFAULTS = ("main", "master", "trunk", "develop")
_SHARED_FILES = ("config", "packed-refs", "reftable/tables.list")
_SYMLINK = "120000"


class IgnoreFileVersion:
    """`standing` is "head" for HEAD's content, "outdated" if a later commit that counts changed it, else "current"."""

    def __init__(self, branch: str, standing: str, content: bytes) -> None:
        self.branch = branch
        self.standing = standing
        self.content = content


def versions(repo: Repo, download: bool) -> list[IgnoreFileVersion]:
    """Raises GitError if one cannot be read. With `download`, a partial clone may fetch it."""
    cache = os.path.join(repo.state, f"patterns.{repo.worktree}" if repo.worktree else "patterns")
    found = _load(repo, cache)
    if found is None:
        reader = _Reader(repo, download)
        found = reader.versions()
        _save(cache, reader.stamps, found)
    return found


class _Reader:
    """Asks git. Each file is stamped before git reads it, so a move in between only outdates the cache."""

    def __init__(self, repo: Repo, download: bool) -> None:
        from prov.git.bounded import BoundedReader  # a hook that finds the cache valid has no need of it

        self.stamps: dict[str, str] = {}
        self._repo = repo
        self._git = BoundedReader(repo, download)

    def versions(self) -> list[IgnoreFileVersion]:
        for name in _SHARED_FILES:
            self._watch(name)
        tips = self._heads() | self._default_branches()
        found = self._versions_at(tips)
        for branch, blob in self._unmerged(tips).items():
            if blob and blob not in found:
                found[blob] = IgnoreFileVersion(branch, "current", self._git.content(blob))
        return list(found.values())

    def _versions_at(self, tips: dict[str, str]) -> dict[str, IgnoreFileVersion]:
        """By blob id."""
        blob_of = {commit: self._blob(commit) for commit in set(tips.values())}
        if not any(blob_of.values()):
            return {}
        current = self._current_blobs(blob_of)
        found: dict[str, IgnoreFileVersion] = {}
        for ref, commit in tips.items():
            blob = blob_of[commit]
            if not blob or blob in found or self._is_merged_remote_branch(ref, tips):
                continue
            branch = ref.removeprefix("refs/heads/").removeprefix("refs/remotes/")
            found[blob] = IgnoreFileVersion(branch, _standing(ref, is_current=blob in current), self._git.content(blob))
        return found

    def _unmerged(self, tips: dict[str, str]) -> dict[str, str]:
        """The file's id in each local branch that has changed it in a commit which none of the tips has."""
        branches = self._git.branches_changing(PATTERN_FILE, beyond=list(tips.values()))
        for branch in branches:
            self._watch(f"refs/heads/{branch}")
        return {branch: self._blob(f"refs/heads/{branch}") for branch in branches}

    def _current_blobs(self, blob_of: dict[str, str]) -> set[str]:
        """Of the file's blobs, by commit: those in a commit from which none of the others descends."""
        blobs = set(blob_of.values())
        if len(blobs) == 1:
            return blobs
        return {blob_of[commit] for commit in self._git.independent(list(blob_of))}

    def _is_merged_remote_branch(self, ref: str, tips: dict[str, str]) -> bool:
        if not ref.startswith("refs/remotes/"):
            return False
        local = [commit for name, commit in tips.items() if name.startswith("refs/heads/")]
        return self._git.is_merged(tips[ref], local)

    def _heads(self) -> dict[str, str]:
        """The commits of this worktree and of the main one. A bare repository's HEAD is its default branch."""
        folders = {"HEAD": self._repo.git_dir}
        if self._repo.worktree:
            folders["main-worktree/HEAD"] = self._repo.common
        tips = {}
        for name, folder in folders.items():
            head = os.path.join(folder, "HEAD")
            self._watch(os.path.relpath(head, self._repo.common))
            self._watch(os.path.relpath(os.path.join(folder, "reftable/tables.list"), self._repo.common))
            with open(head, "rb") as file:
                self._watch(os.fsdecode(file.read()).removeprefix("ref:").strip())
            if commit := self._repo.resolve(name):
                tips[name] = commit
        return tips

    def _default_branches(self) -> dict[str, str]:
        names = list(_USUAL_DEFAULTS)
        remotes = []
        for key, value in self._git.settings():
            if key == "init.defaultbranch":
                names.append(value)
            elif key.startswith("remote.") and key.endswith(".url"):
                remotes.append("refs/remotes/" + key.removeprefix("remote.").removesuffix(".url"))
        for ref, target in self._refs([f"{remote}/HEAD" for remote in remotes], "symref").items():
            names.append(target.removeprefix(ref.removesuffix("HEAD")))
        refs = [f"{folder}/{name}" for folder in ("refs/heads", *remotes) for name in names if name]
        return self._refs(refs, "objectname")

    def _refs(self, refs: list[str], field: str) -> dict[str, str]:
        """A field of each of these refs that exists."""
        for ref in refs:
            self._watch(ref)
        return self._git.ref_field(refs, field)

    def _blob(self, commit: str, path: str = PATTERN_FILE) -> str:
        """The id of the file in a commit, or "". One symbolic link is followed, within the repository."""
        file = self._git.file(commit, path)
        if not file:
            return ""
        mode, blob = file
        if mode != _SYMLINK or path != PATTERN_FILE:
            return blob
        target = os.path.normpath(os.fsdecode(self._git.content(blob)))
        inside = not target.startswith(("/", "../")) and target != PATTERN_FILE
        return self._blob(commit, target) if inside else ""

    def _watch(self, name: str) -> None:
        self.stamps.setdefault(name, _stamp(self._repo, name))


def _standing(ref: str, is_current: bool) -> str:
    if ref == "HEAD":
        return "head"
    return "current" if is_current else "outdated"


def _stamp(repo: Repo, name: str) -> str:
    """Changes when a file in the git directory does. The start is read since two writes may share a clock tick."""
    try:
        with open(os.path.join(repo.common, name), "rb", buffering=0) as file:
            status = os.fstat(file.fileno())
            return f"{status.st_ino}-{status.st_ctime_ns}-{status.st_size}-{digest(file.read(1024))}"
    except OSError:
        return "none"


def _load(repo: Repo, cache: str) -> list[IgnoreFileVersion] | None:
    """The cached versions, or None if they are missing, damaged or out of date."""
    try:
        with open(cache, "rb") as file:
            checksum, _, body = file.read().partition(b"\n")
    except OSError:
        return None
    if checksum != digest(body).encode():
        return None
    found = []
    for row in os.fsdecode(body).split("\n"):
        kind, value, name = row.split(" ", 2)
        if kind != "stamp":
            found.append(IgnoreFileVersion(name, kind, bytes.fromhex(value)))
        elif value != _stamp(repo, name):
            return None
    return found


def _save(cache: str, stamps: dict[str, str], found: list[IgnoreFileVersion]) -> None:
    """Writers may overlap or be killed, which the checksum shows."""
    rows = [f"stamp {stamp} {name}" for name, stamp in stamps.items()]
    rows += [f"{version.standing} {version.content.hex()} {version.branch}" for version in found]
    body = os.fsencode("\n".join(rows))
    try:
        with open(os.open(cache, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(digest(body).encode() + b"\n" + body)
    except OSError:
        pass  # prov is not installed here, or `.git` is read-only

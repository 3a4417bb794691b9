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
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}  # older gits know only the second
_ONLINE = {"GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}
_PATIENCE = 10  # seconds
_SYMLINK = "120000"


class Version:
    """`standing` is "head" for HEAD's content, "outdated" if a later commit that counts changed it, else "current"."""

    def __init__(self, branch: str, standing: str, content: bytes) -> None:
        self.branch = branch
        self.standing = standing
        self.content = content


def versions(repo: Repo, download: bool) -> list[Version]:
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
        self.stamps: dict[str, str] = {}
        self._repo = repo
        self._env = _ONLINE if download else _OFFLINE

    def versions(self) -> list[Version]:
        for name in _SHARED_FILES:
            self._watch(name)
        tips = self._heads() | self._default_branches()
        found = self._versions_at(tips)
        for branch, blob in self._unmerged(tips).items():
            if blob and blob not in found:
                found[blob] = Version(branch, "current", self._content(blob))
        return list(found.values())

    def _versions_at(self, tips: dict[str, str]) -> dict[str, Version]:
        """By blob id."""
        blob_of = {commit: self._blob(commit) for commit in set(tips.values())}
        if not any(blob_of.values()):
            return {}
        differ = len(set(blob_of.values())) > 1
        newest = self._git("merge-base", "--independent", *blob_of).split() if differ else list(blob_of)
        local = [commit for ref, commit in tips.items() if ref.startswith("refs/heads/")]
        found: dict[str, Version] = {}
        for ref, commit in tips.items():
            blob = blob_of[commit]
            if not blob or blob in found or (ref.startswith("refs/remotes/") and self._is_merged(commit, local)):
                continue
            standing = "current" if any(blob_of[each] == blob for each in newest) else "outdated"
            branch = ref.removeprefix("refs/heads/").removeprefix("refs/remotes/")
            found[blob] = Version(branch, "head" if ref == "HEAD" else standing, self._content(blob))
        return found

    def _unmerged(self, tips: dict[str, str]) -> dict[str, str]:
        """The file's id in each local branch that has changed it in a commit which none of the tips has."""
        options = ("--no-show-signature", "--no-follow", "--format=%S", "--branches", "--not", *tips.values())
        branches = sorted(set(self._git("log", *options, "--", PATTERN_FILE).split()))
        for branch in branches:
            self._watch(f"refs/heads/{branch}")
        return {branch: self._blob(f"refs/heads/{branch}") for branch in branches}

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
        for entry in self._git("config", "-z", "--list").split("\0"):
            key, _, value = entry.partition("\n")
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
        if not refs:
            return {}
        for ref in refs:
            self._watch(ref)
        rows = self._git("for-each-ref", f"--format=%(refname) %({field})", *refs).split("\n")
        fields = dict(row.split(" ") for row in rows if row)
        return {ref: fields[ref] for ref in refs if ref in fields}

    def _blob(self, commit: str, path: str = PATTERN_FILE) -> str:
        """The id of the file in a commit, or "". Unlike `cat-file`, `ls-tree` tells no file from a missing object."""
        entry = self._git("ls-tree", commit, "--", path).split()
        if not entry or entry[1] != "blob":
            return ""
        if entry[0] == _SYMLINK and path == PATTERN_FILE:
            target = os.path.normpath(os.fsdecode(self._content(entry[2])))
            inside = not target.startswith(("/", "../")) and target != PATTERN_FILE
            return self._blob(commit, target) if inside else ""
        return entry[2]

    def _is_merged(self, commit: str, branches: list[str]) -> bool:
        return not self._git("rev-list", "-1", commit, "--not", *branches, "--")

    def _content(self, blob: str) -> bytes:
        return b"".join(self._repo.stream("cat-file", "blob", blob, env=self._env, timeout=_PATIENCE))

    def _git(self, *args: str) -> str:
        return self._repo.git(*args, env=self._env, timeout=_PATIENCE)

    def _watch(self, name: str) -> None:
        self.stamps.setdefault(name, _stamp(self._repo, name))


def _stamp(repo: Repo, name: str) -> str:
    """Changes when a file in the git directory does. The start is read since two writes may share a clock tick."""
    try:
        with open(os.path.join(repo.common, name), "rb", buffering=0) as file:
            status = os.fstat(file.fileno())
            return f"{status.st_ino}-{status.st_ctime_ns}-{status.st_size}-{digest(file.read(1024))}"
    except OSError:
        return "none"


def _load(repo: Repo, cache: str) -> list[Version] | None:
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
            found.append(Version(name, kind, bytes.fromhex(value)))
        elif value != _stamp(repo, name):
            return None
    return found


def _save(cache: str, stamps: dict[str, str], found: list[Version]) -> None:
    """Writers may overlap or be killed, which the checksum shows."""
    rows = [f"stamp {stamp} {name}" for name, stamp in stamps.items()]
    rows += [f"{version.standing} {version.content.hex()} {version.branch}" for version in found]
    body = os.fsencode("\n".join(rows))
    try:
        with open(os.open(cache, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(digest(body).encode() + b"\n" + body)
    except OSError:
        pass  # prov is not installed here, or `.git` is read-only

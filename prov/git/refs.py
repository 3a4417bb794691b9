"""Refs whose commits hold files that prov writes: the notes, and the conversations."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from prov.git import guard
from prov.git.repo import Repo
from prov.git.run import GitError, split

_STALE = 2  # seconds; git holds a ref's lock for a few milliseconds


def tips(repo: Repo, *patterns: str) -> dict[str, str]:
    rows = repo.git("for-each-ref", "--format=%(refname) %(objectname)", *patterns).split("\n")
    return dict(row.split(" ") for row in rows if row)


def empty_tree(repo: Repo) -> str:
    return repo.git("hash-object", "-t", "tree", "--stdin")


def changed_files(repo: Repo, old: str | None, new: str | None) -> Iterator[tuple[str, str | None]]:
    """(path, new blob or None) for each file that differs between two commits. None stands for no commit."""
    sides = [each or empty_tree(repo) for each in (old, new)]
    fields = split(repo.stream("diff-tree", "-r", "-z", "--no-renames", "--raw", "--no-abbrev", *sides), b"\0")
    for about, path in zip(fields, fields, strict=True):
        blob = about.split()[3].decode()
        yield os.fsdecode(path), blob if blob.strip("0") else None


def update(repo: Repo, moves: Mapping[str, str | None]) -> None:
    """Point refs at commits, or with None delete them."""
    script = "".join(f"update {ref} {oid}\n" if oid else f"delete {ref}\n" for ref, oid in moves.items())
    if any(moves.values()):
        guard.before_write(repo)
    _move(repo, list(moves), os.fsencode(script), "update-ref", "--stdin")


def delete_if_unmoved(repo: Repo, expected: Mapping[str, str]) -> None:
    """Delete refs, all or none. Raises GitError if one no longer points at its expected commit."""
    script = "".join(f"delete {ref} {oid}\n" for ref, oid in expected.items())
    _move(repo, list(expected), os.fsencode(script), "update-ref", "--stdin")


def past_tips(repo: Repo, present: Mapping[str, str]) -> set[str]:
    """The present tips of some refs, and those in their reflogs."""
    logged = repo.git("rev-list", "--walk-reflogs", *present, "--").split() if present else []
    return {*present.values(), *logged}


def clear_logs(repo: Repo, names: Iterable[str]) -> None:
    """Empty the reflogs of those refs that have one."""
    logged = [ref for ref in names if repo.git("rev-list", "--walk-reflogs", "-1", ref, "--")]
    if logged:
        repo.git("reflog", "expire", "--expire=all", "--expire-unreachable=all", *logged)


def orphan(repo: Repo, commit: str, message: str) -> str:
    """A new commit with the same files, and no history."""
    tree = repo.git("rev-parse", commit + "^{tree}")
    who = signature(repo)
    body = f"tree {tree}\nauthor {who}\ncommitter {who}\n\n{message}\n"
    return repo.git("hash-object", "-w", "-t", "commit", "--stdin", stdin=os.fsencode(body))


def _move(repo: Repo, names: Sequence[str], script: bytes, *command: str) -> None:
    """Run a command that moves prov's refs, past the locks that a killed git has left on them."""
    try:
        repo.git(*command, stdin=script)
    except GitError as error:
        locks = [f"{repo.common}/{name}.lock" for name in names if f"{name}.lock" in error.stderr]
        if not locks:
            raise
        before = list(map(_stamp, locks))
        time.sleep(_STALE)
        for lock, stamp in zip(locks, before, strict=True):
            if stamp and stamp == _stamp(lock):
                os.unlink(lock)
        _move(repo, [name for name in names if f"{name}.lock" not in error.stderr], script, *command)
    finally:
        _sweep(repo)


def _stamp(path: str) -> int:
    try:
        return os.stat(path).st_ctime_ns
    except FileNotFoundError:
        return 0


def _sweep(repo: Repo) -> None:
    """Remove the reports that `git fast-import` leaves when prov is killed, or the disk fills, in mid-stream."""
    for name in os.listdir(repo.git_dir):
        if name.startswith("fast_import_crash_"):
            with suppress(OSError), open(path := os.path.join(repo.git_dir, name), "rb") as file:
                if not (report := file.read()) or b"refs/notes/prompts" in report or b"refs/prov/" in report:
                    os.unlink(path)


def signature(repo: Repo) -> str:
    """The user and the time, as a commit names them."""
    who = repo.git("var", "GIT_COMMITTER_IDENT", ok=(0, 128)).rsplit(" ", 2)[0] or "prov <prov@localhost>"
    return f"{who} {int(time.time())} +0000"


def commit_files(
    repo: Repo, ref: str, parents: Sequence[str], files: Mapping[str, bytes | str | None], message: str
) -> None:
    """Add a commit to `ref` that changes files of the first parent: to a content, to a blob's id, or with None away.

    Git refuses it unless the ref's tip is among its ancestors, so a concurrent writer loses nothing.
    """
    head = f"feature done\ncommit {ref}\ncommitter {signature(repo)}\ndata {len(message.encode())}\n{message}\n"
    head += "".join(f"{'merge' if n else 'from'} {parent}\n" for n, parent in enumerate(parents))
    script = [os.fsencode(head)]
    for path, data in files.items():
        name = os.fsencode(path)
        if isinstance(data, bytes):
            script += [b"M 644 inline %s\ndata %d\n" % (name, len(data)), data, b"\n"]
        else:
            script.append(b"M 644 %s %s\n" % (data.encode(), name) if data else b"D %s\n" % name)
    guard.before_write(repo)
    _move(repo, [ref], b"".join([*script, b"done\n"]), "fast-import", "--quiet")


def blob_id(data: bytes, length: int) -> str:
    """The id that git gives this content, in a repository whose ids have `length` digits."""
    import hashlib

    return hashlib.new("sha1" if length == 40 else "sha256", b"blob %d\0%s" % (len(data), data)).hexdigest()

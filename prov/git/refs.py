"""Refs whose commits hold files that prov writes: the notes, and the conversations."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from prov.git import guard
from prov.git.repo import Repo
from prov.git.run import GitError, split

_STALE_LOCK = 2  # seconds; git holds a ref's lock for a few milliseconds
_SHA1_DIGITS = 40


def tips(repo: Repo, *patterns: str) -> dict[str, str]:
    """What each matching ref points at. A pattern also matches every ref below it."""
    rows = repo.git("for-each-ref", "--format=%(refname) %(objectname)", *patterns).split("\n")
    return dict(row.split(" ") for row in rows if row)


def tip(repo: Repo, ref: str) -> str | None:
    return tips(repo, ref).get(ref)


def unchecked_tip(repo: Repo, ref: str) -> str:
    """What a ref points at, even if that object is missing, on which `tips` fails. Empty if there is no such ref."""
    return repo.git("rev-parse", "-q", "--verify", ref, ok=(0, 1))


def unchecked_names(repo: Repo, prefix: str) -> list[str]:
    """The refs below a prefix, even those whose object is missing."""
    return repo.git("for-each-ref", "--format=%(refname)", prefix).split()


def past_tips(repo: Repo, present: Mapping[str, str]) -> set[str]:
    """The present tips of some refs, and those in their reflogs."""
    if not present:
        return set()
    logged = repo.git("rev-list", "--walk-reflogs", *present, "--").split()
    return {*present.values(), *logged}


def empty_tree(repo: Repo) -> str:
    return repo.git("hash-object", "-t", "tree", "--stdin")


def blob_id(data: bytes, length: int) -> str:
    """The id that git gives this content, in a repository whose ids have `length` digits."""
    import hashlib  # slow to load, and a warm query hashes nothing

    algorithm = "sha1" if length == _SHA1_DIGITS else "sha256"
    return hashlib.new(algorithm, b"blob %d\0%s" % (len(data), data)).hexdigest()


def changed_files(repo: Repo, old: str | None, new: str | None) -> Iterator[tuple[str, str | None]]:
    """(path, new blob or None) for each file that differs between two commits. None stands for no commit."""
    sides = [commit or empty_tree(repo) for commit in (old, new)]
    fields = split(repo.stream("diff-tree", "-r", "-z", "--no-renames", "--raw", "--no-abbrev", *sides), b"\0")
    for modes_and_blobs, path in zip(fields, fields, strict=True):
        blob = modes_and_blobs.split()[3].decode()
        is_deleted = not blob.strip("0")
        yield os.fsdecode(path), None if is_deleted else blob


def files(repo: Repo, commit: str | None, folders: Sequence[str] = ()) -> dict[str, str]:
    """The blob of each file of a commit, by path: all, or those below some folders."""
    if not commit:
        return {}
    found = {}
    for row in split(repo.stream("ls-tree", "-r", "-z", commit, "--", *folders), b"\0"):
        about, _, path = row.partition(b"\t")
        _mode, _kind, blob = about.split()
        found[os.fsdecode(path)] = blob.decode()
    return found


def blobs_in_history(repo: Repo, commit: str) -> list[str]:
    """Every version of every file that a commit or its ancestors have."""
    options = ("--objects", "--no-object-names", "--missing=allow-any")
    only_blobs = ("--filter=object:type=blob", "--filter-provided-objects")
    return repo.git("rev-list", *options, *only_blobs, commit).split()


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


def commit_files(
    repo: Repo, ref: str, parents: Sequence[str], files: Mapping[str, bytes | str | None], message: str
) -> None:
    """Add a commit to `ref` that changes files of the first parent: to a content, to a blob's id, or with None away.

    Git refuses it unless the ref's tip is among its ancestors, so a concurrent writer loses nothing.
    """
    header = f"feature done\ncommit {ref}\ncommitter {signature(repo)}\ndata {len(message.encode())}\n{message}\n"
    for number, parent in enumerate(parents):
        keyword = "from" if number == 0 else "merge"
        header += f"{keyword} {parent}\n"
    script = [os.fsencode(header)]
    for path, content in files.items():
        name = os.fsencode(path)
        if isinstance(content, bytes):
            script += [b"M 644 inline %s\ndata %d\n" % (name, len(content)), content, b"\n"]
        elif content:
            script.append(b"M 644 %s %s\n" % (content.encode(), name))
        else:
            script.append(b"D %s\n" % name)
    script.append(b"done\n")
    guard.before_write(repo)
    _move(repo, [ref], b"".join(script), "fast-import", "--quiet")


def signature(repo: Repo) -> str:
    """The user and the time, as a commit names them."""
    who = _committer(repo) or "prov <prov@localhost>"
    return f"{who} {int(time.time())} +0000"


def committer_email(repo: Repo) -> str:
    """The address that the user's next commit would have; empty if git knows none."""
    _, _, address = _committer(repo).partition("<")
    return address.partition(">")[0]


def _committer(repo: Repo) -> str:
    """`Name <email>`, without the time and zone that git adds."""
    return repo.git("var", "GIT_COMMITTER_IDENT", ok=(0, 128)).rsplit(" ", 2)[0]


def _move(repo: Repo, names: Sequence[str], script: bytes, *command: str) -> None:
    """Run a command that moves prov's refs, past the locks that a killed git has left on them."""
    try:
        repo.git(*command, stdin=script)
    except GitError as error:
        locked = [name for name in names if f"{name}.lock" in error.stderr]
        if not locked:
            raise
        _remove_stale_locks([f"{repo.common}/{name}.lock" for name in locked])
        not_yet_tried = [name for name in names if name not in locked]
        _move(repo, not_yet_tried, script, *command)
    finally:
        _remove_crash_reports(repo)


def _remove_stale_locks(paths: list[str]) -> None:
    """Wait, and remove those that have not changed meanwhile."""
    before = {path: _change_time(path) for path in paths}
    time.sleep(_STALE_LOCK)
    for path, changed in before.items():
        if changed and changed == _change_time(path):
            os.unlink(path)


def _change_time(path: str) -> int:
    try:
        return os.stat(path).st_ctime_ns
    except FileNotFoundError:
        return 0


def _remove_crash_reports(repo: Repo) -> None:
    """Remove the reports that `git fast-import` leaves when prov is killed, or the disk fills, in mid-stream."""
    for name in os.listdir(repo.git_dir):
        if not name.startswith("fast_import_crash_"):
            continue
        path = os.path.join(repo.git_dir, name)
        with suppress(OSError), open(path, "rb") as file:
            report = file.read()
            if not report or b"refs/notes/prompts" in report or b"refs/prov/" in report:
                os.unlink(path)

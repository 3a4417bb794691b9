"""Refs whose commits hold files that prov writes: the notes, and the conversations."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Mapping, Sequence

from prov.git.repo import Repo
from prov.git.run import split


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
    repo.git("update-ref", "--stdin", stdin=os.fsencode(script))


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
    head = f"commit {ref}\ncommitter {signature(repo)}\ndata {len(message.encode())}\n{message}\n"
    head += "".join(f"{'merge' if n else 'from'} {parent}\n" for n, parent in enumerate(parents))
    script = [os.fsencode(head)]
    for path, data in files.items():
        name = os.fsencode(path)
        if isinstance(data, bytes):
            script += [b"M 644 inline %s\ndata %d\n" % (name, len(data)), data, b"\n"]
        else:
            script.append(b"M 644 %s %s\n" % (data.encode(), name) if data else b"D %s\n" % name)
    repo.git("fast-import", "--quiet", "--done", stdin=b"".join([*script, b"done\n"]))


def blob_id(data: bytes, length: int) -> str:
    """The id that git gives this content, in a repository whose ids have `length` digits."""
    import hashlib

    return hashlib.new("sha1" if length == 40 else "sha256", b"blob %d\0%s" % (len(data), data)).hexdigest()

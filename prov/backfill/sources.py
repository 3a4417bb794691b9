"""Finds the transcripts to read: in the agents' own folders, at a given path, or in the repository itself."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import parsers
from parsers import opencode, stores
from prov.capture import transcripts
from prov.errors import ProvError
from prov.git import refs
from prov.git.repo import Repo
from prov.store import state

_COPY = "backfill.copy"
_ENDING = 5  # rows


class Source(NamedTuple):
    """A transcript at `path`, or in `blobs`. Its `stamp` changes when it does; its copies share the `path`."""

    adapter: str
    path: str
    stamp: str
    blobs: Sequence[str] = ()


def find(repo: Repo, paths: Sequence[str]) -> list[Source]:
    if paths:
        return [source for path in paths for source in _given(os.path.abspath(path))]
    roots = transcripts.roots(repo)
    own = [_file(name, path) for name in parsers.AGENTS for path in parsers.agent(name).transcripts(roots)]
    return own + list(_kept(repo))


def _file(adapter: str, path: str) -> Source:
    file = path if os.path.exists(path) else path.rpartition("#")[0]  # a session in a database
    found = [os.stat(each) for each in (file, file + "-wal") if os.path.exists(each)]
    return Source(adapter, path, " ".join(f"{each.st_size}:{each.st_mtime_ns}" for each in found))


def _given(path: str) -> list[Source]:
    inside = (os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names)
    files = [file for file in inside if file.endswith((".jsonl", ".json", ".db"))] if os.path.isdir(path) else [path]
    found = []
    for file in sorted(files, key=lambda file: (os.path.basename(file).startswith("agent-"), file.count("/"), file)):
        if not os.path.isfile(file):
            continue
        with open(file, "rb") as opened:
            adapter = stores.adapter(opened.read(stores.HEAD_SIZE))
        names = list(opencode.sessions_in(file)) if adapter == "opencode" else [file] if adapter else []
        found += [_file(adapter, name) for name in names]
    if not found:
        raise ProvError(f"{path} holds no transcript of an agent that prov knows; name a session's file or its folder")
    return found


def _kept(repo: Repo) -> Iterator[Source]:
    """What Entire and git-prompt-story have stored."""
    tips = refs.tips(repo, f"refs/heads/{stores.ENTIRE}", f"refs/remotes/*/{stores.ENTIRE}", stores.PROMPT_STORY)
    story = _blobs(repo, tips.pop(stores.PROMPT_STORY)) if stores.PROMPT_STORY in tips else []
    by_path = {
        b.path: b for b in sorted((b for tip in {*tips.values()} for b in _blobs(repo, tip)), key=lambda b: b[2])
    }
    entire = stores.entire(list(by_path.values()), lambda ids: repo.objects(ids, stores.HEAD_SIZE))
    for copies in (*entire, *stores.prompt_story(story)):
        for ids in dict.fromkeys(tuple(piece.id for piece in pieces) for pieces in copies):
            yield Source("", copies[0][0].path, " ".join(ids), ids)


def _blobs(repo: Repo, tip: str) -> list[stores.Blob]:
    rows = (row.partition("\t") for row in repo.git("ls-tree", "-r", "-l", "-z", tip).split("\0") if row)
    fields = ((path, *about.split()[2:]) for about, _, path in rows)
    return [stores.Blob(path, oid, int(size)) for path, oid, size in fields if size.isdecimal()]


@contextmanager
def opened(repo: Repo, source: Source, seen: set[int]) -> Iterator[tuple[str, str]]:
    """The adapter and a path to give it. Adapters look back in a file, so a blob is copied out for the while.

    `seen` gathers the rows of a session's copies. One that ends within another has no adapter.
    """
    if not source.blobs:
        yield source.adapter, source.path
        return
    path = state.path(repo, f"{_COPY}-{source.blobs[-1]}")
    try:
        with open(path, "w+b", opener=state.private) as file:
            for blob in source.blobs:
                file.writelines(repo.stream("cat-file", "blob", blob))
                file.write(b"\n")
            file.seek(0)
            rows = [hash(row) for row in file if len(row) > 1]
            file.seek(0)
            head = file.read(stores.HEAD_SIZE)
        os.replace(path, path := path + stores.suffix(head))
        adapter = "" if seen.issuperset(rows[-_ENDING:]) else stores.adapter(head)
        seen.update(rows)
        yield adapter, path
    finally:
        state.remove(repo, os.path.basename(path))

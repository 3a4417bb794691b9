"""Finds the transcripts to read: in the agents' own folders, at a given path, or in the repository itself."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

import parsers
from parsers import formats, opencode_sessions, stores
from parsers.values import LOG_ENDINGS
from prov.capture import transcripts
from prov.errors import ProvError
from prov.git import refs
from prov.git.repo import Repo
from prov.store import state

if TYPE_CHECKING:
    from parsers.events import Json

_COPY = "backfill.copy"
_ENDING = 5  # rows
_ENDINGS = (*LOG_ENDINGS, ".json", ".json.gz", ".db")
# What agents and Entire keep beside a transcript.
_COMPANIONS = (".meta.json", "/metadata.json", "/task.json", "/logs.json", "/sessions-index.json", "/manifest.json")


class Source(NamedTuple):
    """A transcript at `path`, or in `blobs`. Its `stamp` changes when it does; its copies share the `path`.

    The `adapter` is empty where the file itself must tell. `about` is what the store that keeps a copy says of it.
    """

    adapter: str
    path: str
    stamp: str
    blobs: Sequence[str] = ()
    about: Json | None = None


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
    files = _files_in(path) if os.path.isdir(path) else [path]
    found = [source for file in files if os.path.isfile(file) for source in _recognised(file)]
    if any(source.adapter for source in found):
        return found
    if found and (cause := formats.fault(found[0].path)):
        raise ProvError(f"could not read {found[0].path}: {cause}")
    raise ProvError(f"{path} holds no transcript of an agent that prov knows; name a session's file or its folder")


def _files_in(top: str) -> list[str]:
    """The files that may be transcripts, subagents' last."""
    files = []
    for folder, _, names in os.walk(top):
        for name in names:
            path = os.path.join(folder, name)
            is_summary = name == "transcript.jsonl" and "full.jsonl" in names  # Entire's
            if name.endswith(_ENDINGS) and not path.endswith(_COMPANIONS) and not is_summary:
                files.append(path)
    return sorted(files, key=lambda file: (os.path.basename(file).startswith("agent-"), file.count("/"), file))


def _recognised(file: str) -> list[Source]:
    try:
        head = formats.head_of(file)
    except OSError:
        return [_file("", file)]
    sessions = opencode_sessions.in_database(file) if formats.is_database(head) else [file]
    return [_file(formats.adapter(head), name) for name in sessions] or [_file("", file)]


def _kept(repo: Repo) -> Iterator[Source]:
    """What Entire and git-prompt-story have stored."""
    branches = (f"refs/heads/{stores.ENTIRE}", f"refs/remotes/*/{stores.ENTIRE}")
    tips = refs.tips(repo, *branches, stores.ENTIRE_REFS, stores.PROMPT_STORY)
    story = _blobs(repo, tips.pop(stores.PROMPT_STORY)) if stores.PROMPT_STORY in tips else []
    largest: dict[str, stores.Blob] = {}
    for tip, ref in {tip: ref for ref, tip in tips.items()}.items():
        is_one_checkpoint = ref.startswith(stores.ENTIRE_REFS) and not ref.startswith(stores.ENTIRE_REFS + "v2/")
        for blob in _blobs(repo, tip, f"{ref}/" if is_one_checkpoint else ""):
            largest[blob.path] = max(blob, largest.get(blob.path, blob), key=lambda each: each.size)
    entire = stores.entire(list(largest.values()), lambda ids: repo.objects(ids, formats.HEAD_SIZE))
    for kept in (*entire, *stores.prompt_story(story)):
        for ids in dict.fromkeys(tuple(piece.id for piece in pieces) for pieces in kept.copies):
            yield Source("", kept.copies[0][0].path, " ".join(ids), ids, kept.about)


def _blobs(repo: Repo, tip: str, prefix: str = "") -> list[stores.Blob]:
    listing = repo.git("ls-tree", "-r", "-l", "-z", "--full-tree", tip, ok=(0, 128))  # a ref may name a blob
    rows = (row.partition("\t") for row in listing.split("\0") if row)
    fields = ((path, *about.split()[2:]) for about, _, path in rows)
    return [stores.Blob(prefix + path, oid, int(size)) for path, oid, size in fields if size.isdecimal()]


@contextmanager
def opened(repo: Repo, source: Source, seen: set[int]) -> Iterator[tuple[str, str] | None]:
    """The adapter and a path to give it. Adapters look back in a file, so a blob is copied out for the while.

    `seen` gathers the rows of a session's copies. One that ends within another gives None.
    """
    if not source.blobs:
        yield source.adapter, source.path
        return
    path = state.path(repo, f"{_COPY}-{source.blobs[-1]}.jsonl")
    try:
        with open(path, "w+b", opener=state.private) as file:
            for blob in source.blobs:
                file.writelines(repo.stream("cat-file", "blob", blob))
                file.write(b"\n")
            file.seek(0)
            rows = [hash(row) for row in file if len(row) > 1]
        head = formats.head_of(path)
        ending = rows if formats.is_document(head) else rows[-_ENDING:]  # every document ends in the same brackets
        is_repeat = bool(seen) and seen.issuperset(ending)
        seen.update(rows)
        yield None if is_repeat else (formats.adapter(head), path)
    finally:
        state.remove(repo, os.path.basename(path))

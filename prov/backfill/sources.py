"""Finds the transcripts to read: in the agents' own folders, at a given path, or in the repository itself."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

import parsers
from parsers import formats, stores
from parsers.log_files import LOG_ENDINGS
from prov.capture import transcripts
from prov.errors import ProvError
from prov.git import inventory, refs
from prov.git.repo import Repo
from prov.store import state

if TYPE_CHECKING:
    from parsers.events import Json

_COPY = "backfill.copy"
_LAST_ROWS = 5  # a copy of a transcript holds nothing new if another copy has these
_ENDINGS = (*LOG_ENDINGS, ".json", ".json.gz", ".db")
# What agents and Entire keep beside a transcript.
_COMPANIONS = (".meta.json", "/metadata.json", "/task.json", "/logs.json", "/sessions-index.json", "/manifest.json")


class TranscriptSource(NamedTuple):
    """A transcript at `path`, or in `blobs`. Its `stamp` changes when it does; its copies share the `path`.

    The `adapter` is empty where the file itself must tell. `about` is what the store that keeps a copy says of it.
    """

    adapter: str
    path: str
    stamp: str
    blobs: Sequence[str] = ()
    about: Json | None = None


class Readable(NamedTuple):
    """A file, and the adapter to give it to."""

    adapter: str
    path: str


def find(repo: Repo, paths: Sequence[str]) -> list[TranscriptSource]:
    """The transcripts at these paths; without any, all those of this repository."""
    found: list[TranscriptSource] = []
    if paths:
        for path in paths:
            found += _given(os.path.abspath(path))
        return found
    roots = transcripts.roots(repo)
    for name in parsers.AGENTS:
        found += [_file(name, path) for path in parsers.agent(name).transcripts(roots)]
    return found + list(_in_repository(repo))


def _file(adapter: str, path: str) -> TranscriptSource:
    file = path if os.path.exists(path) else path.rpartition("#")[0]  # a session in a database
    stats = [os.stat(each) for each in (file, file + "-wal") if os.path.exists(each)]
    return TranscriptSource(adapter, path, " ".join(f"{stat.st_size}:{stat.st_mtime_ns}" for stat in stats))


def _given(path: str) -> list[TranscriptSource]:
    """The transcripts in a file or a folder that the user named. It is an error if no adapter knows any."""
    files = _files_in(path) if os.path.isdir(path) else [path]
    found: list[TranscriptSource] = []
    for file in filter(os.path.isfile, files):
        found += _recognised(file)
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
    return sorted(files, key=lambda file: (_is_subagents(file), file.count("/"), file))


def _is_subagents(file: str) -> bool:
    return any(agent.is_subagents(file) for agent in parsers.all_agents().values())


def _recognised(file: str) -> list[TranscriptSource]:
    """The sessions in a file. If it has none, one source with no adapter, so that the report names the file."""
    try:
        head = formats.head_of(file)
    except OSError:
        return [_file("", file)]
    sessions = formats.transcripts_in(file, head)
    return [_file(formats.adapter(head), name) for name in sessions] or [_file("", file)]


def _in_repository(repo: Repo) -> Iterator[TranscriptSource]:
    """What Entire and git-prompt-story have stored."""
    branches = (f"refs/heads/{stores.ENTIRE}", f"refs/remotes/*/{stores.ENTIRE}")
    tips = refs.tips(repo, *branches, stores.ENTIRE_REFS, stores.PROMPT_STORY)
    story_tip = tips.pop(stores.PROMPT_STORY, None)
    story_blobs = _blobs(repo, story_tip) if story_tip else []
    entire = stores.entire(_entire_blobs(repo, tips), lambda ids: repo.objects(ids, formats.HEAD_SIZE))
    for session in (*entire, *stores.prompt_story(story_blobs)):
        path = session.copies[0][0].path
        copies = [tuple(piece.id for piece in pieces) for pieces in session.copies]
        for ids in dict.fromkeys(copies):
            yield TranscriptSource("", path, " ".join(ids), ids, session.about)


def _entire_blobs(repo: Repo, tips: dict[str, str]) -> list[stores.StoredFile]:
    """The largest version of each file that Entire's refs hold."""
    ref_by_tip = {tip: ref for ref, tip in tips.items()}
    largest: dict[str, stores.StoredFile] = {}
    for tip, ref in ref_by_tip.items():
        is_one_checkpoint = ref.startswith(stores.ENTIRE_REFS) and not ref.startswith(stores.ENTIRE_REFS + "v2/")
        for blob in _blobs(repo, tip, f"{ref}/" if is_one_checkpoint else ""):
            if blob.path not in largest or blob.size >= largest[blob.path].size:
                largest[blob.path] = blob
    return list(largest.values())


def _blobs(repo: Repo, tip: str, prefix: str = "") -> list[stores.StoredFile]:
    return [
        stores.StoredFile(prefix + entry.path, entry.blob, entry.size) for entry in inventory.tree_entries(repo, tip)
    ]


@contextmanager
def opened(repo: Repo, source: TranscriptSource, seen: set[int]) -> Iterator[Readable | None]:
    """A source as a file. Adapters look back in a file, so a blob is copied out for the while.

    `seen` gathers the hashes of the rows of a session's copies. One that ends within another gives None.
    """
    if not source.blobs:
        yield Readable(source.adapter, source.path)
        return
    path = state.path(repo, f"{_COPY}-{source.blobs[-1]}.jsonl")
    try:
        rows = _copy_out(repo, source.blobs, path)
        head = formats.head_of(path)
        ending = rows if formats.is_document(head) else rows[-_LAST_ROWS:]  # every document ends in the same brackets
        is_repeat = bool(seen) and seen.issuperset(ending)
        seen.update(rows)
        yield None if is_repeat else Readable(formats.adapter(head), path)
    finally:
        state.remove(repo, os.path.basename(path))


def _copy_out(repo: Repo, blobs: Sequence[str], path: str) -> list[int]:
    """Write blobs one after another to a file, and return the hash of each row that is not empty."""
    with open(path, "w+b", opener=state.private) as file:
        for blob in blobs:
            file.writelines(inventory.stream_blob(repo, blob))
            file.write(b"\n")
        file.seek(0)
        return [hash(row) for row in file if len(row) > 1]

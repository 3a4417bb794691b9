"""The transcripts that other tools keep in a repository: Entire's checkpoints, and git-prompt-story's notes."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from parsers.jsonl import loads
from parsers.values import moment, string

if TYPE_CHECKING:
    from parsers.events import Json

ENTIRE = "entire/checkpoints/v1"  # a branch
ENTIRE_REFS = "refs/entire/checkpoints/"  # one for each checkpoint, or under v2/full for each hundred
PROMPT_STORY = "refs/notes/prompt-story-transcripts"  # it names a tree, not a commit
_PIECE = re.compile(r"(.*)/(?:full\.jsonl|full\.log|raw_transcript)(\.\d+)?")
_SUBAGENT = re.compile(r"(?:(.*)/tasks/)?(?:.*/)?agent-([^/]*)\.jsonl")
_BEFORE_CHECKPOINT = 600  # seconds; a checkpoint is written after its commit, and the work came before that

BlobReader = Callable[[list[str]], Iterable[bytes | None]]  # ids -> their contents


class StoredFile(NamedTuple):
    path: str
    id: str
    size: int


class Kept(NamedTuple):
    """One conversation: its `copies`, largest first and each in its pieces, and what the store says `about` it."""

    copies: list[list[StoredFile]]
    about: Json


def entire(blobs: list[StoredFile], read: BlobReader) -> Iterator[Kept]:
    """Each session, then each subagent.

    Every checkpoint repeats its session so far, unless the agent has since cut the transcript short.
    """
    pieces = _pieces_by_folder(blobs)
    about = _about_each(list(pieces), blobs, read)
    sizes = {folder: sum(blob.size for blob in pieces[folder]) for folder in pieces}
    folders_by_session: dict[str, list[str]] = {}
    for folder in sorted(pieces, key=lambda folder: -sizes[folder]):
        session = about.get(folder, {}).get("session") or folder
        folders_by_session.setdefault(session, []).append(folder)
    for session, folders in folders_by_session.items():
        kept = Kept([pieces[folder] for folder in folders], {"session": session})
        times = [about[folder]["time"] for folder in folders if "time" in about.get(folder, {})]
        if times:
            kept.about["time"] = min(times)
        yield kept
    yield from _subagents(blobs, about)


def _pieces_by_folder(blobs: list[StoredFile]) -> dict[str, list[StoredFile]]:
    """The pieces, in order, of the copy of a transcript in each folder."""
    pieces: dict[str, list[StoredFile]] = {}
    for blob in sorted(blobs):
        found = _PIECE.fullmatch(blob.path)
        if found:
            pieces.setdefault(found[1], []).append(blob)
    return pieces


def _about_each(folders: list[str], blobs: list[StoredFile], read: BlobReader) -> dict[str, Json]:
    """What the metadata says in each folder that has any."""
    metadata_ids = {blob.path.removesuffix("/metadata.json"): blob.id for blob in blobs}
    described = [folder for folder in folders if folder in metadata_ids]
    contents = read([metadata_ids[folder] for folder in described])
    return {folder: _about(content) for folder, content in zip(described, contents, strict=True)}


def _subagents(blobs: list[StoredFile], about: dict[str, Json]) -> Iterable[Kept]:
    """The largest copy of each. Its parent is known where its checkpoint holds only one session."""
    found = {}
    for blob in sorted(blobs, key=lambda blob: blob.size):
        named = _SUBAGENT.fullmatch(blob.path)
        if not named:
            continue
        checkpoint, name = named.groups()
        has_several_sessions = f"{checkpoint}/1" in about
        parent = {} if has_several_sessions else about.get(f"{checkpoint}/0", {})
        found[name] = Kept([[blob]], {"session": name, **parent, "subagent": name})
    return found.values()


def _about(metadata: bytes | None) -> Json:
    try:
        fields = loads(metadata or b"")
    except ValueError:
        return {}
    about: Json = {}
    if session := string(fields, "session_id"):
        about["session"] = session
    if created := moment(string(fields, "created_at")):
        about["time"] = created - _BEFORE_CHECKPOINT
    return about


def prompt_story(blobs: list[StoredFile]) -> Iterator[Kept]:
    """One file for each session, in a folder named for its agent; subagents last."""
    wanted = (blob for blob in blobs if blob.path.endswith((".jsonl", ".json")))
    for blob in sorted(wanted, key=lambda blob: ("/agent-" in blob.path, blob.path)):
        name = blob.path.rpartition("/")[2]
        yield Kept([[blob]], {"session": name.rpartition(".")[0]})

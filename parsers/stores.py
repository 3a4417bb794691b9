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


class Blob(NamedTuple):
    path: str
    id: str
    size: int


class Kept(NamedTuple):
    """One conversation: its `copies`, largest first and each in its pieces, and what the store says `about` it."""

    copies: list[list[Blob]]
    about: Json


def entire(blobs: list[Blob], read: Callable[[list[str]], Iterable[bytes | None]]) -> Iterator[Kept]:
    """Each session, then each subagent.

    Every checkpoint repeats its session so far, unless the agent has since cut the transcript short.
    """
    pieces: dict[str, list[Blob]] = {}
    for blob in sorted(blobs):
        if found := _PIECE.fullmatch(blob.path):
            pieces.setdefault(found[1], []).append(blob)
    described = {blob.path.removesuffix("/metadata.json"): blob.id for blob in blobs}
    folders = [folder for folder in pieces if folder in described]
    about = dict(zip(folders, map(_about, read([described[folder] for folder in folders])), strict=True))
    sessions: dict[str, list[str]] = {}
    for folder in sorted(pieces, key=lambda folder: -sum(blob.size for blob in pieces[folder])):
        sessions.setdefault(about.get(folder, {}).get("session") or folder, []).append(folder)
    for session, copies in sessions.items():
        times = [about[folder]["time"] for folder in copies if "time" in about.get(folder, {})]
        earliest = {"time": min(times)} if times else {}
        yield Kept([pieces[folder] for folder in copies], {"session": session, **earliest})
    yield from _subagents(blobs, about)


def _subagents(blobs: list[Blob], about: dict[str, Json]) -> Iterable[Kept]:
    """The largest copy of each. Its parent is known where its checkpoint holds only one session."""
    found = {}
    for blob in sorted(blobs, key=lambda blob: blob.size):
        if named := _SUBAGENT.fullmatch(blob.path):
            checkpoint, name = named.groups()
            parent = {} if f"{checkpoint}/1" in about else about.get(f"{checkpoint}/0", {})
            found[name] = Kept([[blob]], {"session": name, **parent, "subagent": name})
    return found.values()


def _about(metadata: bytes | None) -> Json:
    try:
        fields = loads(metadata or b"")
    except ValueError:
        return {}
    about: Json = {"session": string(fields, "session_id")} if string(fields, "session_id") else {}
    if created := moment(string(fields, "created_at")):
        about["time"] = created - _BEFORE_CHECKPOINT
    return about


def prompt_story(blobs: list[Blob]) -> Iterator[Kept]:
    """One file for each session, in a folder named for its agent; subagents last."""
    wanted = (blob for blob in blobs if blob.path.endswith((".jsonl", ".json")))
    for blob in sorted(wanted, key=lambda blob: ("/agent-" in blob.path, blob.path)):
        yield Kept([[blob]], {"session": blob.path.rpartition("/")[2].rpartition(".")[0]})

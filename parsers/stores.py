"""Transcripts that are not where their agent put them: copies, and those that other tools keep in a repository."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from parsers.jsonl import loads
from parsers.values import string

ENTIRE = "entire/checkpoints/v1"  # a branch
PROMPT_STORY = "refs/notes/prompt-story-transcripts"  # it names a tree, not a commit
HEAD_SIZE = 1 << 20
_MARKS = {
    "codex": rb'"type":\s*"session_meta"',
    "copilot": rb'"type":\s*"session\.start"',
    "gemini": rb'"projectHash":|\A\s*\{\s*"sessionId":[^\n]*\n\s*"',
    "claude": rb'"parentUuid":|"type":\s*"(?:user|assistant|summary|file-history-snapshot|queue-operation)"',
    "cursor": rb'\A\s*\{\s*"role":',
}


class Blob(NamedTuple):
    path: str
    id: str
    size: int


def adapter(head: bytes) -> str:
    """The agent whose transcript starts like this; empty if none does. The earliest sign counts."""
    head = head.removeprefix(b"\xef\xbb\xbf")
    if head.startswith(b"SQLite format 3"):
        return "opencode"
    signs = [(found.start(), name) for name, mark in _MARKS.items() if (found := re.search(mark, head))]
    return min(signs, default=(0, ""))[1]


def suffix(head: bytes) -> str:
    """Older Gemini chats are one JSON object, whatever name a copy has."""
    return ".json" if adapter(head) == "gemini" and re.search(rb'"messages":\s*\[', head[:2000]) else ".jsonl"


def entire(blobs: list[Blob], read: Callable[[list[str]], Iterable[bytes | None]]) -> Iterator[list[list[Blob]]]:
    """The copies of each session, largest first and each in its pieces; then each subagent's.

    Every checkpoint repeats its session so far, unless the agent has since cut the transcript short.
    """
    copies: dict[str, list[Blob]] = {}
    for blob in sorted(blobs):
        if found := re.fullmatch(r"(.*)/full\.jsonl(\.\d+)?", blob.path):
            copies.setdefault(found[1], []).append(blob)
    about = {folder: blob.id for blob in blobs if (folder := blob.path.removesuffix("/metadata.json")) in copies}
    sessions = dict(zip(about, map(_session, read(list(about.values()))), strict=True))
    grouped: dict[str, list[list[Blob]]] = {}
    for folder, pieces in sorted(copies.items(), key=lambda copy: -sum(blob.size for blob in copy[1])):
        grouped.setdefault(sessions.get(folder) or folder, []).append(pieces)
    yield from grouped.values()
    named = ((blob.path.rpartition("/")[2], blob) for blob in sorted(blobs, key=lambda blob: blob.size))
    yield from {name: [[blob]] for name, blob in named if re.fullmatch(r"agent-.*\.jsonl", name)}.values()


def _session(metadata: bytes | None) -> str:
    try:
        return string(loads(metadata or b""), "session_id")
    except ValueError:
        return ""


def prompt_story(blobs: list[Blob]) -> Iterator[list[list[Blob]]]:
    """One file for each session, in a folder named for its agent; subagents last."""
    wanted = (blob for blob in blobs if blob.path.endswith((".jsonl", ".json")))
    return ([[blob]] for blob in sorted(wanted, key=lambda blob: ("/agent-" in blob.path, blob.path)))

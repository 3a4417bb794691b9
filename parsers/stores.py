"""Transcripts that are not where their agent put them: copies, and those that other tools keep in a repository."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from parsers.jsonl import LINE_LIMIT, loads, rows
from parsers.values import string

ENTIRE = "entire/checkpoints/v1"  # a branch
PROMPT_STORY = "refs/notes/prompt-story-transcripts"  # it names a tree, not a commit
HEAD_SIZE = 1 << 20
_BOM = b"\xef\xbb\xbf"
_MARKS = {
    "codex": rb'"type":\s*"session_meta"',
    "copilot": rb'"type":\s*"session\.start"',
    "gemini": rb'"projectHash":|\A\s*\{\s*"sessionId":[^\n]*\n\s*"',
    "claude": rb'"parentUuid":|"type":\s*"(?:user|assistant|summary|file-history-snapshot|queue-operation)"',
    "cursor": rb'\A[\s\[]*\{\s*"role":',
}


class Blob(NamedTuple):
    path: str
    id: str
    size: int


def adapter(head: bytes) -> str:
    """The agent whose transcript starts like this; empty if none does. The earliest sign counts."""
    head = head.removeprefix(_BOM)
    if head.startswith(b"SQLite format 3"):
        return "opencode"
    signs = [(found.start(), name) for name, mark in _MARKS.items() if (found := re.search(mark, head))]
    return min(signs, default=(0, ""))[1]


def suffix(head: bytes) -> str:
    """Older Gemini chats are one JSON object, whatever name a copy has."""
    return ".json" if adapter(head) == "gemini" and re.search(rb'"messages":\s*\[', head[:2000]) else ".jsonl"


def fault(path: str) -> str:
    """Why a transcript's records cannot be read, and what to do about it. Empty if they can, or if it is blank."""
    with open(path, "rb") as file:
        lines = (line.removeprefix(_BOM).strip() for line in iter(lambda: file.readline(LINE_LIMIT), b""))
        if not (first := next(filter(None, lines), b"")):
            return ""
        if first.startswith(b"["):
            return "it is a JSON array; save it as JSON Lines, one record on each line"
        if path.endswith(".json") and adapter(first + b"\n" + file.read(HEAD_SIZE)) == "gemini":  # one record in all
            file.seek(0)
            return "" if _field(file.read(2 * LINE_LIMIT), "sessionId") else "it is cut short, or is not a chat's JSON"
    if b"\r" in first and b"\0" not in first:  # UTF-16 has a zero between CR and LF
        return "its lines end in CR alone; save it with LF or CRLF line ends"
    if next(rows(path, {}), None) is None:
        return "no line of it is a JSON object; save it as JSON Lines, in UTF-8"
    return ""


def entire(blobs: list[Blob], read: Callable[[list[str]], Iterable[bytes | None]]) -> Iterator[list[list[Blob]]]:
    """The copies of each session, largest first and each in its pieces; then each subagent's.

    Every checkpoint repeats its session so far, unless the agent has since cut the transcript short.
    """
    copies: dict[str, list[Blob]] = {}
    for blob in sorted(blobs):
        if found := re.fullmatch(r"(.*)/full\.jsonl(\.\d+)?", blob.path):
            copies.setdefault(found[1], []).append(blob)
    about = {folder: blob.id for blob in blobs if (folder := blob.path.removesuffix("/metadata.json")) in copies}
    sessions = dict(zip(about, (_field(data, "session_id") for data in read(list(about.values()))), strict=True))
    grouped: dict[str, list[list[Blob]]] = {}
    for folder, pieces in sorted(copies.items(), key=lambda copy: -sum(blob.size for blob in copy[1])):
        grouped.setdefault(sessions.get(folder) or folder, []).append(pieces)
    yield from grouped.values()
    named = ((blob.path.rpartition("/")[2], blob) for blob in sorted(blobs, key=lambda blob: blob.size))
    yield from {name: [[blob]] for name, blob in named if re.fullmatch(r"agent-.*\.jsonl", name)}.values()


def _field(data: bytes | None, name: str) -> str:
    try:
        return string(loads(data or b""), name)
    except ValueError:
        return ""


def prompt_story(blobs: list[Blob]) -> Iterator[list[list[Blob]]]:
    """One file for each session, in a folder named for its agent; subagents last."""
    wanted = (blob for blob in blobs if blob.path.endswith((".jsonl", ".json")))
    return ([[blob]] for blob in sorted(wanted, key=lambda blob: ("/agent-" in blob.path, blob.path)))

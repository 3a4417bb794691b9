"""Tells whose transcript a file is, or why prov cannot read it."""

from __future__ import annotations

import re

from parsers.jsonl import LINE_LIMIT, loads, rows

HEAD_SIZE = 1 << 20
UNKNOWN = "it is not in the format of any agent that prov knows"
NO_EVENTS = "it holds no prompt, reply or tool call that prov knows"
_BOM = b"\xef\xbb\xbf"
_DATABASE = b"SQLite format 3"
_COMPRESSED = (b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"BZh", b"\xfd7zXZ", b"PK\x03\x04")  # gzip, zstd, bzip2, xz, zip
_MARKS = {
    "codex": rb'"type":\s*"(?:session_meta|turn_context|event_msg|response_item)"',
    "copilot": rb'"type":\s*"(?:session\.start|user\.message)"',
    "gemini": rb'"projectHash":|\A\s*\{\s*"sessionId":[^\n]*\n\s*"',
    "opencode": rb'\A[^{]{0,200}\{\s*"(?:info":\s*\{|messages":\s*\[\s*\{\s*"(?:info|parts)":)',
    "claude": rb'"parentUuid":|"type":\s*"(?:user|assistant|summary|file-history-snapshot|queue-operation)"',
    "cursor": rb'(?m)^[\s\[]{0,40}\{\s*(?:"role":\s*"\w+",\s*"message":|"message":.*,\s*"role":\s*"\w+"\}\s*$)',
}


def head_of(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read(HEAD_SIZE).removeprefix(_BOM)


def adapter(head: bytes) -> str:
    """The agent whose transcript starts like this; empty if none does. The earliest sign counts."""
    if is_database(head):
        return "opencode"
    signs = [(found.start(), name) for name, mark in _MARKS.items() if (found := re.search(mark, head))]
    return min(signs, default=(0, ""))[1]


def is_database(head: bytes) -> bool:
    return head.startswith(_DATABASE)


def is_document(head: bytes) -> bool:
    """OpenCode's exports and Gemini's older chats are one JSON object, whatever name a copy has."""
    name = adapter(head)
    if name == "gemini":
        return bool(re.match(rb'\s*\{(?:[^\n{]{0,2000}"messages":|\s*[\r\n][^{]{0,2000}"messages":)', head))
    return name == "opencode" and not is_database(head)


def is_foreign(path: str) -> bool:
    """Whether a file has records, and none of them is any known agent's."""
    head = head_of(path)
    return b"\n" in head.strip() and not adapter(head)


def fault(path: str) -> str:
    """Why a transcript's records cannot be read, and what to do about it. Empty if they can, or if there are none."""
    try:
        head = head_of(path)
    except FileNotFoundError:
        return ""
    except OSError as error:
        return str(error.strerror).lower()
    first_line = head.lstrip().partition(b"\n")[0].strip()
    if not first_line or is_database(head):
        return ""
    if head.startswith(_COMPRESSED):
        return "it is compressed; unpack it"
    if head.startswith((b"\xff\xfe", b"\xfe\xff")) or head[:2] in (b"{\0", b"\0{"):
        return "it is in UTF-16 or UTF-32; save it in UTF-8"
    if first_line.startswith(b"["):
        return "it is a JSON array; save it as JSON Lines, one record on each line"
    if is_document(head):
        return _document_fault(path)
    if head.count(b"}\r{") > head.count(b"\n{") or (b"\r" in first_line and b"\n" not in head.strip()):
        return "its lines end in CR alone; save it with LF or CRLF line ends"
    if head.startswith(b"{") and b"\n" not in head:
        return ""  # its first row may still be being written
    is_indented = re.match(rb'\s*\{\s*\n[ \t]+"', head)
    if is_indented or next(rows(path, {}), None) is None:
        return "no line of it is a JSON object; save it as JSON Lines, in UTF-8"
    return ""


def _document_fault(path: str) -> str:
    with open(path, "rb") as file:
        data = file.read(2 * LINE_LIMIT + 1)
    if len(data) > 2 * LINE_LIMIT:
        return f"it is one JSON object of over {2 * LINE_LIMIT >> 20} MB"
    try:
        loads(data[data.find(b"{") :])
    except ValueError:
        return "it is cut short, or is not a chat's JSON"
    return ""

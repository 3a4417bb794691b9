"""Tells whose transcript a file is, or why prov cannot read it."""

from __future__ import annotations

import re
from collections.abc import Sequence

import parsers
from parsers.jsonl import DOCUMENT_LIMIT, loads, rows
from parsers.log_files import cwd_of, within

HEAD_SIZE = 1 << 20  # bytes; a first row may hold the agent's whole instructions
UNKNOWN = "it is not in the format of any agent that prov knows"
NO_EVENTS = "it holds no prompt, reply or tool call that prov knows"
_BOM = b"\xef\xbb\xbf"
_DATABASE = b"SQLite format 3"
_COMPRESSED = (b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"BZh", b"\xfd7zXZ", b"PK\x03\x04")  # gzip, zstd, bzip2, xz, zip
_WIDE_TEXT = (b"\xff\xfe", b"\xfe\xff", b"{\0", b"\0{")  # with a byte order mark, and without


def head_of(path: str) -> bytes:
    """As much of a file's start as is needed to tell its format."""
    with open(path, "rb") as file:
        return file.read(HEAD_SIZE).removeprefix(_BOM)


def adapter(head: bytes) -> str:
    """The agent whose transcript starts like this; empty if none does. The earliest sign counts."""
    signs = []
    for name, agent in parsers.all_agents().items():
        found = re.search(agent.TRANSCRIPT_SIGN, head) if agent.TRANSCRIPT_SIGN else None
        if found:
            signs.append((found.start(), name))
    return min(signs)[1] if signs else ""


def transcripts_in(path: str, head: bytes) -> list[str]:
    """The transcripts in a file that starts with `head`: itself, or the sessions in a database."""
    if not is_database(head):
        return [path]
    name = adapter(head)
    return parsers.agent(name).transcripts_in(path) if name else []


def is_database(head: bytes) -> bool:
    return head.startswith(_DATABASE)


def is_document(head: bytes) -> bool:
    """Whether a transcript is one JSON object rather than JSON Lines, whatever name a copy has."""
    name = "" if is_database(head) else adapter(head)
    return bool(name) and parsers.agent(name).is_document(head)


def is_foreign(path: str) -> bool:
    """Whether a file has records, and none of them is any known agent's."""
    head = head_of(path)
    return b"\n" in head.strip() and not adapter(head)


def may_be_within(path: str, roots: Sequence[str]) -> bool:
    """Whether a log names a folder within these, or is too damaged to tell and so must be named to the user."""
    cwd = cwd_of(path)
    return within(cwd, roots) if cwd else bool(fault(path))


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
    if head.startswith(_WIDE_TEXT):
        return "it is in UTF-16 or UTF-32; save it in UTF-8"
    if first_line.startswith(b"["):
        return "it is a JSON array; save it as JSON Lines, one record on each line"
    if is_document(head):
        return _document_fault(path)
    return _lines_fault(path, head, first_line)


def _lines_fault(path: str, head: bytes, first_line: bytes) -> str:
    has_cr_between_rows = head.count(b"}\r{") > head.count(b"\n{")
    has_only_cr = b"\r" in first_line and b"\n" not in head.strip()
    if has_cr_between_rows or has_only_cr:
        return "its lines end in CR alone; save it with LF or CRLF line ends"
    if head.startswith(b"{") and b"\n" not in head:
        return ""  # its first row may still be being written
    is_indented = re.match(rb'\s*\{\s*\n[ \t]+"', head)
    if is_indented or next(rows(path, {}), None) is None:
        return "no line of it is a JSON object; save it as JSON Lines, in UTF-8"
    return ""


def _document_fault(path: str) -> str:
    with open(path, "rb") as file:
        data = file.read(DOCUMENT_LIMIT + 1)
    if len(data) > DOCUMENT_LIMIT:
        return f"it is one JSON object of over {DOCUMENT_LIMIT >> 20} MB"
    try:
        loads(data[data.find(b"{") :])
    except ValueError:
        return "it is cut short, or is not a chat's JSON"
    return ""

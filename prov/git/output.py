"""How git writes paths and blobs in what it prints."""

from __future__ import annotations

import os


def unquote(name: bytes) -> str:
    """A path, which git puts in quotes with C's escapes if it holds unusual characters."""
    if name.startswith(b'"'):
        name = name[1:-1].decode("unicode_escape").encode("latin-1")
    return os.fsdecode(name)


def blob_or_empty(oid: str) -> str:
    """Git writes an id of all zeros where there is no file."""
    return oid if oid.strip("0") else ""

"""What names a person without being a credential: email addresses and home folders."""

from __future__ import annotations

import os

from prov.privacy.scan import length, occurrences

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from prov.privacy.scan import Span

_HOMES = ("/home/", "/Users/", "/var/home/", "/mnt/c/Users/", "C:/Users/", "C:\\Users\\", "C:\\\\Users\\\\")
_FLATTENED_HOMES = ("-home-", "-Users-")  # as agents name the folders that they keep for a project
_FILE_TYPES = ("png", "jpg", "jpeg", "gif", "svg", "webp", "js", "ts", "json", "patch", "tgz", "service")


def addresses(text: str) -> Iterator[Span]:
    for at in occurrences(text, "@"):
        start = at - length(text[max(at - 64, 0) : at][::-1], "._%+-")
        domain = text[at + 1 : at + 1 + length(text[at + 1 : at + 255], ".-")].rstrip(".-")
        host, _, top = domain.rpartition(".")
        if start < at - 1 and text[start - 1 : start + 1] in ("\\n", "\\t"):
            start += 1
        login = text[start:at] in ("", "git") or text.endswith("://", 0, start)
        if not login and host and len(top) > 1 and top.isalpha() and top not in _FILE_TYPES:
            yield "email", start, at + 1 + len(domain)


def homes(text: str) -> Iterator[Span]:
    own = os.environ.get("HOME", "").rstrip("/")
    if own:
        yield from _own_home(text, own)
    for folder in _HOMES + _FLATTENED_HOMES:
        if folder in text:
            yield from _homes_in(text, folder)


def _own_home(text: str, home: str) -> Iterator[Span]:
    """The user's own may be anywhere, such as `/root`."""
    for at in occurrences(text, home):
        end = at + len(home)
        goes_on = length(text[end : end + 2].rstrip("."), "._-")
        if _starts_path(text, at) and not goes_on:
            yield "home", at, end
    flattened = "".join(character if character.isalnum() else "-" for character in home)
    for at in occurrences(text, f"/{flattened}-"):
        yield "home", at + 1, at + 1 + len(flattened)


def _homes_in(text: str, folder: str) -> Iterator[Span]:
    flattened = folder in _FLATTENED_HOMES
    for at in occurrences(text, folder):
        rest = text[at + len(folder) : at + len(folder) + 64]
        user = rest[: length(rest, "" if flattened else "._-")].rstrip(".")
        starts = text.endswith("/", 0, at) if flattened else _starts_path(text, at)
        if starts and user not in ("", "Shared", "Public", "linuxbrew"):
            yield "home", at, at + len(folder) + len(user)


def _starts_path(text: str, at: int) -> bool:
    before = text[max(at - 7, 0) : at]
    return before.endswith(("file://", " -I", " -L", " -C", "\\n")) or not length(before[-1:], "._-/~})")

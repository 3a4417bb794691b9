"""The general rule: a value that looks made up to be secret, near a telling word, is one.

It needs no grammar, so it holds in any sentence, table or format that the other rules do not know.
"""

from __future__ import annotations

from prov.privacy import shapes
from prov.privacy.names import CREDENTIAL, HINT, LOGIN, PASSWORD
from prov.privacy.scan import ALNUM, masked, stencil

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from prov.privacy.names import Name
    from prov.privacy.scan import Span

# How many characters before and after a word its secret may be.
_KEY_REACH = {PASSWORD: (30, 60), CREDENTIAL: (30, 60), LOGIN: (0, 50), HINT: (0, 50)}
_PASSWORD_REACH = {PASSWORD: (40, 80), LOGIN: (30, 60)}
_NO_WORD = 200  # characters; what starts further back is no password, and is not read from its start

_KEY_CHARACTERS = stencil(ALNUM + "_+/.-")
_PASSWORD_CHARACTERS = stencil(ALNUM + shapes.PASSWORD_SIGNS + "_-.")
_PRINTABLE = stencil("".join(map(chr, range(ord("!"), ord("~") + 1))))


def secrets(text: str, names: list[Name]) -> Iterator[Span]:
    for start, end in _near(masked(text, _KEY_CHARACTERS), names, _KEY_REACH, lambda a, b: _is_key(text[a:b])):
        end = start + len(text[start:end].rstrip("."))
        padding = text[end : end + 2]
        yield "secret", start, end + len(padding) - len(padding.lstrip("="))
    if not any(name.strength in _PASSWORD_REACH for name in names):
        return
    ascii_text = text if text.isascii() else "".join(each if each.isascii() else " " for each in text)
    runs = masked(ascii_text, _PRINTABLE)
    for start, end in _near(runs, names, _PASSWORD_REACH, lambda a, b: bool(_passwords(text, a, b))):
        yield from _passwords(text, start, end)


def _near(
    runs: bytes, names: list[Name], reach: dict[str, tuple[int, int]], is_secret: Callable[[int, int], bool]
) -> Iterator[tuple[int, int]]:
    """The runs of `x` near the names that are secrets. Each is read once, and a list of secrets is read to its end."""
    read = 0
    for name in names:
        if name.strength not in reach:
            continue
        before, after = reach[name.strength]
        at = max(name.start - before, read)
        at = max(runs.rfind(b" ", max(at - _NO_WORD, 0), at + 1), read, at - _NO_WORD)
        limit = name.end + after
        while (start := runs.find(b"x", at, limit)) >= 0:
            end = runs.find(b" ", start)
            at = read = end if end >= 0 else len(runs)
            if is_secret(start, at):
                yield start, at
                limit = max(limit, at + 8)


def _is_key(run: str) -> bool:
    run = run.rstrip(".")
    is_dotted_name = any(len(part) < 6 for part in run.split("."))  # a file or a host
    return len(run) >= 20 and not is_dotted_name and shapes.is_opaque(run)


def _passwords(text: str, start: int, end: int) -> list[Span]:
    """The passwords in a run of text without spaces, such as `admin:hunter22,` or `("admin","hunter22")`."""
    run = text[start:end]
    if len(run) < 7 or len(run) > _NO_WORD or _is_location(run):
        return []
    found = []
    at = 0
    for part in masked(run, _PASSWORD_CHARACTERS).split(b" "):
        word = run[at : at + len(part)].rstrip(".?")
        if word.startswith("**") or word.endswith("**"):  # bold
            word = word.strip("*")
        is_called = run.startswith("(", at + len(part)) and word.isidentifier()
        is_variable = run.endswith("{", 0, at) and run.startswith("}", at + len(part))
        if not is_called and not is_variable and shapes.is_made_up(word):
            offset = start + run.index(word, at)
            found.append(("password", offset, offset + len(word)))
        at += len(part) + 1
    return found


def _is_location(run: str) -> bool:
    return "://" in run or run.count("/") > 1

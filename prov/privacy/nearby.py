"""The general rule: a value that looks made up to be secret, near a telling word, is one.

It needs no grammar, so it holds in any sentence, table or format that the other rules do not know.
"""

from __future__ import annotations

from prov.privacy import shapes
from prov.privacy.names import ACCOUNT, CREDENTIAL, HINT, LOGIN, PASSWORD
from prov.privacy.scan import ALNUM, masked, stencil

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from prov.privacy.names import Name
    from prov.privacy.scan import Span

# How many characters before and after a word its secret may be.
_KEY_REACH = {PASSWORD: (30, 60), CREDENTIAL: (30, 60), LOGIN: (0, 50), HINT: (0, 50)}
_PASSWORD_REACH = {PASSWORD: (40, 80), LOGIN: (30, 60)}
_UNMISTAKABLE_REACH = {ACCOUNT: (0, 50), CREDENTIAL: (0, 30)}
_LONGEST = 200  # characters; a longer run holds no password, and is not read back to its start
_LIST_GAP = 8  # characters that may stand between the secrets of a list

_KEY_CHARACTERS = stencil(ALNUM + "_+/.-")
_PASSWORD_CHARACTERS = stencil(ALNUM + shapes.PASSWORD_SIGNS + "_-.")
_PRINTABLE = stencil(ALNUM + shapes.PASSWORD_SIGNS + "\"'(),-./:;<=>[\\]_`{|}")


def secrets(text: str, names: list[Name]) -> Iterator[Span]:
    yield from _near(text, names, _KEY_REACH, _KEY_CHARACTERS, _keys)
    yield from _near(text, names, _PASSWORD_REACH, _PRINTABLE, _passwords)
    yield from _near(text, names, _UNMISTAKABLE_REACH, _PRINTABLE, _unmistakable_passwords)


def _near(
    text: str,
    names: list[Name],
    reach: dict[str, tuple[int, int]],
    characters: bytes,
    find: Callable[[str, int, int], list[Span]],
) -> Iterator[Span]:
    """What `find` finds in the runs of these characters near the names. Each is read once, and a list to its end."""
    names = [name for name in names if name.strength in reach]
    runs = masked(text, characters) if names else b""
    read = 0
    for name in names:
        before, after = reach[name.strength]
        at = max(name.start - before, read)
        at = max(runs.rfind(b" ", max(at - _LONGEST, 0), at + 1), read, at - _LONGEST)
        limit = name.end + after
        while (start := runs.find(b"x", at, limit)) >= 0:
            end = runs.find(b" ", start)
            read = end if end >= 0 else len(runs)
            at = read
            if at - start < shapes.SHORTEST_PASSWORD:
                continue
            for span in find(text, start, at):
                yield span
                limit = max(limit, at + _LIST_GAP)


def _keys(text: str, start: int, end: int) -> list[Span]:
    run = text[start:end].rstrip(".")
    if len(run) < 20 or min(map(len, run.split("."))) < 6 or not shapes.is_opaque(run):  # short parts: a file or a host
        return []
    end = start + len(run)
    padding = text[end : end + 2]
    return [("secret", start, end + len(padding) - len(padding.lstrip("=")))]


def _passwords(text: str, start: int, end: int) -> list[Span]:
    return [("password", at, at + len(word)) for at, word in _words(text, start, end) if shapes.is_made_up(word)]


def _unmistakable_passwords(text: str, start: int, end: int) -> list[Span]:
    """A plainer one will do as the second of a pair: `admin / hunter2`, `-u bob,hunter2`, `-p hunter2`."""
    found = []
    for at, word in _words(text, start, end):
        lead = text[max(at - 5, 0) : at]
        follows_in_run = at > start and lead.endswith((":", ","))
        is_second = follows_in_run or lead.endswith((" / ", " -p ", "p: ", "/p:", " /p ", "', '", '", "', "< '"))
        if shapes.is_unmistakable(word) or (is_second and shapes.is_made_up(word)):
            found.append(("password", at, at + len(word)))
    return found


def _words(text: str, start: int, end: int) -> Iterator[tuple[int, str]]:
    """What may be a password in a run without spaces, such as `admin:hunter22,` or `("admin","hunter22")`."""
    run = text[start:end]
    if len(run) > _LONGEST or _is_word_or_path(run):
        return
    at = 0
    for part in masked(run, _PASSWORD_CHARACTERS).split(b" "):
        after = at + len(part)
        word = run[at:after].rstrip(".?")
        if word.startswith("**") or word.endswith("**"):  # bold
            word = word.strip("*")
        if len(word) >= shapes.SHORTEST_PASSWORD and not _is_code(word, run[:at], run[after:]):
            yield start + run.index(word, at), word
        at = after + 1


def _is_word_or_path(run: str) -> bool:
    return (run.isalpha() and run[1:].islower()) or "://" in run or run.count("/") > 1


def _is_code(word: str, before: str, after: str) -> bool:
    is_called = after.startswith("(") and word.isidentifier()
    is_variable = before.endswith("{") and after.startswith("}")
    return is_called or is_variable

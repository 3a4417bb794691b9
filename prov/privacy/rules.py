r"""The built-in rules: where a text holds credentials, email addresses and home folders.

Hooks run these on every prompt and command, and importing `re` costs more than all the rest of that work. So each rule
first looks for a literal, and loads its pattern only then. Every pattern gives up within a bounded distance or consumes
what it has read, which keeps the time linear. `\0` stands for text that is redacted already.
"""

from __future__ import annotations

import os

from prov.privacy import providers

TYPE_CHECKING = False
if TYPE_CHECKING:
    import re
    from collections.abc import Iterator

    Span = tuple[str, int, int]

_WORD = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
_RUNS = bytes(120 if byte in _WORD + b"_-+/=." else 32 for byte in range(256))
_LONG_RUN = b"x" * 15
_PREFIXES = [(prefix, kind, rest) for kind, prefixes, rest in providers.TOKENS for prefix in prefixes.split()]
_NAMES = ("pass", "pwd", "secret", "token", "key", "auth", "cred", "bearer", "cookie", "sig", "salt")
_HOMES = ("/home/", "/Users/", "/var/home/", "/mnt/c/Users/", "C:/Users/", "C:\\Users\\", "C:\\\\Users\\\\")
_FLATTENED_HOMES = ("-home-", "-Users-")  # as agents name the folders that they keep for a project
_FILE_TYPES = ("png", "jpg", "jpeg", "gif", "svg", "webp", "js", "ts", "json", "patch", "tgz", "service")

_ARGUMENT = r"""(?:'([^'\n]{1,200})'|"([^"\n]{1,200})"|([^\s'"`;|&]++))"""
_PEM = r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
# A kind, the lower-case literals that must all be in the text, and a pattern whose last group is the secret.
_PLACES = (
    (
        "private-key",
        ("private key", "-----"),
        rf"({_PEM}(?:(?:[^-]++|-(?!----))*+-----END [A-Z0-9 ]{{1,50}}-----"
        r"|(?:(?:\s|\\[nr]|[\w-]{4,12}: \S++)*+[A-Za-z0-9+/=]{16,}+)++))",
    ),
    ("private-key", ("private-lines:",), r"Private-Lines: \d+\s++((?:[A-Za-z0-9+/=]{4,}+\s++)+)"),
    ("private-key", ("ls0tls1crudjti",), r"(LS0tLS1CRUdJTi[A-Za-z0-9+/=]{100,})"),
    ("password", ("://", "@"), r"://[^\s/:]{0,200}+:(?:([^\s/\"`]{1,400})@|(?!\d+[/?#])([^\s@\"'`]{1,100}+)@)"),
    ("password", ("@tcp(",), r"\w:([^\s:]{1,200})@tcp\("),
    ("token", ("://", "@"), r"://([A-Za-z0-9]{20,200}+)(?::[\w-]{0,20})?@"),
    ("password", ("curl", " -u"), r"""\s-u ?['"]?[^\s:'"]{1,100}+:([^\s'"]++)"""),
    ("password", ("--user",), r"""\s--user[ =]['"]?(?![\d$])[^\s:'"]{1,100}+:([^\s'"]++)"""),
    ("password", ("mysql", " -p"), rf"mysql[^\n|;&]{{0,200}}? -p{_ARGUMENT}"),
    ("password", ("sshpass",), rf"sshpass -p ?{_ARGUMENT}"),
    ("password", (" login", " -p "), rf" login\b[^\n|;&]{{0,200}}? -p {_ARGUMENT}"),
    ("password", ("mongo", " -p "), rf"\bmongo(?:sh|dump|restore)? [^\n|;&]{{0,200}}?-p {_ARGUMENT}"),
    ("password", ("redis-cli", " -a "), rf"redis-cli[^\n|;&]{{0,200}}? -a {_ARGUMENT}"),
    ("password", ("identified by",), r"(?i)identified by '([^'\n]{1,200})'"),
    ("password", ("machine ", "login ", "password "), r"\bmachine \S{1,200}\s++login \S{1,200}\s++password (\S++)"),
    (
        "token",
        ("authorization",),
        r"""(?i)authorization[\\"'\]]{0,3} ?[:=,] ?[\\"']{0,2}(?:bearer|basic|token) (?=[a-z]{0,12}+[\w.~+/=-])([\w.~+/=-]{6,}+)""",
    ),
    ("cookie", ("cookie:",), r"""(?i)cookie: ?[\w.-]{1,60}=([^\s'"]++(?:(?<=;) [\w.-]{1,60}=[^\s'"]++)*+)"""),
)


def pattern(source: str) -> re.Pattern[str]:
    import re

    return re.compile(source)


def credentials(text: str) -> Iterator[Span]:
    """Spans may overlap. The more particular rule comes first."""
    plain = text.encode("ascii", "replace")  # a byte for each character, so positions hold
    lower, has_run = plain.lower().decode(), _LONG_RUN in plain.translate(_RUNS)
    if has_run:
        yield from _tokens(text)
    for kind, literals, source in _PLACES:
        if literals[0] in lower and all(literal in lower for literal in literals):
            from prov.privacy.named import stands_in

            for found in pattern(source).finditer(text):
                group = found.lastindex or 0
                if kind == "private-key" or not stands_in(found[group]):
                    yield kind, *found.span(group)
    for name in _NAMES:
        if name in lower:
            if _near_a_value(lower):
                from prov.privacy import named

                yield from named.secrets(text, lower)
            break


def addresses(text: str) -> Iterator[Span]:
    for at in occurrences(text, "@"):
        start = at - _length(text[max(at - 64, 0) : at][::-1], "._%+-")
        domain = text[at + 1 : at + 1 + _length(text[at + 1 : at + 255], ".-")].rstrip(".-")
        host, _, top = domain.rpartition(".")
        if start < at - 1 and text[start - 1 : start + 1] in ("\\n", "\\t"):
            start += 1
        login = text[start:at] in ("", "git") or text.endswith("://", 0, start)
        if not login and host and len(top) > 1 and top.isalpha() and top not in _FILE_TYPES:
            yield "email", start, at + 1 + len(domain)


def homes(text: str) -> Iterator[Span]:
    own = os.environ.get("HOME", "").rstrip("/")
    for at in occurrences(text, own) if own else ():
        if _starts_path(text, at) and not _length(text[at + len(own) : at + len(own) + 2].rstrip("."), "._-"):
            yield "home", at, at + len(own)
    for folder in _HOMES + _FLATTENED_HOMES:
        flat = folder in _FLATTENED_HOMES
        for at in occurrences(text, folder):
            rest = text[at + len(folder) : at + len(folder) + 64]
            user = rest[: _length(rest, "" if flat else "._-")].rstrip(".")
            starts = text.endswith("/", 0, at) if flat else _starts_path(text, at)
            if starts and user not in ("", "Shared", "Public", "linuxbrew"):
                yield "home", at, at + len(folder) + len(user)


def occurrences(text: str, literal: str) -> Iterator[int]:
    at = text.find(literal)
    while at >= 0:
        yield at
        at = text.find(literal, at + 1)


def _tokens(text: str) -> Iterator[Span]:
    for prefix, kind, rest in [row for row in _PREFIXES if row[0] in text]:
        end = 0
        for at in occurrences(text, prefix):
            body = at + len(prefix)
            if at < end or not _starts_word(text, at) or not _could_be_token(text[body : body + 20]):
                continue
            if found := pattern(rest).match(text, body):
                end = found.end()
                if not _reads_as_words(found[0]):
                    yield kind, at, end
    for kind, literal, source in providers.MARKED:
        if literal in text and (literal != "-us" or any(f"-us{digit}" in text for digit in "123456789")):
            yield from ((kind, *found.span()) for found in pattern(source).finditer(text))


def _could_be_token(start: str) -> bool:
    return len(start) >= 10 and " " not in start[:10] and not _reads_as_words(start.split(" ")[0])


def _reads_as_words(text: str) -> bool:
    words = text.replace("_", "-").split("-")
    return len(words) > 3 and all(word.isalpha() and word.islower() and len(word) < 15 for word in words)


def _near_a_value(lower: str) -> bool:
    """Whether some telling name is followed by what could give it a value. Most mentions of a token or key are not."""
    for name in _NAMES:
        for at in occurrences(lower, name):
            after = lower[at + len(name) : at + 100]
            first = after.lstrip("abcdefghijklmnopqrstuvwxyz0123456789_-\\]").lstrip(" \t")[:1]
            if first and first in "=:\"'`>(*?":
                return True
            if name in ("pass", "pwd", "secret") and (
                after.startswith(("word", "wd", "phrase")) or " is " in after[:6]
            ):
                return True
            if any(len(word) >= 16 or (len(word) >= 8 and not word.isalpha()) for word in after.split()[:8]):
                return True
    return False


def _starts_word(text: str, at: int) -> bool:
    r"""An escape, such as `\n` or `%3D`, ends the word before it."""
    before = text[max(at - 3, 0) : at]
    return not (before[-1:].isalnum() and before[-1:].isascii()) or before[-2:-1] == "\\" or before[:1] == "%"


def _starts_path(text: str, at: int) -> bool:
    before = text[max(at - 7, 0) : at]
    return before.endswith(("file://", " -I", " -L", " -C", "\\n")) or not _length(before[-1:], "._-/~})")


def _length(text: str, signs: str) -> int:
    """How far the text goes on in letters, digits and these signs."""
    for index, character in enumerate(text):
        if not (character.isalnum() or character in signs):
            return index
    return len(text)

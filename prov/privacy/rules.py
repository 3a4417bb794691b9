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
_RUNS = bytes(ord("x") if byte in _WORD + b"_-+/=.~" else ord(" ") for byte in range(256))
_SEPARATORS = str.maketrans("_-/.", "    ")
_PREFIXES = [(prefix, kind, rest) for kind, prefixes, rest in providers.TOKENS for prefix in prefixes.split()]
# The telling names, each with the endings that it may have.
_NAMES = {
    "pass": ("word", "wd", "phrase", "code", ""),
    "auth": ("orization", ""),
    "cred": ("ential", ""),
    "sig": ("nature", ""),
} | dict.fromkeys(("pwd", "secret", "token", "key", "bearer", "cookie", "salt"), ("",))
_HOMES = ("/home/", "/Users/", "/var/home/", "/mnt/c/Users/", "C:/Users/", "C:\\Users\\", "C:\\\\Users\\\\")
_FLATTENED_HOMES = ("-home-", "-Users-")  # as agents name the folders that they keep for a project
_FILE_TYPES = ("png", "jpg", "jpeg", "gif", "svg", "webp", "js", "ts", "json", "patch", "tgz", "service")

# People paste passwords unescaped. So a quote ends one only where it could close a string, and a shell's operator only
# before a space or a plain word.
_UNQUOTED = r"""(?:[^\s'"`]|['"`](?![\s,.:;)\]}>+]|\Z))"""
_OPERATOR = r"""[;|&]{1,2}+(?:[a-z]{2,6})?(?![^\s'"`])"""
_ARGUMENT = rf"""(?:'([^'\n]{{1,200}})'|"([^"\n]{{1,200}})"|((?:(?!{_OPERATOR}){_UNQUOTED})++))"""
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
    (
        "password",
        ("://", "@"),  # people leave `@` and `/` in passwords unescaped, so the host is what looks like one
        r"://[^\s/:]{0,200}+:(?:([^\s/\"`]{1,400})@(?=[\w-]{1,63}(?:[.:]\w|[^\s@]{0,200}+(?!@)))"
        rf"|(?!\d{{2,5}}[/?#'\"`])({_UNQUOTED}{{1,200}})@)",
    ),
    ("password", ("@tcp(",), rf"\w:(?!['\"`])({_UNQUOTED}{{1,200}})@tcp\("),
    ("token", ("://", "@"), r"://([A-Za-z0-9]{20,200}+)(?::[\w-]{0,20})?@"),
    ("password", ("curl", " -u"), rf"""\s-u ?['"]?[^\s:'"]{{1,100}}+:((?:`|{_UNQUOTED})++)"""),
    ("password", ("--user",), rf"""\s--user[ =]['"]?(?![\d$])[^\s:'"]{{1,100}}+:((?:`|{_UNQUOTED})++)"""),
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
        r"""(?i)authorization[\\"'\]]{0,3} ?[:=,] ?[\\"']{0,2}(?:bearer|basic|token) ([\w.~+/=-]{8,}+)""",
    ),
    ("cookie", ("cookie:",), r"""(?i)cookie: ?[\w.-]{1,60}=([^\s'"]++(?:(?<=;) [\w.-]{1,60}=[^\s'"]++)*+)"""),
)


_compiled: dict[str, re.Pattern[str]] = {}


def pattern(source: str) -> re.Pattern[str]:
    if source not in _compiled:
        import re

        _compiled[source] = re.compile(source, re.ASCII)
    return _compiled[source]


def credentials(text: str) -> Iterator[Span]:
    """Spans may overlap. The more particular rule comes first."""
    plain = text.encode("ascii", "replace")  # a byte for each character, so positions hold
    lower, runs = plain.lower().decode(), plain.translate(_RUNS)
    if b"x" * 20 in runs:
        yield from _tokens(text)
    if b"x" * 32 in runs:
        for kind, literal, source in providers.MARKED:
            if literal in text:
                yield from ((kind, *found.span()) for found in pattern(source).finditer(text))
    for kind, literals, source in _PLACES:
        if literals[0] in lower and all(literal in lower for literal in literals):
            from prov.privacy import named

            for found in pattern(source).finditer(text):
                group = found.lastindex or 0
                if kind == "private-key" or not named.stands_in(found[group]):
                    yield kind, *found.span(group)
    if names := [span for stem in _NAMES if stem in lower for span in _names(text, lower, stem)]:
        from prov.privacy import named

        yield from named.secrets(text, sorted(names))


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
    flat = "".join(character if character.isalnum() else "-" for character in own)
    for at in occurrences(text, f"/{flat}-") if own else ():
        yield "home", at + 1, at + 1 + len(flat)
    for folder in _HOMES + _FLATTENED_HOMES:
        flattened = folder in _FLATTENED_HOMES
        for at in occurrences(text, folder):
            rest = text[at + len(folder) : at + len(folder) + 64]
            user = rest[: _length(rest, "" if flattened else "._-")].rstrip(".")
            starts = text.endswith("/", 0, at) if flattened else _starts_path(text, at)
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
            if at < end or not _starts_word(text, at):
                continue
            start = text[body : body + 32]
            if len(prefix) < 5 and _is_plain(start[: _length(start, "_-+/.")]):
                continue  # `src/path.py`, `re_compile`, `sk-learn-compatible`
            if found := pattern(rest).match(text, body):
                end = found.end()
                yield kind, at, end


def _is_plain(text: str) -> bool:
    words = text.translate(_SEPARATORS).split()
    return len(text) < 12 or all(
        len(word) < 3 or (len(word) < 14 and word.isalpha() and word.islower()) for word in words
    )


def _names(text: str, lower: str, stem: str) -> Iterator[tuple[int, int]]:
    """The telling names that something like a value follows. Most mentions of a token or a key have none."""
    for at in occurrences(lower, stem):
        end = at + len(stem)
        end += next(len(ending) for ending in _NAMES[stem] if lower.startswith(ending, end))
        after = text[end : end + 130]
        if after.removeprefix("s")[:1].islower():
            continue
        sign = after.encode("ascii", "replace").lstrip(_WORD + b"_-\\]").lstrip(b" \t")[:1]
        is_password = lower.startswith(("passw", "passp", "passc", "pwd"), at)
        if is_password or (sign and sign in b"=:\"'`>(*?") or "value:" in after or any(map(_is_odd, after[1:].split())):
            yield at, end


def _is_odd(word: str) -> bool:
    """Whether a word has digits or capitals inside it, as a secret would."""
    return len(word) >= 8 and (not word[1:].islower() or any(map(str.isdigit, word)))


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

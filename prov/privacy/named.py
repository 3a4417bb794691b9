"""Secrets that only the name beside them gives away, as in `DB_PASSWORD=...` or "my API key is ...".

The more telling the name, the less the value has to look like a secret: any literal is one after `password`, but only a
random string is after `key`. References, placeholders, paths and identifiers are left for the reader.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

_NAME = re.compile(
    r"pass(?:word|wd|phrase|code)?|pwd|secret|token|key|auth(?:orization)?|cred(?:ential)?|bearer|cookie|sig(?:nature)?|salt"
)
_SIGN = re.compile(
    r"""(?P<suffix>[\w-]{0,30}+)(?:\\?["'`]|\*\*)?\]?
    (?: (?P<sign> (?:[ ]?:[ ]?&?[Ss]tr(?:ing)?)?[ \t]{0,40}+(?:=>|[:?]=|={1,3})[ \t]{0,40}+
                | [ ]?:(?:\*\*)?[ \t]{0,40}+ | \r?\n[ ]{1,40}value:[ ] | (?<=["']),[ ]?(?=["']) | \((?=["']) | >(?=[^<\s]{1,200}</) )
      | (?P<prose> (?:[ ](?:for|of|to|on)(?:[ ]\S{1,40}){1,3}?)?[ ](?:is|was|to|as):?[ ] | [ \t]{1,8} ) )
    (?: (?P<quote>\\?["'`])(?P<quoted>(?:(?!(?P=quote))(?:\\.|.)){1,400}+)(?P=quote) | ["']?(?P<bare>[^\s"'`]{1,400}+) )""",
    re.VERBOSE,
)
_RUN = re.compile(r"(?<![\w+/.-])[\w+/-]{16,}+(?:\.[\w+/-]{6,}+)*+={0,2}", re.ASCII)
_REST = re.compile(r"""[^\s"'`]*+""")
_BARE_END = re.compile(r"[&;,][\w .-]{1,30}=|</|\\n|\\$|[,;.)}\]]{1,8}$")
_LINE_END = re.compile(r"[ \t]{0,40}(?:\r?\n|\Z|#|\\n)")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_UNSPEAKABLE = re.compile(r"[^aeiouy]{5}|^[^aeiouy]+$|q[^ul]|[jvz][^aeiouyz]|[^aeiouynr]x")
_ID = re.compile(
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?<![^\W_])(?:[0-9a-f]{40}|[0-9a-f]{64})(?![^\W_])", re.I
)
_CODE = re.compile(r"[&*!]?[A-Za-z_][\w.]*(?:[(\[<].*|(?:\.|::|->|\?\.)[A-Za-z_]\w*!?)")
_PATH = re.compile(r"(?:~|\.{0,2})/[\w.-]+(?:/|$)|\w+://|[\w./-]+\.[a-z]{1,4}(?::[\d-]+)*$")
_STAND_IN = re.compile(
    r"\$[{(]|\$[A-Z_][A-Z_0-9]*$|\$[a-z_]+$|\$\d$|%[(sv]|%\w+%$|\{\{|#?\{[\w.]*\}?$|<[\w -]+>?$|\[[A-Za-z -]+\]?$|\W+$|[xX]+$"
    r"|(?i:(?:your|insert)[_ -]|\[?redacted|(?:password|passwd|pass|pwd|secret|token)$)|.*(?:\.\.\.|\u2026)$"
)
_NOT_VALUES = re.compile(
    r"(?i:none|null|nil|undefined|true|false|yes|no|ok|str|string|text|bytes|int|bool|boolean|any|required|optional|empty"
    r"|await|new|varchar|secretstr)$"
)
_ABOUT = re.compile(
    r"s$|.*(?:file|path|dir|name|id|type|url|uri|len|length|count|field|label|ref|arn|env|less|policy)s?$"
)
_QUALIFIED = re.compile(
    r"(?:api|access|secret|private|auth|app|client|signing|encryption|master|account|license|service|admin|subscription|application)[_ -]?$"
)
_NEAR = 50


def secrets(text: str, lower: str) -> Iterator[tuple[str, int, int]]:
    done = 0
    for name in _NAME.finditer(lower):
        start, end = name.span()
        if start < done or not (kind := _kind(text, lower, start, end)):
            continue
        if (found := _SIGN.match(text, end)) and (span := _value(text, kind, name, found)):
            done = span[1]
            yield "password" if kind == "password" else "secret", *span
        elif name[0] not in ("pass", "pwd", "sig", "signature") and (span := _nearby(text, end)):
            done = span[1]
            yield "secret", *span


def stands_in(value: str) -> bool:
    """Whether this is a variable, a placeholder or a marker rather than the secret itself."""
    return "\0" in value or bool(_STAND_IN.match(value))


def _kind(text: str, lower: str, start: int, end: int) -> str:
    """How telling a name is: `password`, then `credential`, then `hint`. Empty if it is part of another word."""
    word, before = lower[start:end], text[max(start - 2, 0) : start]
    if text[end : end + 1].islower() and not (text[end] == "s" and not text[end + 1 : end + 2].islower()):
        return ""
    if word in ("password", "passwd", "passphrase", "passcode"):
        return "password"
    if word in ("secret", "token") or (word == "key" and _QUALIFIED.search(lower[max(start - 14, 0) : start])):
        return "credential"
    humped = before[-1:].islower() and text[start].isupper()
    if before[-1:].isalpha() and not humped and before[:1] != "\\":
        return "hint" if text[start:end] == "KEY" else ""
    if word in ("pass", "pwd"):  # `DB_PASS=` and `Pwd=`, but not a test's `PASS:`
        named = before[-1:] == "_" or humped or text.startswith(("=", '":', '\\":'), end) or word == "pwd"
        return "password" if named else "hint"
    return "credential" if word == "bearer" or (text[start:end] == "KEY" and before[-1:] == "_") else "hint"


def _value(text: str, kind: str, name: re.Match[str], found: re.Match[str]) -> tuple[int, int] | None:
    quoted, sign = found["quoted"] is not None, found["sign"] or ""
    start, end = found.span("quoted" if quoted else "bare")
    setting = sign == "=" and name[0].upper() == text[name.start() : name.end()]  # as in an environment
    if not quoted:
        cut = _BARE_END.search(found["bare"])
        if cut and not (setting and _LINE_END.match(text, end) and cut[0] not in ("\\n", "\\")):
            end = start + cut.start()
    value = text[start:end]
    if not value or stands_in(value) or _NOT_VALUES.match(value):
        return None
    if found["suffix"] and _ABOUT.match(found["suffix"].lower()):
        kind = "hint"
    noise = _is_random(value)
    if _PATH.match(value) and not (_is_base64(value) and noise):
        return None
    if not quoted and not setting and _CODE.fullmatch(value) and not noise:
        return None
    mixed = bool(re.search(r"\d", value) and re.search("[A-Za-z]", value))
    spaced = " " in value
    if kind == "hint":
        secret = noise and len(value) >= 16 and not spaced and not _ID.search(value) and not _is_path(value)
    elif kind == "password" and not found["suffix"]:
        flag = "--" in text[max(name.start() - 12, 0) : name.start()].rpartition(" ")[2] and value[0] != "-"
        odd = mixed or value.isdigit() or bool(re.search(r"\w[!@#$%^&*+]", value))
        alone = bool(_LINE_END.match(text, end)) and not re.search("(?i)pass|pw|secret", value)
        if sign:
            secret = quoted or setting or odd or (sign in ("=", ">") and "pass" not in value.lower()) or alone
        else:
            secret = flag or (len(value) >= 4 and (quoted or odd or noise))
    else:
        literal = setting or (
            quoted and bool(sign) and (name[0] != "token" or text[name.start() - 1 : name.start()] == "_")
        )
        stated = bool(sign) or quoted or found["prose"].strip() or not _ID.search(value) or name[0] != "secret"
        plausible = (noise and len(value) >= 12) or (mixed and bool(sign)) or (literal and not found["suffix"])
        secret = len(value) >= (6 if setting else 8) and not spaced and plausible and bool(stated)
    if secret and not quoted and end - start == 400 and (rest := _REST.match(text, end)):
        end = rest.end()
    return (start, end) if secret else None


def _nearby(text: str, at: int) -> tuple[int, int] | None:
    """A random string within a few words after a name."""
    for run in _RUN.finditer(text, at + 1, at + _NEAR + 80):
        value = run[0]
        if run.start() > at + _NEAR:
            break
        if len(value) >= 20 and _is_random(value) and not _ID.search(value) and not _is_path(value):
            whole = _RUN.match(text, run.start())
            return whole.span() if whole else None
    return None


def _is_base64(value: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z0-9+/]{20,}={0,2}", value)) and not value.islower()


def _is_path(value: str) -> bool:
    return "/" in value and not _is_base64(value)


def _is_random(value: str) -> bool:
    """Whether most of it does not read as words, as an identifier's parts do."""
    pieces = _PIECE.findall(value[:200])
    letters = [piece for piece in pieces if not piece.isdigit()]
    spoken = sum(len(piece) for piece in letters if len(piece) > 2 and not _UNSPEAKABLE.search(piece.lower()))
    size = sum(map(len, pieces))
    switches = len(pieces) - len(re.findall(r"[^\W_]+", value[:200]))
    dated = switches < 2 and len(letters) < len(pieces) and len(pieces) > 2  # such as backup-2024-01-15
    return size >= 8 and bool(letters) and not dated and (spoken < 0.55 * size or switches > 0.34 * size)

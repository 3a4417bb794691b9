"""Secrets that only the name beside them gives away, as in `DB_PASSWORD=...` or "my API key is ...".

The more telling the name, the less the value has to look like a secret: any literal is one after `password`, but only a
random string is after `key`. References, placeholders, paths and identifiers are left for the reader.
"""

from __future__ import annotations

from itertools import pairwise

from prov.privacy.rules import pattern

TYPE_CHECKING = False
if TYPE_CHECKING:
    import re
    from collections.abc import Iterable, Iterator

    from prov.privacy.rules import Span

_NEAR = 50  # characters from a name to a random string
_BARE_LIMIT = 400
_GIVEN = rf"""(?x)
    (?P<suffix>[\w-]{{0,30}}+) (?:\\?["'`]|\*\*)? \]?
    (?: (?P<sign> (?:[ ]?:[ ]?&?[Ss]tr(?:ing)?)? [ \t]{{0,40}}+ (?:=>|[:?]=|={{1,3}}) [ \t]{{0,40}}+
                | [ ]?:(?:\*\*)? [ \t]{{0,40}}+
                | \r?\n[ ]{{1,40}}value:[ ]                  # a Kubernetes variable
                | (?<=["']),[ ]?(?=["']) | \((?=["'])        # a call's argument
                | >(?!</?[\w:-]{{1,40}}/?>)(?=\S{{1,200}}?</\w) )
      | (?:[ ](?:for|of|to|on)(?:[ ]\S{{1,40}}){{1,3}}?)? [ ](?:is|was|to|as):?[ ] | [ \t]{{1,8}} )
    (?: (?P<quote>\\?["'`]) (?P<quoted>(?:(?!(?P=quote))(?:\\.|.)){{1,400}}+) (?P=quote)
      | ["'`]? (?P<bare>[^\s"'`]{{1,{_BARE_LIMIT}}}+) )"""
_RUN = r"(?<![\w+/.-])[\w+/-]{16,}+(?:\.[\w+/-]{6,}+)*+={0,2}"
# The next field of a list. Within a password, the same signs are followed by no such name and value.
_FIELD = (
    r"[&;,](?:[a-z]|[A-Z_]{3,30}|_?(?:[A-Z]?[a-z]{2,30}+\d?[_.-]?|I[Dd]|[A-Za-z][_-]){1,6}+)"
    r"=[\w%+./:@?~${}-]*+(?:[&;,#)=\\]|$)"
)
_BARE_END = rf"{_FIELD}|</[\w:-]+>|\\n|\\$|[,;.)}}\]]{{1,8}}$|[\u3000-\u9fff\uff00-\uffef]"
_WORD = r"""(?:(?!["'],[ "']|["']: )\S){1,400}(?<![\\"'`])"""  # quotes and all, up to the next member of a list
_LINE_END = r"[ \t]{0,40}(?:\r?\n|\Z|#|\\n)"
_UNSPEAKABLE = r"[^aeiouy]{5}|^[^aeiouy]+$|q[^ul]|[jvz][^aeiouyz]|[^aeiouynr]x"
# Each letter, then those that commonly follow it in the words of identifiers.
_FOLLOWERS = (
    "abcdgiklmnprstuvy baeilorsu cacehiklorstuy dadeilosu eacdefgilmnopqrstvwxy faefiloru gaeghilnorsu haeiort "
    "iabcdefglmnoprstvxz je keis ladeilopstuy mabeimopsu nacdefgiknorstuv oabcdfgiklmnoprstuvw paehiloprstuy qu "
    "racdegiklmnoprstuvy sacehiklopstuwy tacehiloprstuy uabcdegilmnprst vaei waeinor xeipt yemnpsw zaei"
)
_PAIRS = {row[0] + letter for row in _FOLLOWERS.split() for letter in row[1:]}
_BOTH_CASES = r"(?=.*[a-z]).*[A-Z]"
_JUMBLE = rf"(?=[!-~]{{10,128}}$)(?=.*[^\w.=-]){_BOTH_CASES}"
_LOOKUP = r"""[$@\w.:?!>-]+(?>[(\[](?:["'][\w./-]+["']?|[\w.,]*[)\]]|[\w.]*$)[)\]]*[\w.!?]*)+$"""
_FOLDERS = r"(?:~|\.{1,2}|/[\w.-]+|\$\w+)(?:/[\w.-]*)+$|\w+://"
_ID = r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?<![^\W_])[0-9a-f]{40}(?:[0-9a-f]{24})?(?![^\W_])"
_CODE = r"[&*!]?[A-Za-z_][\w.]*(?:[(\[<{][\w.,:=&*()\[\]<>{}-]*|(?:\.|::|->|\?\.)[A-Za-z_]\w*!?)$"
_PATH = r"(?:~|\.{0,2})/[\w.-]+(?:/[\w.-]*)*$|\w+://"
_FILE = r"[\w./-]+\.[a-z]{1,4}(?::[\d-]+)*$"
_STAND_IN = (
    r"\$\{(?:\{|[\w.]+(?:[}\[(]|:?[-?=+]|[:#%/][\w.*#%/:-]*(?:\}|$)|$))|\$\([\w./-]+(?:[ )]|$)"  # variables
    r"|%\(\w+\)|\{\{-?(?:[ $.]|[\w.]*(?:[ }|(\[]|$)|.*\}\})"
    r"|\$(?:[A-Z_][A-Z_0-9]*|[a-z_]+|\d)(?:[;,.)]*|[;|&]+[\w./-]+)$|%[sv]$|%\w+%$|#?\{[\w.]*\}?$"
    r"|<[\w -]+>?$|\[[A-Za-z -]+\]?$|\W+$|.*(?:\.\.\.|\u2026)$"
    r"|(?i:x+$|(?:your|insert)[_ -]|\[?redacted|(?:password|passwd|pass|pwd|secret|token)$)"
)
_KEYWORD = (
    r"(?i)(?:none|null|nil|undefined|true|false|yes|no|ok|str|string|text|bytes|int|bool|boolean|any|required|optional"
    r"|empty|await|new|varchar|base64|sha256|sha512)$"
)
# The rest of a name that is about a secret rather than one, such as `token_type`.
_ABOUT = r"s$|.*(?:file|path|dir|name|id|type|ur[il]|len|length|count|field|label|ref|arn|env|policy|error|prompt)s?$"
_SECRET_KEYS = (
    *("api", "access", "secret", "private", "auth", "app", "application", "client", "signing", "encryption"),
    *("master", "account", "license", "service", "admin", "subscription"),
)
_OTHER_KEYS = ("sort", "cache", "primary", "foreign", "partition", "public", "storage", "context", "config", "project")


def secrets(text: str, names: Iterable[tuple[int, int]]) -> Iterator[Span]:
    done = 0
    for start, end in names:
        if start < done or not (level := _level(text, start, end)):
            continue
        given = pattern(_GIVEN).match(text, end)
        found = [rule(text, start, level, given) for rule in (_value, _jumble)] if given else []
        span = max(filter(None, found), default=None)  # both start at one place, so this is the longer
        if not span and text[start:end].lower() not in ("pass", "pwd", "sig", "signature"):
            span = _nearby(text, end)
        if span:
            done = span[1]
            yield "password" if level == "password" else "secret", *span


def stands_in(value: str) -> bool:
    """Whether this is a variable, a placeholder or a marker rather than the secret itself."""
    by_chance = value[0] in "<[%" and _is(_BOTH_CASES, value) and _is_random(value)
    return "\0" in value or (_is(_STAND_IN, value) and not by_chance)


def _level(text: str, start: int, end: int) -> str:
    """How telling a name is: `password`, then `credential`, then `hint`. Empty if it only ends another word."""
    name, before = text[start:end], text[max(start - 14, 0) : start]
    word, qualifier = name.lower(), before.lower().rstrip("_- ")
    if word in ("password", "passwd", "passphrase", "passcode"):
        return "password"
    if word in ("secret", "token", "bearer") or (word == "key" and qualifier.endswith(_SECRET_KEYS)):
        return "credential"
    joined = before.endswith("_") or (before[-1:].islower() and name[0].isupper())
    if before[-1:].isalpha() and before[-1:].isascii() and not joined and before[-2:-1] != "\\":
        return "hint" if name == "KEY" else ""
    if word == "pwd" or (word == "pass" and (joined or text.startswith(("=", '":'), end))):  # not a test's `PASS:`
        return "password"
    return "credential" if name == "KEY" and joined and not qualifier.endswith(_OTHER_KEYS) else "hint"


def _jumble(text: str, at: int, level: str, given: re.Match[str]) -> tuple[int, int] | None:
    """Where a generated password is. Its signs may happen to look like code, or like the end of a string."""
    if level == "hint" or text[at : given.start()].lower() == "token" or _is(_ABOUT, given["suffix"].lower()):
        return None
    start, end = given.span("quoted" if given["quoted"] else "bare")
    if not given["quoted"] and (word := pattern(_WORD).match(text, start)):
        cut = pattern(_BARE_END).search(word[0])
        end = start + cut.start() if cut else word.end()
    value = text[start:end]
    if not _is(_JUMBLE, value) or any(_is(shape, value) for shape in (_LOOKUP, _FOLDERS, _FILE)) or stands_in(value):
        return None
    usual = sum(a.lower() + b.lower() in _PAIRS for a, b in pairwise(value) if a.isupper() or b.islower())
    return (start, end) if usual < len(set(value)) / 3 else None


def _value(text: str, at: int, level: str, given: re.Match[str]) -> tuple[int, int] | None:
    """Where the value given to the name at `at` is, if it is a secret."""
    name, suffix, sign, quoted = text[at : given.start()], given["suffix"], given["sign"], bool(given["quoted"])
    setting = sign == "=" and name.isupper()  # as in an environment, where a bare word is a literal
    start, end = given.span("quoted" if quoted else "bare")
    if not quoted and (cut := pattern(_BARE_END).search(given["bare"])):
        inner = cut[0][0] in "&;,.)}]" and (setting or (sign not in (None, "=") and "=" in cut[0]))
        if not (inner and level != "hint" and pattern(_LINE_END).match(text, end)):  # else it is all one secret
            end = start + cut.start()
    value = text[start:end]
    if not value or stands_in(value) or _is(_KEYWORD, value):
        return None
    random = _is_random(value)
    if _is(_PATH, value) and not (_is_base64(value) and (random or (level == "password" and _is(r".*\d", value)))):
        return None
    if level != "password" and _is(_FILE, value):
        return None
    if not (quoted or setting or random) and _is(_CODE, value):
        return None
    mixed = _is(r".*\d", value) and _is(".*[A-Za-z]", value)
    flag = not sign and value[0] != "-" and text[max(at - 30, 0) : at].rpartition(" ")[2].startswith("--")
    signs, last = _is(r".*\w[!@#$%^&*+]", value), pattern(_LINE_END).match(text, end)
    if level == "hint" or _is(_ABOUT, suffix.lower()):
        secret = len(value) >= 16 and _is_opaque(value)
    elif level == "password" and (setting or not suffix):
        odd = mixed or value.isdigit() or signs
        code = _is(".*(?:(?i:pass|secret|pwd)|(?i:pw)(?![a-z]))", value)  # as in `password=old_password`
        plain = sign and (last or sign in ("=", ">")) and not code
        secret = bool(setting or flag or plain or ((quoted or odd) and (sign or len(value) >= 4)) or random)
    elif sign or flag:
        lone_token = name in ("token", "Token") and not _is(r"\w", text[at - 1 : at])  # perhaps a lexer's
        unbroken = _is(r"(?i)(?!.*(?:token|key|secret|auth|cred))[a-z]{20,}$", value)
        word = _is(r"(?!(?:[A-Z][a-z]{2,})+$|.*(?:Key|Token|Secret))[A-Za-z-]+$", value)  # not a type or a variable
        yaml = ":" in (sign or "") and last and (word or signs)
        literal = not suffix and (setting or unbroken or ((quoted or yaml) and not lone_token))
        shortest = 6 if setting or (mixed and (quoted or last) and not suffix and not lone_token) else 8
        secret = " " not in value and len(value) >= shortest and bool(literal or mixed or random)
    else:
        secret = " " not in value and len(value) >= 12 and random
    if secret and not quoted and end - start == _BARE_LIMIT and (rest := pattern(r"""[^\s"'`]+""").match(text, end)):
        end = rest.end()
    return (start, end) if secret else None


def _nearby(text: str, at: int) -> tuple[int, int] | None:
    """A random string within a few words after a name."""
    for run in pattern(_RUN).finditer(text, at + 1, at + _NEAR + 80):
        if run.start() <= at + _NEAR and len(run[0]) >= 20 and _is_opaque(run[0]):
            return (pattern(_RUN).match(text, run.start()) or run).span()
    return None


def _is(source: str, value: str) -> bool:
    return pattern(source).match(value) is not None


def _is_base64(value: str) -> bool:
    return _is(r"[A-Za-z0-9+/]{20,}={0,2}$", value) and not value.islower()


def _is_opaque(value: str) -> bool:
    """Random, and neither a commit id, a UUID nor a path."""
    shaped = _is(r"[\w.~=+-]+$", value) or _is_base64(value) or _is(r"[\w+/]*%[0-9A-F]{2}[\w%]*$", value)
    return shaped and _is(r".*(?:\d|[a-z][A-Z])", value) and _is_random(value) and not pattern(_ID).search(value)


def _is_random(value: str) -> bool:
    """Whether it fails to read as words, as an identifier does: by its sounds, its letters or its changes of case."""
    value = value[:200]
    pieces = pattern(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+").findall(value)
    size, switches = sum(map(len, pieces)), len(pieces) - len(pattern(r"[^\W_]+").findall(value))
    if size < 8 or switches < 2:
        return False
    spoken = sum(len(each) for each in pieces if len(each) > 2 and not pattern(_UNSPEAKABLE).search(each.lower()))
    rare = sum(map(value.lower().count, "bfghjkqvwxyz"))  # a sixth of English, and nearly half of the alphabet
    scattered = len(pattern(r"[A-Za-z]\d+(?=[A-Za-z])").findall(value)) >= 3
    if scattered or spoken < 0.55 * size or switches > 0.34 * size or (rare > 0.3 * size and spoken < 0.9 * size):
        return True
    # By chance it may pass each of those tests, but hardly their sum.
    words = [each.lower() for each in pieces if each.isalpha()]
    unusual = sum(word[at : at + 2] not in _PAIRS for word in words for at in range(len(word) - 1))
    capitals = 0 if value.isupper() else sum(len(each) - 1 for each in pieces if each.isupper())
    return size >= 16 and switches + unusual + 0.3 * capitals > 0.4 * size

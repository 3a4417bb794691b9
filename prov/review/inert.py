"""People's words in a comment on GitHub, where they are never read as Markdown.

Whatever is more than a plain word stands, escaped, in `<pre>` or in a code span, where GitHub makes no mention,
reference, link or image of it. Bots read a comment's source, so `@name` and `/command` are hidden there too.
"""

import html
import re
import textwrap
from itertools import islice

_COLUMNS = 100
_UNSAFE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_TOKEN = re.compile(r"(?:`[^`]{1,100}`|\S)+")
_PUNCTUATED = re.compile(r"""([("'“]*)(.*?)([.,;:!?%)"'”…]*)""")
_ACTIVE = re.compile(
    r"""[^A-Za-z0-9_.,;?'"()/+=\x80-\U0010ffff-]"""  # any sign that Markdown or a host may read
    r"|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])"  # emphasis
    r"|(?i:www\.|(?<![a-z0-9])[0-9a-f]{7,}(?![a-z0-9])|gh-\d)"  # an address, a commit or an issue
    r"|[A-Z]{2}-?\d|[A-Z]{2}-[A-Za-z]*\d"  # a tracker's key, which a repository may have set up to be a link
)
_LONGEST_WORD = 200


def prose(text: str) -> str:
    """For the middle of a line. Words stay as they are, and all else becomes code, as does what was in backticks."""
    safe = " ".join(_UNSAFE.sub("\ufffd", text.replace("\r", " ")).split())
    return " ".join(map(_word, _TOKEN.findall(safe)))


def _word(token: str) -> str:
    parts = _PUNCTUATED.fullmatch(token)
    assert parts
    before, word, after = parts.groups()
    if not _ACTIVE.search(word):
        return token
    return before + code(re.sub(r"`([^`]+)`", r"\1", word), _LONGEST_WORD) + after


def wrapped(text: str, most: int) -> list[str]:
    """Wrapped here, since GitHub does not wrap `<pre>`."""
    start = text[: most * _COLUMNS * 4]  # ample, even if much of it is spaces
    lines = _UNSAFE.sub("\ufffd", start.replace("\r\n", "\n")).expandtabs(4).split("\n")
    wrapper = textwrap.TextWrapper(_COLUMNS, break_on_hyphens=False)
    every_row = (row for line in lines for row in wrapper.wrap(line))
    rows = list(islice(every_row, most + 1))
    is_cut = len(rows) > most or len(start) < len(text)
    if rows and is_cut:
        rows = rows[:most]
        rows[-1] += " …"
    return rows


def pre(rows: list[str]) -> str:
    escaped = html.escape("\n".join(rows), quote=False)
    hidden = re.sub(r"(?m)@|^/|``|!\[", _with_entity, escaped)
    return f"<pre>{hidden}</pre>"


def _with_entity(found: re.Match[str]) -> str:
    """The same text to a reader, with its first character as a numeric entity."""
    text = found[0]
    return f"&#{ord(text[0])};{text[1:]}"


def code(text: str, most: int) -> str:
    """A code span of at most so many characters, which no backtick in them can end."""
    safe = _UNSAFE.sub("\ufffd", text[:most])
    line = " ".join(safe.split()).replace("@", "@\u200b") or "\ufffd"
    longest_run = max(map(len, re.findall("`+", line)), default=0)
    fence = "`" * (longest_run + 1)
    pad = " " if longest_run else ""
    return f"{fence}{pad}{line}{pad}{fence}"

"""People's words in a comment on GitHub, where they are never read as Markdown.

They stand, escaped, in `<pre>` or in code spans, where GitHub makes no mention, reference, link or image of them. Bots
read a comment's source, so `@name` and `/command` are hidden there too.
"""

import html
import re
import textwrap
from itertools import islice

_COLUMNS = 100
_UNSAFE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def wrapped(text: str, most: int, indent: str = "") -> list[str]:
    """Wrapped here, since GitHub does not wrap `<pre>`."""
    start = text[: most * _COLUMNS * 4]  # ample, even if much of it is spaces
    lines = _UNSAFE.sub("\ufffd", start.replace("\r\n", "\n")).expandtabs(4).split("\n")
    wrapper = textwrap.TextWrapper(_COLUMNS, subsequent_indent=indent, break_on_hyphens=False)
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

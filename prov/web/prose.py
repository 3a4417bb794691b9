"""An agent's Markdown as HTML. It has no HTML, link or image of its own, so it can run, load and disguise nothing.

Agents write names and patterns without backticks, so a sign that may belong to one is never taken for formatting.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from prov.query.wording import plain

_MARKDOWN = MarkdownIt("js-default", {"html": False, "breaks": True, "maxNesting": 20})
_MARKDOWN.disable(["link", "image", "autolink", "reference", "entity", "lheading", "escape"])
_QUOTE = MarkdownIt("zero").enable(["backticks", "emphasis"])
_PART_OF_NAME = re.compile(r"[\w/]", re.ASCII)
_START_OF_PATTERN = re.compile(r"[/.]\S")


def prose(text: str) -> Markup:
    tokens = _MARKDOWN.parse(plain(text))
    for token in tokens:
        token.attrs.pop("style", None)  # a table's alignment, which the security policy would refuse
        if token.type.startswith("heading"):
            token.tag = "h4"
        _keep_names_whole(token.children or [])
    return Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))


def passage(text: str, speaker: str) -> Markup | str:
    """A quote on one line. Of an agent's Markdown, only code spans and emphasis are formatted."""
    line = " ".join(plain(text).split())
    if speaker != "agent":
        return line
    [inline] = tokens = _QUOTE.parseInline(line)
    _keep_names_whole(inline.children or [])
    return Markup(_QUOTE.renderer.render(tokens, _QUOTE.options, {}))


def _keep_names_whole(tokens: Sequence[Token]) -> None:
    """Turn back into text the emphasis in such as `__init__.py`, `2*n*m` and `src/**/a and lib/**/b`."""
    opened = []
    for end, token in enumerate(tokens):
        if token.nesting > 0:
            opened.append(end)
        elif token.nesting < 0:
            start = opened.pop()
            if not _is_emphasis(tokens, start, end):
                _make_text(tokens[start])
                _make_text(token)


def _is_emphasis(tokens: Sequence[Token], start: int, end: int) -> bool:
    def text(at: int) -> str:
        return tokens[at].content if 0 <= at < len(tokens) and tokens[at].type == "text" else ""

    if tokens[start].markup.startswith("_"):
        return False
    if tokens[start].markup == "*" and _START_OF_PATTERN.match(text(start + 1)):
        return False
    return not _PART_OF_NAME.search(text(start - 1)[-1:] + text(end + 1)[:1])


def _make_text(token: Token) -> None:
    token.type = "text"
    token.content = token.markup
    token.nesting = 0

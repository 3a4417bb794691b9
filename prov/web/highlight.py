"""Source lines as highlighted HTML, one string for each line that git counts."""

from __future__ import annotations

import os
import time
from functools import lru_cache
from html import escape

from markupsafe import Markup
from pygments.lexer import Lexer
from pygments.lexers import TextLexer, find_lexer_class_for_filename
from pygments.token import Token

from prov.query.wording import plain

_LONGEST_LINE = 2000
_CPU_SECONDS = 1.5  # some lexers are quadratic on odd input; what is left after this stays plain
_TOKENS_PER_CHECK = 64  # reading the clock costs more than a token does
_STYLES = {
    Token.Comment: "co",
    Token.Comment.Preproc: "kw",
    Token.Keyword: "kw",
    Token.Keyword.Constant: "nu",
    Token.Keyword.Type: "ty",
    Token.Operator.Word: "kw",
    Token.String: "st",
    Token.Number: "nu",
    Token.Name.Attribute: "nu",
    Token.Name.Builtin: "ty",
    Token.Name.Class: "fn",
    Token.Name.Decorator: "fn",
    Token.Name.Function: "fn",
    Token.Name.Tag: "ty",
    Token.Generic.Heading: "fn",
    Token.Generic.Subheading: "fn",
}


@lru_cache(maxsize=256)
def _style(kind: tuple[str, ...]) -> str:
    """The CSS class for a kind of token, or for the nearest more general kind; empty if there is none."""
    if not kind:
        return ""
    return _STYLES.get(kind) or _style(kind[:-1])  # type: ignore[call-overload]


@lru_cache(maxsize=1024)
def _lexer(name: str) -> Lexer:
    found: Lexer = (find_lexer_class_for_filename(name) or TextLexer)()
    return found


@lru_cache(maxsize=64)
def highlight(path: str, texts: tuple[str, ...]) -> list[Markup]:
    """One for each of `texts`, in the language that the file's name suggests."""
    cut = (text if len(text) <= _LONGEST_LINE else f"{text[:_LONGEST_LINE]} …" for text in texts)
    source = plain("".join(text + "\n" for text in cut)).removeprefix("\ufeff")
    rows = _html(_lexer(os.path.basename(path)), source).split("\n")
    return [Markup(row) for row in rows[: len(texts)]]


def _html(lexer: Lexer, source: str) -> str:
    """With the same line breaks as the source, and no element open across one."""
    parts = []
    done = 0
    deadline = time.thread_time() + _CPU_SECONDS
    for index, (_, kind, text) in enumerate(lexer.get_tokens_unprocessed(source)):
        # A few lexers drop or add text, and then each later line would stand beside the wrong prompt.
        if not source.startswith(text, done):
            break
        if index % _TOKENS_PER_CHECK == 0 and time.thread_time() > deadline:
            break
        done += len(text)
        html = escape(text, quote=False)
        style = _style(kind)
        if style:
            opening = f'<i class="{style}">'
            html = opening + html.replace("\n", f"</i>\n{opening}") + "</i>"
        parts.append(html)
    return "".join(parts) + escape(source[done:], quote=False)

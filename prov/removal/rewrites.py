"""The ways to say which words are to go: a pattern, today's rules for secrets, or one message of a turn."""

from __future__ import annotations

import re
from collections.abc import Callable

from prov.errors import ProvError
from prov.privacy.redact import Redactor
from prov.store.index import Index
from prov.store.staged_words import Rewrite

GONE = "[REDACTED:custom]"
_PLACEHOLDER = re.compile(r"(\[REDACTED:[a-z0-9-]+\])")
_DISTINCTIVE = 20  # characters; a shorter message, such as "yes", is removed from its own turn alone
_END_LENGTH = 200  # characters at either end, by which a long message is known where it has been cut short


def matching(pattern: str, fixed: bool = False) -> Callable[[str], str]:
    """What removes a pattern. A pasted secret is found even if its characters mean something in a pattern."""
    readings = [re.escape(pattern)] if fixed else [re.escape(pattern), pattern]
    try:
        expressions = [re.compile(reading, re.MULTILINE) for reading in readings]
    except (re.error, OverflowError, RecursionError) as error:
        raise ProvError(f"the pattern is not a regular expression ({error}); add --fixed to take it as text") from None
    if not pattern.strip() or expressions[-1].search(""):
        raise ProvError("the pattern matches empty text, so it would match everywhere; give the text to remove")

    def remove(text: str) -> str:
        for expression in expressions:
            if expression.search(text):
                text = _remove_outside_placeholders(expression, text)
        return text

    return remove


def _remove_outside_placeholders(expression: re.Pattern[str], text: str) -> str:
    parts = _PLACEHOLDER.split(text)  # every other part is a placeholder
    parts[::2] = [expression.sub(lambda match: GONE if match[0] else "", part) for part in parts[::2]]
    return "".join(parts)


def by_rules(index: Index) -> Callable[[str], str]:
    """What removes all that the upload gate would hold back."""
    redactor = Redactor(index.repo)
    problem = redactor.problem()
    if problem:
        raise ProvError(problem)
    return redactor


def of_message(turn_id: str, message: str) -> Rewrite:
    """What removes one message of a turn, and its copies in other turns."""
    message = message.strip()
    if not message:
        raise ProvError("there is no text to remove; choose a message")
    as_whole_words = re.compile(rf"(?<!\w){re.escape(message)}(?!\w)")

    def rewrite(turn: str, text: str) -> str:
        if len(message) < _DISTINCTIVE:
            return as_whole_words.sub(GONE, text) if turn == turn_id else text
        text = text.replace(message, GONE)
        return GONE if _has_one_end(text, message) else text

    return rewrite


def _has_one_end(text: str, message: str) -> bool:
    """A context or a reasoning holds only one end of a long message."""
    if len(message) <= _END_LENGTH or "…" not in text:
        return False
    return message[:_END_LENGTH] in text or message[-_END_LENGTH:] in text

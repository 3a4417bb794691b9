"""Prepares texts and queries for FTS5, whose tokenizer knows neither camel case nor writing without spaces."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache

from prov.encoding import well_formed

TOKENIZER = "porter unicode61 remove_diacritics 2"
# Thai, and Korean, Japanese and Chinese. Each of these characters is a token, and words are found as phrases of them.
_UNSPACED = "([\u0e01-\u0e30\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff\U00020000-\U0003ffff])"
_FIRST_UNSPACED = "\u0e01"
_CAMEL_CASE = re.compile(r"(?<![A-Za-z])(?=[a-z]+[A-Z]|[A-Z]+[a-z]+[A-Z]|[A-Z]{2,}[a-z]{2})[A-Za-z]+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


def indexed(text: str) -> str:
    """The text as it is indexed. After it come the parts of its names: `retryLimit` adds "retry Limit"."""
    return spaced(text) + "\n" + " ".join(map(without_humps, _CAMEL_CASE.findall(text)))


def without_humps(name: str) -> str:
    return _HUMP.sub(" ", name)


def spaced(text: str) -> str:
    """With spaces around each character of a script that has none between words."""
    if text.isascii():
        return text.replace("\0", " ")
    from unicodedata import normalize

    text = normalize("NFKC", well_formed(text)).replace("\0", " ")
    return _unspaced().sub(r" \1 ", text) if max(text) >= _FIRST_UNSPACED else text


def is_unspaced(token: str) -> bool:
    return token >= _FIRST_UNSPACED and bool(_unspaced().match(token))


@cache
def _unspaced() -> re.Pattern[str]:
    """Compiling it takes milliseconds, which a search in English is spared."""
    return re.compile(_UNSPACED)


def any_of(phrases: Iterable[str]) -> str:
    """An expression for MATCH. Each phrase is in quotes, so that FTS5 reads none of it as its own syntax."""
    quoted = ('"' + phrase.replace('"', '""') + '"' for phrase in dict.fromkeys(phrases))
    return "(" + " OR ".join(quoted) + ")"


def all_of(expressions: Iterable[str]) -> str:
    return " AND ".join(expressions)

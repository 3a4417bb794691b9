"""Fills the templates. Every value is escaped, and loses its control characters, on its way into a page."""

from __future__ import annotations

import re
from datetime import datetime
from functools import cache
from html import unescape
from importlib.resources import files
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from prov.query import commit_messages, reason_words, usage, wording
from prov.query.follow import words as turn_words
from prov.query.wording import clip, count, plain
from prov.web import conversation
from prov.web.prose import passage, prose

ASSETS = {"prov.css": "text/css", "prov.js": "text/javascript", "prov.svg": "image/svg+xml"}
_UNFOLDED_ROWS = 9


def asset(name: str) -> str:
    return (files("prov.web") / "static" / name).read_text("utf-8")


def url(page: str, name: str = "", **query: object) -> str:
    """An address on the local server. Bytes of a path that are not UTF-8 survive in it."""
    address = quote(f"/{page}/{name}" if name else f"/{page}", errors="surrogateescape")
    given = {key: value for key, value in query.items() if value}
    if given:
        address += "?" + urlencode(given, errors="surrogateescape")
    if "line" in given:
        address += f"#L{given['line']}"
    return address


def _when(moment: str | float | None) -> str:
    seconds = datetime.fromisoformat(moment).timestamp() if isinstance(moment, str) else moment
    return wording.local_time(seconds) if seconds else ""


def _is_long(text: str, columns: int) -> bool:
    """Whether a text takes so many rows that it is folded. A line break costs what is left of its row."""
    text = text.strip()
    return len(text) / columns + text.count("\n") * 0.75 > _UNFOLDED_ROWS


def _marked(text: Markup | str, words: list[str]) -> Markup:
    """The text with each of the words highlighted. If it is HTML already, its tags stay as they are."""
    parts = re.split("(<[^>]*>)", Markup.escape(text))  # every second part is a tag
    parts[::2] = [_marked_text(unescape(part), words) for part in parts[::2]]
    return Markup("".join(parts))


def _marked_text(text: str, words: list[str]) -> Markup:
    if not words:
        return Markup.escape(plain(text))
    any_word = "|".join(map(re.escape, words))
    parts = re.split(f"({any_word})", plain(text), flags=re.I)  # every second part is one of the words
    parts[1::2] = [Markup("<mark>%s</mark>") % word for word in parts[1::2]]
    return Markup().join(parts)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("prov.web"),
        autoescape=True,
        auto_reload=False,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: plain(value) if type(value) is str else value,
    )
    environment.filters |= {"clip": clip, "count": count, "when": _when, "prose": prose, "marked": _marked}
    environment.filters |= {
        "prompt": wording.prompt_of,
        "passage": passage,
        "label": reason_words.title_of,
        "number": "{:,}".format,
    }
    environment.filters |= {
        "anchor": conversation.anchor,
        "blocks": conversation.blocks,
        "speaker": conversation.speaker,
        "short_turn": wording.short_turn,
    }
    environment.tests["long"] = _is_long
    environment.globals |= {
        "url": url,
        "time_span": wording.time_span,
        "usage": usage,
        "turn_words": turn_words,
        "reason_words": reason_words,
        "commit_messages": commit_messages,
        "NOBODY": wording.NOBODY,
        "EVIDENCE": wording.EVIDENCE,
    }
    return environment


def render(template: str, **values: object) -> str:
    return _environment().get_template(f"{template}.html").render(values)

"""Fills the templates. Every value is escaped, and loses its control characters, on its way into a page."""

from __future__ import annotations

import re
from collections.abc import Iterable
from datetime import datetime
from functools import cache
from importlib.resources import files
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup

from prov.query import commit_messages, reason_words, wording
from prov.query.answers import HitLinesJson
from prov.query.wording import clip, count, plain

ASSETS = {"prov.css": "text/css", "prov.js": "text/javascript", "prov.svg": "image/svg+xml"}
_MARKDOWN = MarkdownIt("js-default", {"html": False, "breaks": True, "maxNesting": 20})
_MARKDOWN.disable(["link", "image", "autolink", "reference", "entity", "lheading"])
_CODE_SPANS = MarkdownIt("zero").enable("backticks")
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


def _prose(text: str) -> Markup:
    """An agent's Markdown, with no HTML, link or image, so that it can run, load and disguise nothing."""
    tokens = _MARKDOWN.parse(plain(text))
    for token in tokens:
        token.attrs.pop("style", None)  # a table's alignment, which the security policy would refuse
        if token.type.startswith("heading"):
            token.tag = "h4"
    return Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))


def _passage(text: str, speaker: str) -> Markup | str:
    """A reason on one line. Of an agent's Markdown only code spans are formatted, since it is a quote."""
    line = " ".join(plain(text).split())
    return line if speaker == "person" else Markup(_CODE_SPANS.renderInline(line))


def _is_long(text: str, columns: int) -> bool:
    """Whether a text takes so many rows that it is folded. A line break costs what is left of its row."""
    text = text.strip()
    return len(text) / columns + text.count("\n") * 0.75 > _UNFOLDED_ROWS


def _longest_runs(places: Iterable[HitLinesJson]) -> list[HitLinesJson]:
    """One for each file. A turn's first lines in a file are often only its imports."""
    by_path: dict[str, list[HitLinesJson]] = {}
    for place in places:
        by_path.setdefault(place["path"], []).append(place)
    return [max(runs, key=lambda run: run["end"] - run["start"]) for runs in by_path.values()]


def _marked(text: str, words: list[str]) -> Markup:
    """The text with each of the words highlighted."""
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
    environment.filters |= {"clip": clip, "count": count, "when": _when, "prose": _prose, "marked": _marked}
    environment.filters |= {
        "prompt": wording.prompt_of,
        "passage": _passage,
        "label": reason_words.title_of,
        "number": "{:,}".format,
    }
    environment.filters["longest_runs"] = _longest_runs
    environment.tests["long"] = _is_long
    environment.globals |= {
        "url": url,
        "line_range": wording.line_range,
        "reason_words": reason_words,
        "commit_messages": commit_messages,
        "NOBODY": wording.NOBODY,
        "EVIDENCE": wording.EVIDENCE,
    }
    return environment


def render(template: str, **values: object) -> str:
    return _environment().get_template(f"{template}.html").render(values)

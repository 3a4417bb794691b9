"""Printing, with git's habits: colour and a pager on a terminal, and neither in a pipe.

Every command loads this module, so what only some of them need is imported late.
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from parsers import run_by_agent
from prov.git import user_setup
from prov.git.repo import Repo
from prov.query.wording import clip, plain

if TYPE_CHECKING:
    from prov.query.answers import LinkJson, LinksJson
    from prov.query.engine import Engine

LABEL = 11  # columns for the label of a field
_DEFAULT_WIDTH = 80
_WIDEST = 110  # longer lines of prose are hard to read
_CHARACTERS_A_ROW = 400  # far more than fit; it only spares wrapping the rest of a huge text
_CUT_NOTICE = " … (--full shows all)"
_COMMAND_NOT_FOUND = 127
_STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "blue": 34, "magenta": 35, "cyan": 36}


def paint(text: str, style: str = "") -> str:
    """`plain` text, in a style if the output is a terminal that wants colour."""
    if style and _wants_colour():
        return f"\x1b[{_STYLES[style]}m{plain(text)}\x1b[0m"
    return plain(text)


def _wants_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def columns() -> int:
    """How wide the terminal is."""
    if not sys.stdout.isatty():
        return _DEFAULT_WIDTH
    return os.get_terminal_size().columns or _DEFAULT_WIDTH


def width() -> int:
    """How many columns a screen of prose may fill."""
    return min(columns(), _WIDEST)


def field_width() -> int:
    """How many of them lie beside a field's label."""
    return width() - LABEL


def short(commit: str) -> str:
    return commit[:8]


def cut(text: str, room: int) -> str:
    """The text on one line that fits a width on screen, where some characters take two columns."""
    line = clip(text, max(room, 1))
    while _size(line) > max(room, 1):
        line = line[:-2] + "…"
    return line


def pad(text: str, room: int) -> str:
    """As `cut`, and filled to that width."""
    line = cut(text, room)
    return line + " " * (room - _size(line))


def first_row(text: str, room: int) -> str:
    """As much of a line as fits a width on screen, up to the end of a word if there is one."""
    start = text[:room]
    while _size(start) > room:
        start = start[:-1]
    if start == text:
        return text
    words, _, _ = text[: len(start) + 1].rpartition(" ")
    return words or start


def _size(text: str) -> int:
    """How many columns a text takes."""
    if text.isascii():
        return len(text)
    from unicodedata import east_asian_width

    return sum(2 if east_asian_width(char) in ("W", "F") else 1 for char in text)


def field(label: str, text: str, most: int | None = None, style: str = "") -> Iterator[str]:
    """A labelled text, wrapped to the terminal and cut after `most` rows."""
    rows = _first_rows(text, most) if most else wrapped(text, field_width())
    for row in rows:
        yield (paint(f"{label:{LABEL}}", "dim") + paint(row, style)).rstrip()
        label = ""


def wrapped(text: str, room: int) -> list[str]:
    """`plain` rows that fit a width on screen."""
    from textwrap import wrap

    rows: list[str] = []
    for paragraph in plain(text).expandtabs(4).strip().split("\n"):
        if _size(paragraph) > len(paragraph):  # `wrap` takes each character for one column
            rows += _wrapped_by_size(paragraph, room)
        else:
            rows += wrap(paragraph, room, break_on_hyphens=False) or [""]
    return rows


def _wrapped_by_size(line: str, room: int) -> Iterator[str]:
    start = 0
    while start < len(line):
        row = first_row(line[start : start + room + 1], room) or line[start]
        yield row.rstrip()
        start += len(row)
        start += line.startswith(" ", start)


def _first_rows(text: str, most: int) -> list[str]:
    """Without blank rows, and with a notice if some are left out."""
    rows = [row for row in wrapped(text[: most * _CHARACTERS_A_ROW], field_width()) if row]
    if len(rows) <= most:
        return rows
    *whole, last = rows[:most]
    room = field_width() - len(_CUT_NOTICE) - 1
    return [*whole, cut(last, room).rstrip(" …") + _CUT_NOTICE]


def labelled_once(label: str, texts: Iterable[str], most: int | None = None) -> Iterator[str]:
    """A field for each text, of which only the first has the label."""
    for text in texts:
        yield from field(label, text, most)
        label = ""


def link_fields(answers: Sequence[LinksJson], most: int = 4) -> Iterator[str]:
    """The pull requests and issues of some lines."""
    yield from _links("Pull req.", [answer["pull_request"] for answer in answers], most)
    yield from _links("Issue", [answer["issue"] for answer in answers], most)


def _links(label: str, links: Iterable[LinkJson | None], most: int) -> Iterator[str]:
    distinct = {link["label"]: link for link in links if link}
    for link in list(distinct.values())[:most]:
        yield from field(label, clip(f"{link['label']} {link['title'] or ''}", field_width()))
        if link["url"]:  # never wrapped, so that it can be clicked
            yield " " * LABEL + paint(link["url"], "cyan")
        label = ""


def command_field(label: str, command: str | None) -> Iterator[str]:
    """A command to run, if there is one. It is never wrapped, so that it can be copied."""
    if command:
        yield paint(f"{label:{LABEL}}", "dim") + paint(command, "cyan")


def hanging(rows: Iterable[str], margin: int) -> str:
    """The rows as one text, for printing after a label that is `margin` columns wide."""
    return ("\n" + " " * margin).join(rows)


def separated(blocks: Iterable[Iterable[str]]) -> Iterator[str]:
    """The blocks' rows, with a blank one between two blocks."""
    for index, block in enumerate(blocks):
        if index:
            yield ""
        yield from block


def warn(message: str) -> None:
    print(f"prov: {plain(message)}", file=sys.stderr)


def open_engine(repo: Repo | None = None) -> Engine:
    """The settled engine for the current repository, with its warnings printed."""
    from prov.query.engine import Engine

    engine = Engine(repo or Repo.open(), shared=run_by_agent())
    for warning in engine.warnings:
        warn(warning)
    return engine


def open_file(file: str) -> tuple[Engine, str]:
    """The engine for the innermost repository around a file, and the file's path in it."""
    holder = Repo.holding(os.path.realpath(os.path.dirname(file) or "."))
    repo = Repo.open(holder.root if holder else ".")
    return open_engine(repo), repo.relative(file)


def print_json(value: object) -> None:
    print(json.dumps(value))


def page(repo: Repo, lines: Iterable[str]) -> None:
    """Print lines that have been through `plain` or `paint`, in git's pager."""
    text = "".join(line + "\n" for line in lines)
    pager = user_setup.pager(repo) if sys.stdout.isatty() else "cat"
    if pager == "cat" or not _run_pager(pager, text):
        sys.stdout.write(text)


def _run_pager(pager: str, text: str) -> bool:
    """False if there is no such program."""
    import subprocess

    env = {"LESS": "FRX", "LV": "-c", **os.environ}  # git's defaults: keep colours, and quit if it fits on a screen
    return subprocess.run(pager, shell=True, input=text.encode(), env=env).returncode != _COMMAND_NOT_FOUND

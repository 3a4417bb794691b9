"""Printing, with git's habits: colour and a pager on a terminal, and neither in a pipe."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from prov.git.repo import Repo
from prov.query.wording import clip, plain

if TYPE_CHECKING:
    from prov.query.engine import Engine

LABEL = 11
_STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "blue": 34, "magenta": 35, "cyan": 36}


def paint(text: str, style: str = "") -> str:
    """`plain` text, in a style if the output is a terminal that wants colour."""
    if style and sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb":
        return f"\x1b[{_STYLES[style]}m{plain(text)}\x1b[0m"
    return plain(text)


def width() -> int:
    return min((os.get_terminal_size().columns or 80) if sys.stdout.isatty() else 80, 110)


def pad(text: str, columns: int) -> str:
    """The text cut or filled to a width on screen, where some characters take two columns."""
    if not text.isascii():
        from unicodedata import east_asian_width

        while (used := sum(1 + (east_asian_width(char) in "WF") for char in text)) > columns:
            text = text[:-2] + "…"
        return text + " " * (columns - used)
    return text.ljust(columns)


def field(label: str, text: str, most: int | None = None, style: str = "") -> Iterator[str]:
    """A labelled text, wrapped to the terminal and cut after `most` lines."""
    from textwrap import wrap

    room, rows = width() - LABEL, []
    for paragraph in plain(text[: most * 400] if most else text).expandtabs(4).strip().split("\n"):
        rows += wrap(paragraph, room, break_on_hyphens=False) or ([] if most else [""])
    if most and len(rows) > most:
        rows[most - 1 :] = [clip(rows[most - 1], room - 22).rstrip(" …") + " … (--full shows all)"]
    for index, row in enumerate(rows):
        yield (paint(f"{'' if index else label:{LABEL}}", "dim") + paint(row, style)).rstrip()


def link_fields(stories: Sequence[dict[str, Any]], most: int = 4) -> Iterator[str]:
    """The pull requests and issues of some lines. An address is never wrapped, so that it can be clicked."""
    for name, label in (("pull_request", "Pull req."), ("issue", "Issue")):
        links = {story[name]["label"]: story[name] for story in stories if story[name]}
        for index, link in enumerate(list(links.values())[:most]):
            yield from field("" if index else label, clip(f"{link['label']} {link['title'] or ''}", width() - LABEL))
            if link["url"]:
                yield " " * LABEL + paint(link["url"], "cyan")


def warn(message: str) -> None:
    print(f"prov: {plain(message)}", file=sys.stderr)


def open_engine(repo: Repo | None = None) -> Engine:
    """The settled engine for the current repository, with its warnings printed."""
    from prov.query.engine import Engine, run_by_agent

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
    pager = repo.git("var", "GIT_PAGER") if sys.stdout.isatty() else "cat"
    if pager != "cat":
        import subprocess

        env = {"LESS": "FRX", "LV": "-c", **os.environ}
        if subprocess.run(pager, shell=True, input=text.encode(), env=env).returncode != 127:
            return
    sys.stdout.write(text)

"""A branch's timeline and its conversations, as files that need no server."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from prov.errors import ProvError
from prov.privacy.redact import Redactor
from prov.query.engine import Engine
from prov.review.shared import shared
from prov.web import conversation, render
from prov.web.excerpts import with_code

_SIGNATURE = "Written by prov, which replaces or removes this file when it writes the site again."
_COMMENTS = {".html": "<!-- {} -->\n", ".svg": "<!-- {} -->\n", ".css": "/* {} */\n", ".js": "// {}\n"}


def write(engine: Engine, timeline: dict[str, Any], directory: str | os.PathLike[str]) -> None:
    """`timeline` is as `review.timeline` gives it. Nothing is written unless all can be without harm."""
    folder, files = Path(directory), _files(shared(engine), timeline)
    for name in files:
        if os.path.lexists(folder / name) and not _own(folder / name):
            raise ProvError(f"{folder / name} exists and prov did not write it; name another folder for the site")
    folder.mkdir(parents=True, exist_ok=True)
    for old in filter(_own, list(folder.glob("conversation-*.html"))):  # it may have been made private since
        old.unlink()
    for name, text in files.items():
        (folder / name).write_text(_signature(folder / name) + text, "utf-8", "replace")


def _signature(path: Path) -> str:
    return _COMMENTS[path.suffix].format(_SIGNATURE)


def _own(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open(errors="replace") as file:
        return file.readline(200) == _signature(path)


def _talk(session: str, turn: str = "") -> str:
    return f"conversation-{conversation.anchor(session)}.html" + (turn and f"#{conversation.anchor(turn)}")


def _files(engine: Engine, timeline: dict[str, Any]) -> dict[str, str]:
    clean = Redactor(engine.repo)  # as before a push: its patterns may be newer than the words
    if problem := clean.problem():
        raise ProvError(problem)

    def cleaned(entry: dict[str, Any]) -> dict[str, Any]:
        texts = {name: entry[name] and clean(entry[name]) for name in ("prompt", "context")}
        return entry | texts | {name: list(map(clean, entry[name])) for name in ("also", "reasoning")}

    prompts, superseded = (list(map(cleaned, timeline[name])) for name in ("prompts", "superseded"))
    frame = {"live": False, "project": os.path.basename(engine.repo.root), "talk": _talk}
    values = {"prompts": with_code(engine, timeline["head"], prompts), "superseded": superseded}
    files = {name: render.asset(name) for name in render.ASSETS}
    files["index.html"] = render.render("timeline", **frame, **values, timeline=timeline, blob_url=timeline["blob_url"])
    named = {entry["turn"] for entry in prompts + superseded}
    commits = {commit["id"] for commit in timeline["commits"]}
    for session in {entry["session"] for entry in prompts + superseded} - {""}:
        turns = conversation.turns(engine, session, clean)
        while turns and turns[-1]["id"] not in named:  # what was said afterwards is no part of this change
            turns.pop()
        for turn in turns:
            turn["commits"] = [commit for commit in turn["commits"] if commit.id in commits]
        files[_talk(session)] = render.render("conversation", **frame, session=session, turns=turns)
    return files

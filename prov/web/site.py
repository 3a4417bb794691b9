"""A branch's timeline, and on request its conversations, as files that need no server."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple

from prov.errors import ProvError
from prov.query.engine import Engine
from prov.review.answers import TimelineJson
from prov.review.shared import shared
from prov.web import conversation, render
from prov.web.conversation import PageTurn
from prov.web.excerpts import Card, cards, deletions

_SIGNATURE = "Written by prov, which replaces or removes this file when it writes the site again."
_COMMENTS = {".html": "<!-- {} -->\n", ".svg": "<!-- {} -->\n", ".css": "/* {} */\n", ".js": "// {}\n"}


class Page(NamedTuple):
    """A conversation that goes out with a site."""

    name: str
    session: str
    turns: list[PageTurn]


def write(engine: Engine, timeline: TimelineJson, directory: str, conversations: bool = False) -> list[Page]:
    """Returns the conversations that went out. Nothing is written unless all can be without harm."""
    engine = shared(engine, timeline["head"])
    pages = _conversations(engine, timeline) if conversations else []
    files = _files(engine, timeline, pages)
    folder = Path(directory)
    for name in files:
        if os.path.lexists(folder / name) and not _own(folder / name):
            raise ProvError(f"{folder / name} exists and prov did not write it; name another folder for the site")
    folder.mkdir(parents=True, exist_ok=True)
    for old in filter(_own, list(folder.glob("conversation-*.html"))):  # this run may share less than the last
        old.unlink()
    for name, text in files.items():
        (folder / name).write_text(_signature(folder / name) + text, "utf-8", "replace")
    return pages


def _signature(path: Path) -> str:
    return _COMMENTS[path.suffix].format(_SIGNATURE)


def _own(path: Path) -> bool:
    """Whether prov wrote this file."""
    if path.is_symlink() or not path.is_file():
        return False
    with path.open(errors="replace") as file:
        return file.readline(200) == _signature(path)


def _conversations(engine: Engine, timeline: TimelineJson) -> list[Page]:
    """Those behind the branch's own prompts, without the turns that came later or led to unpushed work elsewhere."""
    own = [entry for entry in timeline["prompts"] + timeline["superseded"] if not entry["earlier"]]
    deleting = [removal["origin"] for removal in timeline["removals"] if removal["origin"]]
    sessions = {entry["turn"]: entry["session"] for entry in own}
    sessions |= {origin["turn"]: origin["session"] for origin in deleting}
    commits = {commit["id"] for commit in timeline["commits"]}
    pages = []
    for session in dict.fromkeys(filter(None, sessions.values())):
        turns = _published_turns(engine, session, set(sessions), commits)
        if turns:
            pages.append(Page(f"conversation-{conversation.anchor(session)}.html", session, turns))
    return pages


def _published_turns(engine: Engine, session: str, own_turns: set[str], commits: set[str]) -> list[PageTurn]:
    """Up to the last of `own_turns`. Each names only those of its commits that are among `commits`."""
    turns = []
    for turn in conversation.turns(engine, session):
        if engine.shareable().led_to_pushed_work(session, turn["time"]):
            turn["commits"] = [commit for commit in turn["commits"] if commit.id in commits]
            turns.append(turn)
    while turns and turns[-1]["id"] not in own_turns:
        turns.pop()
    return turns


def _files(engine: Engine, timeline: TimelineJson, pages: list[Page]) -> dict[str, str]:
    names = {page.session: page.name for page in pages}

    def talk(session: str, turn: str) -> str:
        """The address of a turn, or nothing if its conversation has no page."""
        return f"{names[session]}#{conversation.anchor(turn)}" if session in names else ""

    project = engine.shareable().redacted(os.path.basename(engine.repo.root))
    frame = {"live": False, "project": project, "talk": talk}
    files = {name: render.asset(name) for name in render.ASSETS}
    files["index.html"] = render.render(
        "timeline",
        **frame,
        timeline=timeline,
        prompts=cards(engine, timeline["head"], timeline["prompts"]),
        superseded=[Card(prompt, excerpts=[]) for prompt in timeline["superseded"]],
        deleted=deletions(engine, timeline["removals"]),
        blob_url=timeline["blob_url"],
    )
    for page in pages:
        files[page.name] = render.render("conversation", **frame, session=page.session, turns=page.turns)
    return files

"""A branch's timeline, and on request its conversations, as files that need no server."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from prov.errors import ProvError
from prov.query.engine import Engine
from prov.query.follow import turn_words, words
from prov.query.follow.answers import TurnJson
from prov.query.follow.conversation import Conversation
from prov.review.answers import CommitJson, TimelineJson
from prov.review.shared import shared
from prov.web import conversation, render
from prov.web.excerpts import Card, cards, deletions

_SIGNATURE = "Written by prov, which replaces or removes this file when it writes the site again."
_COMMENTS = {".html": "<!-- {} -->\n", ".svg": "<!-- {} -->\n", ".css": "/* {} */\n", ".js": "// {}\n"}


class Page(NamedTuple):
    """A conversation that goes out with a site."""

    name: str
    session: str
    agent: str
    turns: list[TurnJson]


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
    pages = []
    for session in dict.fromkeys(filter(None, sessions.values())):
        whole = Conversation(engine, session)
        turns = _published_turns(engine, whole, set(sessions), timeline["commits"])
        if turns:
            pages.append(Page(f"conversation-{conversation.anchor(session)}.html", session, whole.agent, turns))
    return pages


def _published_turns(
    engine: Engine, whole: Conversation, own_turns: set[str], commits: Sequence[CommitJson]
) -> list[TurnJson]:
    """Up to the last of `own_turns`. Each names only those of its commits that are among `commits`.

    Nothing here may ask about the working tree: the engine would then take the checked-out branch for pushed.
    """
    turns = []
    for known in whole.turns.values():
        if not engine.shareable().led_to_pushed_work(whole.session, known.turn.time):
            continue
        noted = {use.commit for use in known.uses if use.commit}
        pushed = noted - engine.unpushed(noted)
        turn = turn_words(engine, replace(known, uses=[use for use in known.uses if use.commit in pushed]))
        turn["commits"] = [{**commit, "reach": "head"} for commit in commits if commit["id"] in pushed]
        if not words.is_only_quoted(turn):  # the work that quotes it may not be this change
            turns.append(turn)
    while turns and turns[-1]["turn"] not in own_turns:
        turns.pop()
    return turns


def _files(engine: Engine, timeline: TimelineJson, pages: list[Page]) -> dict[str, str]:
    names = {(page.session, turn["turn"]): page.name for page in pages for turn in page.turns}

    def talk(session: str, turn: str) -> str:
        """The address of a turn, or nothing if no page has it."""
        return f"{names[session, turn]}#{conversation.anchor(turn)}" if (session, turn) in names else ""

    project = engine.shareable().redacted(os.path.basename(engine.repo.root))
    frame = {"live": False, "project": project, "talk": talk, "is_private": engine.is_private}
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
        published = {
            "session": page.session,
            "agent": page.agent,
            "title": page.turns[0]["title"],
            "partial": any(turn["partial"] for turn in page.turns),
            "turns": page.turns,
        }
        files[page.name] = render.render("conversation", **frame, conversation=published)
    return files

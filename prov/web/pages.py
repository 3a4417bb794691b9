"""The pages of `prov serve`, by the first part of their address."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable
from typing import Any

from prov.errors import ProvError
from prov.git import history
from prov.query.engine import Engine
from prov.query.search import search
from prov.review.commit import summary
from prov.web import conversation
from prov.web.excerpts import with_code
from prov.web.files import Files
from prov.web.overview import Overview
from prov.web.render import render, url
from prov.web.tree import tracked

SECTIONS = ("overview", "file", "folder", "why", "search", "commit", "conversation")
_ROWS, _ENTRIES, _HITS = 50, 500, 30
Query = dict[str, str]


def _number(query: Query, name: str) -> int:
    if not re.fullmatch("[0-9]{1,9}", text := query.get(name, "0")):
        raise ProvError(f"the address gives {name} as {text!r}, which is not a number")
    return int(text)


class Pages:
    def __init__(self, engine: Engine) -> None:
        self.engine, self.overview = engine, Overview(engine)

    def get(self, page: str, name: str, query: Query) -> str:
        views: dict[str, Callable[[str, Query], str]] = {
            "overview": self._overview,
            "file": self._file,
            "folder": self._folder,
            "why": self._why,
            "search": self._search,
            "commit": self._commit if name else self._commits,
            "conversation": self._conversation if name else self._conversations,
        }
        if page not in views:
            raise ProvError("there is no page at this address")
        self.engine.refresh()
        return views[page](name.removesuffix("/"), query)

    def message(self, title: str, text: str) -> str:
        return self._render("message", title=title, text=text)

    def _render(self, template: str, **values: Any) -> str:
        project = os.path.basename(self.engine.repo.root)
        return render(template, live=True, project=project, talk=_talk, **values)

    def _published(self, revision: str) -> str:
        """The commit, if it is project history. Notes are commits too, and a stash may hold untracked files."""
        commit = self.engine.repo.commit(revision.replace("\0", ""))
        if not history.reachable(self.engine.repo, [commit]):
            raise ProvError(f"no branch or tag holds commit {commit[:8]}; it may have been amended or rebased")
        return commit

    def _files(self, query: Query) -> Files:
        return Files(self.engine, self._published(query["rev"]) if "rev" in query else None)

    def _file(self, path: str, query: Query) -> str:
        files, number = self._files(query), _number(query, "line")
        frame = {"path": path, "rev": files.commit, "side": files.side("", path)}
        if (entries := files.tree.entries(path)) or not path:
            skip = _number(query, "skip")
            rows = [(entry, files.prompted(entry.path)) for entry in entries[skip : skip + _ENTRIES]]
            return self._render(
                "listing", **frame, rows=rows, skip=skip, step=_ENTRIES, more=entries[skip + _ENTRIES :]
            )
        try:
            source = files.source(path)
        except ProvError as error:
            if path not in files.tree.modes:
                raise
            return self._render("listing", **frame, problem=str(error))
        page = files.page(source, number)
        number = number or next((each["first"] for each in page["prompts"] if each["turn"] == query.get("turn")), 0)
        story = files.story(source, number) if 0 < number <= len(source.lines) else None
        return self._render("file", **frame, **page, story=story, asked=number)

    def _folder(self, path: str, query: Query) -> str:
        files = self._files(query)
        return self._render("folder", side=files.side(path), path="", rev=files.commit)

    def _why(self, path: str, query: Query) -> str:
        files = self._files(query)
        story = files.story(files.source(path), _number(query, "line"))
        return self._render("why", story=story, path=path, rev=files.commit)

    def _search(self, _: str, query: Query) -> str:
        words, files = query.get("q", "").split(), tracked(self.engine.repo)
        values = {"words": words, "paths": files.matching(words) if words else [], "tracked": files.modes}
        try:
            hits, problem = search(self.engine, " ".join(words), limit=_HITS), ""
        except ProvError as error:
            hits, problem = [], str(error)
        return self._render("search", **values, hits=hits, problem=problem, most=_HITS)

    def _commit(self, revision: str, _: Query) -> str:
        found = summary(self.engine, self._published(revision))
        return self._render("commit", commit=found, prompts=with_code(self.engine, found["commit"], found["prompts"]))

    def _commits(self, _: str, query: Query) -> str:
        skip, head = _number(query, "skip"), self.engine.head
        found = history.log(self.engine.repo, [head], f"--skip={skip}", f"--max-count={_ROWS + 1}") if head else []
        sql = """SELECT oid, count(DISTINCT turn) FROM notes JOIN uses ON notes.id = note
            WHERE oid IN (SELECT value FROM json_each(?)) AND lines > 0 GROUP BY oid"""
        prompts = dict(self.engine.index.db.execute(sql, (json.dumps([commit.id for commit in found]),)))
        return self._render("commits", rows=found[:_ROWS], prompts=prompts, skip=skip, step=_ROWS, more=found[_ROWS:])

    def _conversation(self, session: str, _: Query) -> str:
        if not (turns := conversation.turns(self.engine, session)):
            raise ProvError("there is no such conversation in this repository")
        return self._render("conversation", session=session, turns=turns)

    def _conversations(self, _: str, query: Query) -> str:
        skip = _number(query, "skip")
        found = conversation.latest(self.engine, skip, _ROWS + 1)
        return self._render("conversations", rows=found[:_ROWS], skip=skip, step=_ROWS, more=found[_ROWS:])

    def _overview(self, _: str, query: Query) -> str:
        if not self.engine.head:
            return self.message("No commits yet", "The overview counts committed lines. Files shows the others.")
        page = self.overview.page(self.engine.head, query.get("span", ""))
        return self._render("overview", **page, rows=conversation.latest(self.engine, 0, 6))


def _talk(session: str, turn: str = "") -> str:
    return url("conversation", session) + (turn and f"#{conversation.anchor(turn)}")

"""The pages of `prov serve`, by the first part of their address."""

from __future__ import annotations

import os
import re
from collections.abc import Callable

from prov.errors import ProvError
from prov.git import history
from prov.query.engine import Engine
from prov.query.resume import resume_command
from prov.query.search import question, search
from prov.review.commit import summary
from prov.store import index_queries
from prov.web import conversation
from prov.web.excerpts import cards, deletions
from prov.web.files import Files
from prov.web.overview import Overview
from prov.web.render import render, url
from prov.web.tree import tracked

SECTIONS = ("overview", "file", "folder", "why", "search", "commit", "conversation")
# How many a page shows.
_ROWS = 50  # commits or conversations
_ENTRIES = 500  # of a folder
_HITS = 30
_LATEST_CONVERSATIONS = 6  # on the overview

Query = dict[str, str]


def _number(query: Query, name: str) -> int:
    text = query.get(name, "0")
    if not re.fullmatch("[0-9]{1,9}", text):
        raise ProvError(f"the address gives {name} as {text!r}, which is not a number")
    return int(text)


class Pages:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.overview = Overview(engine)

    def get(self, page: str, name: str, query: Query) -> str:
        """The HTML at `/PAGE/NAME?QUERY`. Raises ProvError if there is nothing to show."""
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

    def _render(self, template: str, **values: object) -> str:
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
        files = self._files(query)
        number = _number(query, "line")
        if not path or files.tree.entries(path):
            return self._listing(files, path, _number(query, "skip"))
        try:
            source = files.source(path)
        except ProvError as error:
            if path not in files.tree.modes:
                raise
            return self._render("listing", **_frame(files, path), problem=str(error))
        page = files.page(source, number)
        story = files.story(source, number) if 0 < number <= len(source.lines) else None
        return self._render("file", **_frame(files, path), **page._asdict(), story=story, asked=number)

    def _listing(self, files: Files, folder: str, skip: int) -> str:
        entries = files.tree.entries(folder)[skip:]
        rows = [(entry, files.prompted(entry.path)) for entry in entries[:_ENTRIES]]
        more = len(entries) > _ENTRIES
        return self._render("listing", **_frame(files, folder), rows=rows, skip=skip, step=_ENTRIES, more=more)

    def _folder(self, path: str, query: Query) -> str:
        files = self._files(query)
        return self._render("folder", side=files.side(path), path="", rev=files.commit)

    def _why(self, path: str, query: Query) -> str:
        files = self._files(query)
        story = files.story(files.source(path), _number(query, "line"))
        return self._render("why", story=story, path=path, rev=files.commit)

    def _search(self, _: str, query: Query) -> str:
        words = query.get("q", "").split()
        files = tracked(self.engine.repo)
        paths = files.matching(words) if words else []
        hits = []
        problem = ""
        try:
            hits = search(self.engine, " ".join(words), limit=_HITS)
        except ProvError as error:
            problem = str(error)
        marks = question.telling_words(" ".join(words))
        return self._render(
            "search", words=words, marks=marks, paths=paths, tracked=files.modes, hits=hits, problem=problem, most=_HITS
        )

    def _commit(self, revision: str, _: Query) -> str:
        found = summary(self.engine, self._published(revision))
        prompts = cards(self.engine, found["commit"], found["prompts"])
        return self._render("commit", commit=found, prompts=prompts, deleted=deletions(self.engine, found["removals"]))

    def _commits(self, _: str, query: Query) -> str:
        skip = _number(query, "skip")
        head = self.engine.head
        found = history.log(self.engine.repo, [head], f"--skip={skip}", f"--max-count={_ROWS + 1}") if head else []
        prompts = index_queries.count_turns(self.engine.index, [commit.id for commit in found])
        return self._render("commits", rows=found[:_ROWS], prompts=prompts, skip=skip, step=_ROWS, more=found[_ROWS:])

    def _conversation(self, session: str, _: Query) -> str:
        turns = conversation.turns(self.engine, session)
        if not turns:
            raise ProvError("there is no such conversation in this repository")
        resume = resume_command(self.engine, turns[0]["agent"], session)
        return self._render("conversation", session=session, turns=turns, resume=resume)

    def _conversations(self, _: str, query: Query) -> str:
        skip = _number(query, "skip")
        found = conversation.latest(self.engine, skip, _ROWS + 1)
        return self._render("conversations", rows=found[:_ROWS], skip=skip, step=_ROWS, more=found[_ROWS:])

    def _overview(self, _: str, query: Query) -> str:
        if not self.engine.head:
            return self.message("No commits yet", "The overview counts committed lines. Files shows the others.")
        page = self.overview.page(self.engine.head, query.get("span", ""))
        rows = conversation.latest(self.engine, skip=0, most=_LATEST_CONVERSATIONS)
        return self._render("overview", **page._asdict(), rows=rows)


def _frame(files: Files, path: str) -> dict[str, object]:
    """What the page of a file or a folder needs for its heading and the tree at its side."""
    return {"path": path, "rev": files.commit, "side": files.side("", path)}


def _talk(session: str, turn: str = "") -> str:
    """The address of a conversation, or of one turn in it."""
    address = url("conversation", session)
    return f"{address}#{conversation.anchor(turn)}" if turn else address

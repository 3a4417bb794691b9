"""The pages of `prov serve`, by the first part of their address."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from typing import NamedTuple

from prov.encoding import well_formed
from prov.errors import ProvError
from prov.git import history
from prov.query import text_versions
from prov.query.engine import Engine
from prov.query.follow import listing, session_answer
from prov.query.follow.conversation import Conversation
from prov.query.search import question, search
from prov.review.commit import summary
from prov.review.own_prompts import own_prompts
from prov.web import conversation, hits
from prov.web.excerpts import cards, deletions
from prov.web.files import Files
from prov.web.overview import Overview
from prov.web.render import render, url

SECTIONS = ("overview", "file", "folder", "why", "search", "commit", "conversation")
# How many a page shows.
_ROWS = 50  # commits or conversations
_ENTRIES = 500  # of a folder
_HITS = 30  # at first
_MOST_HITS = 10_000  # as in `prov search`
_LATEST_CONVERSATIONS = 6  # on the overview

Query = dict[str, str]
Values = dict[str, object]  # for a template


class _Asked(NamedTuple):
    """Where the line that an address means is now."""

    files: Files
    number: int  # 0 for none
    change: str = ""  # since the address was made: the line has `moved`, is only in a `commit`, or is `lost`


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
        return render(template, live=True, project=project, talk=_talk, is_private=self.engine.is_private, **values)

    def _published(self, revision: str) -> str:
        """The commit, if it is project history. Notes are commits too, and a stash may hold untracked files."""
        commit = self.engine.repo.commit(revision.replace("\0", ""))
        if not history.reachable(self.engine.repo, [commit]):
            raise ProvError(f"no branch or tag holds commit {commit[:8]}; it may have been amended or rebased")
        return commit

    # Files

    def _files(self, query: Query) -> Files:
        return Files(self.engine, self._published(query["rev"]) if "rev" in query else None)

    def _asked(self, path: str, query: Query) -> _Asked:
        """A hit's link names its `turn`. Search knows lines by their text alone, so blame has the last word here."""
        asked = self._followed(path, query)
        turn = well_formed(query.get("turn", ""))
        if not turn or not asked.number:
            return asked
        if number := asked.files.nearest(path, asked.number, turn):
            return asked._replace(number=number)
        for commit in hits.commits_of(self.engine, turn, path):
            files = Files(self.engine, commit)
            if files.tree.has(path) and (number := files.nearest(path, asked.number, turn)):
                return _Asked(files, number, "commit")
        return _Asked(asked.files, 0, "lost")

    def _followed(self, path: str, query: Query) -> _Asked:
        """`seen` names the text in which the address's line was counted."""
        files = self._files(query)
        number = _number(query, "line")
        seen = query.get("seen")
        if not seen or not number or files.commit:
            return _Asked(files, number)
        try:
            followed = text_versions.follow(self.engine, seen, number, files.source(path))
            if followed.number:
                return _Asked(files, followed.number, "moved" if followed.has_changed else "")
        except ProvError:
            pass  # the file has gone as a whole
        commit = text_versions.commit_of(self.engine, seen)
        if commit and history.reachable(self.engine.repo, [commit]):
            return _Asked(Files(self.engine, commit), number, "commit")
        return _Asked(files, 0, "lost")

    def _file(self, path: str, query: Query) -> str:
        files, number, change = self._asked(path, query)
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
        picked = {"story": story, "asked": number, "change": change, "seen": files.version(source)}
        return self._render("file", **_frame(files, path), **page._asdict(), **picked)

    def _listing(self, files: Files, folder: str, skip: int) -> str:
        entries = files.tree.entries(folder)[skip:]
        rows = [(entry, files.prompted(entry.path)) for entry in entries[:_ENTRIES]]
        more = len(entries) > _ENTRIES
        return self._render("listing", **_frame(files, folder), rows=rows, skip=skip, step=_ENTRIES, more=more)

    def _folder(self, path: str, query: Query) -> str:
        files = self._files(query)
        return self._render("folder", side=files.side(path), path="", rev=files.commit)

    def _why(self, path: str, query: Query) -> str:
        files, number, change = self._asked(path, query)
        if change == "lost":
            return self._render("why", story=None, path=path, rev=None, seen="", change=change)
        source = files.source(path)
        story = files.story(source, number)
        return self._render("why", story=story, path=path, rev=files.commit, seen=files.version(source), change=change)

    def _search(self, _: str, query: Query) -> str:
        words = query.get("q", "").split()
        limit = min(_number(query, "limit") or _HITS, _MOST_HITS)
        files = Files(self.engine, None)
        found = []
        problem = ""
        try:
            found = search(self.engine, " ".join(words), limit=limit)
        except ProvError as error:
            problem = str(error)
        return self._render(
            "search",
            words=words,
            marks=question.telling_words(" ".join(words)),
            paths=files.tree.matching(words) if words else [],
            hits=hits.linked(files, found),
            problem=problem,
            wider=limit * 2 if len(found) == limit < _MOST_HITS else 0,
        )

    # Commits

    def _commit(self, revision: str, query: Query) -> str:
        found = summary(self.engine, self._published(revision))
        is_merge = len(found["parents"]) > 1
        merged = [*found["parents"][1:], f"^{found['parents'][0]}"] if is_merge else []
        return self._render(
            "commit",
            commit=found,
            prompts=cards(self.engine, found["commit"], found["prompts"]),
            deleted=deletions(self.engine, found["removals"]),
            **self._history(merged, query),
        )

    def _commits(self, _: str, query: Query) -> str:
        return self._render("commits", **self._history([self.engine.head] if self.engine.head else [], query))

    def _history(self, revisions: list[str], query: Query) -> Values:
        """One page of some commits, newest first, each with its own prompts."""
        skip = _number(query, "skip")
        options = (f"--skip={skip}", f"--max-count={_ROWS + 1}")
        found = history.log(self.engine.repo, revisions, *options) if revisions else []
        commits = found[:_ROWS]
        prompts = own_prompts(self.engine, commits)
        rows = [(commit, prompts[commit.id]) for commit in commits]
        return {"rows": rows, "skip": skip, "step": _ROWS, "more": len(found) > _ROWS}

    # Conversations

    def _conversation(self, session: str, _: Query) -> str:
        found = Conversation(self.engine, well_formed(session))
        if not found.turns:
            raise ProvError("there is no such conversation in this repository")
        return self._render("conversation", conversation=session_answer(self.engine, found))

    def _conversations(self, _: str, query: Query) -> str:
        skip = _number(query, "skip")
        wanted = query.get("filter", "").strip()
        sessions = listing.latest_first(self.engine)
        if wanted:
            sessions = listing.beginning_with(self.engine, sessions, wanted.split())
        rows = list(listing.listed(self.engine, sessions[skip : skip + _ROWS]))
        paging = {"skip": skip, "step": _ROWS, "more": len(sessions) > skip + _ROWS}
        return self._render("conversations", rows=rows, total=len(sessions), filter=wanted, **paging)

    def _overview(self, _: str, query: Query) -> str:
        if not self.engine.head:
            return self.message("No commits yet", "The overview counts committed lines. Files shows the others.")
        page = self.overview.page(self.engine.head, query.get("span", ""))
        latest = listing.latest_first(self.engine)[:_LATEST_CONVERSATIONS]
        return self._render("overview", **page._asdict(), rows=list(listing.listed(self.engine, latest)))


def _frame(files: Files, path: str) -> Values:
    """What the page of a file or a folder needs for its heading and the tree at its side."""
    is_there_now = not files.commit or Files(files.engine, None).tree.has(path)
    return {"path": path, "rev": files.commit, "side": files.side("", path), "is_there_now": is_there_now}


def _talk(session: str, turn: str = "") -> str:
    """The address of a conversation, or of one turn in it."""
    address = url("conversation", session)
    return f"{address}#{conversation.anchor(turn)}" if turn else address

"""What the server shows of files: a folder, the source with its gutter, and one line's story."""

from __future__ import annotations

import os
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from markupsafe import Markup

from prov.encoding import is_utf8
from prov.errors import ProvError
from prov.git import history, listing
from prov.git.history import Commit
from prov.query import commit_messages, text_versions
from prov.query.answers import LogLineJson, Status
from prov.query.engine import Engine, Line, Source
from prov.query.why import why
from prov.query.wording import declaration
from prov.store import index_queries
from prov.web import tree
from prov.web.highlight import highlight
from prov.web.tree import FolderItem

LINES = 5000  # on a page
_SIDE_ENTRIES = 300  # of one folder, in the tree at the side
_HUES = 8  # as many as the style sheet has


class SideRow(NamedTuple):
    entry: FolderItem
    prompted: bool
    opened: SideFolder | None


class SideFolder(NamedTuple):
    """A folder in the tree at the side."""

    path: str
    rows: list[SideRow]
    more: int  # entries that are left out


@dataclass
class PagePrompt:
    """A turn that wrote some of a page's lines."""

    turn: str
    session: str
    agent: str
    timestamp: str | None
    label: str
    index: int  # in the order of their first lines
    first: int
    lines: int = 0

    @property
    def hue(self) -> int:
        return self.index % _HUES


class PageLine(NamedTuple):
    number: int
    edited: bool
    html: Markup


class PageRun(NamedTuple):
    """Consecutive lines of one prompt, or of a person, or of unknown origin."""

    prompt: PagePrompt | None
    is_human: bool
    lines: list[PageLine]


class FilePage(NamedTuple):
    first: int
    last: int
    total: int  # the file's lines, on all pages
    runs: list[PageRun]
    prompts: list[PagePrompt]
    counts: Counter[Status]
    is_utf8: bool
    per_page: int = LINES


class Story(LogLineJson):
    """All that `prov log --history` says of one line."""

    made: Commit | None
    message: str  # that commit's, whoever wrote the line
    declaration: str
    fetch_advice: str
    held: set[str]  # those of the commits in its history that have a page


@lru_cache(maxsize=32)
def _committed(engine: Engine, commit: str, path: str, numbers: range, version: object) -> list[Line]:
    """Lines hold no words, so they last until `version` changes, with the notes or with the history that is known."""
    return engine.blame(engine.source(path, commit), numbers)


class Files:
    """The files of one commit, or with None those of the working tree."""

    def __init__(self, engine: Engine, commit: str | None) -> None:
        self.engine = engine
        self.commit = commit
        self.tree = tree.tracked(engine.repo, commit) if commit else tree.working(engine)

    def prompted(self, path: str) -> bool:
        """Whether an agent ever wrote in this file or folder."""
        is_new = any(f"{new}/".startswith(f"{path}/") for new in self.tree.new)
        return is_new or index_queries.has_agent_lines(self.engine.index, path)

    def side(self, folder: str, current: str = "") -> SideFolder:
        """A folder, opened down to the path `current`."""
        entries = self.tree.entries(folder)
        rows = []
        for position, entry in enumerate(entries):
            is_on_way = f"{current}/".startswith(f"{entry.path}/")
            if is_on_way or position < _SIDE_ENTRIES:
                opened = self.side(entry.path, current) if is_on_way and entry.files else None
                rows.append(SideRow(entry, self.prompted(entry.path), opened))
        return SideFolder(folder, rows, more=len(entries) - len(rows))

    def source(self, path: str) -> Source:
        """The one way in which the server reads a file."""
        mode = self.tree.modes.get(path)
        if mode is None:
            raise ProvError(f"git tracks no file {path} here; prov serves only tracked files, and agents' new ones")
        if mode == listing.SUBMODULE:
            raise ProvError(f"{path} is a submodule; run `prov serve` inside it")
        full_path = os.path.join(self.engine.repo.root, path)
        if mode == listing.SYMLINK or (not self.commit and os.path.realpath(full_path) != full_path):
            raise ProvError(f"{path} is a symbolic link, or is behind one, and prov serve follows none")
        return self.engine.source(path, self.commit)

    def version(self, source: Source) -> str:
        """What the address of a line needs in order to outlast a change to the file. A commit's files never change."""
        return "" if self.commit else text_versions.remember(self.engine, source)

    def page(self, source: Source, number: int) -> FilePage:
        """The page that holds line `number`, or the nearest one."""
        total = len(source.lines)
        lines_before = max(min(number, total) - 1, 0)
        first = lines_before // LINES * LINES + 1
        last = min(first + LINES - 1, total)
        lines = self._blame(source, range(first, last + 1))
        html = highlight(source.path, tuple(line.text for line in lines))

        prompts: dict[str, PagePrompt] = {}
        runs = []
        for (turn, is_human), group in groupby(lines, self._author):
            run = list(group)
            if turn:
                if turn not in prompts:
                    prompts[turn] = self._prompt(run[0], index=len(prompts))
                prompts[turn].lines += len(run)
            shown = [PageLine(line.number, line.origin.edited, html[line.number - first]) for line in run]
            runs.append(PageRun(prompts.get(turn), is_human, shown))
        counts = Counter(line.status for line in lines)
        return FilePage(first, last, total, runs, list(prompts.values()), counts, is_utf8(source.data))

    def nearest(self, path: str, number: int, turn: str) -> int:
        """The turn's line that is nearest to this one on its page, or 0 if it has none there."""
        runs = self.page(self.source(path), number).runs
        own = [line.number for run in runs if run.prompt and run.prompt.turn == turn for line in run.lines]
        return min(own, key=lambda each: (abs(each - number), -each), default=0)

    def _blame(self, source: Source, numbers: range) -> list[Line]:
        if not source.commit:
            return self.engine.blame(source, numbers)
        version = (self.engine.index.meta("generation"), frozenset(history.shallow(self.engine.repo)))
        return _committed(self.engine, source.commit, source.path, numbers, version)

    def _author(self, line: Line) -> tuple[str, bool]:
        """The line's turn, and whether a person is known to have written it."""
        turn = self.engine.turn_of(line.origin)
        if turn:
            return turn.id, False
        return "", line.status is Status.HUMAN

    def _prompt(self, first: Line, index: int) -> PagePrompt:
        origin = self.engine.describe_briefly(first.origin)
        title = self.engine.title(first.origin.call)
        return PagePrompt(
            origin["turn"], origin["session"], origin["agent"], origin["timestamp"], title, index, first.number
        )

    def story(self, source: Source, number: int) -> Story:
        answer = why(self.engine, source, [number], history=True)
        [row] = answer.json["lines"]
        commit = self.engine.commits(answer.lines).get(row["commit"] or "")
        declared = row.get("declared")
        own = {commit.id} if commit else set()
        others = {version["commit"] for version in row["history"] if version["commit"]} - own
        return {
            **row,
            "made": commit,
            "message": commit_messages.of_commits(self.engine, own)[commit.id] if commit else "",
            "declaration": declaration(declared) if declared else "",
            "fetch_advice": answer.json.get("fetch_advice", ""),
            "held": own | history.reachable(self.engine.repo, others),
        }

"""The origin of each line of a file, in the working tree or in any commit."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from prov.blame.origins import Origins
from prov.encoding import decode_line
from prov.errors import ProvError
from prov.git import history
from prov.git.history import FILE_LIMIT, Position
from prov.git.repo import Repo
from prov.git.working_tree import LINES_LIMIT
from prov.match.text import split
from prov.model import Origin, Predecessor
from prov.query.answers import BlameLineJson, BriefOriginJson, OriginJson, Status, brief_origin_json, origin_json
from prov.query.shared import SharedOrigins, unpushed
from prov.settle import settle
from prov.store import db as staging
from prov.store.index import Index
from prov.store.markers import Markers
from prov.store.note import Call, Turn

if TYPE_CHECKING:
    from prov.query.worktree import Worktree
    from prov.settle.turn_lookup import TurnLookup
    from prov.store.conversations import ConversationTurn
    from prov.store.shareable import Shareable

# One of these is set when an agent runs prov, and so reads its output.
_AGENT_SHELL = ("CLAUDECODE", "CODEX_THREAD_ID", "GEMINI_CLI", "OPENCODE", "COPILOT_AGENT_SESSION_ID", "CURSOR_AGENT")


class Line(NamedTuple):
    number: int
    text: str
    commit: str | None  # as `git blame` names it; None if uncommitted
    origin: Origin
    position: Position | None = None  # where the origin was read
    step: tuple[str, Predecessor] | None = None  # for an uncommitted line, the commit and line that it continues

    @property
    def status(self) -> Status:
        return Status.of(self.origin)


class Blob(NamedTuple):
    data: bytes
    lines: list[bytes]


class Source(NamedTuple):
    """A file as a query sees it. `commit` is None unless that commit has exactly this text."""

    path: str
    data: bytes
    lines: list[bytes]
    commit: str | None


def run_by_agent() -> bool:
    return not os.environ.keys().isdisjoint(_AGENT_SHELL)


class Engine:
    """Settles when it is made. A server that keeps one calls `refresh` before each request.

    A `shared` engine tells only what `store.shareable` allows. An agent gets one, since it may repeat what it reads.
    """

    def __init__(self, repo: Repo, shared: bool = False) -> None:
        self.repo, self.index, self.shared = repo, Index(repo), shared
        self.blob = lru_cache(maxsize=8)(self._blob)
        self.refresh()

    def refresh(self) -> None:
        self.warnings = settle(self.index)
        self.head = self.repo.resolve("HEAD")
        self._forget()

    def _forget(self) -> None:
        self.origins = SharedOrigins(self.index, self._visible) if self.shared else Origins(self.index)
        self.staged_words: TurnLookup | None = None
        self._asked = {self.head} if self.head else set()
        self._forget_words()

    def _forget_words(self) -> None:
        self._markers: Markers | None = None
        self._shareable: Shareable | None = None
        self._words: dict[str, tuple[Turn, Call]] = {}

    def ask_about(self, commit: str | None) -> None:
        """Share from now on as if this commit were pushed, besides HEAD."""
        if self.shared and commit and commit not in self._asked:
            self._asked.add(commit)
            self._forget_words()

    def share_only(self, commit: str) -> None:
        """Share from now on as if this commit were pushed, in place of HEAD."""
        self.shared = True
        self._forget()
        self._asked = {commit}

    def _blob(self, commit: str | None, path: str) -> Blob | None:
        data = next(self.repo.objects([f"{commit}:{path}"], FILE_LIMIT)) if commit else None
        return None if data is None else Blob(data, split(data) if data.count(b"\n") <= LINES_LIMIT else [])

    def source(self, path: str, rev: str | None = None, buffer: bytes | None = None) -> Source:
        """`path` is relative to the repository's root. `buffer` stands in for the file, as in an editor."""
        commit = self.repo.commit(rev) if rev else self.head
        self.ask_about(commit)
        data = buffer
        if rev is None and data is None:
            data = self._read(path)
            if (target := os.path.realpath(os.path.join(self.repo.root, path))) != os.path.join(self.repo.root, path):
                path = self.repo.relative(target)
        blob = self.blob(commit, path)
        # A sparse checkout leaves files out, and `working-tree-encoding` makes text look binary.
        if blob and (data is None or b"\0" in data[:8000]) and (rev or not self._changed(path)):
            data = blob[0]
        if data is None:
            where = f"in {rev}, or it is over {FILE_LIMIT >> 20} MB" if rev else "here; for a deleted file, pass --rev"
            raise ProvError(f"there is no file {path} {where}")
        if b"\0" in data[:8000]:
            raise ProvError(f"{path} is not a text file, so it has no lines to trace")
        if data.count(b"\n") > LINES_LIMIT:
            raise ProvError(f"{path} has over {LINES_LIMIT:,} lines, the most that prov traces")
        if blob and (data == blob[0] or data.replace(b"\r\n", b"\n") == blob[0]):
            return Source(path, *blob, commit)
        return Source(path, data, split(data), None)

    def _read(self, path: str) -> bytes | None:
        full = os.path.join(self.repo.root, path)
        if os.path.isdir(full):
            raise ProvError(f"{path} is a folder; name a file in it")
        if not os.path.isfile(full):
            return None
        if os.path.getsize(full) > FILE_LIMIT:
            raise ProvError(f"{path} is over {FILE_LIMIT >> 20} MB, the most that prov traces")
        with open(full, "rb") as file:
            return file.read()

    def _changed(self, path: str) -> bool:
        return bool(self.repo.git("status", "--porcelain", "--", path))

    def blame(self, source: Source, numbers: Collection[int] | None = None) -> list[Line]:
        """The lines with these numbers, or all."""
        count = len(source.lines)
        numbers = range(1, count + 1) if numbers is None else numbers
        if numbers and not (min(numbers) >= 1 and max(numbers) <= count):
            raise ProvError(f"{source.path} has {count:,} line{'s' * (count != 1)}; choose one of those")
        if not numbers:
            return []
        if source.commit is None:
            return self._uncommitted(source, numbers)
        found = self.origins.at(source.commit, source.path, numbers, source.lines)
        return [Line(n, decode_line(source.lines[n - 1]), *found[n]) for n in numbers]

    def _uncommitted(self, source: Source, numbers: Collection[int]) -> list[Line]:
        from prov.query.worktree import Worktree

        tree = Worktree(self.index, self.head, {source.path: source.data})
        lines: dict[int, Line] = {}
        for parent, path, old_numbers in tree.unchanged(source.path, numbers):
            blob = self.blob(parent, path)
            found = self.origins.at(parent, path, set(old_numbers.values()), blob[1] if blob else None)
            lines |= {n: Line(n, decode_line(source.lines[n - 1]), *found[old]) for n, old in old_numbers.items()}
        if tree.touches(source.path, numbers):
            origins = self.uncommitted_origins(tree, source.path)
            for n in origins.keys() & set(numbers):
                commit = lines[n].commit if n in lines else None
                lines[n] = Line(
                    n, decode_line(source.lines[n - 1]), commit, origins[n], None, tree.step(source.path, n)
                )
        return [lines[number] for number in numbers]

    def uncommitted_origins(self, tree: Worktree, path: str) -> dict[int, Origin]:
        origins = tree.origins(path)
        if self.staged_words is not tree.evidence[1]:
            self.staged_words = tree.evidence[1]
            self._forget_words()  # the transcripts have just been read, and may have brought a marker
        if isinstance(self.origins, SharedOrigins):
            return {number: self.origins.shown(origin) for number, origin in origins.items()}
        return origins

    def words(self, call: str) -> tuple[Turn, Call]:
        if call not in self._words:
            found = self._stored_words(call)
            self._words[call] = self.shareable().words(*found) if self.shared else found
        return self._words[call]

    def _stored_words(self, call: str) -> tuple[Turn, Call]:
        if self.staged_words and (staged := self.staged_words.find(call)):
            return staged
        noted = self.index.call(call)
        turn = noted and self.index.turn(noted.turn)
        return (turn, noted) if turn and noted else (Turn("", "", "", 0), Call(call, "", 0))

    def _visible(self, call: str) -> bool:
        return not self.markers().all or not self.shareable().hides(self._stored_words(call)[0])

    def conversation(self, session: str) -> list[ConversationTurn]:
        """Oldest turn first."""
        from prov.store import conversations

        turns = conversations.read(self.index, session, self.shared)
        return self.shareable().conversation(turns) if self.shared else turns

    def shareable(self, afresh: bool = False) -> Shareable:
        """What may be shared of the commits asked about. `afresh` reads the markers again."""
        from prov.store.shareable import Shareable  # slow to load, and a person's query has no need of it

        if afresh:
            self._forget_words()
        if self._shareable is None:
            self._shareable = Shareable(self.index, self.markers(), self._unpushed)
        return self._shareable

    def _unpushed(self, commits: set[str]) -> set[str]:
        return unpushed(self.repo, commits, self._asked)

    def markers(self) -> Markers:
        """Those in the notes, and those that have not reached them yet."""
        if self._markers is None:
            db = self.staged_words.db if self.staged_words else staging.connect(self.repo)
            self._markers = self.index.markers() | Markers.staged(db)
        return self._markers

    def turn(self, call_id: str) -> Turn:
        return self.words(call_id)[0]

    def call(self, call_id: str) -> Call:
        return self.words(call_id)[1]

    def turn_of(self, origin: Origin) -> Turn | None:
        """The turn in which an agent wrote a line, if one did."""
        return self.turn(origin.call) if origin.by_agent else None

    def describe(self, origin: Origin) -> OriginJson | None:
        """An origin as JSON; None unless it is an agent's."""
        return self.describe_call(origin) if origin.by_agent else None

    def describe_call(self, origin: Origin) -> OriginJson:
        """As `describe`, for an origin that is known to be an agent's."""
        return origin_json(origin, *self.words(origin.call))

    def describe_briefly(self, origin: Origin) -> BriefOriginJson:
        """As `describe_call`, with the prompt clipped, and without the context and the reasoning."""
        return brief_origin_json(origin, *self.words(origin.call))

    def as_json(self, lines: Sequence[Line]) -> list[BlameLineJson]:
        origins = {line.origin for line in lines}
        described = {origin: self.describe_briefly(origin) for origin in origins if origin.by_agent}
        return [
            {
                "line": line.number,
                "text": line.text,
                "commit": line.commit,
                "status": line.status,
                "origin": described.get(line.origin),
            }
            for line in lines
        ]

    def commits(self, lines: Sequence[Line]) -> dict[str, history.Commit]:
        return history.commits(self.repo, {line.commit for line in lines if line.commit})

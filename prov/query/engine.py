"""The origin of each line of a file, in the working tree or in any commit. Every command and server asks here.

A person's query about committed lines is the common one, and its start-up time is felt. So what only uncommitted
lines, conversations or sharing need is imported late.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple

from prov.attribution.blame import Found
from prov.blame.origins import Origins
from prov.encoding import decode_line
from prov.errors import ProvError
from prov.git import history, working_tree
from prov.git.history import Position
from prov.git.repo import Repo
from prov.model import Origin, Predecessor
from prov.query.describe import Status, brief_origin_json, origin_json, reason_json
from prov.query.shared import SharedOrigins, pushed_tips
from prov.query.source import Source as Source
from prov.query.source import SourceReader
from prov.query.wording import count, prompt_of
from prov.reasons import titles
from prov.settle import settle
from prov.store import db as staging
from prov.store import indexing, notes
from prov.store.index import Index
from prov.store.markers import Markers
from prov.store.note import Call, Removal, Turn

if TYPE_CHECKING:
    from prov.query.answers import BriefOriginJson, DeletedJson, OriginJson, ReasonJson
    from prov.query.prices import Prices
    from prov.query.worktree import Worktree
    from prov.reasons.terms import Code
    from prov.settle.turn_lookup import TurnLookup
    from prov.store.conversations import ConversationTurn
    from prov.store.shareable import Shareable


class Line(NamedTuple):
    """One line of a `Source`, and where it comes from."""

    number: int
    text: str
    commit: str | None  # as `git blame` names it; None if uncommitted
    origin: Origin
    position: Position | None = None  # where the origin was read
    step: tuple[str, Predecessor] | None = None  # for an uncommitted line, the commit and line that it continues

    @property
    def status(self) -> Status:
        return Status.of(self.origin)


class Words(NamedTuple):
    """What was said about a tool call: the person's turn, and the call with the agent's reasoning."""

    turn: Turn
    call: Call


class Engine:
    """Settles when it is made. A server that keeps one calls `refresh` before each request.

    A `shared` engine gives only what `store.shareable` allows. An agent gets one, since it may repeat what it reads.
    """

    def __init__(self, repo: Repo, shared: bool = False) -> None:
        self.repo = repo
        self.index = Index(repo)
        self.shared = shared
        self._reader = SourceReader(repo)
        self.blob = self._reader.blob
        self.refresh()

    def refresh(self) -> None:
        """Read HEAD again, and write the notes that are due."""
        self.head, tips = working_tree.head_and_local_tips(self.repo)
        self.warnings = settle(self.index, tips=tips)
        self._forget()

    def _forget(self) -> None:
        """Drop all that earlier queries have left."""
        self.origins = SharedOrigins(self.index, self._is_visible) if self.shared else Origins(self.index)
        self._prices: Prices | None = None
        self._staged_turns: TurnLookup | None = None  # set once uncommitted lines have been asked about
        self._as_if_pushed = {self.head} if self.head else set()
        self._forget_words()

    def _forget_words(self) -> None:
        self._markers: Markers | None = None
        self._shareable: Shareable | None = None
        self._words: dict[str, Words] = {}
        self._is_pushed: dict[str, bool] = {}

    # Lines and their origins

    def source(self, path: str, rev: str | None = None, buffer: bytes | None = None) -> Source:
        """`path` is relative to the repository's root. `buffer` stands in for the file, as in an editor."""
        commit = self.repo.commit(rev) if rev else self.head
        self.ask_about(commit)
        return self._reader.read(path, commit, rev, buffer)

    def blame(self, source: Source, numbers: Collection[int] | None = None) -> list[Line]:
        """The lines with these numbers, or all."""
        total = len(source.lines)
        if numbers is None:
            numbers = range(1, total + 1)
        if not numbers:
            return []
        if min(numbers) < 1 or max(numbers) > total:
            raise ProvError(f"{source.path} has {count(total, 'line')}; choose one of those")
        if source.commit is None:
            return self._blame_uncommitted(source, numbers)
        found = self.origins.at(source.commit, source.path, numbers, source.lines)
        return [_committed_line(source, number, found[number]) for number in numbers]

    def _blame_uncommitted(self, source: Source, numbers: Collection[int]) -> list[Line]:
        from prov.query.worktree import Worktree

        tree = Worktree(self.index, self.head, {source.path: source.data})
        lines = self._unchanged_lines(tree, source, numbers)
        if tree.touches(source.path, numbers):
            origins = self.uncommitted_origins(tree, source.path)
            for number in origins.keys() & set(numbers):
                text = decode_line(source.lines[number - 1])
                commit = lines[number].commit if number in lines else None
                lines[number] = Line(number, text, commit, origins[number], step=tree.step(source.path, number))
        return [lines[number] for number in numbers]

    def _unchanged_lines(self, tree: Worktree, source: Source, numbers: Collection[int]) -> dict[int, Line]:
        """Those of the lines that git's diff finds in HEAD, or in the commit that is being merged."""
        lines = {}
        for parent, old_path, old_numbers in tree.unchanged(source.path, numbers):
            blob = self.blob(parent, old_path)
            found = self.origins.at(parent, old_path, set(old_numbers.values()), blob.lines if blob else None)
            for number, old_number in old_numbers.items():
                lines[number] = _committed_line(source, number, found[old_number])
        return lines

    def uncommitted_origins(self, tree: Worktree, path: str) -> dict[int, Origin]:
        """By line number, for the lines of a file that its next commit would change."""
        origins = tree.origins(path)
        self.read_staged_turns(tree)
        if isinstance(self.origins, SharedOrigins):
            return {number: self.origins.shown(origin) for number, origin in origins.items()}
        return origins

    def uncommitted_removals(self, tree: Worktree, path: str) -> tuple[Removal, ...]:
        removals = tree.removals(path)
        self.read_staged_turns(tree)
        return removals

    def read_staged_turns(self, tree: Worktree) -> None:
        """From now on, know the words of calls that are in no note yet."""
        _, staged_turns = tree.evidence
        if self._staged_turns is not staged_turns:
            self._staged_turns = staged_turns
            self._forget_words()  # the transcripts have just been read, and may have brought a marker

    @property
    def knows_staged_turns(self) -> bool:
        return self._staged_turns is not None

    def may_show(self, origin: Origin) -> bool:
        """Whether this engine may tell that a line has this origin. A shared one keeps private turns to itself."""
        return not (self.shared and origin.by_agent) or self._is_visible(origin.call)

    def commits(self, lines: Sequence[Line]) -> dict[str, history.Commit]:
        """The commits of these lines, by id, as this engine may show them."""
        commits = history.commits(self.repo, {line.commit for line in lines if line.commit})
        return {oid: commit._replace(subject=self.redacted(commit.subject)) for oid, commit in commits.items()}

    def fetch_advice(self, lines: Sequence[Line]) -> str:
        """How to get notes that may explain the `unknown` ones of these lines; empty if no remote may have any."""
        return self.fetch_advice_for({line.commit for line in lines if line.commit and line.status is Status.UNKNOWN})

    def fetch_advice_for(self, commits: set[str]) -> str:
        """The same, for commits that have `unknown` lines."""
        if not commits:
            return ""
        from prov.sync import standing

        advice = standing.advice(self.repo, has_notes=notes.SHARED in indexing.indexed_tips(self.index))
        return advice if advice and commits - self.index.headers(commits).keys() else ""

    # Lines that are gone

    def deleted(
        self, path: str, rev: str | None = None, text: str = "", most: int | None = 20, *, uncut: bool = False
    ) -> DeletedJson:
        """What has been deleted from a file, by whom and why, newest first. A `text` picks the runs that have it.

        With `uncut`, even a long removal has the text of all its lines.
        """
        from prov.query import deleted

        return deleted.of_file(self, path, rev, text, most, uncut=uncut)

    def why_gone(
        self, path: str, rev: str | None = None, symbol: str = "", *, uncut: bool = False
    ) -> DeletedJson | None:
        """For a file or a definition that is `NotFound`, the change that deleted it. None if none did."""
        from prov.query import deleted

        if symbol:
            return deleted.of_gone_symbol(self, path, rev, symbol, uncut=uncut)
        return deleted.of_gone_file(self, path, rev, uncut=uncut)

    # What was said

    def words(self, call_id: str) -> Words:
        """The turn and the call, as this engine may show them. Both are blank if nothing is stored of the call."""
        if call_id not in self._words:
            turn, call = self._stored_words(call_id)
            if self.shared:
                turn, call = self.shareable().words(turn, call)
            self._words[call_id] = Words(turn, call)
        return self._words[call_id]

    def _stored_words(self, call_id: str) -> Words:
        staged = self._staged_turns.find(call_id) if self._staged_turns else None
        if staged:
            return Words(*staged)
        call = self.index.call(call_id)
        turn = self.index.turn(call.turn) if call else None
        if turn and call:
            return Words(turn, call)
        return Words(Turn(id="", agent="", session="", time=0), Call(id=call_id, turn="", time=0))

    def turn(self, call_id: str) -> Turn:
        return self.words(call_id).turn

    def call(self, call_id: str) -> Call:
        return self.words(call_id).call

    def turn_of(self, origin: Origin) -> Turn | None:
        """The turn in which an agent wrote a line, if one did."""
        return self.turn(origin.call) if origin.by_agent else None

    def title(self, call_id: str) -> str:
        """What gutters and lists call the turn of a call; or why it has no prompt."""
        turn = self.turn(call_id)
        return titles.title(turn) or prompt_of(turn._asdict())

    def reasons(self, call_id: str, code: Code | None = None) -> list[ReasonJson]:
        """The passages that explain some code which a call wrote or deleted; or else the call as a whole."""
        from prov.reasons import choose

        return [reason_json(quote) for quote in choose.reasons(*self.words(call_id), code)]

    def conversation(self, session: str) -> list[ConversationTurn]:
        """Oldest turn first."""
        from prov.store import conversations

        turns = conversations.read(self.index, session, self.shared)
        return self.shareable().conversation(turns) if self.shared else turns

    def prices(self) -> Prices:
        from prov.query.prices import Prices

        if self._prices is None:
            self._prices = Prices(self.repo)
        return self._prices

    # What may be shared

    def ask_about(self, commit: str | None) -> None:
        """Share from now on as if this commit were pushed, besides HEAD."""
        if self.shared and commit and commit not in self._as_if_pushed:
            self._as_if_pushed.add(commit)
            self._forget_words()

    def share_only(self, commit: str) -> None:
        """Share from now on as if this commit were pushed, in place of HEAD."""
        self.shared = True
        self._forget()
        self._as_if_pushed = {commit}

    def shareable(self, *, afresh: bool = False) -> Shareable:
        """What may be shared of the commits asked about. `afresh` reads the markers again."""
        from prov.store.shareable import Shareable

        if afresh:
            self._forget_words()
        if self._shareable is None:
            self._shareable = Shareable(self.index, self.markers(), self.unpushed)
        return self._shareable

    def redacted(self, text: str) -> str:
        """A text from git, such as a commit's message, as this engine may show it."""
        return self.shareable().redacted(text) if self.shared else text

    def redacted_lines(self, lines: list[str]) -> list[str]:
        """Likewise for code, with each line in its place."""
        if not self.shared:
            return lines
        from prov.privacy.code import redacted_lines

        return redacted_lines(self.shareable().redactor, lines)

    def markers(self) -> Markers:
        """Those in the notes, and those that have not reached them yet."""
        if self._markers is None:
            self._markers = self.index.markers()
            if self._staged_turns:
                self._markers |= Markers.staged(self._staged_turns.db)
            elif staging.exists(self.repo):
                self._markers |= Markers.staged(staging.connect(self.repo))
        return self._markers

    def is_private(self, turn: str, session: str) -> bool:
        """Whether a turn stays on this machine."""
        return self.markers().private(Turn(turn, "", session, 0))

    def pushed_tips(self) -> set[str]:
        """The commits that count as pushed, with their ancestors."""
        return pushed_tips(self.repo, self._as_if_pushed)

    def unpushed(self, commits: set[str]) -> set[str]:
        """Those of the commits that do not. Git is asked once about each."""
        new = commits - self._is_pushed.keys()
        if new:
            pushed = history.contained(self.repo, new, self.pushed_tips())
            self._is_pushed |= {commit: commit in pushed for commit in new}
        return {commit for commit in commits if not self._is_pushed[commit]}

    def _is_visible(self, call_id: str) -> bool:
        if not self.markers().all:
            return True
        return not self.shareable().hides(self._stored_words(call_id).turn)

    # Origins as JSON

    def describe(self, origin: Origin, code: Code | None = None) -> OriginJson | None:
        """None unless the origin is an agent's. Its reasons are those for the `code`."""
        return self.describe_call(origin, code) if origin.by_agent else None

    def describe_call(self, origin: Origin, code: Code | None = None) -> OriginJson:
        """As `describe`, for an origin that is known to be an agent's."""
        return origin_json(origin, *self.words(origin.call), self.reasons(origin.call, code))

    def describe_briefly(self, origin: Origin) -> BriefOriginJson:
        """As `describe_call`, with the prompt clipped, and without the context and the reasoning."""
        return brief_origin_json(origin, *self.words(origin.call))


def _committed_line(source: Source, number: int, found: Found) -> Line:
    return Line(number, decode_line(source.lines[number - 1]), found.commit, found.origin, found.position)

"""The origin of each line that a commit, or the working tree, may have written."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from itertools import takewhile

from prov.attribution.blame import Blame, by_place
from prov.attribution.candidates import Candidate, LazyText, Provider
from prov.attribution.candidates.notes import RewrittenCommits
from prov.attribution.candidates.older_notes import OlderNotes
from prov.attribution.changeset import Changeset
from prov.attribution.records import Scope
from prov.attribution.removals.deleted import DeletedLines
from prov.attribution.removals.noted import NotedRemovals
from prov.attribution.removals.recorded import RecordedRemovals
from prov.attribution.resolve import ParentOrigin, Verdict, resolve
from prov.attribution.reverts import Reverts
from prov.attribution.rules import NO_TRACE, Rule, Trace
from prov.attribution.staged import StagedEdits
from prov.attribution.witness import Witness
from prov.git import history, partial_clone
from prov.match.alignment import Anchoring
from prov.match.text import Text
from prov.model import CARRIED, HUMAN, UNKNOWN, Origin, Predecessor
from prov.store.db import text_id
from prov.store.note import Removal


class NoteEvidence:
    """What other commits' notes say of a change. Any clone has this much."""

    def __init__(self, change: Changeset) -> None:
        self.change = change
        self._rewritten = RewrittenCommits(change)
        self._older = OlderNotes(change)
        self.removed = NotedRemovals(change, self._older)

    def providers(self, path: str, staged: Sequence[Provider] = ()) -> list[Provider]:
        """In the order in which they are asked."""
        return [partial(self._rewritten.candidates, path), *staged, partial(self._older.candidates, path)]

    def verdicts(self, path: str, trace: Trace = NO_TRACE) -> dict[int, Verdict]:
        text = cache(partial(self.change.text, path))
        return resolve(self.change.line_maps[path], text, self.providers(path), trace=trace)

    def removals(self, path: str) -> tuple[Removal, ...]:
        index = self.change.index
        if not (index.has(path) or index.has(self.change.diffs[path].old_path)):
            return ()
        deleted = DeletedLines(self.change, path)
        self.removed.from_rewritten(deleted)
        self.removed.from_unlinked(deleted)
        return deleted.removals()


class Attribution:
    """All the evidence on one change: other commits' notes, and what hooks have recorded here."""

    def __init__(self, change: Changeset, staged: StagedEdits, scope: Scope, blame: Blame | None) -> None:
        """Without `blame`, the lines that continue older ones are left out."""
        self.change = change
        self.staged = staged
        self.scope = scope
        self.blame = blame
        self._notes = NoteEvidence(change)
        self._reverts = Reverts(change)

    def origins(self, path: str, text: LazyText, witness: Witness | None, trace: Trace = NO_TRACE) -> dict[int, Origin]:
        """By line number. An unexplained line is a person's if the `witness` says so, and otherwise unknown."""
        providers = self._notes.providers(path, [partial(self._staged_candidates, path)])
        verdicts = resolve(self.change.line_maps[path], text, providers, self._parent_origins, trace)
        if trace.number in verdicts:
            trace.decided(trace.number, verdicts[trace.number].rule)
        origins = self._followed_back(path, verdicts, author=HUMAN if witness else UNKNOWN)
        not_inherited = {number for number, verdict in verdicts.items() if not isinstance(verdict.answer, Predecessor)}
        new = {number: origins[number] for number in self.change.new_lines(path, origins) | not_inherited}
        if witness and self.blame:
            origins |= self._reverted(path, new, self.blame, trace)
            return origins | witness.checked(self.change, path, text, new, self.scope, self.blame, trace)
        if trace.rule == Rule.NO_RECORD:
            trace.decided(trace.number, Rule.NOT_WATCHED)
        unwitnessed = {number: origin.unwitnessed() for number, origin in new.items()}
        return origins | unwitnessed | dict.fromkeys(self._human_by_chance(path, text, new), UNKNOWN)

    def _reverted(self, path: str, new: Mapping[int, Origin], blame: Blame, trace: Trace) -> dict[int, Origin]:
        weak = self.change.line_maps[path].weak
        pairs = {number: pair.predecessor for number, pair in weak.items() if number not in new}
        origins = self._reverts.corrections(path, pairs, blame)
        for number in origins:
            trace.decided(number, Rule.REVERTED)
        return origins

    def _human_by_chance(self, path: str, text: LazyText, new: Mapping[int, Origin]) -> list[int]:
        """The lines that the diff takes for a person's old ones, where an unseen new line would fit just as well."""
        weak = self.change.line_maps[path].weak
        loose = {number: pair.predecessor for number, pair in weak.items() if pair.anchoring == Anchoring.NONE}
        if not loose or self.blame is None:
            return []
        unseen = {text().keys[number] for number, origin in new.items() if not origin.by_agent}
        rivalled = {number: loose[number] for number in loose.keys() - new.keys() if text().keys[number] in unseen}
        inherited = self._inherited(self.blame, rivalled, UNKNOWN)
        return [number for number, origin in inherited.items() if origin == HUMAN]

    def removals(
        self, path: str, text: LazyText, is_secret: Callable[[bytes], bool] = lambda line: False
    ) -> tuple[Removal, ...]:
        """The deleted lines that calls are known to have deleted. A run that has a secret gets no fingerprint."""
        deleted = DeletedLines(self.change, path)
        noted = self._notes.removed
        noted.from_rewritten(deleted)
        RecordedRemovals(deleted, text, self.staged, self.scope, noted).give()
        noted.from_unlinked(deleted)
        return deleted.removals(is_secret)

    def _staged_candidates(self, path: str, text: LazyText, wanted: set[int]) -> list[Candidate]:
        names = (path, self.change.diffs[path].old_path)
        return self.staged.versions.candidates(names, text(), wanted, self.scope)

    def _followed_back(self, path: str, verdicts: Mapping[int, Verdict], author: Origin) -> dict[int, Origin]:
        """Turn verdicts into origins. `author` gets the lines that nothing explains."""
        origins: dict[int, Origin] = {}
        continuing: dict[int, Predecessor] = {}
        for number, (answer, _) in verdicts.items():
            if isinstance(answer, Predecessor):
                continuing[number] = answer
            else:
                origins[number] = answer or author

        # A line's committed versions are in their own notes, so `earlier` needs only the calls since.
        predecessors = self.change.line_maps[path].predecessors
        revised = {
            number: before for number in origins if origins[number].earlier and (before := predecessors.get(number))
        }
        if self.blame is None:
            return origins | {number: origins[number]._replace(earlier=()) for number in revised}
        inherited = self._inherited(self.blame, continuing | revised, author)
        for number in revised:
            since = takewhile(inherited[number].call.__ne__, origins[number].earlier)
            origins[number] = origins[number]._replace(earlier=tuple(since))
        for number in continuing:
            origins[number] = CARRIED if inherited[number] == UNKNOWN else inherited[number]
        return origins

    def _inherited(self, blame: Blame, predecessors: Mapping[int, Predecessor], author: Origin) -> dict[int, Origin]:
        with partial_clone.skip_if_missing():
            return blame.through(predecessors, self.change.commit.parents, author)
        return dict.fromkeys(predecessors, UNKNOWN)

    def _parent_origins(self, predecessors: Mapping[int, Predecessor]) -> dict[int, ParentOrigin]:
        """From the staged texts, since `git blame` would cost far more."""
        found: dict[int, ParentOrigin] = {}
        for (parent, path), group in by_place(predecessors, self.change.commit.parents).items():
            by_line = self._origins_in_parent(parent, path, {before.line for before in group.values()})
            found |= {number: by_line[before.line] for number, before in group.items() if before.line in by_line}
        calls = {each.origin.call for each in found.values()}
        committed = self.staged.versions.git.committed(calls, self.scope.base)
        return {number: each for number, each in found.items() if each.origin.call in committed}

    def _origins_in_parent(self, parent: str, path: str, lines: set[int]) -> dict[int, ParentOrigin]:
        data = next(self.change.index.repo.objects([f"{parent}:{path}"], history.FILE_LIMIT)) or b""
        origins = self.staged.records.origins_in(path, text_id(data), self.scope)
        if origins is not None:
            return {line: ParentOrigin(origins[line], Anchoring.BOTH_SIDES) for line in lines & origins.keys()}
        text = Text.of(data)
        claims = self.staged.versions.recognise(
            path, text, {line for line in lines if line < text.numbers.stop}, self.scope
        )
        found = {}
        for line, claim in claims.items():
            if origin := claim.origin_now:
                found[line] = ParentOrigin(origin, claim.anchoring)
        return found

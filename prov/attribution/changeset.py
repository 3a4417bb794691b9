"""A commit, or the working tree, as a change: the lines it may have written, and the notes that may explain them."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Mapping
from functools import cache, cached_property, partial

from prov.attribution.decide import Answers, Had, Round, decide
from prov.attribution.survival import Known
from prov.git import history
from prov.git.history import Commit
from prov.git.run import GitError
from prov.match.diff import Diff
from prov.match.follow import Followed, follow, merged
from prov.match.text import COMMON, DISTINCTIVE, DISTINCTIVE_ELSEWHERE, GAP, Text, key, weight
from prov.model import ALTERED, UNKNOWN, Origin
from prov.store import notes
from prov.store.index import Header, Index, unpack_file
from prov.store.note import File, unpack

_MOST_NOTES = 300  # tried for one file
_MOST_PATHS = 300  # searched for the notes that vouch for others
_MOST_COMMITS = 10  # of a branch that is too slight to be known by its fingerprints


def _patched(text: bytes, diff: Diff) -> bytes:
    """Each hunk is found by its content, since the lines above it may differ. So may the far ends of its context."""
    text = b"\n" + text
    for *_, rows in diff.hunks:
        changed = [at for at, row in enumerate(rows) if row[:1] != b" "]
        for part in (rows, rows[max(changed[0] - 1, 0) : changed[-1] + 2]):
            old, new = (b"".join(b"\n" + row[1:] for row in part if row[:1] != sign) for sign in (b"+", b"-"))
            if old in text:
                text = text.replace(old, new, 1)
                break
    return text[1:]


class Changeset:
    """`by_parent` holds the diff against each parent. `sources` are the commits that were rewritten into it."""

    def __init__(self, index: Index, commit: Commit, by_parent: list[list[Diff]], sources: Iterable[str] = ()) -> None:
        self.index, self.commit = index, commit
        paths = set.intersection(*({diff.path for diff in diffs} for diffs in by_parent))  # a merge's own work
        self._by_parent = [[diff for diff in diffs if diff.path in paths] for diffs in by_parent]
        self.diffs = {diff.path: diff for diff in self._by_parent[0]}
        self.source_ids = tuple(sorted(set(sources) - {commit.id}))
        self.sources = list(index.headers(self.source_ids).values())
        # Rebases, cherry-picks and patches keep the author's time, which links them to the original without a hook.
        self.rewritten = commit.authored != commit.committed
        twins = [] if self.sources or not commit.id else index.headers_at(commit.authored)
        if not self.rewritten:  # filters keep both times, so only a file in common tells such a twin from chance
            blobs = {diff.blob[:12] for diff in self.diffs.values()} - {""}
            twins = [each for each in twins if any(file.blob in blobs for file in index.files(each.id).values())]
            if present := history.commits(index.repo, [each.commit for each in twins if each.commit != commit.id]):
                apart = {each.id for each in history.log(index.repo, [*present, *("^" + p for p in commit.parents)])}
                twins = [each for each in twins if each.commit in apart or each.commit not in present]
        self.twins = [
            header for header in twins if header.commit != commit.id and not self._second_guess(header.commit)
        ]
        self._candidates = cache(self._find_candidates)
        self._shown: dict[str, dict[int, bytes]] = {}
        self._added_keys: dict[str, dict[int, int]] = {}

    @cached_property
    def followed(self) -> dict[str, Followed]:
        sides = [{d.path: (d, f) for d, f in zip(diffs, follow(diffs), strict=True)} for diffs in self._by_parent]
        return {path: merged([side[path] for side in sides]) if sides[1:] else f for path, (_, f) in sides[0].items()}

    def decide(
        self, path: str, text: Callable[[], Text], staged: Round | None = None, had: Had = lambda _: {}
    ) -> Answers:
        rounds = partial(self._linked, path), staged, partial(self._unlinked, path)
        return decide(self.followed[path], cache(text), filter(None, rounds), had)

    def new_lines(self, path: str, origins: Mapping[int, Origin]) -> set[int]:
        """Those of the lines with origins that were written or altered, and not merely moved or reformatted."""
        steps = self.followed[path].lines
        new = {number for number, step in steps.items() if not step or step.kind == ALTERED}
        # A line that git calls unchanged has an origin only if it has been found to be another line.
        return (new & origins.keys()) | (origins.keys() - steps.keys())

    def text(self, path: str) -> Text:
        return Text.of(next(self.index.repo.objects([self.diffs[path].blob or ":"], history.FILE_LIMIT)) or b"")

    def line(self, path: str, number: int) -> bytes:
        """A line that is in or beside a hunk."""
        if path not in self._shown:
            rows = (row for diffs in self._by_parent for diff in diffs if diff.path == path for row in diff.numbered())
            self._shown[path] = {new: line for sign, _, new, line in rows if sign != b"-"}
        return self._shown[path][number]

    def _worded(self, path: str, numbers: set[int]) -> set[int]:
        return {key(line) for number in numbers if weight(line := self.line(path, number))}

    def _second_guess(self, other: str) -> bool:
        """Whether git-ai has noted both commits. It follows rewrites itself, so its note of this one is all it says."""
        return all(notes.entries(self.index, oid, [notes.GIT_AI]) for oid in (self.commit.id, other))

    def _linked(self, path: str, text: Callable[[], Text], wanted: set[int]) -> list[Known]:
        keys = self._worded(path, wanted)
        found = [
            (header, name, file)
            for header in sorted(self.sources or self.twins, key=lambda header: (-header.authored, -header.id))
            for name, file in self.index.files(header.id).items()
            if name in (path, self.diffs[path].old_path)
            or not (keys - self._added(name).keys()).isdisjoint(file.prints)
        ]
        return [known._replace(later=True) for known in self._knowns(path, text, found, recovered=not self.sources)]

    def _unlinked(self, path: str, text: Callable[[], Text], wanted: set[int]) -> list[Known]:
        """Older notes of the same file, such as those of a branch that a host squashed."""
        if not (wanted := wanted & self.followed[path].lines.keys()):
            return []
        keys = self._worded(path, wanted)
        linked = {header.id for header in self.sources or self.twins}
        found, doubts = [], []
        for note, name, file in self._candidates(path):
            restored = note not in linked and self._restores(path, note, file)
            if note in linked or (keys.isdisjoint(file.prints) and not restored):
                continue
            header = self.index.header(note)
            trusted = restored or self._mostly_here(note, file) or self._vouched(header)
            trusted = trusted or self._same_patch(path, note, name, file)
            if trusted or keys <= set(file.prints) or self._share(file.prints) >= 0.4:
                found.append((header, name, file))
                doubts.append(not trusted)
        knowns = self._knowns(path, text, found[:_MOST_NOTES], recovered=True)
        return [
            known._replace(
                unlinked=True,
                doubted={origin.call: "" for origin in known.origins.values() if doubt},
                elsewhere={"": self._elsewhere(header, name)}.__getitem__,
            )
            for known, doubt, (header, name, _) in zip(knowns, doubts, found, strict=False)
        ]

    def _restores(self, path: str, note: int, file: File) -> bool:
        """Whether this change brings a file back to what it was in a noted ancestor, as the revert of a revert does."""
        if not (file.blob and self.diffs[path].blob.startswith(file.blob) and self.commit.parents):
            return False
        return bool(history.ancestors(self.index.repo, [self.index.header(note).commit], self.commit.parents[0]))

    def _find_candidates(self, path: str) -> list[tuple[int, str, File]]:
        """The older notes of a file that have its text, or a line that this change adds, under any name it has had."""
        added, blob = self._added(path).keys(), self.diffs[path].blob[:12] or "no blob"
        names, found = list(dict.fromkeys((path, self.diffs[path].old_path))), []
        own = [header.id for header in self.index.headers([self.commit.id]).values()]
        for name in names:
            for note, prints, data, renamed in self.index.history(name, self.commit.committed):
                names += [renamed] if renamed and renamed not in names else []
                if note not in own and (blob in data or not added.isdisjoint(unpack(prints))):
                    found.append((note, name, unpack_file(prints, data)))
        found = [each for each in found if each[0] not in self._successors]
        if self._second_guess(self.commit.id):
            return [each for each in found if each[2].blob or not self._second_guess(self.index.header(each[0]).commit)]
        return found

    @cached_property
    def _successors(self) -> set[int]:
        """The notes that are no newer than this commit by the clock, and yet come after it."""
        ids = {header.commit: header.id for header in self.index.headers_at(self.commit.committed)}
        if not self.commit.id or not ids.keys() - {self.commit.id}:
            return set()
        later = history.log(self.index.repo, [*ids, "^" + self.commit.id], "--ancestry-path")
        return {ids[commit.id] for commit in later if commit.id in ids}

    def _added(self, path: str) -> dict[int, int]:
        """The key and weight of each added line that has words."""
        if path not in self._added_keys:
            lines = self.diffs[path].added().values() if path in self.diffs else ()
            self._added_keys[path] = {key(line): size for line in lines if (size := weight(line))}
        return self._added_keys[path]

    @cached_property
    def _weights(self) -> dict[int, int]:
        return {key(line): weight(line) for diff in self.diffs.values() for line in diff.added().values()}

    def _share(self, prints: Iterable[int]) -> float:
        """How much of a note's work this change adds. Common lines count neither for nor against."""
        weights, keys = self._weights, set(prints)
        telling = [each for each in keys if weights.get(each, COMMON) >= COMMON] or keys
        return sum(each in weights for each in telling) / (len(telling) or 1)

    def _mostly_here(self, note: int, file: File) -> bool:
        """Whether most of all that a note attributes is in this change, with enough of it to rule out chance."""
        if self._share(file.prints) < 0.5:
            return False
        prints = [each for file in self.index.files(note).values() for each in file.prints]
        worth = sum(self._weights.get(each, 0) for each in set(prints))
        return self._share(prints) >= 0.5 and worth >= DISTINCTIVE_ELSEWHERE

    @cached_property
    def _vouchers(self) -> tuple[set[str], set[int]]:
        """The conversations of the notes that are mostly here, and the notes on the same line of commits."""
        paths = list(self.diffs)[:_MOST_PATHS]
        found = [(path, *each) for path in paths for each in self._candidates(path)]
        sure = {note for _, note, _, file in found if self._mostly_here(note, file)}
        sure = sure or {each[1] for each in found[:_MOST_COMMITS] if self._same_patch(*each)}
        return {session for note in sure for session in self.index.sessions(note)}, self.index.kin(sure)

    def _vouched(self, header: Header) -> bool:
        """Whether a note is part of the same work as one that is mostly here. Later commits replaced the rest of it."""
        sessions, kin = self._vouchers
        return header.id in kin or (bool(sessions) and not sessions.isdisjoint(self.index.sessions(header.id)))

    def _same_patch(self, path: str, note: int, name: str, file: File) -> bool:
        """Whether this change's hunks, applied where a note's branch began, give exactly the noted file.

        That proves a change which is too short for its fingerprints to, such as one line that a host squashed. Two
        people may well add the same import, so a change that only adds must also touch no file beyond the note's.
        """
        diff, added, prints = self.diffs[path], self._added(path), set(file.prints)
        if not (file.blob and prints <= self._weights.keys() and any(added.get(each, 0) >= COMMON for each in prints)):
            return False
        slight = sum(added.values()) + sum(map(weight, diff.removed().values())) < DISTINCTIVE
        if slight or self._elsewhere(self.index.header(note), name):
            return False
        if not diff.removed() and len(self.diffs) > len(self.index.files(note)):
            return False
        bases = [f"{parent}:{name}" for parent in self.index.parents(note, _MOST_COMMITS)]
        try:
            texts = set(filter(None, self.index.repo.objects(bases, history.FILE_LIMIT)))
        except GitError:
            return False  # a partial clone that may not fetch
        algorithm = "sha1" if len(diff.blob) == 40 else "sha256"
        blobs = (b"blob %d\0%b" % (len(data), data) for data in (_patched(text, diff) for text in texts))
        return any(hashlib.new(algorithm, blob).hexdigest().startswith(file.blob) for blob in blobs)

    def _elsewhere(self, header: Header, name: str) -> int:
        files = self.index.files(header.id).items()
        return sum(len(file.prints) for other, file in files if other != name and other not in self.diffs)

    def _knowns(
        self, path: str, text: Callable[[], Text], found: list[tuple[Header, str, File]], recovered: bool
    ) -> list[Known]:
        """Notes as known texts: whole where git still has the file, and as fingerprints otherwise."""
        repo, blob = self.index.repo, self.diffs[path].blob
        other = [
            (header.commit, name) for header, name, file in found if not (file.blob and blob.startswith(file.blob))
        ]
        present = history.commits(repo, {commit for commit, _ in other})
        other = [place for place in other if place[0] in present]
        try:
            texts = dict(zip(other, repo.objects([":".join(p) for p in other], history.FILE_LIMIT), strict=True))
        except GitError:
            texts = {}  # a partial clone that may not fetch
        knowns = []
        for header, name, file in found:
            marks = {n: m for n, m in file.marks().items() if m.origin.by_agent or m.origin == UNKNOWN}
            origins = {
                n: m.origin._replace(recovered=True) if recovered and m.origin.by_agent else m.origin
                for n, m in marks.items()
            }
            data = texts.get((header.commit, name))
            if data is not None or (file.blob and blob.startswith(file.blob)):
                known = text() if data is None else Text.of(data)
                origins = {n: origin for n, origin in origins.items() if 0 < n < len(known.keys) - 1}
            else:
                known, numbers = Text.of_prints({n: m.key or GAP for n, m in marks.items() if m.origin.by_agent})
                origins = {row: origins[n] for row, n in enumerate(numbers) if n}
            knowns.append(Known(known, origins, partial=True))
        return knowns

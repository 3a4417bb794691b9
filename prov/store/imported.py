"""Other tools' notes, read as prov's own. They are left as they are; only the index holds what is made of them."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from functools import cached_property, lru_cache
from typing import NamedTuple

from blake3 import blake3

from parsers import other_notes
from parsers.events import digest
from parsers.other_notes import Author, ImportedClaim
from prov import encoding
from prov.git import history, partial_clone
from prov.git.history import Commit
from prov.git.repo import Repo
from prov.match.diff import Diff
from prov.match.text import key, split
from prov.model import HUMAN, Origin
from prov.privacy.redact import Redactor
from prov.store.index_rows import AWAITED
from prov.store.note import LINES_LIMIT, BadNote, Call, File, Note, Run, Turn

# Characters that are kept of what another tool wrote.
_NAME_LIMIT = 200
_PROMPT_LIMIT = 20_000
_CHOICE_LIMIT = 300  # of each prompt, where the note does not say which one it was
_CHOICE_SCANNED = 2000  # of such a prompt, that are searched for secrets before it is cut

_MOST_CHOICES = 10
_LONGEST_CHANCE_MATCH = 2  # lines; a longer run of equal hashes is no coincidence
_MOST_LINES_MATCHED_EXACTLY = 2000  # in a larger diff, difflib may pass over common lines to save time
_BLANK_HASH = blake3(b"").hexdigest()


class _Span(NamedTuple):
    start: int
    stop: int
    origin: Origin


class Importer:
    """Reads the notes of one batch of commits."""

    def __init__(self, repo: Repo, commits: Sequence[str]) -> None:
        self.repo = repo
        self._wanted = commits
        self._redactor = Redactor(repo, storing=True)
        self._cleaned = lru_cache(maxsize=512)(self._clean)

    @cached_property
    def _commits(self) -> dict[str, Commit]:
        return history.commits(self.repo, self._wanted)

    def _clean(self, text: str, limit: int) -> str:
        """Redact a text and cut it. The cut comes after the redaction, so it cannot halve a secret."""
        if text:
            text = self._redactor(_storable(text))
        return text if len(text) <= limit else text[:limit] + "…"

    def read(self, oid: str, data: bytes, git_ai: bool) -> Note:
        """Raises BadNote. `authored` is 0 if the commit is not here."""
        commit = self._commits.get(oid)
        claims = _claims(data, git_ai=git_ai)
        note = Note({}, {}, {})
        if commit:
            note = note._replace(authored=commit.authored, parent=commit.parents[0] if commit.parents else "")
            if not git_ai:
                claims = _placed(self.repo, commit, claims)

        origins: dict[Author | None, Origin] = {None: HUMAN}
        for claim in claims:
            if claim.author and claim.author not in origins:
                origins[claim.author] = self._add_author(claim.author, note)
        files = _files(claims, origins, with_places=bool(commit) or not git_ai)
        return note._replace(files=files).pruned()

    def _add_author(self, author: Author, note: Note) -> Origin:
        """Add an author's turn and call to the note."""
        time = author.time if 0 < author.time < AWAITED else 0
        turn_id = digest(f"{_name(author.session)}\0{author.turn}".encode(errors="replace"))
        call_id = f"{_name(author.call)}@{turn_id}"
        turn = Turn(turn_id, _name(author.agent), _name(author.session), time or note.authored)
        note.turns[turn_id] = self._with_words(turn, author)
        note.calls[call_id] = Call(call_id, turn_id, time, _name(author.model), evidence="imported")
        return Origin(call_id)

    def _with_words(self, turn: Turn, author: Author) -> Turn:
        if not author.prompts:
            return turn
        if len(author.prompts) == 1:
            prompt = self._cleaned(author.prompts[0][: 2 * _PROMPT_LIMIT], _PROMPT_LIMIT)
            context = self._cleaned(author.context[: 2 * _PROMPT_LIMIT], _PROMPT_LIMIT)
            return turn._replace(prompt=prompt, context=context)
        lines = ["The note does not say which request it was:"]
        for choice in author.prompts[-_MOST_CHOICES:]:
            lines.append("- " + self._cleaned(choice[:_CHOICE_SCANNED], _CHOICE_LIMIT))
        return turn._replace(context="\n".join(lines))


def _storable(text: str) -> str:
    """Without the halves of surrogate pairs that JSON allows, and SQLite refuses."""
    return encoding.well_formed(text)


def _name(text: str) -> str:
    return _storable(text[:_NAME_LIMIT])


def _claims(data: bytes, git_ai: bool) -> list[ImportedClaim]:
    """Raises BadNote."""
    parse = other_notes.git_ai if git_ai else other_notes.version_1
    try:
        claims = list(parse(data))
        for claim in claims:
            os.fsencode(claim.path)  # it raises for what cannot be a file's name
    except ValueError as error:
        raise BadNote("it is malformed") from error
    if sum(map(_line_count, claims)) > LINES_LIMIT:
        raise BadNote(f"it names more than {LINES_LIMIT:,} lines")
    return claims


def _line_count(claim: ImportedClaim) -> int:
    return sum(len(span) for span in claim.spans)


def _files(claims: list[ImportedClaim], origins: Mapping[Author | None, Origin], with_places: bool) -> dict[str, File]:
    """Until its commit is here, only search can use a git-ai note. Its lines are then counted, and numbered below 0."""
    by_path: dict[str, list[_Span]] = defaultdict(list)
    for claim in claims:
        origin = origins[claim.author]
        spans = by_path[claim.path]
        if with_places:
            spans += [_Span(span.start, span.stop, origin) for span in claim.spans if span.start > 0]
        else:
            lowest = spans[-1].start if spans else 0
            spans.append(_Span(lowest - _line_count(claim), lowest, origin))
    runs_by_path = {path: _runs(spans) for path, spans in by_path.items()}
    return {path: File(runs) for path, runs in runs_by_path.items() if runs}


def _runs(spans: list[_Span]) -> list[Run]:
    """Where spans overlap, the one that starts first keeps its lines."""
    runs: list[Run] = []
    reached = -LINES_LIMIT
    for start, stop, origin in sorted(spans):
        start = max(start, reached)
        if stop <= start:
            continue
        if start == reached and runs and runs[-1].origin is origin:
            start = runs.pop().start
        runs.append(Run(start, stop - start, origin))
        reached = stop
    return runs


def _placed(repo: Repo, commit: Commit, claims: list[ImportedClaim]) -> list[ImportedClaim]:
    """Version 1 ranges are a guess, and take in the lines that an edit only quoted. Its hashes say which lines it was.

    So each claim gets the added lines that have its hashes. The result has one claim for each such line.
    """
    paths = {claim.path for claim in claims}
    diffs: list[Diff] = []
    with partial_clone.skip_if_missing():
        [by_parent] = history.diffs(repo, [commit], paths.__contains__)
        diffs = by_parent[0]
    placed = []
    for diff in diffs:
        placed += _placed_in(diff, [claim for claim in claims if claim.path == diff.path])
    return placed


def _placed_in(diff: Diff, claims: list[ImportedClaim]) -> list[ImportedClaim]:
    """Of two claims to a line, the longer match wins, and then the later edit."""
    hashes = {}  # by line number
    for sign, _, number, line in diff.numbered():
        if sign != b"-":
            hashes[number] = blake3(line.removesuffix(b"\r")).hexdigest()
    counts = Counter(hashes.values())
    unique = {line_hash for line_hash, count in counts.items() if count == 1} - {_BLANK_HASH}
    added = diff.added()
    best: dict[int, tuple[int, int]] = {}  # by line number, the size of a match and the order of its claim
    for order, claim in enumerate(claims):
        for number, size in _matches(claim, hashes, unique).items():
            if number in added:
                best[number] = max((size, order), best.get(number, (0, 0)))
    return [claims[order]._replace(spans=[range(number, number + 1)]) for number, (_, order) in best.items()]


def _matches(claim: ImportedClaim, hashes: Mapping[int, str], unique: set[str]) -> dict[int, int]:
    """The numbers of the lines that have a claim's hashes, each with the size of the run that it matches in."""
    numbers = list(hashes)
    sequence = list(hashes.values())
    matcher = SequenceMatcher(None, claim.hashes, sequence, autojunk=len(sequence) > _MOST_LINES_MATCHED_EXACTLY)
    found: dict[int, int] = {}
    for _, start, size in matcher.get_matching_blocks():
        if size > _LONGEST_CHANCE_MATCH or not unique.isdisjoint(sequence[start : start + size]):
            found |= dict.fromkeys(numbers[start : start + size], size)
    if not found and len(claim.hashes) in (0, len(claim.spans[0])):  # a formatter changed every line
        return dict.fromkeys(claim.spans[0], 0)
    return found


def fingerprints(repo: Repo, files: Mapping[int, tuple[str, File]]) -> Iterator[tuple[int, tuple[int, ...]]]:
    """For each file, named as `COMMIT:PATH`, the keys of the lines that its runs attribute."""
    texts = repo.objects([name for name, _ in files.values()], history.FILE_LIMIT)
    with partial_clone.skip_if_missing():
        for (rowid, (_, file)), data in zip(files.items(), texts, strict=True):
            yield rowid, _keys(file, split(data or b""))


def _keys(file: File, lines: Sequence[bytes]) -> tuple[int, ...]:
    """0 for a line that the text does not have."""
    if not lines:
        return ()
    keys = []
    for run in file.runs:
        if run.origin.by_agent:
            for number in range(run.start, run.start + run.size):
                keys.append(key(lines[number - 1]) if 0 < number <= len(lines) else 0)
    return tuple(keys)

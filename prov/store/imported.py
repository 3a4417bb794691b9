"""Other tools' notes, read as prov's own. They are left as they are; only the index holds what is made of them."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache

from parsers import other_notes
from parsers.events import digest
from parsers.other_notes import Author, Claim
from prov.git import history
from prov.git.repo import Repo
from prov.git.run import GitError
from prov.match.text import key, split
from prov.model import HUMAN, Origin
from prov.privacy.redact import Redactor
from prov.store.note import BadNote, Call, File, Note, Run, Turn

_PROMPT_LIMIT, _CHOICE_LIMIT, _CHOICES = 20_000, 300, 10
_LINES_LIMIT = 2_000_000


class Importer:
    """Reads the notes of one batch of commits."""

    def __init__(self, repo: Repo, commits: Sequence[str]) -> None:
        self.repo, self._wanted, self._redact = repo, commits, Redactor(repo, storing=True)
        self._keep = lru_cache(maxsize=512)(self._kept)

    @cached_property
    def _commits(self) -> dict[str, history.Commit]:
        return history.commits(self.repo, self._wanted)

    def _kept(self, text: str, limit: int) -> str:
        """The cut comes after the redaction, so it cannot halve a secret."""
        kept = text and self._redact(text.encode(errors="replace").decode())
        return kept if len(kept) <= limit else kept[:limit] + "…"

    def read(self, oid: str, data: bytes, git_ai: bool) -> Note:
        """Raises BadNote. `authored` is 0 if the commit is not here."""
        commit = self._commits.get(oid)
        try:
            claims = list(other_notes.git_ai(data) if git_ai else other_notes.version_1(data))
            for claim in claims:
                os.fsencode(claim.path)
        except ValueError as error:
            raise BadNote("it is malformed") from error
        if sum(sum(map(len, claim.spans)) for claim in claims) > _LINES_LIMIT:
            raise BadNote(f"it names more than {_LINES_LIMIT:,} lines")
        if commit and not git_ai:
            claims = list(_placed(self.repo, commit, claims))
        note = Note({}, {}, {}, commit.authored, "".join(commit.parents[:1])) if commit else Note({}, {}, {})
        origins: dict[Author | None, Origin] = {None: HUMAN}
        spans: dict[str, list[tuple[int, int, Origin]]] = {}
        for path, lines, author, _ in claims:
            if author and author not in origins:
                origins[author] = self._origin(author, note)
            origin, found = origins[author], spans.setdefault(path, [])
            if commit or not git_ai:
                found += [(span.start, span.stop, origin) for span in lines if span.start > 0]
            else:  # only search can use it so far, so the lines are counted and given no place
                low = min([0, *(start for start, _, _ in found[-1:])])
                found.append((low - sum(map(len, lines)), low, origin))
        files = {path: File(runs) for path, found in spans.items() if (runs := _apart(found))}
        return note._replace(files=files).pruned()

    def _origin(self, author: Author, note: Note) -> Origin:
        """Add an author's turn and call to the note."""
        agent, session, model, name, call = (each[:200].encode(errors="replace").decode() for each in author[:5])
        time = author.time if 0 < author.time < 1 << 36 else 0
        turn = Turn(digest(f"{session}\0{author.turn}".encode(errors="replace")), agent, session, time or note.authored)
        if len(author.prompts) == 1:
            turn = turn._replace(prompt=self._keep(author.prompts[0][: 2 * _PROMPT_LIMIT], _PROMPT_LIMIT))
            turn = turn._replace(context=self._keep(author.context[: 2 * _PROMPT_LIMIT], _PROMPT_LIMIT))
        elif author.prompts:
            choices = ("- " + self._keep(each[:2000], _CHOICE_LIMIT) for each in author.prompts[-_CHOICES:])
            turn = turn._replace(context="\n".join(["The note does not say which request it was:", *choices]))
        name = f"{call}@{turn.id}"
        note.turns[turn.id], note.calls[name] = turn, Call(name, turn.id, time, model, evidence="imported")
        return Origin(name)


def _apart(spans: list[tuple[int, int, Origin]]) -> list[Run]:
    """Where spans overlap, the one that starts first keeps its lines."""
    runs: list[Run] = []
    reached = -_LINES_LIMIT
    for start, stop, origin in sorted(spans):
        if stop > (start := max(start, reached)):
            if start == reached and runs and runs[-1].origin is origin:
                start = runs.pop().start
            runs.append(Run(start, stop - start, origin))
            reached = stop
    return runs


def _placed(repo: Repo, commit: history.Commit, claims: list[Claim]) -> Iterator[Claim]:
    """Version 1 ranges are a guess, and take in the lines that an edit only quoted. Its hashes say which lines it was.

    So each claim gets the added lines that have its hashes, and a later edit beats an earlier one.
    """
    from difflib import SequenceMatcher

    from blake3 import blake3

    try:
        [[diffs, *_]] = history.diffs(repo, [commit], {claim.path for claim in claims}.__contains__)
    except GitError:
        return  # a partial clone that may not fetch
    blank = blake3(b"").hexdigest()
    for diff in diffs:
        shown = {new: line for sign, _, new, line in diff.numbered() if sign != b"-"}
        numbers, added = list(shown), diff.added()
        hashes = [blake3(line.removesuffix(b"\r")).hexdigest() for line in shown.values()]
        counts, best = Counter(hashes), dict[int, tuple[int, int]]()
        for rank, claim in enumerate(claims):
            if claim.path != diff.path:
                continue
            blocks = SequenceMatcher(None, claim.hashes, hashes, autojunk=len(hashes) > 2000).get_matching_blocks()
            found = {
                number: size
                for _, at, size in blocks
                if size > 2 or any(counts[each] == 1 and each != blank for each in hashes[at : at + size])
                for number in numbers[at : at + size]
            }
            if not found and len(claim.hashes) in (0, len(claim.spans[0])):  # a formatter changed every line
                found = dict.fromkeys(claim.spans[0], 0)
            best |= {n: max((size, rank), best.get(n, (0, 0))) for n, size in found.items() if n in added}
        yield from (claims[rank]._replace(spans=[range(n, n + 1)]) for n, (_, rank) in best.items())


def fingerprints(repo: Repo, files: Mapping[int, tuple[str, File]]) -> Iterator[tuple[int, tuple[int, ...]]]:
    """For each file, named as `COMMIT:PATH`, the keys of the lines that its runs attribute."""
    texts = repo.objects([name for name, _ in files.values()], history.FILE_LIMIT)
    try:
        for (number, (_, file)), data in zip(files.items(), texts, strict=True):
            lines = split(data or b"")
            wanted = (n for run in file.runs if run.origin.by_agent for n in range(run.start, run.start + run.size))
            yield number, tuple(key(lines[n - 1]) if 0 < n <= len(lines) else 0 for n in wanted) if lines else ()
    except GitError:
        return  # a partial clone that may not fetch

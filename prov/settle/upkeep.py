"""Writes down what queries recover each time, and drops the notes that nothing needs."""

from __future__ import annotations

import time
from collections.abc import Iterator

from prov.attribution.lines import NoteEvidence
from prov.git import history, working_tree
from prov.match.text import COMMON, key, split, weight
from prov.model import Origin
from prov.settle import expiry
from prov.settle.note_maker import NoteMaker
from prov.settle.run import catch_up
from prov.store import notes
from prov.store.index import Index
from prov.store.note import Note

_LIVE = ("--branches", "--remotes", "--tags", "HEAD")


def recoverable(index: Index) -> Iterator[tuple[history.Commit, Note]]:
    """The live commits that hold lines of other commits' notes, each with a note of its own. Needs the lock."""
    if (oldest := index.oldest()) == float("inf"):
        return
    commits = history.log(index.repo, [], "--reverse", "--topo-order", f"--max-age={int(oldest)}", *_LIVE)
    headers, cut = index.headers(commit.id for commit in commits), history.shallow(index.repo)
    commits = [c for c in commits if c.id not in cut and not (c.id in headers and headers[c.id].complete)]
    maker = NoteMaker(*catch_up(index))
    for change in maker.changes(commits, {oid: header.sources.split() for oid, header in headers.items()}):
        own = index.files(headers[change.commit.id].id) if change.commit.id in headers else {}
        paths = [p for p, diff in change.diffs.items() if diff.blob and (index.has(p) or index.has(diff.old_path))]
        evidence = NoteEvidence(change)
        if any(_recovered(evidence, path) - (own[path].marks().keys() if path in own else set()) for path in paths):
            yield change.commit, maker.note(change, complete=False, until=0)


def _recovered(evidence: NoteEvidence, path: str) -> set[int]:
    verdicts = evidence.verdicts(path).items()
    return {number for number, (answer, _) in verdicts if isinstance(answer, Origin) and answer.by_agent}


def dead(index: Index) -> list[str]:
    """The commits that no ref or reflog has, and whose notes say nothing that can still be asked for. Needs the lock.

    Such a note is dead at once if live notes repeat it, as after a rebase. Otherwise a host may yet squash its branch,
    so it is kept until it is old, and after that for as long as a live commit, a stash or a worktree has its lines.
    A note with a private part never dies of age.
    """
    repo, noted = index.repo, set(notes.noted(index))
    present = history.commits(repo, noted)
    gone = noted - present.keys() | {commit.id for commit in history.log(repo, present, "--not", "--all", "--reflog")}
    gone &= noted
    if not gone or history.shallow(repo):
        return []
    needed = {call for _, note in recoverable(index) for call in note.calls}
    unfinished, found = _unfinished_keys(index), []
    for oid, header in index.headers(gone).items():
        lines = _lines(index, header.id)
        calls = {call for call, _ in lines}
        heirs = index.headers(set().union(*index.commits_of(calls).values()) - gone).values()
        repeated = lines <= set().union(*(_lines(index, heir.id) for heir in heirs))
        is_private = notes.PRIVATE in notes.entries(index, oid)
        old = not is_private and time.time() - header.authored > expiry.PENDING_DAYS * expiry.DAY
        if calls.isdisjoint(needed) and (repeated or (old and unfinished.isdisjoint(each for _, each in lines))):
            found.append(oid)
    return found


def _lines(index: Index, note: int) -> set[tuple[str, int]]:
    marks = (mark for file in index.files(note).values() for mark in file.marks().values())
    return {(mark.origin.call, mark.key) for mark in marks if mark.origin.by_agent}


def _unfinished_keys(index: Index) -> set[int]:
    texts = (
        working_tree.read(repo, path) if stash is None else next(repo.objects([stash], history.FILE_LIMIT))
        for repo, path, stash in expiry.unfinished(index.repo)
    )
    return {key(line) for text in texts for line in split(text or b"") if weight(line) >= COMMON}

"""Writes down what queries recover each time, and drops the notes that nothing needs."""

from __future__ import annotations

import time
from collections.abc import Iterator

from prov.attribution.changeset import Changeset
from prov.attribution.lines import NoteEvidence
from prov.git import history, working_tree
from prov.match.text import key, split, weight
from prov.model import Origin
from prov.settle import expiry
from prov.settle.note_maker import NoteMaker
from prov.settle.run import catch_up
from prov.store import notes
from prov.store.index import Header, Index
from prov.store.note import Note
from prov.tuning import COMMON

_LIVE = ("--branches", "--remotes", "--tags", "HEAD")
_Line = tuple[str, int]  # the call that wrote it, and its fingerprint


def recoverable(index: Index) -> Iterator[tuple[history.Commit, Note]]:
    """The live commits that hold lines of other commits' notes, each with a note of its own. Needs the lock."""
    oldest = index.oldest()
    if oldest == float("inf"):
        return
    live = history.log(index.repo, [], "--reverse", "--topo-order", f"--max-age={int(oldest)}", *_LIVE)
    headers = index.headers(commit.id for commit in live)
    complete = {oid for oid, header in headers.items() if header.complete}
    passed_over = complete | history.shallow(index.repo)
    commits = [commit for commit in live if commit.id not in passed_over]
    sources = {oid: header.sources.split() for oid, header in headers.items()}
    maker = NoteMaker(*catch_up(index))
    for change in maker.changes(commits, sources):
        if _recovers_more(index, change, headers.get(change.commit.id)):
            yield change.commit, maker.note(change, complete=False, until=0)


def _recovers_more(index: Index, change: Changeset, own_note: Header | None) -> bool:
    """Whether other notes give an agent some line of a commit that its own note, if any, says nothing of."""
    own_files = index.files(own_note.id) if own_note else {}
    evidence = NoteEvidence(change)
    for path, diff in change.diffs.items():
        if not (index.has(path) or index.has(diff.old_path)):
            continue
        has_removals = path in own_files and own_files[path].removals
        if not has_removals and evidence.removals(path):
            return True
        noted_lines = own_files[path].marks() if path in own_files else {}
        if diff.blob and _recovered(evidence, path).difference(noted_lines):
            return True
    return False


def _recovered(evidence: NoteEvidence, path: str) -> set[int]:
    """The numbers of the lines that other notes give to an agent."""
    verdicts = evidence.verdicts(path).items()
    return {number for number, (answer, _) in verdicts if isinstance(answer, Origin) and answer.by_agent}


def dead(index: Index) -> list[str]:
    """The commits that no ref or reflog has, and whose notes say nothing that can still be asked for. Needs the lock.

    Such a note is dead at once if live notes repeat it, as after a rebase. Otherwise a host may yet squash its branch,
    so it is kept until it is old, and after that for as long as a live commit, a stash or a worktree has its lines.
    A note with a private part never dies of age.
    """
    gone = _noted_but_gone(index)
    if not gone or history.shallow(index.repo):
        return []
    needed_calls = {call for _, note in recoverable(index) for call in note.calls}
    unfinished_keys = _unfinished_keys(index)
    found = []
    for oid, header in index.headers(gone).items():
        lines = _lines(index, header.id)
        if any(call in needed_calls for call, _ in lines):
            continue
        if _is_repeated(index, lines, gone) or _has_expired(index, header, lines, unfinished_keys):
            found.append(oid)
    return found


def _noted_but_gone(index: Index) -> set[str]:
    noted = set(notes.noted(index))
    present = history.commits(index.repo, noted).keys()
    unreachable = history.outside(index.repo, present, "--all", "--reflog")
    return (noted - present) | (noted & unreachable)


def _is_repeated(index: Index, lines: set[_Line], gone: set[str]) -> bool:
    """Whether the notes of commits that are not gone have all of these lines."""
    commits_by_call = index.commits_of({call for call, _ in lines})
    live_commits = set().union(*commits_by_call.values()) - gone
    live_lines: set[_Line] = set()
    for header in index.headers(live_commits).values():
        live_lines |= _lines(index, header.id)
    return lines <= live_lines


def _has_expired(index: Index, header: Header, lines: set[_Line], unfinished_keys: set[int]) -> bool:
    if notes.PRIVATE in notes.entries(index, header.commit):
        return False
    is_old = time.time() - header.authored > expiry.PENDING_DAYS * expiry.DAY
    return is_old and unfinished_keys.isdisjoint(line_key for _, line_key in lines)


def _lines(index: Index, note: int) -> set[_Line]:
    """Those that a note gives to agents. A run that one deleted counts as a line."""
    files = index.files(note).values()
    marks = (mark for file in files for mark in file.marks().values())
    removed = {(removal.call, removal.fingerprint) for file in files for removal in file.removals}
    return removed | {(mark.origin.call, mark.key) for mark in marks if mark.origin.by_agent}


def _unfinished_keys(index: Index) -> set[int]:
    """The fingerprints of the lines, common ones aside, in every dirty or stashed file."""
    keys: set[int] = set()
    for file in expiry.unfinished(index.repo):
        if file.stashed is None:
            text = working_tree.read(file.worktree, file.path)
        else:
            text = next(file.worktree.objects([file.stashed], history.FILE_LIMIT))
        keys.update(key(line) for line in split(text or b"") if weight(line) >= COMMON)
    return keys

"""The answer to "why is this gone?": what has been deleted from a file, newest first, through its renames."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice

from parsers import symbols
from prov.encoding import decode
from prov.errors import NotFound, ProvError
from prov.git import history, working_tree
from prov.git.history import FILE_LIMIT, Position
from prov.match.text import key, split, weight
from prov.query import removals
from prov.query.answers import DeletedJson, RemovalJson
from prov.query.engine import Engine
from prov.query.removals import FileRemovals
from prov.query.worktree import Worktree
from prov.tuning import DISTINCTIVE

_BATCH = 10  # commits that are read at once; an answer often needs only the first
_MOST_DEFINITIONS = 20  # versions of a file that are parsed in search of a symbol
_SHORT_ID = 8

Wanted = Callable[[bytes], bool]  # says whether a line is of interest


def of_file(engine: Engine, path: str, rev: str | None, text: str, most: int | None, *, uncut: bool) -> DeletedJson:
    """The latest removals from a file. With a `text`, only the runs of lines that have it, in any case."""
    sought = text.casefold()

    def has_text(line: bytes) -> bool:
        return sought in decode(line).casefold()

    def with_text(file: FileRemovals) -> list[RemovalJson]:
        return file.describe((run for run in _all_runs(file) if any(map(has_text, file.texts(run)))), uncut=uncut)

    found = chain.from_iterable(map(with_text, changes(engine, path, rev, has_text)))
    latest = list(islice(found, most))
    if not latest and not _has_been(engine, path, rev):
        raise NotFound(f"there is no file {path}, and there never was; name a file as git has had it")
    return _answer(path, latest, more=next(found, None) is not None)


def _has_been(engine: Engine, path: str, rev: str | None) -> bool:
    full = os.path.join(engine.repo.root, path)
    commit = engine.repo.commit(rev) if rev else engine.head
    return os.path.isfile(full) or bool(commit and history.latest(engine.repo, commit, path, 1, since=0))


def of_gone_file(engine: Engine, path: str, rev: str | None, *, uncut: bool) -> DeletedJson | None:
    """Why a file went; None if it never was. Raises ProvError if no line was deleted with it."""
    file = next(changes(engine, path, rev, lambda line: True), None)
    if file is None:
        return None
    commit = file.change.commit.id
    mover = f"commit {commit[:_SHORT_ID]}" if commit else "an uncommitted change"
    if file.diff.path != path:
        raise ProvError(f"there is no file {path}; {mover} renamed it to {file.diff.path}")
    if file.diff.blob:
        return None  # a merge dropped it, or it is too large to read
    if found := file.describe(_all_runs(file), uncut=uncut):
        return _answer(path, found)
    has_code = any(map(weight, file.diff.removed().values()))
    fate = "moved its lines to other files" if has_code else "deleted it, and it had no line that prov traces"
    raise ProvError(f"there is no file {path}; {mover} {fate}")


def of_gone_symbol(engine: Engine, path: str, rev: str | None, name: str, *, uncut: bool) -> DeletedJson | None:
    """Why a definition went; None unless some change deleted the line that names it."""
    last_part = re.split(r"[.:#]", name)[-1].encode(errors="replace")

    def has_name(line: bytes) -> bool:
        return last_part in line

    for file in islice(changes(engine, path, rev, has_name), _MOST_DEFINITIONS):
        runs = _all_runs(file)
        for symbol in symbols.find(symbols.symbols(file.diff.old_path, file.data), name):
            span = range(symbol.start, min(symbol.end, len(file.lines)) + 1)
            naming = next((number for number in span if has_name(file.lines[number - 1])), 0)
            if any(naming in run for run in runs):
                return _answer(path, file.describe(_clipped(runs, span), uncut=uncut))
    return None


def before_line(engine: Engine, place: Position) -> list[RemovalJson]:
    """For a line where it was first written: what calls deleted in its place, and the last deletion of its like."""
    commits = list(history.commits(engine.repo, [place.commit]).values())
    file = next(
        (each for each in removals.in_commits(engine, commits, [place.path]) if each.diff.path == place.path), None
    )
    if file is None or place.line not in file.diff.added():
        return []
    replaced = {number for old, new in file.diff.replacements() if place.line in new for number in old}
    found = file.describe(run for run in file.recorded() if not replaced.isdisjoint(run))
    return found + _earlier_life(engine, file, file.diff.added()[place.line])


def _earlier_life(engine: Engine, written_in: FileRemovals, line: bytes) -> list[RemovalJson]:
    """The call that last deleted such a line, if the line is distinctive enough to be the same one."""

    def is_same(other: bytes) -> bool:
        return key(other) == key(line)

    if weight(line) < DISTINCTIVE or any(map(is_same, written_in.lines)):
        return []
    for file in changes(engine, written_in.diff.old_path, written_in.change.first_parent, is_same):
        if any(map(is_same, file.diff.removed().values())):
            return file.describe(run for run in file.recorded() if any(map(is_same, file.texts(run))))
    return []


def _answer(path: str, found: list[RemovalJson], more: bool = False) -> DeletedJson:
    return {"path": path, "lines": [], "removals": found, "more": more}


def _all_runs(file: FileRemovals) -> list[range]:
    return file.recorded() + file.unrecorded()


def _clipped(runs: Iterable[range], span: range) -> Iterator[range]:
    return filter(None, (range(max(run.start, span.start), min(run.stop, span.stop)) for run in runs))


def changes(engine: Engine, path: str, rev: str | None, wanted: Wanted) -> Iterator[FileRemovals]:
    """The changes that may have taken a wanted line out of a file, newest first. Without `rev`, the uncommitted too."""
    if os.path.isdir(os.path.join(engine.repo.root, path)):
        raise ProvError(f"{path} is a folder; name a file in it")
    commit = engine.repo.commit(rev) if rev else engine.head
    if not commit:
        return
    engine.ask_about(commit)
    if not rev and (pending := uncommitted(engine, commit, path)):
        yield pending
        path = pending.diff.old_path
    places = iter(_revisions(engine, commit, path))
    while batch := list(islice(places, _BATCH)):
        names = {oid: name for oid, name in batch if _may_lose(engine, oid, name, wanted)}
        commits = list(history.commits(engine.repo, names).values())
        for file in removals.in_commits(engine, commits, set(names.values())):
            if names[file.change.commit.id] in (file.diff.path, file.diff.old_path):
                yield file


def _revisions(engine: Engine, commit: str, path: str) -> list[tuple[str, str]]:
    """Each commit that changed a file, with the file's name in it. For a folder, git would give those of its files."""
    places = list(history.revisions(engine.repo, commit, path, since=0))
    if places and all(name.startswith(path + "/") for _, name in places):
        raise ProvError(f"{path} was a folder; name a file in it, such as {places[0][1]}")
    return places


def _may_lose(engine: Engine, commit: str, path: str, wanted: Wanted) -> bool:
    """A quick sieve, since following a commit's lines takes all of its diff. A renamed file always passes."""
    old, new = engine.repo.objects([f"{commit}^:{path}", f"{commit}:{path}"], FILE_LIMIT)
    return any(map(wanted, Counter(split(old)) - Counter(split(new or b"")))) if old else True


def uncommitted_counts(engine: Engine, paths: set[str]) -> Counter[tuple[str, str]]:
    """By call and path, the number of lines that the working tree has lost."""
    counts: Counter[tuple[str, str]] = Counter()
    if not engine.head:
        return counts
    _, dirty = working_tree.dirty(engine.repo, seconds=None)
    for path in paths.intersection(dirty):
        if file := uncommitted(engine, engine.head, path):
            counts.update((call, path) for call in file.calls.values())
    return counts


def uncommitted(engine: Engine, head: str, path: str) -> FileRemovals | None:
    data = working_tree.read(engine.repo, path)
    diffs = history.worktree_diffs(engine.repo, head, path.__eq__)
    diff = next((each for each in diffs if path in (each.path, each.old_path)), None)
    if data is None or diff is None:
        return None
    if diff.path != path:
        data = working_tree.read(engine.repo, diff.path) or b""
    tree = Worktree(engine.index, head, {diff.path: data})
    if diff.path not in tree.change.diffs:
        return None
    return FileRemovals(engine, tree.change, diff.path, engine.uncommitted_removals(tree, diff.path))

"""The intent behind each side of a conflict, whichever git command left it.

The index holds each side's text. A conflict's lines are found in that text, and traced in a commit that has it.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from prov.git import history, listing, refs, working_tree
from prov.git.history import Commit
from prov.git.repo import FILE_LIMIT, Repo
from prov.match.diff import between
from prov.match.text import split
from prov.model import UNKNOWN
from prov.query.engine import Engine, Line, Source
from prov.work.answers import ConflictedFileJson, ConflictJson, IntentJson, SideCommitJson, SideJson, SideName
from prov.work.conflict_markers import SIDES as SIDES
from prov.work.conflict_markers import MarkedFile

_ANCESTOR = 1  # git's stages
_OURS = 2
_THEIRS = 3
_INCOMING = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REBASE_HEAD", "REVERT_HEAD^")
_COMMITS = 5  # listed for each side


class _Side(NamedTuple):
    """One side's version of a file."""

    tip: str | None  # its commit
    path: str  # the file's name there
    is_absent: bool
    source: Source | None = None  # None unless it is a text
    changed: Collection[int] = ()  # its lines that the common ancestor lacks


def conflicts(engine: Engine, paths: Sequence[str] = ()) -> list[ConflictedFileJson]:
    """Each unmerged file among these paths, or among all."""
    stages = listing.unmerged(engine.repo, paths)
    if not stages:
        return []
    incoming = next(filter(None, map(engine.repo.resolve, _INCOMING)), None)
    engine.ask_about(incoming)
    return [_file(engine, path, blobs, incoming) for path, blobs in stages.items()]


def _file(engine: Engine, path: str, blobs: dict[int, str], incoming: str | None) -> ConflictedFileJson:
    """`blobs` are by stage."""
    repo = engine.repo
    names = [blob or ":" for blob in blobs.values()]  # a submodule has no blob, and ":" names no object
    texts = dict(zip(blobs, repo.objects(names, FILE_LIMIT), strict=True))
    ancestor = texts.get(_ANCESTOR) or b""
    ours = _side(repo, engine.head, path, blobs.get(_OURS), texts.get(_OURS), ancestor)
    theirs = _side(repo, incoming, path, blobs.get(_THEIRS), texts.get(_THEIRS), ancestor)
    return {
        "path": path,
        "ours": _side_json(repo, ours, other=theirs),
        "theirs": _side_json(repo, theirs, other=ours),
        "conflicts": _conflicts(engine, path, ours, theirs),
    }


def _side(repo: Repo, tip: str | None, path: str, blob: str | None, data: bytes | None, ancestor: bytes) -> _Side:
    if blob is None or data is None or not working_tree.is_text(data):
        return _Side(tip, path, is_absent=blob is None)
    commit, own_path = _find_text(repo, tip, blob, path)
    source = Source(own_path, data, split(data), commit)
    changed = between(path, _with_lf(ancestor), _with_lf(data)).added()
    return _Side(tip or commit, own_path, is_absent=False, source=source, changed=changed)


def _find_text(repo: Repo, tip: str | None, blob: str, path: str) -> tuple[str | None, str]:
    """A commit that has this text, and the file's path in it. A stash is not one: it has no notes."""
    # `merge --squash` and `cherry-pick -n` do not say where the text came from.
    commit = tip or listing.first_commit_with(repo, blob)
    for among in ([path], []):  # then among all files, since it may have been renamed
        for own_path, own_blob in refs.files(repo, commit, among).items():
            if own_blob == blob:
                return commit, own_path
    return None, path


def _side_json(repo: Repo, side: _Side, other: _Side) -> SideJson:
    return {"commit": side.tip, "absent": side.is_absent, "commits": _own_commits(repo, side, other)}


def _own_commits(repo: Repo, side: _Side, other: _Side) -> list[SideCommitJson]:
    """The side's own commits to the file. They are all that tells why it removed lines."""
    if not side.tip:
        return []
    revisions = [side.tip, f"^{other.tip}"] if other.tip else [side.tip]
    commits = history.log(repo, revisions, f"-n{_COMMITS}", "--", side.path)
    return [{"commit": commit.id, "author": commit.author, "subject": commit.subject} for commit in commits]


def _conflicts(engine: Engine, path: str, ours: _Side, theirs: _Side) -> list[ConflictJson]:
    marked = MarkedFile(split(working_tree.read(engine.repo, path) or b""))
    if not marked.conflicts:  # a side deleted the file, or someone has removed the markers
        our_intents = _intents(engine, ours, ours.changed)
        their_intents = _intents(engine, theirs, theirs.changed)
        return [{"ours": our_intents, "theirs": their_intents, "start": None, "end": None}]
    our_lines = _lines_in_conflicts(marked, "ours", ours.source)
    their_lines = _lines_in_conflicts(marked, "theirs", theirs.source)
    return [
        {
            "ours": _intents(engine, ours, our_numbers),
            "theirs": _intents(engine, theirs, their_numbers),
            "start": conflict.start,
            "end": conflict.end,
        }
        for conflict, our_numbers, their_numbers in zip(marked.conflicts, our_lines, their_lines, strict=True)
    ]


def _lines_in_conflicts(marked: MarkedFile, side: SideName, source: Source | None) -> list[set[int]]:
    """For each conflict, the numbers that the side's lines have in its own text."""
    if not source:
        return [set() for _ in marked.conflicts]
    version = marked.versions[side]
    text = b"".join(line + b"\n" for line in version)
    own_numbers = between(source.path, _with_lf(source.data), _with_lf(text)).old_numbers(len(version))
    return [{own_numbers[number] for number in conflict.lines[side]} for conflict in marked.conflicts]


def _with_lf(data: bytes) -> bytes:
    """With every line ended by LF, the last one too."""
    if not data:
        return b""
    return data.replace(b"\r\n", b"\n").removesuffix(b"\n") + b"\n"


def _intents(engine: Engine, side: _Side, numbers: Collection[int]) -> list[IntentJson]:
    """The side's own lines among these, by the turn or the commit that they come from."""
    if not side.source:
        return []
    lines = engine.blame(side.source, sorted(number for number in numbers if number in side.changed))
    groups: dict[object, list[Line]] = {}
    for line in _traced(lines):
        turn = engine.turn_of(line.origin)
        groups.setdefault((turn.id if turn else line.commit, line.status), []).append(line)
    commits = engine.commits(lines)
    return [_intent(engine, group, commits) for group in groups.values()]


def _intent(engine: Engine, lines: list[Line], commits: Mapping[str, Commit]) -> IntentJson:
    first = lines[0]
    commit = commits.get(first.commit or "")
    return {
        "status": first.status,
        "commit": first.commit,
        "author": commit.author if commit else None,
        "subject": commit.subject if commit else None,
        "origin": engine.describe(first.origin),
        "text": [line.text for line in lines],
    }


def _traced(lines: list[Line]) -> Iterator[Line]:
    """Without blank lines. Text that is in no commit may come from anywhere, so it is not called a person's."""
    for line in lines:
        if line.text.strip():
            yield line if line.commit or line.origin.by_agent else line._replace(origin=UNKNOWN)

"""The intent behind each side of a conflict, whichever git command left it.

The index holds each side's text. A conflict's lines are found in that text, and traced in a commit that has it.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from prov.git import history, working_tree
from prov.git.history import FILE_LIMIT
from prov.git.repo import Repo
from prov.match.diff import between
from prov.match.text import split
from prov.model import UNKNOWN
from prov.query.engine import Engine, Line, Source

SIDES = {"ours": 2, "theirs": 3}  # git's stages; 1 is the common ancestor
_INCOMING = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REBASE_HEAD", "REVERT_HEAD^")
_MARKER = re.compile(rb"(<{7,}|\|{7,}|={7,}|>{7,})(?: .*)?\r?")
_COMMITS = 5


class Hunk(NamedTuple):
    start: int  # the lines of its markers in the working tree
    end: int
    spans: dict[str, range]  # its lines in the file as it would be with only that side's


class Side(NamedTuple):
    """One side's version of a file."""

    source: Source
    changed: Collection[int]  # its lines that the common ancestor lacks


def conflicts(engine: Engine, paths: Sequence[str] = ()) -> list[dict[str, Any]]:
    stages: dict[str, dict[int, str]] = {}
    for row in filter(None, engine.repo.git("ls-files", "-uz", "--", *paths).split("\0")):
        about, _, path = row.partition("\t")
        mode, blob, stage = about.split()
        stages.setdefault(path, {})[int(stage)] = "" if mode == "160000" else blob
    incoming = next(filter(None, map(engine.repo.resolve, _INCOMING)), None) if stages else None
    engine.ask_about(incoming)
    return [_file(engine, path, blobs, incoming) for path, blobs in stages.items()]


def _file(engine: Engine, path: str, blobs: dict[int, str], incoming: str | None) -> dict[str, Any]:
    texts = dict(zip(blobs, engine.repo.objects([blob or ":" for blob in blobs.values()], FILE_LIMIT), strict=True))
    tips = {"ours": engine.head, "theirs": incoming}
    sides = {}
    for name, stage in SIDES.items():
        if (data := texts.get(stage)) is not None and working_tree.is_text(data):
            commit, place = _holder(engine.repo, tips[name], blobs[stage], path)
            changed = between(path, _lf(texts.get(1) or b""), _lf(data)).added()
            sides[name] = Side(Source(place, data, split(data), commit), changed)
            tips[name] = tips[name] or commit
    hunks, versions = _hunks(split(working_tree.read(engine.repo, path) or b""))
    numbers = {name: _numbers_in(side.source, versions[name]) for name, side in sides.items()}
    found: list[dict[str, Any]] = [
        {"start": hunk.start, "end": hunk.end}
        | {n: _intents(engine, side, {numbers[n][at] for at in hunk.spans[n]}) for n, side in sides.items()}
        for hunk in hunks
    ]
    if not found:  # a side deleted the file, or someone has removed the markers
        found = [{"start": None, "end": None} | {n: _intents(engine, s, s.changed) for n, s in sides.items()}]
    about = {}
    for name, other in (("ours", "theirs"), ("theirs", "ours")):
        place = sides[name].source.path if name in sides else path
        commits = _commits(engine.repo, tips[name], tips[other], place)
        about[name] = {"commit": tips[name], "absent": SIDES[name] not in blobs, "commits": commits}
    return {"path": path, **about, "conflicts": [{name: [] for name in SIDES} | each for each in found]}


def _lf(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n").removesuffix(b"\n") + b"\n" if data else b""


def _numbers_in(source: Source, lines: list[bytes]) -> list[int]:
    return between(source.path, _lf(source.data), _lf(b"\n".join([*lines, b""]))).old_numbers(len(lines))


def _hunks(lines: list[bytes]) -> tuple[list[Hunk], dict[str, list[bytes]]]:
    """The marked conflicts, and the file as it would be with only each side's part of them."""
    hunks, versions = [], {name: list[bytes]() for name in SIDES}
    into: Sequence[str] = tuple(SIDES)
    start, size, firsts = 0, 0, {}
    for number, line in enumerate(lines, 1):
        marker = _MARKER.fullmatch(line)
        sign = marker[1][:1] if marker and (not start or len(marker[1]) == size) else b""
        if marker and sign == b"<" and not start:
            start, size, into = number, len(marker[1]), ["ours"]
            firsts = {name: len(version) + 1 for name, version in versions.items()}
        elif start and sign in (b"|", b"=") and into != ["theirs"]:
            into = ["theirs"] if sign == b"=" else []
        elif start and sign == b">":
            hunks.append(Hunk(start, number, {name: range(firsts[name], len(versions[name]) + 1) for name in SIDES}))
            start, into = 0, tuple(SIDES)
        else:
            for name in into:
                versions[name].append(line)
    return hunks, versions


def _holder(repo: Repo, tip: str | None, blob: str, path: str) -> tuple[str | None, str]:
    """A commit that has this text, and the file's path in it. A stash is not one: it has no notes."""
    if not tip:  # `merge --squash` and `cherry-pick -n` do not say where the text came from
        args = ("--format=%H", "-s", "--reverse", f"--find-object={blob}", "--branches", "--remotes", "--not", "HEAD")
        tip = repo.git("log", *args, "--").partition("\n")[0]
    for places in ([path], []) if tip else ():
        for row in repo.git("ls-tree", "-rz", tip, "--", *places).split("\0"):
            if f" {blob}\t" in row:
                return tip, row.partition("\t")[2]
    return None, path


def _commits(repo: Repo, tip: str | None, other: str | None, path: str) -> list[dict[str, str]]:
    """The side's own commits to the file. They are all that tells why it removed lines."""
    revisions = [tip, *([f"^{other}"] if other else [])] if tip else []
    found = history.log(repo, revisions, f"-n{_COMMITS}", "--", path) if revisions else []
    return [{"commit": commit.id, "author": commit.author, "subject": commit.subject} for commit in found]


def _intents(engine: Engine, side: Side, numbers: Collection[int]) -> list[dict[str, Any]]:
    """The side's own lines among these, by the turn or the commit that they come from."""
    lines = engine.blame(side.source, sorted(n for n in numbers if n in side.changed))
    groups: dict[object, list[Line]] = {}
    for line in _traced(lines):
        key = engine.words(line.origin.call)[0].id if line.origin.by_agent else line.commit
        groups.setdefault((key, line.status), []).append(line)
    commits = engine.commits(lines)
    return [
        {
            "status": first.status,
            "commit": first.commit,
            "author": commits[first.commit].author if first.commit in commits else None,
            "subject": commits[first.commit].subject if first.commit in commits else None,
            "origin": engine.describe(first.origin),
            "text": [line.text for line in (first, *rest)],
        }
        for first, *rest in groups.values()
    ]


def _traced(lines: list[Line]) -> Iterator[Line]:
    """Without blank lines. Text that is in no commit may come from anywhere, so it is not called a person's."""
    for line in lines:
        if line.text.strip():
            yield line if line.commit or line.origin.by_agent else line._replace(origin=UNKNOWN)

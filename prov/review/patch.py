"""The prompts behind each hunk of a unified diff.

A diff's line numbers count in its new side, which may be the working tree, the index or any commit. So that version of
each file is found first, and the engine is asked about it.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from unidiff.patch import Hunk

from prov.errors import ProvError
from prov.git import listing, refs
from prov.git.repo import FILE_LIMIT
from prov.model import UNKNOWN, Origin
from prov.query.answers import Status
from prov.query.engine import Engine, Line, Source
from prov.review import diff_reader
from prov.review.answers import HunkJson, totals
from prov.review.diff_reader import LIMIT as LIMIT
from prov.review.diff_reader import FilePatch
from prov.review.patch_deletions import Deletions, Shrunk
from prov.review.prompts import prompts, unrecorded

_MOST_VERSIONS = 100  # compared by text, for a file whose blob the diff does not name
_ID_LENGTHS = (40, 64)  # of SHA-1 and SHA-256


class HunkLine(NamedTuple):
    sign: str
    number: int  # in the new side; of a deleted line, in the old one
    text: str
    status: Status | None  # of an added line
    turn: str | None  # that wrote an added line


class AnnotatedHunk(NamedTuple):
    answer: HunkJson
    row: int  # of its header, which its lines follow
    lines: list[HunkLine]


class Annotated(NamedTuple):
    rows: list[str]  # of the whole diff
    hunks: list[AnnotatedHunk]


@dataclass
class _NewSide:
    """The search for the version of a file that a patch leads to."""

    patch: FilePatch
    source: Source | None = None
    versions_tried: int = 0

    def try_each(self, sources: Iterable[Source]) -> None:
        self.source = next(filter(self._matches, sources), None)

    def may_be(self, blob: str) -> bool:
        return not self.source and blob.startswith(self.patch.blob) and self.versions_tried < _MOST_VERSIONS

    def _matches(self, source: Source) -> bool:
        blob = self.patch.blob
        if blob and not any(refs.blob_id(source.data, length).startswith(blob) for length in _ID_LENGTHS):
            return False
        return all(_has_new_lines(source, hunk) for hunk in self.patch.hunks)


def _has_new_lines(source: Source, hunk: Hunk) -> bool:
    for line in hunk.target_lines():
        number = line.target_line_no or 0
        if number > len(source.lines):
            return False
        if source.lines[number - 1].split() != os.fsencode(line.value).split():  # mail and `diff -w` alter spaces
            return False
    return True


def annotate(engine: Engine, data: bytes) -> Annotated:
    folder = os.path.relpath(os.getcwd(), engine.repo.root)
    diff = diff_reader.read(data, folder)
    sides = [_NewSide(patch) for patch in diff.files]
    present = [side for side in sides if not side.patch.is_deleted]
    for side in present:
        side.try_each(_versions_at_hand(engine, side.patch))
    _search_history(engine, [side for side in present if not side.source])
    deletions = Deletions(engine, [file for side in sides if (file := _shrunk(engine, side))])
    return Annotated(diff.rows, [hunk for side in sides for hunk in _hunks(engine, side, deletions)])


def _shrunk(engine: Engine, side: _NewSide) -> Shrunk | None:
    """None if the file loses no line, or if it is not known where it has lost them."""
    patch = side.patch
    if side.source and any(hunk.removed for hunk in patch.hunks):
        return Shrunk(patch, side.source.path, side.source.commit)
    if not patch.is_deleted:
        return None
    path = patch.paths[0]
    if patch.commit and (named := engine.repo.resolve(patch.commit)):
        return Shrunk(patch, path, named)
    if not os.path.lexists(os.path.join(engine.repo.root, path)):
        return Shrunk(patch, path, None)
    deleting = (version.commit for version in listing.versions(engine.repo, [path]) if not version.blob.strip("0"))
    return Shrunk(patch, path, next(deleting, None))


def _hunks(engine: Engine, side: _NewSide, deletions: Deletions) -> Iterator[AnnotatedHunk]:
    patch, source = side.patch, side.source
    path = source.path if source else patch.paths[0]
    blamed = _blamed(engine, patch, source) if source else {}
    texts = [(path, source.lines)] if source else []
    for hunk, row in zip(patch.hunks, patch.rows, strict=True):
        lines = [blamed.get(number) or Line(number, "", None, UNKNOWN) for number in _added_numbers(hunk)]
        added = {line.number: line.origin for line in lines}
        without_prompt = Counter(line.commit for line in lines if line.commit and not line.origin.by_agent)
        ranges = f"-{hunk.source_start},{hunk.source_length} +{hunk.target_start},{hunk.target_length}"
        answer: HunkJson = {
            "path": path,
            "header": f"@@ {ranges} @@ {hunk.section_header}".strip(),
            "start": hunk.target_start,
            "end": hunk.target_start + hunk.target_length - 1,
            "found": source is not None or not added,
            "commit": source.commit if source else None,
            "totals": totals(added.values()),
            "prompts": prompts(engine, {path: added}, texts),
            "unrecorded": unrecorded(engine, without_prompt),
            "deleted": deletions.of_hunk(patch, path, hunk),
        }
        yield AnnotatedHunk(answer, row, list(_hunk_lines(engine, hunk, added)))


def _hunk_lines(engine: Engine, hunk: Hunk, added: Mapping[int, Origin]) -> Iterator[HunkLine]:
    for line in diff_reader.own_lines(hunk):
        number = line.target_line_no or line.source_line_no or 0
        origin = added[number] if line.is_added else None
        turn = engine.turn(origin.call).id if origin and origin.by_agent else None
        status = Status.of(origin) if origin else None
        yield HunkLine(line.line_type, number, line.value.removesuffix("\n"), status, turn)


def _blamed(engine: Engine, patch: FilePatch, source: Source) -> dict[int, Line]:
    """Each line that the patch adds, by its number."""
    numbers = [number for hunk in patch.hunks for number in _added_numbers(hunk)]
    return {line.number: line for line in engine.blame(source, numbers)}


def _added_numbers(hunk: Hunk) -> list[int]:
    return [line.target_line_no or 0 for line in hunk if line.is_added]


def _source(engine: Engine, path: str, rev: str | None = None, buffer: bytes | None = None) -> list[Source]:
    """The one version, or none if there is no such text file."""
    try:
        return [engine.source(path, rev, buffer)]
    except ProvError:
        return []


def _versions_at_hand(engine: Engine, patch: FilePatch) -> Iterator[Source]:
    """The file in the commit that the patch names, in the working tree, in HEAD and in the index."""
    for path in patch.paths:
        if patch.commit:
            yield from _source(engine, path, patch.commit)
        for source in _source(engine, path):
            yield source
            yield source._replace(data=source.data.replace(b"\r\n", b"\n"))  # as git would store it
        yield from _source(engine, path, "HEAD")
        staged = next(engine.repo.objects([f":0:{path}"], FILE_LIMIT))
        if staged:
            yield from _source(engine, path, buffer=staged)


def _search_history(engine: Engine, sides: list[_NewSide]) -> None:
    """Look through the versions that any branch has had; newest first."""
    if not sides:
        return
    by_path: dict[str, list[_NewSide]] = {}
    for side in sides:
        for path in side.patch.paths:
            by_path.setdefault(path, []).append(side)
    for version in listing.versions(engine.repo, by_path):
        for side in by_path.get(version.path, ()):
            if side.may_be(version.blob):
                side.versions_tried += 1
                side.try_each(_source(engine, version.path, version.commit))
        if all(side.source for side in sides):
            return

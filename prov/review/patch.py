"""The prompts behind each hunk of a unified diff.

A diff's line numbers count in its new side, which may be the working tree, the index or any commit. So that version of
each file is found first, and the engine is asked about it.
"""

from __future__ import annotations

import io
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from unidiff.errors import UnidiffParseError
from unidiff.patch import Hunk, PatchSet

from prov.errors import ProvError
from prov.git import history, refs, run
from prov.model import UNKNOWN
from prov.query.engine import Engine, Source
from prov.review import changes
from prov.review.prompts import prompts

LIMIT = 64 << 20
_MOST_VERSIONS = 100  # compared by text, for a file whose blob the diff does not name
_FILE = "next file"
_COMMIT = r"(?m)^(?:commit|From) ([0-9a-f]{7,64})\b.*\n"


@dataclass
class _File:
    paths: list[str]  # what its name may mean, likeliest first
    commit: str  # the one that the patch says it is
    blob: str  # the start of the new side's id
    hunks: list[Hunk]
    source: Source | None = None
    tried: int = 0

    def matches(self, source: Source) -> bool:
        if self.blob and not any(refs.blob_id(source.data, size).startswith(self.blob) for size in (40, 64)):
            return False
        return all(
            (number := line.target_line_no or 0) <= len(source.lines)
            and source.lines[number - 1].split() == os.fsencode(line.value).split()  # mail and `diff -w` alter spaces
            for hunk in self.hunks
            for line in hunk.target_lines()
        )


def annotate(engine: Engine, data: bytes) -> list[dict[str, Any]]:
    """For each hunk: `path`, `header`, `start` and `end` in the new side, `totals` of its added lines, and `prompts`.

    `found` says whether this repository has the new side, and `commit` where, unless that is uncommitted.
    """
    files = list(_parse(data, os.path.relpath(os.getcwd(), engine.repo.root)))
    for file in files:
        file.source = next(filter(file.matches, _at_hand(engine, file)), None) if _adds(file) else None
    _search(engine, [file for file in files if _adds(file) and not file.source])
    found = []
    for file in files:
        path = file.source.path if file.source else file.paths[0]
        added = [[line.target_line_no or 0 for line in hunk if line.is_added] for hunk in file.hunks]
        lines = engine.blame(file.source, [n for numbers in added for n in numbers]) if file.source else []
        origins = {line.number: line.origin for line in lines}
        for hunk, numbers in zip(file.hunks, added, strict=True):
            own = {number: origins.get(number, UNKNOWN) for number in numbers}
            sides = f"-{hunk.source_start},{hunk.source_length} +{hunk.target_start},{hunk.target_length}"
            found.append(
                {
                    "path": path,
                    "header": f"@@ {sides} @@ {hunk.section_header}".strip(),
                    "start": hunk.target_start,
                    "end": hunk.target_start + hunk.target_length - 1,
                    "found": bool(file.source) or not numbers,
                    "commit": file.source and file.source.commit,
                    "totals": changes.totals(own.values()),
                    "prompts": prompts(engine, {path: own}),
                }
            )
    return found


def _adds(file: _File) -> bool:
    return any(hunk.added for hunk in file.hunks)


def _parse(data: bytes, folder: str) -> Iterator[_File]:
    if len(data) > LIMIT:
        raise ProvError(f"the diff is over {LIMIT >> 20} MB, the most that prov reads; give it fewer files")
    if b"\0" in data[:100]:
        raise ProvError("the input is binary or UTF-16; pipe the diff straight in, or save it as UTF-8")
    text = re.sub(r"\r+\n" if b"\n" in data else r"\r", "\n", os.fsdecode(data).removeprefix("\ufeff"))
    if re.search(r"(?m)^\x1b\[[\d;]*m(?:@@|diff) ", text):
        text = re.sub(r"\x1b\[[\d;]*m", "", text)
    if re.search(r"(?m)^@@@+ -", text):
        raise ProvError("this is a merge's combined diff; make it with --first-parent, or run `prov show COMMIT`")
    # The library misreads names in git's own headers, and `+++` repeats them.
    text, headers = re.subn(
        r"(?m)^(?:diff --git|new file mode|deleted file mode|GIT binary|Binary files) .*", _FILE, text
    )
    parts = ["", *re.split(_COMMIT, text)]
    try:
        patches = [(commit, PatchSet(io.StringIO(part))) for commit, part in zip(parts[::2], parts[1::2], strict=True)]
    except UnidiffParseError as error:
        raise ProvError(f"the diff is damaged ({str(error).strip()[:80]}); make it again with `git diff`") from None
    if text.strip() and len(parts) == 2 and not (headers or patches[0][1]):
        raise ProvError("the input is not a unified diff; try `git diff | prov annotate`")
    for commit, patch in patches:
        for file in patch:
            quoted = file.source_file if file.target_file == "/dev/null" else file.target_file
            try:
                name = history.unquote(os.fsencode(quoted).rstrip())
            except UnicodeError:
                name = "\0"
            names = [name.partition("/")[2] or name, name]
            names = names if re.match("[abciow12]/", name) else names[::-1]
            paths = [os.path.normpath(os.path.join(base, each)) for base in (".", folder) for each in names]
            paths = [path for path in dict.fromkeys(paths) if path.split("/")[0] not in ("", "..", ".git", ".")]
            blob = re.search(r"(?m)^index [0-9a-f]+\.\.([0-9a-f]+)", str(file.patch_info).rpartition(_FILE)[2])
            if "\0" in name:
                raise ProvError("the diff is damaged (no file can have such a name); make it again with `git diff`")
            if not paths:
                raise ProvError(f"the diff names {name}, outside the repository; make it with `git diff`")
            yield _File(paths, commit, blob[1] if blob else "", list(file))


def _source(engine: Engine, path: str, rev: str | None = None, buffer: bytes | None = None) -> Iterator[Source]:
    try:
        yield engine.source(path, rev, buffer)
    except ProvError:
        return  # no such text file there


def _at_hand(engine: Engine, file: _File) -> Iterator[Source]:
    """The file in the commit that the patch names, in the working tree, in HEAD and in the index."""
    for path in file.paths:
        if file.commit:
            yield from _source(engine, path, file.commit)
        for source in _source(engine, path):
            yield source
            yield source._replace(data=source.data.replace(b"\r\n", b"\n"))  # as git would store it
        yield from _source(engine, path, "HEAD")
        if staged := next(engine.repo.objects([f":0:{path}"], history.FILE_LIMIT)):
            yield from _source(engine, path, buffer=staged)


def _search(engine: Engine, files: list[_File]) -> None:
    """Look through the versions that any branch has had; newest first."""
    waiting: dict[str, list[_File]] = {}
    for file in files:
        for path in file.paths:
            waiting.setdefault(path, []).append(file)
    if not waiting:
        return
    skipped = (f"--exclude=refs/{name}" for name in ("stash", "notes/*", "prov/*"))
    commits = engine.repo.git(
        "rev-list", "--ignore-missing", "--full-history", *skipped, "--all", "FETCH_HEAD", "--", *waiting
    )
    args = ("diff-tree", "--stdin", "--root", "-r", "-c", "--raw", "-z", "--no-abbrev", "--", *waiting)
    fields, commit = map(os.fsdecode, run.split(engine.repo.stream(*args, stdin=f"{commits}\n".encode()), b"\0")), ""
    for field in fields:
        if not field.startswith(":"):
            commit = field
            continue
        path, blob = next(fields), field.split()[-2]
        for file in waiting.get(path, ()):
            if not file.source and blob.startswith(file.blob) and file.tried < _MOST_VERSIONS:
                file.source, file.tried = (
                    next(filter(file.matches, _source(engine, path, commit)), None),
                    file.tried + 1,
                )
        if all(file.source for file in files):
            return

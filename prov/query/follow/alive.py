"""The lines of the working tree that some calls wrote. `prov blame` decides; this only finds the files to ask about.

They are the files that the calls changed, under their present names, and any that has a line which those have lost.
"""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from prov.errors import ProvError
from prov.git import whereabouts
from prov.git.repo import FILE_LIMIT
from prov.match.text import key, runs, split, weight
from prov.query.engine import Engine, Line
from prov.query.follow.written import NotedFile, Written
from prov.store.conversation_queries import Use
from prov.tuning import DISTINCTIVE

_PIECE = 5  # lines, of which one is sought
_MOST_SOUGHT = 100  # lines; git searches the whole tree for each
_LONGEST_SOUGHT = 300  # bytes
_MOST_HOLDERS = 3  # a line that more files have is boilerplate, and says nothing of where code went


def alive(engine: Engine, uses: Sequence[Use], written: Written) -> dict[str, list[Line]]:
    """By path."""
    calls = {use.call for use in uses}
    noted = [file for file in written.files if file.marks]
    paths = {use.path for use in uses} | _new_names(engine, noted, written)
    found = {path: _own_lines(engine, path, calls) for path in sorted(paths)}

    alive_keys = {key(line.text.encode()) for lines in found.values() for line in lines}
    for path, numbers in _holders(engine, _lost_lines(engine, noted, alive_keys)).items():
        if path not in found and _own_lines(engine, path, calls, numbers):
            found[path] = _own_lines(engine, path, calls)
    return {path: lines for path, lines in sorted(found.items()) if lines}


def _own_lines(engine: Engine, path: str, calls: set[str], numbers: Collection[int] | None = None) -> list[Line]:
    if not _is_file(engine, path) and not engine.blob(engine.head, path):  # a sparse checkout leaves files out
        return []
    try:
        source = engine.source(path)
    except ProvError:  # it has been deleted, or is no longer a text that prov traces
        return []
    if source.path != path:  # it has become a link
        return []
    return [line for line in engine.blame(source, numbers) if line.origin.call in calls]


def _is_file(engine: Engine, path: str) -> bool:
    return os.path.isfile(os.path.join(engine.repo.root, path))


def _new_names(engine: Engine, noted: Iterable[NotedFile], written: Written) -> set[str]:
    gone = defaultdict(set)  # paths, by the latest commit that has the calls' lines in them
    latest = {file.path: file.commit for file in noted if written.reach[file.commit] != "none"}
    for path, commit in latest.items():
        if not _is_file(engine, path):
            gone[commit].add(path)
    names = set()
    for commit, paths in gone.items():
        renames = whereabouts.renames(engine.repo, commit)
        names |= {renames[path] for path in paths & renames.keys()}
    return names


def _lost_lines(engine: Engine, noted: Sequence[NotedFile], alive_keys: set[int]) -> list[bytes]:
    """The most telling line of each piece of code that has not been found."""
    lost = {}
    for file in noted:
        if numbers := [number for number, mark in file.marks.items() if mark.key not in alive_keys]:
            lost[f"{file.commit}:{file.path}"] = numbers
    sought: set[bytes] = set()
    for numbers, data in zip(lost.values(), engine.repo.objects(list(lost), FILE_LIMIT), strict=True):
        sought.update(_telling_lines(split(data or b""), numbers))
    return sorted(sought, key=lambda line: (-weight(line), line))[:_MOST_SOUGHT]


def _telling_lines(file: Sequence[bytes], numbers: Iterable[int]) -> Iterator[bytes]:
    for piece in (run[start : start + _PIECE] for run in runs(numbers) for start in range(0, len(run), _PIECE)):
        lines = (line.strip() for line in file[piece.start - 1 : piece.stop - 1])
        best = max(
            (line for line in lines if len(line) <= _LONGEST_SOUGHT and b"\0" not in line), key=weight, default=b""
        )
        if weight(best) >= DISTINCTIVE:
            yield best


def _holders(engine: Engine, lines: Collection[bytes]) -> dict[str, list[int]]:
    """By path, the numbers of the lines in the working tree that are one of these."""
    places = defaultdict(list)
    for each in whereabouts.occurrences(engine.repo, lines):
        places[each.text.strip()].append(each)
    numbers = defaultdict(list)
    for line in lines:
        if len({each.path for each in places[line]}) <= _MOST_HOLDERS:
            for each in places[line]:
                numbers[each.path].append(each.line)
    return numbers

"""Rules out steps back that cannot lead to an agent's line, each of which would cost a `git blame`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from prov.attribution.blame import Place
from prov.git import history
from prov.model import Predecessor
from prov.store.index import ANY_TIME, Index, unpack_file

Test = Callable[[Predecessor], bool]

never: Test = lambda predecessor: False  # noqa: E731


def hopeless(
    index: Index, commit: str, path: str, predecessors_in: Callable[[Mapping[Place, int]], Iterable[Predecessor]]
) -> Test:
    """A test for a file's predecessors: true if the old line reads like no agent's line, and no descendant of one."""
    places = history.revisions(index.repo, commit, path, int(index.oldest()))
    names = {name for _, name in places}
    keys = _agents_keys(index, names)
    if keys is None:
        return never

    successors: dict[int, list[int]] = {}
    for before in predecessors_in(places):
        successors.setdefault(before.old_key, []).append(before.new_key)
        if before.path not in names:
            keys.add(before.new_key)  # it came from another file, where anyone may have written it
    queue = list(keys)
    for key in queue:
        queue += successors.pop(key, ())
    hopeful = set(queue)
    return lambda before: before.path in names and before.old_key not in hopeful


def _agents_keys(index: Index, names: set[str]) -> set[int] | None:
    """The keys of all agents' lines in these files. None if a note withholds some, so that any line may be one."""
    keys: set[int] = set()
    for name in names:
        for _, prints, data, _ in index.history(name, ANY_TIME):
            file = unpack_file(prints, data)
            if 0 in file.prints or (not prints and any(run.origin.by_agent for run in file.runs)):
                return None
            keys.update(file.prints)
    return keys

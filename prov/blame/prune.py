"""Rules out steps back that cannot lead to an agent's line, each of which would cost a `git blame`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from prov.git import history
from prov.model import Predecessor
from prov.store.index import Index, unpack_file

Places = Mapping[tuple[str, str], int]  # (commit, path), with the commit's time


def hopeless(
    index: Index, commit: str, path: str, steps_of: Callable[[Places], Iterable[Predecessor]]
) -> Callable[[Predecessor], bool]:
    """A test for a file's steps: true if the old line reads like no agent's line, and no descendant of one."""
    places = history.revisions(index.repo, commit, path, int(index.oldest()))
    names = {name for _, name in places}
    keys: set[int] = set()
    for name in names:
        for _, prints, data, _ in index.history(name, 1 << 62):
            file = unpack_file(prints, data)
            if 0 in file.prints or (not prints and any(run.origin.by_agent for run in file.runs)):
                return lambda step: False  # fingerprints are withheld, so any line may be an agent's
            keys.update(file.prints)
    heirs: dict[int, list[int]] = {}
    for step in steps_of(places):
        heirs.setdefault(step.was, []).append(step.now)
        keys.update([step.now] * (step.path not in names))
    queue = list(keys)
    for each in queue:
        queue += heirs.pop(each, ())
    keys = set(queue)
    return lambda step: step.path in names and step.was not in keys

"""How many lines calls have deleted, committed or not."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from prov.query.engine import Engine

CallAndPath = tuple[str, str]


def deleted_counts(
    engine: Engine, noted: Iterable[tuple[CallAndPath, int]], staged_paths: set[str]
) -> Counter[CallAndPath]:
    """`noted` has the count in each note. What calls have deleted from the `staged_paths` since HEAD is added."""
    counts: Counter[CallAndPath] = Counter()
    for name, lines in noted:
        counts[name] = max(counts[name], lines)  # a commit's rebased or picked copies repeat its deletions
    if staged_paths:
        from prov.query import deleted  # slow to load, and needed only for this clone's own work

        counts += deleted.uncommitted_counts(engine, staged_paths)
    return counts

"""Where to look first: the code with most change, the more so if it was reworked, corrected or decided before."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection

from prov.query import definitions
from prov.review.answers import LookFirstJson, totals
from prov.review.branch import ChangedFile
from prov.review.brief.work import Work, is_supporting, stretches, weigh

_MOST = 3
_MOST_NAMES = 2
_FEWEST_LINES = 50  # of a change's code; fewer are read whole
_LEAST_SHARE = 0.3  # of the first file's score, or of the first definition's lines
_FOR_EACH_PROMPT = 0.1  # up to five
_MOST_PROMPTS = 5
_FOR_CONTESTED = 0.3
_GAP = 10  # lines between two changes that are read as one


def files(work: Work, contested: Collection[str]) -> list[LookFirstJson]:
    """`contested` are the paths at which the brief has a correction, or an earlier decision."""
    changed = [file for file in work.branch.files if file.added]
    code = [file for file in changed if not is_supporting(file.path)] or changed
    if sum(len(work.lines[file.path]) + file.removed for file in code) < _FEWEST_LINES:
        return []
    prompts = Counter(file.path for turn in work.turns.values() for file in turn.files)

    def score(file: ChangedFile) -> float:
        reworked = _FOR_EACH_PROMPT * min(prompts[file.path], _MOST_PROMPTS)
        size = weigh(file.path, len(work.lines[file.path]) + file.removed / 2)
        return size * (1 + reworked + _FOR_CONTESTED * (file.path in contested))

    first = sorted(code, key=lambda file: -score(file))[:_MOST]
    return [_file(work, file, prompts[file.path]) for file in first if score(file) >= _LEAST_SHARE * score(first[0])]


def _file(work: Work, file: ChangedFile, prompts: int) -> LookFirstJson:
    """Its place is the longest change in the definition with most new lines."""
    branch = work.branch
    added = work.lines[file.path]
    text = branch.texts(branch.head, [file.path])[file.path]
    defined = definitions.Parse(work.engine, file.path, b"\n".join(text) + b"\n").result
    name_at = definitions.innermost_names(defined, min(added), max(added))
    most_changed = Counter(name_at[number] for number in added if number in name_at).most_common(_MOST_NAMES)
    names = [name for name, lines in most_changed if lines >= _LEAST_SHARE * most_changed[0][1]]
    numbers = [number for number in added if not names or name_at.get(number) == names[0]]
    return {
        "place": branch.place(branch.head, file.path, max(stretches(numbers, _GAP), key=len)),
        "names": names,
        "added": len(added),
        "removed": file.removed,
        "prompts": prompts,
        "unknown": totals(added.values())["unknown"],
    }

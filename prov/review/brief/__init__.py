"""What a reviewer should know of a branch, in a few lines. Its words are quotes, and none is given twice.

| module | question |
| --- | --- |
| `work` | What did each of the branch's turns do, and to which lines does a quote belong? |
| `quotes` | Does a passage explain a choice, and how much of it is quoted? |
| `asked`, `decisions`, `corrections`, `removed`, `overwritten`, `look_first` | One part each, its best point first. |
"""

from __future__ import annotations

from typing import Any

from prov.review.answers import BriefJson
from prov.review.brief import asked, corrections, decisions, look_first, overwritten, removed
from prov.review.brief.quotes import Said
from prov.review.brief.work import Work
from prov.review.losses import Losses

ROWS = 20  # for the parts' headings and points


def brief(work: Work, losses: Losses) -> BriefJson:
    """A quote that would suit two parts goes to the one that is made first."""
    said = Said()
    corrected = corrections.points(work, said)
    requests = asked.points(work, said, skipped={point["turn"] for point in corrected})
    gone = removed.points(work, losses.deletions, said)
    replaced = overwritten.points(work, losses.replaced, said)
    chosen = decisions.points(work, said)
    contested = {place["path"] for point in [*corrected, *replaced] if (place := point["place"])}
    files = look_first.files(work, contested)
    fit([files, replaced, gone, corrected, requests, chosen])
    return {
        "asked": work.in_order(requests),
        "decisions": chosen,
        "corrections": work.in_order(corrected),
        "removed": gone,
        "overwritten": replaced,
        "look_first": files,
    }


def fit(parts: list[list[Any]]) -> None:
    """Drop the last point of the longest part until all fit. Of equally long parts, the first gives way."""
    while sum(len(part) + 1 for part in parts if part) > ROWS:
        max(parts, key=len).pop()

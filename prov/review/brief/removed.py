"""What was removed, and why: by the turn that deleted it or, where none is recorded, by the commit."""

from __future__ import annotations

import re
from collections.abc import Sequence

from prov.model import Origin
from prov.query import commit_messages
from prov.query.answers import ReasonJson
from prov.query.code import code_at
from prov.reasons.terms import Terms
from prov.review.answers import QuoteJson, RemovedJson
from prov.review.branch import numbers_of
from prov.review.brief.quotes import Said, gives_cause, gives_reason, sentences, with_speakers
from prov.review.brief.work import Work, is_supporting, weigh
from prov.review.losses import Deletion
from prov.review.requests import is_telling, request

_MOST = 3
_MOST_NAMES = 20
_MANY_LINES = 30  # worth a word even if they are no whole definition
_LEAST_SHARE = 0.05  # of all that the branch deletes
_FILES_READ = 3
_REMOVES = re.compile(
    r"(?i)\b(?:remov|delet|drop(?!ping)|replac|unused|dead code|no longer|obsolete|redundant|deprecat)"
)


def points(work: Work, deletions: Sequence[Deletion], said: Said) -> list[RemovedJson]:
    by_cause: dict[tuple[str, str], list[Deletion]] = {}
    for deletion in sorted(deletions, key=lambda each: -_weight([each])):
        cause = (work.engine.turn(deletion.call).id, "") if deletion.call else ("", deletion.commit)
        by_cause.setdefault(cause, []).append(deletion)
    least = _LEAST_SHARE * _weight(deletions)
    found: list[RemovedJson] = []
    for (turn, _), own in sorted(by_cause.items(), key=lambda item: -_weight(item[1])):
        if len(found) < _MOST and _is_removal(work, turn, own) and (_weight(own) >= least or not found):
            found.append(_point(work, turn, own, said))
    return found


def _size(deletions: Sequence[Deletion]) -> int:
    return sum(last - first + 1 for each in deletions for first, last in each.ranges)


def _weight(deletions: Sequence[Deletion]) -> float:
    return sum(weigh(each.path, _size([each])) for each in deletions)


def _is_removal(work: Work, turn: str, deletions: Sequence[Deletion]) -> bool:
    """Whether something is gone, and not just written anew."""
    if any(each.whole_file or each.names for each in deletions):
        return True
    if turn in work.turns:
        return _size(deletions) > work.turns[turn].lines
    paths = {each.path for each in deletions}
    added = sum(len(work.lines.get(path, ())) for path in paths)
    return _size(deletions) >= max(_MANY_LINES, added)


def _point(work: Work, turn: str, deletions: Sequence[Deletion], said: Said) -> RemovedJson:
    """`deletions` have the weightiest first."""
    of_code_first = sorted(deletions, key=lambda each: is_supporting(each.path))
    files = [each.path for each in of_code_first if each.whole_file]
    names = list(dict.fromkeys(name for each in of_code_first if not each.whole_file for name in each.names))
    about = Terms.of(" ".join([*files, *(name for each in deletions for name in each.names)]))
    commit = deletions[0].commit
    quote = _said_in_turn(work, deletions, about, said) if turn else _said_in_commit(work, commit, about, said)
    main = next((each for each in of_code_first if each.whole_file or each.names), deletions[0])
    return {
        "turn": turn or None,
        "quote": quote,
        "lines": _size(deletions),
        "place": work.best_place(work.branch.base, {main.path: main.ranges}, " ".join(main.names[:1])),
        "commit": commit,
        "files": files[:_MOST_NAMES],
        "names": names[:_MOST_NAMES],
    }


def _said_in_turn(work: Work, deletions: Sequence[Deletion], about: Terms, said: Said) -> QuoteJson | None:
    """A reason for these very lines, or else the request. None if the brief has said it already."""
    largest = ([each for each in deletions if not is_supporting(each.path)] or deletions)[:_FILES_READ]
    texts = work.branch.texts(work.branch.base, [each.path for each in largest])
    reasons = []
    for each in largest:
        reasons += work.engine.reasons(each.call, code_at(each.path, texts[each.path], numbers_of(each.ranges)))
    words = work.engine.describe_call(Origin(deletions[0].call))
    _, reason = said.best((each for each in with_speakers(reasons, words) if _explains(each, about)), about.names)
    if reason:
        return said.quote(reason["text"], reason["speaker"])
    asked = request(words)
    return said.quote(asked, "person") if is_telling(asked) and not said.has(asked) else None


def _said_in_commit(work: Work, commit: str, about: Terms, said: Said) -> QuoteJson | None:
    """The passage of its message that is about removing these things, or else its subject."""
    message = commit_messages.of_commits(work.engine, [commit])[commit]
    subject = commit_messages.subject(message)
    items = re.split(r"\n\s*[-*] ", commit_messages.explanation(message))
    texts = [sentence for item in items for sentence in sentences(item)]

    def fit(text: str) -> int:
        return bool(_REMOVES.search(text)) + gives_reason(text) + 2 * _names_any(text, about)

    best = max([subject, *(text for text in texts if _is_about_removal(text, about) and not said.has(text))], key=fit)
    return said.quote(best, "commit") if best else None


def _explains(reason: ReasonJson, about: Terms) -> bool:
    """Where the things that went have names, an agent's reason for the lines around them does not count."""
    may_be_about_others = bool(about.names) and reason["speaker"] != "person"
    return _is_about_removal(reason["text"], about) or (gives_cause(reason["text"]) and not may_be_about_others)


def _is_about_removal(text: str, about: Terms) -> bool:
    return bool(_REMOVES.search(text)) or (_names_any(text, about) and gives_reason(text))


def _names_any(text: str, about: Terms) -> bool:
    return not about.names.isdisjoint(Terms.of(text).names)

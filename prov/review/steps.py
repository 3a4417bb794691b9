"""A branch's turns in order, each once, with what it wrote and deleted. A comment and a terminal list the same."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from prov.privacy import context, context_parts
from prov.privacy.context_parts import Heading
from prov.query.answers import ReasonJson, RemovalJson, WordsJson
from prov.query.reason_words import merged, not_in
from prov.query.wording import count, day, dotted, unusual_evidence
from prov.reasons import titles
from prov.review import spending
from prov.review.answers import TimelineJson, TimelinePromptJson
from prov.review.branch import Ranges, numbers_of, ranges_of
from prov.review.brief.quotes import UNFIT, merit, with_speakers
from prov.review.deleting_turns import DeletingTurn, deleting_turns
from prov.review.requests import only_accepts, request

_TOLD = 3  # of a step's reasons; so many are shown, and no later step gives them again


class Lines(NamedTuple):
    """Some of one file, as a commit has it."""

    commit: str
    path: str
    ranges: Ranges
    size: int
    is_gone: bool = False  # the whole file


class Step(NamedTuple):
    number: int
    words: WordsJson
    title: str  # where its prompt does not speak for itself
    is_titled_by_commit: bool  # or else by its plan
    repeats: int  # the number of an earlier step with the same title, which is then not given again
    asked: str  # what the title leaves to be read of the request
    answer: str  # the prompt, if it only accepts a proposal
    proposal: str
    reasons: list[ReasonJson]
    makers: list[str]  # the agent and its models
    facts: str  # holds no user's text
    spent: str  # its tokens and their cost, if known; likewise
    wrote: list[Lines]  # the largest first
    deleted: list[Lines]  # likewise

    @property
    def size(self) -> int:
        return sum(each.size for each in [*self.wrote, *self.deleted])


class _Turn(NamedTuple):
    words: WordsJson
    timestamp: str | None
    evidence: str
    makers: list[str]
    commit: str  # its first
    entry: TimelinePromptJson | None
    deleting: DeletingTurn | None


def steps(timeline: TimelineJson) -> list[Step]:
    """Those with no line left are among them, but not the older turns whose lines the branch only moves."""
    subjects = {commit["id"]: commit["subject"] for commit in timeline["commits"]}
    parents = {commit["id"]: commit["parents"][0] for commit in timeline["commits"] if commit["parents"]}
    removals = _by_turn(timeline["removals"])

    found = []
    for number, turn in enumerate(_turns(timeline, removals), 1):
        deleted = _deleted(removals.get(turn.words["turn"], ()), parents)
        found.append(_step(number, turn, subjects.get(turn.commit, ""), _wrote(turn, timeline["head"]), deleted))
    return _without_repeats(found)


def _step(number: int, turn: _Turn, subject: str, wrote: list[Lines], deleted: list[Lines]) -> Step:
    """`subject` is that of the turn's first commit."""
    words = turn.words
    title, asked = _introduction(words)
    is_titled_by_commit = bool(words["prompt"]) and not (title or asked)
    if is_titled_by_commit:
        title = subject
    return Step(
        number=number,
        words=words,
        title=title,
        is_titled_by_commit=is_titled_by_commit,
        repeats=0,
        asked=asked,
        answer=_answer(words),
        proposal=_proposal(words),
        reasons=not_in(title, _reasons(turn)),
        makers=[name for name in turn.makers if name.strip()],
        facts=dotted(_size(turn), day(turn.timestamp), unusual_evidence(turn.evidence)),
        spent=spending.words(turn.entry) if turn.entry else "",
        wrote=_largest_first(wrote),
        deleted=_largest_first(deleted),
    )


def _without_repeats(every: list[Step]) -> list[Step]:
    """Each introduction and each reason stays only in the first step that has it."""
    found = []
    first_with: dict[str, int] = {}  # by the text that introduces a step
    told: set[str] = set()
    for step in every:
        first = first_with.setdefault(step.title or step.asked or step.words["turn"], step.number)
        reasons = [reason for reason in step.reasons if _letters(reason) not in told]
        told.update(map(_letters, reasons[:_TOLD]))
        fresh = step._replace(reasons=reasons)
        found.append(fresh if first == step.number else fresh._replace(title="", asked="", repeats=first))
    return found


def _by_turn(removals: list[RemovalJson]) -> dict[str, list[RemovalJson]]:
    found: dict[str, list[RemovalJson]] = {}
    for removal in removals:
        if removal["origin"]:
            found.setdefault(removal["origin"]["turn"], []).append(removal)
    return found


def _wrote(turn: _Turn, head: str) -> list[Lines]:
    files = turn.entry["files"] if turn.entry else []
    return [Lines(head, file["path"], file["ranges"], file["lines"]) for file in files]


def _largest_first(files: list[Lines]) -> list[Lines]:
    return sorted(files, key=lambda file: -file.size)


def _turns(timeline: TimelineJson, removals: dict[str, list[RemovalJson]]) -> list[_Turn]:
    deleting = deleting_turns(timeline["removals"])
    turns = []
    for entry in [*timeline["prompts"], *timeline["superseded"]]:
        if not entry["earlier"]:
            makers = [entry["agent"], *entry["models"]]
            deletion = deleting.pop(entry["turn"], None)
            turns.append(
                _Turn(entry, entry["timestamp"], entry["evidence"], makers, entry["commits"][0], entry, deletion)
            )
    for name, deletion in deleting.items():
        origin = deletion.origin
        makers = [origin["agent"], origin["model"] or ""]
        commit = removals[name][0]["commit"] or ""
        turns.append(_Turn(origin, origin["timestamp"], origin["evidence"], makers, commit, None, deletion))
    return sorted(turns, key=lambda turn: turn.timestamp or "")


def _introduction(words: WordsJson) -> tuple[str, str]:
    """A plan's title and what stands below that; or else no title, and the request."""
    prompt = words["prompt"] or ""
    if title := context.plan_title(prompt):
        _, _, rest = prompt.partition(title)
        return title, re.sub(r"(?m)^#+ .*$", "", rest).strip()
    return "", request(words)


def _answer(words: WordsJson) -> str:
    """Numbers mean nothing without the list that they choose from. A `/command` is given whatever it says."""
    prompt = (words["prompt"] or "").strip()
    if only_accepts(prompt):
        return prompt if _proposal(words) or not re.search(r"\d", prompt) else ""
    return "" if request(words) else prompt


def _proposal(words: WordsJson) -> str:
    """Its start, before any table or block of code. Empty if it only leads up to that."""
    parts = context_parts.parse(words["context"] or "")
    body = next((part.body for part in parts if part.heading is Heading.PROPOSAL), "")
    prose = re.split(r"```|(?m:^\|)", body)[0].strip()
    return "" if prose.endswith(":") else prose


def _reasons(turn: _Turn) -> list[ReasonJson]:
    """For what it wrote and deleted, without an agent's talk about the conversation or its next step."""
    every = merged([turn.words["reasons"], turn.deleting.origin["reasons"] if turn.deleting else []])
    return [each for each in with_speakers(every, turn.words) if each["speaker"] == "person" or merit(each) > UNFIT]


def _letters(reason: ReasonJson) -> str:
    """Which stay the same when a person pastes an agent's words back."""
    return re.sub(r"\W", "", reason["text"])


def _deleted(removals: Iterable[RemovalJson], parents: dict[str, str]) -> list[Lines]:
    """One for each file of each commit, however many calls it took."""
    by_file: dict[tuple[str, str], list[RemovalJson]] = {}
    for removal in removals:
        by_file.setdefault((parents[removal["commit"] or ""], removal["path"]), []).append(removal)
    found = []
    for (parent, path), own in by_file.items():
        numbers = [number for removal in own for number in numbers_of(removal["ranges"])]
        is_gone = any(removal["whole_file"] for removal in own)
        found.append(Lines(parent, path, ranges_of(numbers), len(numbers), is_gone))
    return found


def _size(turn: _Turn) -> str:
    sizes = [_written(turn.entry)] if turn.entry else []
    if turn.deleting:
        sizes.append(f"{turn.deleting.lines:,} deleted" if sizes else f"{count(turn.deleting.lines, 'line')} deleted")
    return ", ".join(sizes)


def _written(entry: TimelinePromptJson) -> str:
    if not entry["lines"]:
        return (
            f"{count(entry['written'], 'line')}, all superseded" if entry["written"] else "superseded before a commit"
        )
    size = count(entry["written"], "line")
    if entry["lines"] < entry["written"]:
        size = f"{entry['lines']:,} of {size} left"
    return f"{size}, {entry['edited']:,} edited" if entry["edited"] else size


def earlier_titles(prompts: Sequence[TimelinePromptJson]) -> dict[str, TimelinePromptJson]:
    """By title, the largest first, those older prompts that have one worth listing."""
    found: dict[str, TimelinePromptJson] = {}
    for entry in sorted(prompts, key=lambda entry: -entry["lines"]):
        if entry["earlier"] and request(entry):
            found.setdefault(titles.of_prompt(request(entry)), entry)
    return found

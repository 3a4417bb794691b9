"""Passages as a brief quotes them: out of their conversation, so each must make sense by itself."""

from __future__ import annotations

import re
from collections.abc import Iterable

from prov.privacy import context
from prov.query.answers import ReasonJson, WordsJson
from prov.reasons.passages import Passage
from prov.reasons.terms import Terms
from prov.reasons.wording import Wording
from prov.review.answers import QuoteJson

LONGEST = 280  # characters, as of the longest passage
UNFIT = float("-inf")
_READ = 2000  # characters at the start of a text
_SHORTEST_CUT = 60
_MOST_ALIKE = 0.6  # the share of the shorter one's words that two quotes may have in common
_TITLE_WORDS = 12  # a quote of fewer only names a subject, on which another may say more

_LABEL = re.compile(r"(?:[-*•>#]+\s+|\d{1,2}[.)]\s+|(?:Good|Great|Perfect|Clean|Done|Fixed|Excellent)[.!]\s+)*")
_SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)(?<!\s\d)[.?!]+[*)\"]*(?=\s|$)|[。\uff1f\uff01]")
_CHOICE = re.compile(
    r"\b(?:instead|rather than|in favou?r of|chose|decided|decision|trade-?off|key insight|root cause|by design"
    r"|deliberate\w*|intentional\w*|on purpose)\b"
)
_CAUSE = re.compile(
    r"\b(?:because|since|so that|otherwise|to (?:avoid|prevent|keep|ensure)|(?:this|which) (?:ensures|prevents|avoids"
    r"|keeps|means|lets|allows|gives|makes))\b|[,—] so\b"
    r"|\b(?:silently|too? late|(?:would|will|could|might|'ll) (?:be lost|fail|break|leak|race)|can(?:'t|not))\b"
    r"|\b(?:weil|damit|parce que|porque|perché|потому)\b|因为|因為|为了|為了|否则|ため|ので|때문"
)
_DANGLING = re.compile(r"(?:this|that|it|these|they|both|yes|no|but|however|also|and|so)\b(?! (?:change|branch)\b)")
# An agent's talk about the conversation, or about its own next step.
_TALK = re.compile(
    r"\b(?:the user(?:'s)? (?:is|was|wants?|asks?|asked|says?|said|suggest\w+|has|makes|raises|point\w*|question)"
    r"|let me|let's|wait|hmm|maybe|i(?:'ll| will| need| should| see| can see| notice| was| wrote| also| already)"
    r"|now i|looking at|^good|you're right|the plan|the bot|tests? pass\w*|all green)\b"
)
_RUN_TOGETHER = re.compile(r"[a-z:)`]\d\. |\w\.[A-Z][a-z]+ |\| .* \|")  # a list without its line breaks, or a table

# What each sign adds to a passage's merit.
_FOR_CHOICE = 1.5
_FOR_CAUSE = 1.0
_FOR_SPEAKER = {"person": 0.5, "plan": 0.3}
_FOR_THINKING = -1.0
_FOR_DANGLING = -1.2  # it goes on from something that is not quoted
_FOR_FRAGMENT = -1.2  # but people type without full stops
_FOR_EACH_NAME = -0.15  # in backticks, beyond the first three


class Said:
    """The quotes that a brief has given so far."""

    def __init__(self) -> None:
        self._given: list[frozenset[str]] = []

    def has(self, text: str) -> bool:
        """Whether one of them says much the same."""
        words = Terms.of(text).words
        return any(
            len(words & given) > _MOST_ALIKE * min(len(words), max(len(given), _TITLE_WORDS)) for given in self._given
        )

    def quote(self, text: str, speaker: str) -> QuoteJson:
        shown = excerpt(text)
        self._given.append(Terms.of(shown).words)
        return {"text": shown, "speaker": speaker}

    def best(
        self, reasons: Iterable[ReasonJson], names: frozenset[str] = frozenset()
    ) -> tuple[float, ReasonJson | None]:
        """The new reason with most merit, and that merit. One that has some of the `names` gains."""
        scored = []
        for reason in reasons:
            if not self.has(reason["text"]) and (own := merit(reason)) > UNFIT:
                is_about = not names.isdisjoint(Terms.of(excerpt(reason["text"])).names)
                scored.append((own + _FOR_CHOICE * is_about, reason))
        return max(scored, key=lambda each: each[0], default=(UNFIT, None))


def excerpt(text: str) -> str:
    """The start of a text, without a list's label or a "Good.", up to the end of a sentence if one is near."""
    start = text[:_READ].strip()
    start = _LABEL.sub("", start, count=1) or start
    if len(start) <= LONGEST:
        return start
    ends = [end.end() for end in _SENTENCE_END.finditer(start) if _SHORTEST_CUT <= end.end() <= LONGEST]
    if ends:
        return start[: ends[-1]]
    words = re.match(r"(?s).*\S(?=\s)", start[:LONGEST])
    return (words[0] if words and len(words[0]) >= _SHORTEST_CUT else start[: LONGEST - 1]) + "…"


def sentences(text: str) -> list[str]:
    """Each is a part of the text, unchanged. The end of a paragraph ends one too."""
    found = []
    for paragraph in re.split(r"\n\s*\n", text[:_READ]):
        ends = [end.end() for end in _SENTENCE_END.finditer(paragraph)]
        found += [paragraph[start:end].strip() for start, end in zip([0, *ends], [*ends, None], strict=True)]
    return list(filter(None, found))


def with_speakers(reasons: Iterable[ReasonJson], words: WordsJson) -> list[ReasonJson]:
    """A turn's reasons, with "plan" as the speaker of those from a plan: an agent most likely wrote that."""
    is_plan = bool(context.plan_title(words["prompt"] or ""))
    in_plan = ("prompt", words["turn"]) if is_plan else None
    return [{**each, "speaker": "plan"} if (each["kind"], each["turn"]) == in_plan else each for each in reasons]


def gives_reason(text: str) -> bool:
    """Whether it has any word of cause, of choice or of trouble."""
    return Wording(Passage(text), is_agents=False).has_cue or argues(text)


def argues(text: str) -> bool:
    """Whether it plainly gives a cause, or weighs a choice."""
    return gives_cause(text) or bool(_CHOICE.search(_plain(text)))


def gives_cause(text: str) -> bool:
    return bool(_CAUSE.search(_plain(text)))


def merit(reason: ReasonJson) -> float:
    """How well the part that would be quoted explains a choice. 0 is a plain statement."""
    text = excerpt(reason["text"])
    plain = _plain(text)
    speaker = reason["speaker"]
    is_talk = speaker == "agent" and (reason["kind"] == "task" or bool(_TALK.search(plain)))
    if is_talk or text.endswith((":", "?")) or _RUN_TOGETHER.search(text):
        return UNFIT
    is_sentence = not text[:1].islower() and bool(_SENTENCE_END.search(text[-4:]))
    has_cause = gives_cause(text)
    score = _FOR_CHOICE * bool(_CHOICE.search(plain)) + _FOR_CAUSE * has_cause
    score += _FOR_SPEAKER.get(speaker, 0) + _FOR_THINKING * (reason["kind"] == "think")
    score += _FOR_DANGLING * bool(_DANGLING.match(plain))
    score += _FOR_FRAGMENT * (not is_sentence and not (speaker == "person" and has_cause))
    return score + _FOR_EACH_NAME * max(text.count("`") // 2 - 3, 0)


def _plain(text: str) -> str:
    return text.lower().replace("\u2019", "'")

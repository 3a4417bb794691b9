"""What a passage's own wording says of it, whatever the code. The words are English, but for some that give a cause."""

from __future__ import annotations

import re
from math import log

from prov.reasons import weights
from prov.reasons.passages import Passage

_CAUSE = re.compile(
    r"\b(?:because|since|so(?= \w)|otherwise|instead|rather than|in order to|avoid\w*|prevent\w*|ensur\w+|protect\w*"
    r"|requires?|allows?|means|reason\w*|why|cause[sd]?|due to|given|consisten\w+"
    r"|weil|damit|parce que|porque|perché|потому)\b|因为|因為|為了|为了|以免|避免|否则|ため|ので|때문|위해"
)
_TROUBLE = re.compile(
    r"\b(?:bugs?|problems?|issue is|fail(?:s|ed|ing|ure)?|breaks?|broken|wrong\w*|incorrect\w*|silently"
    r"|los(?:es?|s|t|ing)|leak\w*|race|crash\w*|stale|missing|never|cannot|\w+n't|not|no longer"
    r"|currently|would|duplicat\w+|slow|unsafe)\b"
)
_MUSING = re.compile(
    r"\b(?:wait|hmm|actually|let me|i need to (?:check|look|see|read|find)|maybe|looking at|i see|i'll)\b"
)
_NARRATION = re.compile(
    r"(?:\W{0,4}(?:ok(?:ay)?|good|great|perfect|excellent|done|next|first|then|also|finally|alright|right)\b){0,3}"
    r"\W{0,4}(?:let me|let's|i(?:'ll|'m going to| will| need to| also need to| should)"
    r"|the user (?:is asking|asks|asked|wants|would like)"
    r"|now\b|all (?:\w+ ){0,2}tests|(?:the )?(?:tests?|build|lint\w*) (?:\w+ )?(?:pass|succeed))"
)
_FILLER = re.compile(
    r"(?:(?:now|first|but|so),? )?let me (?:also |first |now )?(?:check|look|read|see|verify|search|find|run)\b"
    r"|(?:ok(?:ay)?|good|great|perfect|excellent|done|fixed|i see|ah|you're (?:absolutely )?right"
    r"|good (?:catch|idea|point|question))[.!]\s*$"
)
_REASON_HEADING = re.compile(r"context|problem|why|motivation|cause|background|rationale|goal|decision|issue|bug")
_OFFERS = ("if you need", "if you want", "let me know", "would you like", "want me to")
_MOST_BACKTICKS = 8
_USUAL_LENGTH = 100  # characters


def is_narration(sentence: str) -> bool:
    """Whether an agent's sentence only says what it does next, or says the request again."""
    text = _plain(sentence)
    if _FILLER.match(text) or text.startswith(_OFFERS):
        return True
    is_lead_in = text.rstrip().endswith(":") and len(text) < _USUAL_LENGTH // 2  # "This means I need to:"
    return is_lead_in or (bool(_NARRATION.match(text)) and not _has_cue(text))


def is_boilerplate(sentence: str) -> bool:
    """Whether a sentence of a prompt is one that an agent adds when it hands on its plan."""
    return sentence.startswith("If you need specific details from before")


def _has_cue(text: str) -> bool:
    return bool(_CAUSE.search(text) or _TROUBLE.search(text))


def _plain(text: str) -> str:
    return text.lower().replace("\u2019", "'")


class Wording:
    def __init__(self, passage: Passage, is_agents: bool) -> None:
        text = _plain(passage.text)
        has_cause = bool(_CAUSE.search(text))
        has_trouble = bool(_TROUBLE.search(text))
        self.has_cue = has_cause or has_trouble
        is_label = text.startswith("#") or text.endswith(":**") or (text.endswith(":") and is_agents)  # as of a list
        self.says_nothing = is_label and not self.has_cue

        self.score = weights.LENGTH * log(len(text.encode(errors="replace")) / _USUAL_LENGTH)
        self.score += weights.CAUSE * has_cause
        self.score += weights.TROUBLE * has_trouble
        self.score += weights.REASON_HEADING * bool(_REASON_HEADING.search(passage.heading.lower()))
        self.score += weights.MUSING * (is_agents and bool(_MUSING.search(text)))
        self.score += weights.QUESTION * (is_agents and text.endswith("?"))
        self.score += weights.FULL_OF_CODE * min(text.count("`") / _MOST_BACKTICKS, 1)

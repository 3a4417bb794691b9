"""What a turn asked for, in words that make sense to someone who was not there."""

from __future__ import annotations

import re

from prov.privacy import approval, context, context_parts
from prov.privacy.approval import Approval
from prov.privacy.context_parts import Heading
from prov.query.answers import WordsJson
from prov.reasons.terms import Terms

_BARE_COMMAND = re.compile(r"/[\w:-]+")
_FEWEST_WORDS = 2  # that say what about
# Such as "can you address the review comments on the PR?", which leaves the subject to something unseen.
_CHORES = Terms.of(
    """address another apply ask behavior behaviour branch bring case change check ci code comment commit conflict
    continue coverage critical date done everything feedback fix flag following github go got help issue item lint look
    main merge okay once please pr push question rebase review right run same simple test thanks thing think thoughts
    through try update whole work yeah"""
).words


def request(words: WordsJson) -> str:
    """A plan's title, the request behind a "yes", or the prompt. Empty for a "1+2" or a `/review` and nothing more."""
    prompt = (words["prompt"] or "").strip()
    if only_accepts(prompt):
        parts = context_parts.parse(words["context"] or "")
        prompt = next((part.body for part in parts if part.heading is Heading.REQUEST), "")
    if only_accepts(prompt) or _BARE_COMMAND.fullmatch(prompt):
        return ""
    return context.plan_title(prompt) or prompt


def is_telling(text: str) -> bool:
    """Whether a request says what it is about."""
    return len(Terms.of(text).words - _CHORES) >= _FEWEST_WORDS


def only_accepts(prompt: str) -> bool:
    return approval.of(prompt) is Approval.BARE

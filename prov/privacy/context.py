"""Which earlier words a note may quote as a prompt's context. Notes are shared, so when unsure it quotes none.

A prompt that stands by itself gets none. An approval gets the proposal that it accepts and the request behind that, if
they are about the change that followed:

    "Payments time out. What would you do?"  "I would retry three times. Shall I?"  "yes"  ->  retry.py
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from parsers.events import PLAN_HEADING
from prov.privacy import approval, context_parts, topic
from prov.privacy.approval import Approval
from prov.privacy.context_parts import Heading
from prov.privacy.topic import ChangedCode

COMMAND = "The command says: "
PLAN = "Plan: "

EARLIER_TURNS = 6  # how far back a run of approvals is followed to its request
_LIMIT = 1500  # characters of each part
_CLOSING = 600  # characters at the end of a reply in which a question still awaits its answer
_PLEASANTRY = 120  # characters that may come before a proposal without being an answer to something else
_PLAN_PROMPTS = ("implement the following plan", "please implement this plan:", "a previous agent produced the plan")
_QUESTION = re.compile(r"[?\uff1f\u061f](?!\w)|[?\uff1f]$|[吗嗎か][。\s]*$")
_SUGGESTION = re.compile(
    r"\b(?:i(?:['\u2019]d| would| can| could| suggest| recommend| propose)|my (?:plan|proposal|suggestion)"
    r"|ich (?:würde|schlage|kann)|je (?:propose|peux|suggère)|propongo|sugiero|sugiro|предлагаю)\b|建议|建議|提案",
    re.I,
)
_ADVICE = re.compile(r"\b(?:would|could|should|we can|let me know|options?|recommend\w*|the (?:fix|plan))\b", re.I)
ITEM = re.compile(r"^[ \t#*|-]{0,8}(?:(?:option|issue|step) )?#?(\d{1,2}|[a-d])(?:[.):、]|\*\*| \|)", re.I | re.M)


class Exchange(NamedTuple):
    """An earlier turn: what the person asked, the agent's last message, and the files that it changed."""

    prompt: str
    reply: str
    paths: frozenset[str] = frozenset()

    @property
    def text(self) -> str:
        return f"{self.prompt}\n\n{self.reply}"


def compose(
    prompt: str, expansion: str, earlier: Iterable[Exchange], change: ChangedCode, steered: bool = False
) -> str:
    """A prompt's context. `expansion` is a slash command's text, and `earlier` holds the turns before, latest first.

    A turn is `steered` if the person said more while it ran, so that the change may be for those words instead.
    """
    parts = []
    if expansion:
        parts.append(COMMAND + _head(expansion))
    if title := plan_title(prompt):
        parts.append(PLAN + title)
    if _is_plan(prompt) or approval.of(prompt) is not Approval.NONE:
        parts += _accepted(prompt, iter(earlier), change, steered)
    return "\n\n".join(parts)


def plan_title(prompt: str) -> str:
    """The first heading of a prompt that hands the agent a plan; empty for any other."""
    lines = prompt.split("\n") if _is_plan(prompt) else []
    return next((line.lstrip("# ").removeprefix(PLAN) for line in lines if line.startswith("#")), "")


def checked(context: str, prompt: str, change: ChangedCode, steered: bool = False) -> str:
    """A stored context, without whatever the first release quoted and `compose` would not."""
    rest, reply_parts = context_parts.split_at(context_parts.parse(context), Heading.UNCHECKED_REPLY)
    own_parts, request_parts = context_parts.split_at(rest, Heading.UNCHECKED_REQUEST)
    own = context_parts.join(own_parts)
    request = context_parts.join(request_parts).removeprefix(Heading.UNCHECKED_REQUEST)
    reply = context_parts.join(reply_parts).removeprefix(Heading.UNCHECKED_REPLY)
    if not (request or reply):
        return context
    quoted = []
    if _accepts(prompt, Exchange(request, reply), change, steered):
        answered = request if _is_answered(request, reply, change) else ""
        quoted = _accepted(prompt, iter([Exchange(answered, reply)]), change, steered)
    return "\n\n".join(filter(None, [own.strip(), *quoted]))


def _is_answered(request: str, reply: str, change: ChangedCode) -> bool:
    """The first release passed over short prompts, so its request may be older than the one that the reply answers."""
    if topic.is_correspondence(request) or not _is_about_work(request, change):
        return False
    in_common = topic.terms(request) & topic.terms(reply)
    return change.is_named_in(request) or len(in_common) > 1 or bool(_SUGGESTION.match(reply))


def without_quotes(context: str) -> str:
    """What a context says of its own turn: a command's text, a plan's title."""
    own, _ = context_parts.split_at(context_parts.parse(context), Heading.REQUEST)
    own, _ = context_parts.split_at(own, Heading.PROPOSAL)
    return context_parts.join(own)


def _accepted(prompt: str, earlier: Iterator[Exchange], change: ChangedCode, steered: bool) -> list[str]:
    """The request and the proposal that a prompt accepts, each under its heading."""
    last = next(earlier, None)
    if last is not None and _accepts_plan(prompt, last):
        request = _request(last, last.reply, earlier, change)
        plan = Heading.PROPOSAL + last.reply.removeprefix(PLAN_HEADING)
        return [Heading.REQUEST + _head(request), plan] if request else [plan]
    if last is None or not _accepts(prompt, last, change, steered):
        return []
    proposal = _proposal(prompt, last, change)
    request = _request(last, proposal, earlier, change)
    parts = [Heading.REQUEST + _head(request)] if request else []
    if proposal:
        parts.append(Heading.PROPOSAL + _shortened(proposal, approval.choices(prompt)))
    return parts


def _accepts_plan(prompt: str, last: Exchange) -> bool:
    """Whether a prompt tells the agent to carry out what its plan mode has just proposed. All of that is the reason."""
    if not last.reply.startswith(PLAN_HEADING) or topic.is_correspondence(last.prompt):
        return False
    return approval.of(prompt) is Approval.BARE


def _accepts(prompt: str, last: Exchange, change: ChangedCode, steered: bool) -> bool:
    """Whether a prompt accepts something in an exchange, and that is about the change.

    The less plainly the prompt answers an offer, the more plainly the exchange must be about the change.
    """
    kind = approval.of(prompt)
    offered = _offers(last.reply, prompt)
    if _is_plan(prompt):
        return change.is_named_in(last.reply)
    if _accepts_plan(prompt, last):
        return True
    if kind is Approval.NONE:
        return False
    if kind is Approval.DOUBTFUL and not (offered and _takes_up(prompt, last.reply)):
        return False
    if topic.is_correspondence(last.text):
        return offered and change.is_named_in(last.reply)
    if _is_plainly_about(last, change):
        return True
    return offered and not steered and _may_be_about(prompt, last, change)


def _is_plainly_about(last: Exchange, change: ChangedCode) -> bool:
    return change.is_named_in(last.text) or not last.paths.isdisjoint(change.paths)


def _may_be_about(prompt: str, last: Exchange, change: ChangedCode) -> bool:
    """The weaker signs, which are enough where the prompt answers an offer."""
    if change.is_mentioned_in(last.text):
        return True
    # Code is seldom in the language of the talk, so a plain offer about software needs no word in common with it.
    is_plain_answer = approval.of(prompt) is Approval.BARE and _asks(last.reply, prompt)
    names_other_code = bool(topic.names(last.reply))
    return is_plain_answer and topic.is_software(last.text) and not names_other_code


def _offers(reply: str, prompt: str) -> bool:
    """Whether a reply holds anything to accept, if only advice."""
    return _asks(reply, prompt) or bool(_ADVICE.search(reply))


def _asks(reply: str, prompt: str) -> bool:
    """Whether a reply ends in a question, suggests something, or lists what the prompt chooses from."""
    if _QUESTION.search(reply[-_CLOSING:]) or _SUGGESTION.search(reply):
        return True
    return not approval.choices(prompt).isdisjoint(_labels(reply))


def _takes_up(prompt: str, reply: str) -> bool:
    """Whether a prompt chooses from a reply's list, or repeats a word of its closing offer."""
    if not (approval.choices(prompt) - {"a"}).isdisjoint(_labels(reply)):
        return True
    return not topic.terms(prompt).isdisjoint(topic.terms(reply[-_CLOSING:]))


def _proposal(prompt: str, last: Exchange, change: ChangedCode) -> str:
    """The reply from its first paragraph about the work to its last, since one reply may answer two things."""
    if topic.is_correspondence(last.text):
        return _sentences_naming(change, last.reply)
    paragraphs = last.reply.split("\n\n")
    about_work = [number for number, text in enumerate(paragraphs) if _is_about_work(text, change) or _labels(text)]
    offers = [number for number, text in enumerate(paragraphs) if _offers(text, prompt)]
    wanted = about_work + offers
    if not wanted:
        return ""
    start = min(wanted)
    if about_work and not _is_about_work(last.prompt, change):  # an earlier offer is about that other subject
        start = about_work[0]
    return "\n\n".join(paragraphs[start : max(wanted) + 1])


def _sentences_naming(change: ChangedCode, passage: str) -> str:
    sentences = re.split(r"(?<=[.?!])\s+|\n", passage)
    return " ".join(filter(change.is_named_in, sentences))


def _request(last: Exchange, proposal: str, earlier: Iterator[Exchange], change: ChangedCode) -> str:
    """The prompt that led to the proposal. Where that was a bare approval too, the request behind that one."""
    while approval.of(last.prompt) is Approval.BARE:
        before = next(earlier, None)
        if before is None or not _accepts(last.prompt, before, change, steered=False):
            return ""
        proposal = _proposal(last.prompt, before, change)
        last = before
    if topic.is_correspondence(last.text):
        return ""
    answered_first = last.reply.find(proposal) > _PLEASANTRY
    if not answered_first or last.paths or _is_about_work(last.prompt, change):
        return last.prompt
    return last.prompt if len(topic.terms(last.prompt) & topic.terms(proposal)) > 1 else ""


def _is_about_work(passage: str, change: ChangedCode) -> bool:
    return topic.is_software(passage) or change.is_mentioned_in(passage)


def _is_plan(prompt: str) -> bool:
    return prompt.lower().startswith(_PLAN_PROMPTS)


def _labels(text: str) -> set[str]:
    return {label.lower() for label in ITEM.findall(text)}


def _shortened(proposal: str, chosen: set[str]) -> str:
    """Of a long proposal, the items that the prompt chose; or else its end, where the offer is."""
    if len(proposal) <= _LIMIT:
        return proposal
    labels = list(ITEM.finditer(proposal))
    ends = [label.start() for label in labels[1:]] + [len(proposal)]
    items = []
    for label, end in zip(labels, ends, strict=False):
        if label[1].lower() in chosen:
            items.append(proposal[label.start() : end].strip())
    if not items:
        return "…" + proposal[-_LIMIT:]
    return "\n".join(_head(item, _LIMIT // len(items)) for item in items)


def _head(text: str, limit: int = _LIMIT) -> str:
    return text if len(text) <= limit else text[:limit] + "…"

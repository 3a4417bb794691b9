"""The agents and bots that a commit itself names: as its author or committer, in a trailer, or in a footer.

People are called Claude, Devin and Jules too, so a name alone counts only where no person could have it.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from prov.git.repo import Repo

ANY_AGENT = "an unnamed agent"
VERSION = "1"  # raise it when the table or the forms change, since answers are cached


class Declaration(NamedTuple):
    agent: str
    place: str  # author, committer or message


class Known(NamedTuple):
    """An agent, and patterns for how it signs. Case never matters."""

    agent: str  # as prov's own records name it, where it has hooks
    product: str  # what it is called
    addresses: str = ""
    accounts: str = ""  # its logins on GitHub
    is_given_name: bool = False  # whether a person may be called just that


_TABLE = (
    Known(
        "claude-code",
        r"(?:anthropic )?claude",
        r"(?:noreply|claude|claude-code)@anthropic\.com",
        r"claude|(?:claude|anthropic-claude|claude-code-action)\[bot\]",
        is_given_name=True,
    ),
    Known(
        "codex",
        r"(?:openai[ -])?codex|gpt-[\d.]+[ -]codex",
        r"(?:codex|noreply)@openai\.com",
        r"codex|(?:openai-codex|chatgpt-codex-connector)\[bot\]",
    ),
    Known("copilot", r"(?:github[ -])?copilot", r"copilot@github\.com", r"copilot|copilot(?:-swe-agent)?\[bot\]"),
    Known("cursor", r"cursor", r"(?:cursoragent|noreply)@cursor\.com", r"cursoragent|cursor\[bot\]"),
    Known("gemini-cli", r"(?:google )?gemini", r"gemini(?:-cli)?@google\.com", r"gemini-cli(?:\[bot\])?"),
    Known("opencode", r"opencode", r"noreply@opencode\.ai", r"opencode(?:-agent)?\[bot\]"),
    Known("aider", r"aider", r"(?:aider|noreply)@aider\.chat"),
    Known("amazon-q", r"amazon q(?: developer)?", "", r"amazon-q-developer\[bot\]"),
    Known("amp", r"amp", r"amp@ampcode\.com", is_given_name=True),
    Known("chatgpt", r"chatgpt|gpt"),
    Known("cline", r"cline", "", r"cline\[bot\]", is_given_name=True),
    Known("devin", r"devin", "", r"devin-ai-integration\[bot\]", is_given_name=True),
    Known("droid", r"factory[ -]droid", "", r"factory-droid\[bot\]"),
    Known("jules", r"(?:google )?jules", "", r"google-labs-jules\[bot\]", is_given_name=True),
    Known("junie", r"(?:jetbrains )?junie", r"junie@jetbrains\.com", is_given_name=True),
    Known("kiro", r"kiro", "", r"kiro-agent(?:\[bot\])?", is_given_name=True),
    Known("openhands", r"openhands", r"openhands@all-hands\.dev"),
    Known("qwen-code", r"qwen", r"qwen-coder@alibabacloud\.com"),
    Known("renovate", r"renovate bot", r"bot@renovateapp\.com", r"renovate\[bot\]"),
    Known("roo-code", r"roo code"),
    Known("warp", r"warp", r"agent@warp\.dev", is_given_name=True),
    Known("windsurf", r"windsurf"),
    Known(ANY_AGENT, r"ai|llm", is_given_name=True),
)
# What may follow a product's name, and no given name: "Claude Code", "Claude Opus 4.5", "Claude:claude-opus-4".
_EDITION = r"(?:[ -](?:(?:coder?|cli|ai|agent|assistant|autofix|opus|sonnet|haiku)\b|v?\d)|[:/]\S).*"
_REMARK = r"(?:\s*[(\[].*| (?:via|by|using) .*)?"
_PERSON_TRAILERS = ("co-authored-by", "co-developed-by", "authored-by", "signed-off-by")
_HELP_TRAILERS = ("assisted-by",)  # some projects thank people with it
_TOOL_TRAILERS = ("generated-by", "generated-with", "made-with", "ai-assisted-by", "ai-agent", "ai-tool")
_FLAG_TRAILERS = ("ai-assisted", "ai-generated")
_DENIALS = ("no", "none", "false", "n/a", "0")
_FOOTER = r"(?i)\W*(?:generated|made|created|written) (?:with|by|using) \[?([^\]]+?)(?:\].*|\.)?"
_LONGEST_LINE = 300
_LONGEST_NAME = 60


def of_commits(repo: Repo, commits: Collection[str]) -> dict[str, list[Declaration]]:
    texts = repo.objects(list(commits))
    return {oid: of_commit((data or b"").decode(errors="replace")) for oid, data in zip(commits, texts, strict=True)}


def of_commit(text: str) -> list[Declaration]:
    """Each agent that a commit object names, with the first place that does."""
    header, _, message = text.partition("\n\n")
    places: dict[str, str] = {}
    for role, name, address in re.findall(r"(?m)^(author|committer) ([^<\n]*)<([^>\n]*)>", header):
        if agent := _signer(name.strip()[:_LONGEST_LINE], address):
            places.setdefault(agent, role)
    for line in message.splitlines():  # not the last paragraph alone: a squash lists and indents its commits' messages
        for agent in _named_in(line.strip()[:_LONGEST_LINE]):
            places.setdefault(agent, "message")
    if len(places) > 1:
        places.pop(ANY_AGENT, None)
    return [Declaration(agent, place) for agent, place in places.items()]


def is_among(agent: str, recorded: Collection[str]) -> bool:
    """Whether a declared agent is one of those that prov recorded."""
    if agent == ANY_AGENT:
        return bool(recorded)
    return _slug(agent) in {_slug(_product(name) or name) for name in recorded}


def _slug(name: str) -> str:
    return re.sub(r"[^a-z0-9.]+", "-", name.lower())


def _signer(name: str, address: str) -> str:
    """The agent or bot that signs like this; empty for a person."""
    account = re.fullmatch(r"(?i)(?:\d+\+)?(.+)@users\.noreply\.github\.com", address)
    login = account[1] if account else name if name.endswith("[bot]") else ""
    for known in _TABLE:
        if address and re.fullmatch(known.addresses, address, re.I):
            return known.agent
        if login and re.fullmatch(known.accounts, login, re.I):
            return known.agent
    if name.endswith("(aider)"):
        return "aider"
    for each in (login, name):
        if each.endswith("[bot]"):
            return each[-_LONGEST_NAME:]
    if re.fullmatch(r"(?:project|group)_\d+_bot\w*@noreply\..+", address):  # GitLab's access tokens
        return name[:_LONGEST_NAME] or ANY_AGENT
    return _product(name, may_be_person=True)


def _product(name: str, may_be_person: bool = False) -> str:
    """The agent that is called this, perhaps with its edition or model."""
    for known in _TABLE:
        if re.fullmatch(f"(?:{known.product}){_EDITION}", name, re.I):
            return known.agent
        is_ambiguous = may_be_person and known.is_given_name
        if not is_ambiguous and re.fullmatch(f"(?:{known.product}){_REMARK}", name, re.I):
            return known.agent
    return ""


def _named_in(line: str) -> Iterator[str]:
    key, _, value = line.lstrip("*- ").partition(":")
    key = key.strip().lower()
    value = value.strip()
    if value.lower() in _DENIALS:
        return
    if key in _FLAG_TRAILERS:
        yield _product(value) or ANY_AGENT
    elif key in _PERSON_TRAILERS or (key in _HELP_TRAILERS and "@" in value):
        name, _, address = value.partition("<")
        yield from filter(None, [_signer(name.strip(), address.partition(">")[0].strip())])
    elif key in _HELP_TRAILERS or key in _TOOL_TRAILERS:
        yield from filter(None, (_tool(each, key in _TOOL_TRAILERS) for each in _items(value)))
    elif footer := re.fullmatch(_FOOTER, line):
        yield from filter(None, [_product(footer[1], may_be_person=" by " in line and "](" not in line)])


def _items(value: str) -> list[str]:
    """The names in a list. A comma within brackets parts none."""
    return [each.strip() for each in re.split(r",(?![^(]*\))", value) if each.strip()]


def _tool(text: str, is_surely_tool: bool) -> str:
    """The tool in a trailer. One that is not in the table shows by its form: `NAME:MODEL`, or that of prov's own."""
    name = text.partition("<")[0].strip()
    if agent := _product(name):
        return agent
    form = re.fullmatch(r"([\w.-]+)(?:[:/][\w.-]+.*| \(\d+ prompts?\))", name)
    if form and not name.startswith("http"):
        return form[1][:_LONGEST_NAME]
    return name[:_LONGEST_NAME] if is_surely_tool else ""

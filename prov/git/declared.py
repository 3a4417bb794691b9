"""The agents and bots that a commit itself names: as its author or committer, in a trailer, or in a footer.

People are called Claude, Devin and Jules too, so a name alone counts only where no person could have it.
"""

import re
from collections.abc import Collection
from functools import cache
from typing import NamedTuple

import parsers
from parsers.agents import CommitSignature
from prov import encoding
from prov.git.repo import Repo

ANY_AGENT = "an unnamed agent"
# Answers are cached under this. Raise its number when a signature or one of the forms changes.
VERSION = f"1 {' '.join(parsers.AGENTS)}"


class Declaration(NamedTuple):
    agent: str
    place: str  # author, committer or message


# The agents and bots that prov has no adapter for. Each of the others has its own `SIGNATURE`.
_OTHERS = (
    CommitSignature("aider", product=r"aider", addresses=r"(?:aider|noreply)@aider\.chat"),
    CommitSignature("amazon-q", product=r"amazon q(?: developer)?", accounts=r"amazon-q-developer\[bot\]"),
    CommitSignature("amp", product=r"amp", addresses=r"amp@ampcode\.com", is_given_name=True),
    CommitSignature("chatgpt", product=r"chatgpt|gpt"),
    CommitSignature("cline", product=r"cline", accounts=r"cline\[bot\]", is_given_name=True),
    CommitSignature("devin", product=r"devin", accounts=r"devin-ai-integration\[bot\]", is_given_name=True),
    CommitSignature("droid", product=r"factory[ -]droid", accounts=r"factory-droid\[bot\]"),
    CommitSignature("jules", product=r"(?:google )?jules", accounts=r"google-labs-jules\[bot\]", is_given_name=True),
    CommitSignature("junie", product=r"(?:jetbrains )?junie", addresses=r"junie@jetbrains\.com", is_given_name=True),
    CommitSignature("kiro", product=r"kiro", accounts=r"kiro-agent(?:\[bot\])?", is_given_name=True),
    CommitSignature("openhands", product=r"openhands", addresses=r"openhands@all-hands\.dev"),
    CommitSignature("qwen-code", product=r"qwen", addresses=r"qwen-coder@alibabacloud\.com"),
    CommitSignature(
        "renovate", product=r"renovate bot", addresses=r"bot@renovateapp\.com", accounts=r"renovate\[bot\]"
    ),
    CommitSignature("roo-code", product=r"roo code"),
    CommitSignature("warp", product=r"warp", addresses=r"agent@warp\.dev", is_given_name=True),
    CommitSignature("windsurf", product=r"windsurf"),
    CommitSignature(ANY_AGENT, product=r"ai|llm", is_given_name=True),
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
_IDENTITY = r"(?m)^(author|committer) ([^<\n]*)<([^>\n]*)>"
_GITHUB_ADDRESS = r"(?i)(?:\d+\+)?(.+)@users\.noreply\.github\.com"
_GITLAB_TOKEN_ADDRESS = r"(?:project|group)_\d+_bot\w*@noreply\..+"
_LONGEST_LINE = 300  # characters that are looked at, which bounds the time that the patterns take
_LONGEST_NAME = 60  # characters that are kept of a name that anyone may have written


@cache
def _signatures() -> list[CommitSignature]:
    own = [agent.SIGNATURE for agent in parsers.all_agents().values() if agent.SIGNATURE]
    return [*own, *_OTHERS]


def of_commits(repo: Repo, commits: Collection[str]) -> dict[str, list[Declaration]]:
    """What each commit declares, by its id."""
    found = {}
    for oid, data in zip(commits, repo.objects(list(commits)), strict=True):
        text = encoding.decode(data or b"")
        found[oid] = of_commit(text)
    return found


def of_commit(text: str) -> list[Declaration]:
    """Each agent that a commit object names, with the first place that does."""
    header, _, message = text.partition("\n\n")
    places: dict[str, str] = {}
    for role, name, address in re.findall(_IDENTITY, header):
        if agent := _signer(name.strip()[:_LONGEST_LINE], address):
            places.setdefault(agent, role)
    for line in message.splitlines():  # not the last paragraph alone: a squash lists and indents its commits' messages
        for agent in _named_in(line.strip()[:_LONGEST_LINE]):
            if agent:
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
    login = _github_login(name, address)
    if agent := _owner_of(address, login):
        return agent
    if name.endswith("(aider)"):
        return "aider"
    for each in (login, name):
        if each.endswith("[bot]"):
            return each[-_LONGEST_NAME:]
    if re.fullmatch(_GITLAB_TOKEN_ADDRESS, address):
        return name[:_LONGEST_NAME] or ANY_AGENT
    return _product(name, may_be_person=True)


def _github_login(name: str, address: str) -> str:
    account = re.fullmatch(_GITHUB_ADDRESS, address)
    if account:
        return account[1]
    return name if name.endswith("[bot]") else ""


def _owner_of(address: str, login: str) -> str:
    """The known agent that has this address, or this login on GitHub."""
    for signature in _signatures():
        if address and re.fullmatch(signature.addresses, address, re.I):
            return signature.agent
        if login and re.fullmatch(signature.accounts, login, re.I):
            return signature.agent
    return ""


def _product(name: str, *, may_be_person: bool = False) -> str:
    """The agent that is called this, perhaps with its edition or model."""
    for signature in _signatures():
        if re.fullmatch(f"(?:{signature.product}){_EDITION}", name, re.I):
            return signature.agent
        is_ambiguous = may_be_person and signature.is_given_name
        if not is_ambiguous and re.fullmatch(f"(?:{signature.product}){_REMARK}", name, re.I):
            return signature.agent
    return ""


def _named_in(line: str) -> list[str]:
    """The agent for each name in one line of a message; empty for a name that is no agent's."""
    key, _, value = line.lstrip("*- ").partition(":")
    key = key.strip().lower()
    value = value.strip()
    if value.lower() in _DENIALS:
        return []
    if key in _FLAG_TRAILERS:
        return [_product(value) or ANY_AGENT]
    if key in _PERSON_TRAILERS or (key in _HELP_TRAILERS and "@" in value):
        name, _, address = value.partition("<")
        return [_signer(name.strip(), address.partition(">")[0].strip())]
    if key in _HELP_TRAILERS or key in _TOOL_TRAILERS:
        return [_tool(each, is_surely_tool=key in _TOOL_TRAILERS) for each in _items(value)]
    return [_in_footer(line)]


def _in_footer(line: str) -> str:
    """The agent in a line such as "Generated with X". "Written by X" may thank a person, unless X is a link."""
    footer = re.fullmatch(_FOOTER, line)
    if not footer:
        return ""
    return _product(footer[1], may_be_person=" by " in line and "](" not in line)


def _items(value: str) -> list[str]:
    """The names in a list. A comma within brackets parts none."""
    return [each.strip() for each in re.split(r",(?![^(]*\))", value) if each.strip()]


def _tool(text: str, *, is_surely_tool: bool) -> str:
    """The tool in a trailer. One that has no signature shows by its form: `NAME:MODEL`, or that of prov's own."""
    name = text.partition("<")[0].strip()
    if agent := _product(name):
        return agent
    form = re.fullmatch(r"([\w.-]+)(?:[:/][\w.-]+.*| \(\d+ prompts?\))", name)
    if form and not name.startswith("http"):
        return form[1][:_LONGEST_NAME]
    return name[:_LONGEST_NAME] if is_surely_tool else ""

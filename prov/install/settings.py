"""prov's part of one agent's hook file: finding it, putting it in and taking it out, all on the file's text."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from prov.errors import ProvError
from prov.install import jsontext
from prov.install.agents import COMMENTS, MARK, Agent, Json
from prov.install.changes import BOM

_OURS = re.compile(r"(?:^(?:\{ )?prov|/prov/boot\.py'?) hook \w+[\w -]* 2>/dev/null \|\| ")
_PLUGIN_ARGV = re.compile(r'\[(?:"(?:[^"\\]|\\.)*",\s*)+"hook",\s*"\w+"(?:,\s*"--adopt")?\]')


class Hook(NamedTuple):
    event: str
    command: str
    place: jsontext.Path = ()

    @property
    def program(self) -> list[str]:
        words = shlex.split(self.command.removeprefix("{ "))
        return words[: words.index("hook")]

    @property
    def adopts(self) -> bool:
        return "--adopt" in shlex.split(self.command)


def parse(path: str, text: str) -> Json:
    """The settings in a file, once they are known to have the shape that prov adds to."""
    if "\0" in text:
        raise ProvError(f"{path} is not UTF-8 text (it may be UTF-16); save it as UTF-8 and try again")
    try:
        settings = jsontext.load(text)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise ProvError(f"{path} is not valid JSON at {where} ({error.msg}); fix it and try again") from None
    except RecursionError:
        raise ProvError(f"{path} is nested too deeply to be settings; fix it and try again") from None
    if not isinstance(settings, dict) or not isinstance(settings.get("hooks", {}), dict):
        raise ProvError(f'{path} must hold a JSON object, in which "hooks" is an object too; fix it and try again')
    return settings


def refusal(agent: Agent, text: str) -> str:
    """Why the agent cannot read a file that prov can; empty if it can."""
    held = {COMMENTS: jsontext.has_comments(text), MARK: text.startswith(BOM)}
    found = " and ".join(each for each in agent.refuses if held[each])
    return found and f"{agent.title} cannot read this file, or run its hooks, until you save it without {found}."


def _entries(settings: Json) -> Iterator[tuple[Json, jsontext.Path]]:
    for event, items in settings.get("hooks", {}).items():
        for index, item in enumerate(items if isinstance(items, list) else []):
            if isinstance(item, dict):
                yield item, ("hooks", event, index)
                for inner, hook in enumerate(item["hooks"] if isinstance(item.get("hooks"), list) else []):
                    if isinstance(hook, dict):
                        alone = len(item["hooks"]) == 1
                        yield hook, ("hooks", event, index) if alone else ("hooks", event, index, "hooks", inner)


def hooks(agent: Agent, path: str, text: str | None) -> list[Hook]:
    """prov's hooks in a file. One that does not mention prov need not even be valid."""
    if not text or "prov" not in text:
        return []
    if not agent.events:
        return [Hook("", shlex.join(json.loads(argv))) for argv in _PLUGIN_ARGV.findall(text)[:1]]
    if " 2>" not in text and " 2\\u003e" not in text:
        return []
    commands = ((str(hook.get("command", hook.get("bash"))), place) for hook, place in _entries(parse(path, text)))
    return [Hook(str(place[1]), command, place) for command, place in commands if _OURS.search(command)]


def without(agent: Agent, path: str, text: str | None) -> str | None:
    """The text as it was before prov; None if there was no file."""
    found = hooks(agent, path, text)
    if not found:
        return text
    if not agent.events:
        return None
    for hook in reversed(found):
        text = jsontext.remove(text or "", hook.place)
    if text and agent.header and jsontext.load(text) == agent.header:
        for key in agent.header:
            text = jsontext.remove(text or "", (key,))
    return text


def including(agent: Agent, path: str, text: str | None, program: list[str], adopt: bool, recent: bool = False) -> str:
    """The text with prov's hooks in it, once each."""
    if not agent.events:
        if text and not hooks(agent, path, text):
            raise ProvError(f"{path} is not prov's plugin; rename it and try again")
        with open(os.path.join(os.path.dirname(__file__), f"{agent.name}.js"), encoding="utf-8") as file:
            return file.read().replace("__PROV_ARGV__", json.dumps(agent.argv(program, adopt)))
    events = [*agent.events, *agent.recent_events] if recent else agent.events
    entries = {event: agent.item(program, adopt, event) for event in events}
    present = parse(path, text or "").get("hooks", {})
    for event in entries:
        if not isinstance(present.get(event, []), list):
            raise ProvError(f'{path} must hold a list under "hooks", "{event}"; fix it and try again')
    current = all(entry in present.get(event, []) for event, entry in entries.items())
    if text and current and len(hooks(agent, path, text)) == len(entries):
        return text  # not even the order may change: Codex ties its trust to a hook's position
    text = _renewed(agent, path, text, entries)
    if text is None:
        return json.dumps({**agent.header, "hooks": {event: [entries[event]] for event in entries}}, indent=2) + "\n"
    settings = parse(path, text)
    if not settings:
        for key, value in agent.header.items():
            text = jsontext.append(text, (key,), value)
    kept = {hook.event for hook in hooks(agent, path, text)}
    for event, entry in entries.items():
        if event not in kept:
            text = jsontext.append(text, ("hooks", event), entry if event in settings.get("hooks", {}) else [entry])
    return text


def _renewed(agent: Agent, path: str, text: str | None, entries: Json) -> str | None:
    """The text with today's `entries` in the places of prov's earlier ones, so that nobody else's hook moves."""
    found = hooks(agent, path, text)
    events = [hook.event for hook in found]
    are_whole_items = all(len(hook.place) == 3 for hook in found)
    if not (are_whole_items and len(set(events)) == len(events) and set(events) <= entries.keys()):
        return without(agent, path, text)
    for hook in found:
        text = jsontext.replace(text or "", hook.place, entries[hook.event])
    return text


def is_first_form(agent: Agent, path: str, text: str) -> bool:
    """Whether prov's hooks in a file are just as its first release wrote them."""
    found = hooks(agent, path, text)
    if not agent.events:
        return bool(found) and "const WRITERS = " in text
    if sorted(hook.event for hook in found) != sorted(agent.first_events):
        return False
    present = parse(path, text)["hooks"]
    return all(
        agent.first_item(found[0].program, found[0].adopts, event) in present[event] for event in agent.first_events
    )

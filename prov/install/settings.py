"""prov's part of one agent's hook file: finding it, putting it in and taking it out, all on the file's text."""

import json
import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from parsers.hook_settings import HookSettings, Json, Script, SettingsQuirk
from parsers.values import items
from prov.errors import ProvError
from prov.install import agents, jsontext
from prov.install.agents import Invocation
from prov.install.changes import BOM

_PROVS_COMMAND = re.compile(r"(?:^(?:\{ )?prov|/prov/boot\.py'?) hook \w+[\w -]* 2>/dev/null \|\| ")
_SCRIPT_ARGV = re.compile(r'\[(?:"(?:[^"\\]|\\.)*",\s*)+"hook",\s*"\w+"(?:,\s*"--adopt")?\]')
_REDIRECTIONS = (" 2>", " 2\\u003e")  # each of prov's commands has one; some programs escape `>` when they save JSON


class Hook(NamedTuple):
    """One of prov's hooks in a file. That of a script has no event and no place."""

    event: str
    command: str
    place: jsontext.Path = ()  # what to take out of the file to remove it

    @property
    def invocation(self) -> Invocation:
        words = shlex.split(self.command.removeprefix("{ "))
        return Invocation(words[: words.index("hook")], adopts="--adopt" in words)

    def is_whole_item(self) -> bool:
        """Whether it is an item of its event's list, rather than one of several hooks in a group."""
        return len(self.place) == len(("hooks", self.event, 0))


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


def refusal(agent: HookSettings, text: str) -> str:
    """Why the agent cannot read a file that prov can; empty if it can."""
    holds = {SettingsQuirk.COMMENTS: jsontext.has_comments(text), SettingsQuirk.BYTE_ORDER_MARK: text.startswith(BOM)}
    found = [each for each in agent.refuses if holds[each]]
    if not found:
        return ""
    return f"{agent.title} cannot read this file, or run its hooks, until you save it without {' and '.join(found)}."


def _all_hooks(settings: Json) -> Iterator[tuple[Json, jsontext.Path]]:
    """Anyone's hooks, each with its place. The only hook of a group has the group's place."""
    for event, listed in settings.get("hooks", {}).items():
        for index, item in enumerate(items(listed)):
            if not isinstance(item, dict):
                continue
            place = ("hooks", event, index)
            yield item, place
            grouped = items(item, "hooks")
            for inner, hook in enumerate(grouped):
                if isinstance(hook, dict):
                    yield hook, place if len(grouped) == 1 else (*place, "hooks", inner)


def hooks(agent: HookSettings, path: str, text: str | None) -> list[Hook]:
    """prov's hooks in a file. One that does not mention prov need not even be valid."""
    if not text or "prov" not in text:
        return []
    if agent.script:
        argv = _SCRIPT_ARGV.search(text)
        return [Hook("", shlex.join(json.loads(argv[0])))] if argv else []
    if not any(redirection in text for redirection in _REDIRECTIONS):
        return []
    found = []
    for hook, place in _all_hooks(parse(path, text)):
        command = str(hook.get("command", hook.get("bash")))
        if _PROVS_COMMAND.search(command):
            found.append(Hook(str(place[1]), command, place))
    return found


def without(agent: HookSettings, path: str, text: str | None) -> str | None:
    """The text as it was before prov; None if there was no file."""
    found = hooks(agent, path, text)
    if not found:
        return text
    if agent.script:
        return None
    for hook in reversed(found):
        text = jsontext.remove(text or "", hook.place)
    if text and agent.header and jsontext.load(text) == agent.header:
        for key in agent.header:
            text = jsontext.remove(text or "", (key,))
    return text


def including(agent: HookSettings, path: str, text: str | None, invocation: Invocation, *, recent: bool = False) -> str:
    """The text with prov's hooks in it, once each. With `recent`, also those that only recent releases know."""
    if agent.script:
        if text and not hooks(agent, path, text):
            raise ProvError(f"{path} is not prov's plugin; rename it and try again")
        return _script_text(agent.script, agents.argv(agent, invocation))
    events = [*agent.events, *agent.recent_events] if recent else agent.events
    entries = {event: agents.entry(agent, invocation, event) for event in events}
    if text and _is_current(agent, path, text, entries):
        return text  # not even the order may change: an agent may tie its trust to a hook's position
    text = _renewed(agent, path, text, entries)
    if text is None:
        return _new_file(agent, entries)
    return _completed(agent, path, text, entries)


def _script_text(script: Script, argv: list[str]) -> str:
    with open(script.path, encoding="utf-8") as file:
        return file.read().replace("__PROV_ARGV__", json.dumps(argv))


def _is_current(agent: HookSettings, path: str, text: str, entries: Json) -> bool:
    """Whether prov's hooks in a file are just these. Raises if the file has no list in which one could go."""
    present = parse(path, text).get("hooks", {})
    for event in entries:
        if not isinstance(present.get(event, []), list):
            raise ProvError(f'{path} must hold a list under "hooks", "{event}"; fix it and try again')
    has_all = all(entry in present.get(event, []) for event, entry in entries.items())
    return has_all and len(hooks(agent, path, text)) == len(entries)


def _renewed(agent: HookSettings, path: str, text: str | None, entries: Json) -> str | None:
    """The text with today's `entries` in the places of prov's earlier ones, so that nobody else's hook moves."""
    found = hooks(agent, path, text)
    events = {hook.event for hook in found}
    has_one_each = len(events) == len(found) and events <= entries.keys()
    if not has_one_each or not all(hook.is_whole_item() for hook in found):
        return without(agent, path, text)
    for hook in found:
        text = jsontext.replace(text or "", hook.place, entries[hook.event])
    return text


def _new_file(agent: HookSettings, entries: Json) -> str:
    lists = {event: [entry] for event, entry in entries.items()}
    return json.dumps({**agent.header, "hooks": lists}, indent=2) + "\n"


def _completed(agent: HookSettings, path: str, text: str, entries: Json) -> str:
    """The text with the `entries` that it lacks appended."""
    settings = parse(path, text)
    if not settings:
        for key, value in agent.header.items():
            text = jsontext.append(text, (key,), value)
    present = {hook.event for hook in hooks(agent, path, text)}
    for event, entry in entries.items():
        if event not in present:
            has_list = event in settings.get("hooks", {})
            text = jsontext.append(text, ("hooks", event), entry if has_list else [entry])
    return text


def is_first_form(agent: HookSettings, path: str, text: str) -> bool:
    """Whether prov's hooks in a file are just as its first release wrote them."""
    found = hooks(agent, path, text)
    if not found:
        return False
    if agent.script:
        sign = agent.script.first_release_sign
        return bool(sign) and sign in text
    if sorted(hook.event for hook in found) != sorted(agent.first_events):
        return False
    present = parse(path, text)["hooks"]
    invocation = found[0].invocation
    return all(agents.first_release_entry(agent, invocation, event) in present[event] for event in agent.first_events)

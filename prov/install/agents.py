"""The agents that prov can wire up, and the commands that it puts in their hook files."""

import shlex
from typing import NamedTuple

import parsers
from parsers.hook_settings import HookSettings, Json

_TIMEOUT = 30  # seconds; only a backstop, since the hook has a shorter deadline of its own


def _installable() -> dict[str, HookSettings]:
    found = [agent.settings() for agent in parsers.all_agents().values()]
    return {settings.name: settings for settings in found if settings}


AGENTS = _installable()


class Invocation(NamedTuple):
    """How an agent's hooks call prov."""

    program: list[str]
    adopts: bool  # whether they also record in repositories where prov is not installed yet

    def is_from_path(self) -> bool:
        """Whether they run whichever `prov` is on PATH, as hooks that a team shares do."""
        return self.program == ["prov"]


def argv(agent: HookSettings, invocation: Invocation, event: str = "") -> list[str]:
    words = [*invocation.program, "hook", agent.name]
    if agent.names_event:
        words.append(event)
    if invocation.adopts:
        words.append("--adopt")
    return words


def command(agent: HookSettings, invocation: Invocation, event: str) -> str:
    """A shell command that succeeds even when prov is gone, because a failing hook blocks several agents.

    It then records that something was missed (see `prov.store.gaps`).
    """
    run = _run_quietly(agent, invocation, event)
    if agent.editor_project_variable:  # the editor appends a here-document, which only braces pass on to prov
        mark_absence = _mark_absence(f'git -C "${{{agent.editor_project_variable}:-.}}"')
        return f"{{ {run} || {{ {mark_absence}; echo '{{}}'; }}; }}"
    # The agent may use the person's own shell, such as fish.
    return f"{run} || /bin/sh -c '{_mark_absence('git')}; true'"


def _run_quietly(agent: HookSettings, invocation: Invocation, event: str) -> str:
    return f"{shlex.join(argv(agent, invocation, event))} 2>/dev/null"


def _mark_absence(git: str) -> str:
    """A shell command that does nothing in a repository where prov has no folder."""
    folder = f"$({git} rev-parse --path-format=absolute --git-common-dir 2>/dev/null || echo /dev/null)"
    return f'true 2>/dev/null >"{folder}/prov/gap.absent"'


def entry(agent: HookSettings, invocation: Invocation, event: str) -> Json:
    """prov's item in an event's list of hooks."""
    matcher = agent.events.get(event, "")
    return agent.entry(command(agent, invocation, event), matcher, agent.timeouts.get(event, _TIMEOUT))


def first_release_entry(agent: HookSettings, invocation: Invocation, event: str) -> Json:
    """What prov's first release wrote for an event."""
    first_command = f"{_run_quietly(agent, invocation, event)} || true"
    return agent.entry(first_command, agent.first_events[event], agent.timeouts.get(event, _TIMEOUT))

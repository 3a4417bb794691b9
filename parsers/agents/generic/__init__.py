"""Any other agent, which reports to `prov hook generic` in prov's own format. `docs/agents.md` describes it."""

from __future__ import annotations

from parsers.agents import Agent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from parsers.events import Event, Json


class Generic(Agent):
    NAME = "generic"
    SHELL_VARIABLES = ()  # it stands for agents that prov knows nothing about
    SHOWS_HOOK_ERRORS = True  # someone is wiring up a new agent

    def hook(self, payload: Json, args: Sequence[str]) -> list[Event]:
        from parsers.agents.generic import hooks

        return hooks.events(payload)


AGENT = Generic()

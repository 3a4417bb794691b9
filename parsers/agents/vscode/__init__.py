"""VS Code's own agent, as its source describes it. It has no hook files of its own, but runs those of two others."""

from __future__ import annotations

from parsers.agents import Agent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from parsers.events import Event, Json


class VSCode(Agent):
    NAME = "vscode"
    SHELL_VARIABLES = ()  # none is known that tells its terminals from the person's

    def hook(self, payload: Json, args: Sequence[str]) -> list[Event]:
        from parsers.agents.vscode import hooks

        return hooks.events(payload)

    def reply(self, payload: Json, args: Sequence[str], context: str) -> str:
        from parsers.agents.vscode import hooks

        return hooks.reply(payload, context)


AGENT = VSCode()

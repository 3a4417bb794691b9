"""GitHub Copilot CLI. It runs Claude Code's hook files too, and VS Code runs its own."""

from __future__ import annotations

import os

from parsers.agents import CommitSignature, Packaged

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from parsers.events import Event, Json


class CopilotCli(Packaged):
    NAME = "copilot-cli"
    SHELL_VARIABLES = ("COPILOT_AGENT_SESSION_ID",)
    SESSION_VARIABLE = "COPILOT_AGENT_SESSION_ID"
    RESUME = "copilot --resume={session}"
    SIGNATURE = CommitSignature(
        "copilot",  # a commit does not say which of Copilot's forms wrote it
        product=r"(?:github[ -])?copilot",
        addresses=r"copilot@github\.com",
        accounts=r"copilot|copilot(?:-swe-agent)?\[bot\]",
    )
    TRANSCRIPT_SIGN = rb'"type":\s*"(?:session\.start|user\.message)"'

    def hook(self, payload: Json, args: Sequence[str]) -> list[Event]:
        from parsers.agents.copilot import hooks

        return hooks.events(payload, args)

    def reply(self, payload: Json, args: Sequence[str], context: str) -> str:
        from parsers.agents.copilot import hooks

        return hooks.reply(payload, args, context)

    def sender(self, payload: Json) -> str:
        names_event = "hook_event_name" in payload or "hookEventName" in payload  # its own payloads do not
        return "vscode" if names_event else ""

    def has_own_hooks(self, payload: Json) -> bool:
        from parsers.agents.copilot import hooks

        return hooks.are_installed(payload)

    def resume_folder(self, session: str, likely: Sequence[str]) -> str | None:
        from parsers.agents.copilot import hooks

        return "" if os.path.isfile(os.path.join(hooks.sessions_folder(), session, "events.jsonl")) else None


AGENT = CopilotCli()

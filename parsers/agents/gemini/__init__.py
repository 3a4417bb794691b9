"""Gemini CLI. Its shell turns git's hooks off."""

from __future__ import annotations

from parsers.agents import Agent, Signature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from parsers.events import Event, Json
    from parsers.hook_settings import HookSettings


class GeminiCli(Agent):
    NAME = "gemini-cli"
    SHELL_VARIABLES = ("GEMINI_CLI",)
    RESUME = "gemini --resume {session}"
    SIGNATURE = Signature(
        NAME,
        product=r"(?:google )?gemini",
        addresses=r"gemini(?:-cli)?@google\.com",
        accounts=r"gemini-cli(?:\[bot\])?",
    )
    TRANSCRIPT_SIGN = rb'"projectHash":|\A\s*\{\s*"sessionId":[^\n]*\n\s*"'

    def hook(self, payload: Json, args: Sequence[str]) -> list[Event]:
        from parsers.agents.gemini import hooks

        return hooks.events(payload)

    def reply(self, payload: Json, args: Sequence[str], context: str) -> str:
        from parsers.agents.gemini import hooks

        return hooks.reply(payload, context)

    def settings(self) -> HookSettings:
        from parsers.agents.gemini.settings import SETTINGS

        return SETTINGS

    def unguarded_command(self, payload: Json) -> tuple[str, str]:
        from parsers.agents.gemini import hooks

        return hooks.pending_command(payload)

    def refuse(self, reason: str) -> str:
        from parsers.agents.gemini import hooks

        return hooks.refuse(reason)

    def transcripts(self, roots: Sequence[str], since: float = 0) -> Iterator[str]:
        from parsers.agents.gemini import transcripts

        return transcripts.find(roots, since)

    def read(self, transcript: str, cursor: Json) -> Iterator[Event]:
        from parsers.agents.gemini import transcripts

        return transcripts.read(transcript, cursor)

    def is_document(self, head: bytes) -> bool:
        from parsers.agents.gemini import transcripts

        return transcripts.is_older_chat(head)


AGENT = GeminiCli()

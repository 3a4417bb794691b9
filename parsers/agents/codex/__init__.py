"""OpenAI Codex."""

from __future__ import annotations

from parsers.agents import Agent, Signature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from parsers.events import Event, Json
    from parsers.hook_settings import HookSettings


class Codex(Agent):
    NAME = "codex"
    SHELL_VARIABLES = ("CODEX_THREAD_ID",)
    SESSION_VARIABLE = "CODEX_SESSION_ID"
    RESUME = "codex resume {session}"
    SIGNATURE = Signature(
        NAME,
        product=r"(?:openai[ -])?codex|gpt-[\d.]+[ -]codex",
        addresses=r"(?:codex|noreply)@openai\.com",
        accounts=r"codex|(?:openai-codex|chatgpt-codex-connector)\[bot\]",
    )
    TRANSCRIPT_SIGN = rb'"type":\s*"(?:session_meta|turn_context|event_msg|response_item)"'

    def hook(self, payload: Json, args: Sequence[str]) -> list[Event]:
        from parsers.agents.codex import hooks

        return hooks.events(payload)

    def reply(self, payload: Json, args: Sequence[str], context: str) -> str:
        from parsers.agents.codex import hooks

        return hooks.reply(payload, context)

    def settings(self) -> HookSettings:
        from parsers.agents.codex.settings import SETTINGS

        return SETTINGS

    def transcripts(self, roots: Sequence[str], since: float = 0) -> Iterator[str]:
        from parsers.agents.codex import transcripts

        return transcripts.find(roots, since)

    def read(self, transcript: str, cursor: Json) -> Iterator[Event]:
        from parsers.agents.codex import transcripts

        return transcripts.read(transcript, cursor)


AGENT = Codex()

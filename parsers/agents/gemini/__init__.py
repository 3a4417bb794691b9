"""Gemini CLI. Its shell turns git's hooks off."""

from __future__ import annotations

import os

from parsers.agents import CommitSignature, Packaged

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from parsers.events import Json

_ID_IN_NAME = 8  # characters of a session's id, with which its chat's name ends


class GeminiCli(Packaged):
    NAME = "gemini-cli"
    SHELL_VARIABLES = ("GEMINI_CLI",)
    RESUME = "gemini --resume {session}"
    SIGNATURE = CommitSignature(
        NAME,
        product=r"(?:google )?gemini",
        addresses=r"gemini(?:-cli)?@google\.com",
        accounts=r"gemini-cli(?:\[bot\])?",
    )
    TRANSCRIPT_SIGN = rb'"projectHash":|\A\s*\{\s*"sessionId":[^\n]*\n\s*"'

    def unguarded_command(self, payload: Json) -> tuple[str, str]:
        from parsers.agents.gemini import hooks

        return hooks.pending_command(payload)

    def refuse(self, reason: str) -> str:
        from parsers.agents.gemini import hooks

        return hooks.refuse(reason)

    def is_named_for(self, transcript: str, session: str) -> bool:
        stem, _ = os.path.splitext(transcript)
        return session in transcript or stem.endswith("-" + session[:_ID_IN_NAME])

    def is_document(self, head: bytes) -> bool:
        from parsers.agents.gemini import transcripts

        return transcripts.is_older_chat(head)

    def resume_folder(self, session: str, likely: Sequence[str]) -> str | None:
        """It looks only among the chats that were started in the very same folder."""
        from parsers.agents.gemini import transcripts

        return transcripts.folder_of_chat(f"session-*-{session[:_ID_IN_NAME]}", likely)


AGENT = GeminiCli()

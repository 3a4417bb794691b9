"""Claude Code. Cursor, Copilot CLI and VS Code run its hook files too, each with payloads of its own."""

from __future__ import annotations

import os

from parsers.agents import CommitSignature, Packaged

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from parsers.events import Json


class ClaudeCode(Packaged):
    NAME = "claude-code"
    SHELL_VARIABLES = ("CLAUDECODE",)
    SESSION_VARIABLE = "CLAUDE_CODE_SESSION_ID"
    RESUME = "claude --resume {session}"
    SIGNATURE = CommitSignature(
        NAME,
        product=r"(?:anthropic )?claude",
        addresses=r"(?:noreply|claude|claude-code)@anthropic\.com",
        accounts=r"claude|(?:claude|anthropic-claude|claude-code-action)\[bot\]",
        is_given_name=True,
    )
    TRANSCRIPT_SIGN = rb'"parentUuid":|"type":\s*"(?:user|assistant|summary|file-history-snapshot|queue-operation)"'
    PLUGIN_DATA_VARIABLE = "CLAUDE_PLUGIN_DATA"

    def reply(self, payload: Json, args: Sequence[str], context: str) -> str:
        if not payload and "CURSOR_VERSION" in os.environ:  # Cursor has sent something that could not be read
            return "{}"
        return context if payload.get("hook_event_name") == "SessionStart" else ""

    def project_folders(self, payload: Json) -> list[object]:
        return [payload.get("cwd"), os.environ.get("CURSOR_PROJECT_DIR")]  # an unreadable payload may be Cursor's

    def sender(self, payload: Json) -> str:
        if "cursor_version" in payload:
            return "cursor"
        if "timestamp" not in payload or "prompt_id" in payload:
            return ""
        from parsers.agents.claude import look_alikes

        return look_alikes.sender(payload)

    def transcripts(self, roots: Sequence[str], since: float = 0) -> Iterator[str]:
        from parsers.agents.claude import files

        return files.find(roots, since)

    def is_subagents(self, transcript: str) -> bool:
        from parsers.agents.claude import files

        return files.is_subagents(transcript)

    def resume_folder(self, session: str, likely: Sequence[str]) -> str | None:
        from parsers.agents.claude import resume

        return resume.folder(session, likely)


AGENT = ClaudeCode()

"""OpenAI Codex."""

from __future__ import annotations

from parsers.agents import CommitSignature, Packaged

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence


class Codex(Packaged):
    NAME = "codex"
    SHELL_VARIABLES = ("CODEX_THREAD_ID",)
    SESSION_VARIABLE = "CODEX_SESSION_ID"
    RESUME = "codex resume {session}"
    SIGNATURE = CommitSignature(
        NAME,
        product=r"(?:openai[ -])?codex|gpt-[\d.]+[ -]codex",
        addresses=r"(?:codex|noreply)@openai\.com",
        accounts=r"codex|(?:openai-codex|chatgpt-codex-connector)\[bot\]",
    )
    TRANSCRIPT_SIGN = rb'"type":\s*"(?:session_meta|turn_context|event_msg|response_item)"'

    def resume_folder(self, session: str, likely: Sequence[str]) -> str | None:
        from parsers.log_files import home, logs

        # It refuses a thread in `archived_sessions`.
        return "" if logs(home("CODEX_HOME", "~/.codex"), f"sessions/*/*/*/rollout-*-{session}") else None


AGENT = Codex()

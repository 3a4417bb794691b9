"""OpenAI Codex."""

from parsers.agents import CommitSignature, Packaged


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


AGENT = Codex()

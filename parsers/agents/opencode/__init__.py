"""OpenCode. It has no hook commands, so prov installs `plugin.js` in it."""

from __future__ import annotations

from parsers.agents import Agent, Signature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from parsers.events import Event, Json
    from parsers.hook_settings import HookSettings


class OpenCode(Agent):
    NAME = "opencode"
    SHELL_VARIABLES = ("OPENCODE",)
    RESUME = "opencode --session {session}"
    SIGNATURE = Signature(
        NAME,
        product=r"opencode",
        addresses=r"noreply@opencode\.ai",
        accounts=r"opencode(?:-agent)?\[bot\]",
    )
    # Its database, or what `opencode export` prints.
    TRANSCRIPT_SIGN = rb'\ASQLite format 3|\A[^{]{0,200}\{\s*"(?:info":\s*\{|messages":\s*\[\s*\{\s*"(?:info|parts)":)'

    def hook(self, payload: Json, args: Sequence[str]) -> list[Event]:
        from parsers.agents.opencode import hooks

        return hooks.events(payload)

    def reply(self, payload: Json, args: Sequence[str], context: str) -> str:
        return context

    def settings(self) -> HookSettings:
        from parsers.agents.opencode.settings import SETTINGS

        return SETTINGS

    def transcripts(self, roots: Sequence[str], since: float = 0) -> Iterator[str]:
        from parsers.agents.opencode import transcripts

        return transcripts.find(roots, since)

    def read(self, transcript: str, cursor: Json) -> Iterator[Event]:
        from parsers.agents.opencode import transcripts

        return transcripts.read(transcript, cursor)

    def transcripts_in(self, database: str) -> list[str]:
        from parsers.agents.opencode import sessions

        return list(sessions.in_database(database))

    def is_document(self, head: bytes) -> bool:
        return True  # an export

    def last_change(self, transcript: str) -> float:
        from parsers.agents.opencode import sessions

        return super().last_change(transcript) or sessions.last_change(transcript)


AGENT = OpenCode()

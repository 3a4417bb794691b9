"""OpenCode. It has no hook commands, so prov installs `plugin.js` in it."""

from __future__ import annotations

import os

from parsers.agents import CommitSignature, Packaged

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from parsers.events import Json


class OpenCode(Packaged):
    NAME = "opencode"
    SHELL_VARIABLES = ("OPENCODE",)
    RESUME = "opencode --session {session}"
    SIGNATURE = CommitSignature(
        NAME,
        product=r"opencode",
        addresses=r"noreply@opencode\.ai",
        accounts=r"opencode(?:-agent)?\[bot\]",
    )
    # Its database, or what `opencode export` prints.
    TRANSCRIPT_SIGN = rb'\ASQLite format 3|\A[^{]{0,200}\{\s*"(?:info":\s*\{|messages":\s*\[\s*\{\s*"(?:info|parts)":)'

    def reply(self, payload: Json, args: Sequence[str], context: str) -> str:
        return context

    def transcripts_in(self, database: str) -> list[str]:
        from parsers.agents.opencode import sessions

        return list(sessions.in_database(database))

    def is_document(self, head: bytes) -> bool:
        return True  # an export

    def last_change(self, transcript: str) -> float:
        from parsers.agents.opencode import sessions

        return super().last_change(transcript) or sessions.last_change(transcript)

    def resume_folder(self, session: str, likely: Sequence[str]) -> str | None:
        from parsers.agents.opencode import hooks, sessions

        folder = sessions.folder_of(hooks.current_database(), session)
        return folder if os.path.isdir(folder) else None


AGENT = OpenCode()

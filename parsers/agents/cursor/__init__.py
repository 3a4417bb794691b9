"""Cursor, as its documentation and its users' captures describe it. It runs Claude Code's hook files too."""

from __future__ import annotations

import os

from parsers.agents import CommitSignature, Packaged

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from parsers.events import Json


class Cursor(Packaged):
    NAME = "cursor"
    SHELL_VARIABLES = ("CURSOR_AGENT",)
    RESUME = "cursor-agent --resume {session}"
    SIGNATURE = CommitSignature(
        NAME,
        product=r"cursor",
        addresses=r"(?:cursoragent|noreply)@cursor\.com",
        accounts=r"cursoragent|cursor\[bot\]",
    )
    TRANSCRIPT_SIGN = rb'(?m)^[\s\[]{0,40}\{\s*(?:"role":\s*"\w+",\s*"message":|"message":.*,\s*"role":\s*"\w+"\}\s*$)'

    def project_folders(self, payload: Json) -> list[object]:
        from parsers.agents.cursor import hooks

        return hooks.project_folders(payload)

    def has_own_hooks(self, payload: Json) -> bool:
        from parsers.agents.cursor import hooks

        return hooks.are_installed(payload)

    def transcripts(self, roots: Sequence[str], since: float = 0) -> Iterator[str]:
        from parsers.agents.cursor import files

        return files.find(roots, since)

    def resume_folder(self, session: str, likely: Sequence[str]) -> str | None:
        """Its command line keeps chats of its own, by folder. The editor's are not among them."""
        from hashlib import md5

        for folder in likely:
            project = md5(os.fsencode(folder), usedforsecurity=False).hexdigest()
            if os.path.isfile(os.path.expanduser(f"~/.cursor/chats/{project}/{session}/store.db")):
                return folder
        return None


AGENT = Cursor()

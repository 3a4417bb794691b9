"""What a backfill tells its caller: its progress on the way, and a report at the end."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

Progress = Callable[[str, int, int], None]  # the step, how much of it is done, and of how much


@dataclass
class Report:
    transcripts: int = 0
    edits: int = 0
    lines: int = 0
    removed: int = 0  # deleted lines
    commits: list[str] = field(default_factory=list)  # those that gained lines of either kind
    reasons: list[str] = field(default_factory=list)  # those whose notes only gained quotes or tokens
    unsent: int = 0  # notes that gained either, and that the remote has: what they gained waits for `prov push`
    other_authors: int = 0  # commits that may match, and were left alone
    warnings: list[str] = field(default_factory=list)
    unread: dict[str, str] = field(default_factory=dict)  # the cause, by path; they are not among the `transcripts`

    def skip(self, path: str, cause: str) -> None:
        """Count a transcript as unread, once."""
        if path not in self.unread:
            self.unread[path] = cause
            self.transcripts -= 1
            self.warnings.append(f"could not read {path}: {cause}")

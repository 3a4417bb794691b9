"""Keeps only the changed stretch of a large file. A log may grow during every command, and be traced for each."""

from __future__ import annotations

from prov.git.working_tree import is_text
from prov.store.changes import PackedChange

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_LARGE = 256 << 10  # bytes; few files that people write are larger, and many logs and build products are
_LARGE_LOG = 16 << 10
_CONTEXT = 50  # lines kept on each side of a change to such a file, by which it is found again


def pack(path: str, before: bytes, after: bytes, credited: Sequence[int] | None, *, named: bool) -> PackedChange:
    """A command's change to a file: whole, or an excerpt if the file is large.

    A file that only grows, and is not `named` by the command, is taken for a log at a smaller size.
    """
    is_log = not named and after.startswith(before)
    is_large = min(len(before), len(after)) >= (_LARGE_LOG if is_log else _LARGE)
    if not (is_large and is_text(before) and is_text(after)):
        return PackedChange(path, before, after, credited)
    old = before.replace(b"\r\n", b"\n").split(b"\n")
    new = after.replace(b"\r\n", b"\n").split(b"\n")
    same_at_start = _equal_lines(old, new)
    same_at_end = _equal_lines(old[same_at_start:][::-1], new[same_at_start:][::-1])
    cut_at_start = max(same_at_start - _CONTEXT, 0)
    cut_at_end = max(same_at_end - _CONTEXT, 0)
    if not cut_at_start and not cut_at_end:
        return PackedChange(path, before, after, credited)

    def excerpt(lines: list[bytes]) -> bytes:
        text = b"\n".join(lines[cut_at_start : len(lines) - cut_at_end])
        return text + b"\n" if cut_at_end else text

    if credited is not None:
        last = len(new) - cut_at_end
        credited = [number - cut_at_start for number in credited if cut_at_start < number <= last]
    return PackedChange(path, excerpt(old), excerpt(new), credited, excerpt=True)


def _equal_lines(old: list[bytes], new: list[bytes]) -> int:
    """How many lines are equal from the start."""
    for count, (one, other) in enumerate(zip(old, new, strict=False)):
        if one != other:
            return count
    return min(len(old), len(new))

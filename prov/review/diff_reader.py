"""Reads a unified diff as people hand it over: coloured, mailed, with CRLF endings, or as several commits."""

from __future__ import annotations

import io
import os
import re
from contextlib import suppress
from typing import NamedTuple

from unidiff.errors import UnidiffParseError
from unidiff.patch import Hunk, PatchedFile, PatchSet

from prov.errors import ProvError
from prov.git.output import unquote

LIMIT = 64 << 20  # bytes
_FILE_BREAK = "next file"  # stands in for git's headers
_GIT_HEADER = r"(?m)^(?:diff --git|new file mode|deleted file mode|GIT binary|Binary files) .*"
_COMMIT_HEADER = r"(?m)^(?:commit|From) ([0-9a-f]{7,64})\b.*\n"
_GIT_PREFIX = "[abciow12]/"  # `a/` and `b/`, or those of `diff.mnemonicPrefix`


class FilePatch(NamedTuple):
    paths: list[str]  # what its name may mean, likeliest first
    commit: str  # the one that the patch says it is, if any
    blob: str  # the start of the new side's id, if given
    hunks: list[Hunk]


def read(data: bytes, folder: str) -> list[FilePatch]:
    """Names may be relative to the repository's root or to `folder`. Raises ProvError if this is no usable diff."""
    text = _plain_text(data)
    # The library misreads names in git's own headers, and `+++` repeats them.
    text, headers = re.subn(_GIT_HEADER, _FILE_BREAK, text)
    first, *rest = re.split(_COMMIT_HEADER, text)
    patches = [("", _parse(first))]
    patches += [(commit, _parse(part)) for commit, part in zip(rest[::2], rest[1::2], strict=True)]
    files = [_file_patch(file, commit, folder) for commit, patch in patches for file in patch]
    if text.strip() and not (files or headers or rest):
        raise ProvError("the input is not a unified diff; try `git diff | prov annotate`")
    return files


def _plain_text(data: bytes) -> str:
    """With LF endings, and no colours."""
    if len(data) > LIMIT:
        raise ProvError(f"the diff is over {LIMIT >> 20} MB, the most that prov reads; give it fewer files")
    if b"\0" in data[:100]:
        raise ProvError("the input is binary or UTF-16; pipe the diff straight in, or save it as UTF-8")
    line_ending = r"\r+\n" if b"\n" in data else r"\r"
    text = re.sub(line_ending, "\n", os.fsdecode(data).removeprefix("\ufeff"))
    is_coloured = re.search(r"(?m)^\x1b\[[\d;]*m(?:@@|diff) ", text)
    if is_coloured:
        text = re.sub(r"\x1b\[[\d;]*m", "", text)
    if re.search(r"(?m)^@@@+ -", text):
        raise ProvError("this is a merge's combined diff; make it with --first-parent, or run `prov show COMMIT`")
    return text


def _parse(text: str) -> PatchSet:
    try:
        return PatchSet(io.StringIO(text))
    except UnidiffParseError as error:
        raise _damaged(str(error).strip()[:80]) from None


def _damaged(reason: str) -> ProvError:
    return ProvError(f"the diff is damaged ({reason}); make it again with `git diff`")


def _file_patch(file: PatchedFile, commit: str, folder: str) -> FilePatch:
    own_header = str(file.patch_info).rpartition(_FILE_BREAK)[2]
    blob = re.search(r"(?m)^index [0-9a-f]+\.\.([0-9a-f]+)", own_header)
    return FilePatch(_paths(_name(file), folder), commit, blob[1] if blob else "", list(file))


def _name(file: PatchedFile) -> str:
    quoted = file.source_file if file.target_file == "/dev/null" else file.target_file
    with suppress(UnicodeError):
        name = unquote(os.fsencode(quoted).rstrip())
        if "\0" not in name:
            return name
    raise _damaged("no file can have such a name")


def _paths(name: str, folder: str) -> list[str]:
    """The paths in the repository that a name may mean, with and without its first part, likeliest first."""
    without_prefix = name.partition("/")[2] or name
    names = [without_prefix, name] if re.match(_GIT_PREFIX, name) else [name, without_prefix]
    paths = [os.path.normpath(os.path.join(base, each)) for base in (".", folder) for each in names]
    inside = [path for path in dict.fromkeys(paths) if path.split("/")[0] not in ("", "..", ".git", ".")]
    if not inside:
        raise ProvError(f"the diff names {name}, outside the repository; make it with `git diff`")
    return inside

"""Runs git, so that neither the caller's environment nor the user's settings change what prov reads."""

from __future__ import annotations

import os
import select
import time

from prov import platform
from prov.errors import ProvError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping, Sequence

# What git exports to its hooks. Inherited, these would point every command at the hook's own repository and index.
_LOCAL = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_DIFF_OPTS")
_FIXED = {"GIT_OPTIONAL_LOCKS": "0", "GIT_LITERAL_PATHSPECS": "1", "LC_ALL": "C", "GIT_FLUSH": "0"}
# Keeps a partial clone from fetching. Older gits know only the second.
OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
# They get a process group of their own: killed with prov, they would leave locks.
_LOCKING = ("config", "fast-import", "update-ref")

# The commands that print history, and git's defaults for the settings that change how. Git hands `-c` on to hooks and
# remotes, and `git config` reports it, so no other command gets these.
_PRINTING = ("blame", "diff", "diff-files", "diff-index", "diff-tree", "log", "reflog", "rev-list", "show")
_PLAIN_OUTPUT = (
    "i18n.logOutputEncoding=UTF-8",  # unset, it follows i18n.commitEncoding
    "color.ui=never",
    "color.diff=never",
    "diff.mnemonicPrefix=false",
    "diff.noprefix=false",
    "diff.relative=false",
    "diff.suppressBlankEmpty=false",
    "log.follow=false",
    "log.showRoot=true",
    "log.showSignature=false",
)


class GitError(ProvError):
    def __init__(self, message: str, status: int = -1, stderr: str = "") -> None:
        super().__init__(message)
        self.status, self.stderr = status, stderr


def _environment(extra: Mapping[str, str] | None) -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _LOCAL} | _FIXED | dict(extra or {})


def _command_line(folder: str, name: str, args: Sequence[str]) -> list[str]:
    argv = ["git", "-C", folder]
    if name in _PRINTING:
        for setting in _PLAIN_OUTPUT:
            argv += ["-c", setting]
    return [*argv, *args]


def stream(
    folder: str,
    *args: str,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    ok: Sequence[int] = (0,),
    timeout: float | None = None,
) -> Iterator[bytes]:
    """Git's output, as it comes. Git is killed if the reader stops early or `timeout` seconds pass."""
    (child_in, feed), (out, child_out), (err, child_err) = os.pipe(), os.pipe(), os.pipe()
    waiting, pid, errors, unsent = {feed, out, err}, 0, b"", memoryview(stdin)
    name = next(arg for arg in args if not arg.startswith("-") and "=" not in arg)
    try:
        try:
            argv = _command_line(folder, name, args)
            pid = platform.spawn(argv, _environment(env), (child_in, child_out, child_err), own_group=name in _LOCKING)
        except FileNotFoundError:
            raise GitError("git is not on PATH; install it and try again") from None
        finally:
            for fd in (child_in, child_out, child_err):
                os.close(fd)
        os.set_blocking(feed, False)
        poll = select.poll()
        for fd in waiting:
            poll.register(fd, select.POLLOUT if fd == feed else select.POLLIN)
        end = None if timeout is None else time.monotonic() + timeout
        while waiting:
            ready = poll.poll(None if end is None else max(0, end - time.monotonic()) * 1000)
            if not ready:
                raise GitError(f"git {name} took more than {timeout:g} s")
            for fd, _ in ready:
                if fd == feed:
                    try:
                        unsent = unsent[os.write(feed, unsent[:65536]) :]
                    except BrokenPipeError:
                        unsent = unsent[:0]
                    more = bool(unsent)
                else:
                    more = bool(chunk := os.read(fd, 65536))
                    if fd == err:
                        errors = errors[-65536:] + chunk
                    elif chunk:
                        yield chunk
                if not more:
                    poll.unregister(fd)
                    waiting.remove(fd)
                    os.close(fd)
        status = platform.wait(pid)
        pid = 0
        if status not in ok:
            said = errors.decode(errors="replace").strip()
            lines = [line for line in said.split("\n") if line.startswith(("fatal:", "error:"))] or said.split("\n")
            raise GitError(f"git {name} failed: {lines[0].removeprefix('fatal: ')}", status, said)
    finally:
        for fd in waiting:
            os.close(fd)
        if pid:
            platform.stop(pid)  # on which git removes its locks


def split(chunks: Iterator[bytes], separator: bytes = b"\n") -> Iterator[bytes]:
    """The records in a stream, without holding all of it."""
    held: list[bytes] = []
    for chunk in chunks:
        *whole, rest = chunk.split(separator)
        if whole:
            whole[0] = b"".join([*held, whole[0]])
            held.clear()
            yield from whole
        held.append(rest)
    if last := b"".join(held):
        yield last


def detach(argv: Sequence[str], env: Mapping[str, str] | None = None) -> None:
    """Start a process that outlives this one, without the variables that git gives to its hooks."""
    platform.detach(argv, _environment(env))

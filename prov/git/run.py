"""Runs git, so that neither the caller's environment nor the user's settings change what prov reads.

Agents' hooks load this module, so it works with pipes directly: importing `subprocess` would double their time.
"""

from __future__ import annotations

import os
import select
import time

from prov import encoding, platform
from prov.errors import ProvError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Mapping, Sequence

# What git exports to its hooks. Inherited, these would point every command at the hook's own repository and index.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_DIFF_OPTS")
_FIXED_VARIABLES = {"GIT_OPTIONAL_LOCKS": "0", "GIT_LITERAL_PATHSPECS": "1", "LC_ALL": "C", "GIT_FLUSH": "0"}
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

_CHUNK = 65536  # bytes; what a pipe holds on Linux


class GitError(ProvError):
    """Git failed. `stderr` is all that it said, and `status` is -1 if it never exited."""

    def __init__(self, message: str, status: int = -1, stderr: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.stderr = stderr


def stream(
    folder: str,
    *args: str,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    ok: Sequence[int] = (0,),
    timeout: float | None = None,
) -> Iterator[bytes]:
    """Git's output, as it comes. Git is killed if the reader stops early or `timeout` seconds pass.

    Raises GitError at the end if the exit status is not in `ok`.
    """
    process = _Process(_subcommand(args), stdin)
    try:
        process.start(folder, args, env)
        yield from process.output(timeout)
        process.wait(ok)
    finally:
        process.close()


class _Process:
    """One run of git. Its three pipes are served together, since git stalls once any of them is full."""

    def __init__(self, subcommand: str, stdin: bytes) -> None:
        self._subcommand = subcommand
        self._unsent = memoryview(stdin)
        self._errors = b""
        self._pid = 0
        self._open_pipes: set[int] = set()
        self._poll = select.poll()

    def start(self, folder: str, args: Sequence[str], env: Mapping[str, str] | None) -> None:
        child_stdin, self._stdin = os.pipe()
        self._stdout, child_stdout = os.pipe()
        self._stderr, child_stderr = os.pipe()
        self._open_pipes = {self._stdin, self._stdout, self._stderr}
        child_ends = (child_stdin, child_stdout, child_stderr)
        argv = _command_line(folder, self._subcommand, args)
        try:
            self._pid = platform.spawn(argv, _environment(env), child_ends, own_group=self._subcommand in _LOCKING)
        except FileNotFoundError:
            raise GitError("git is not on PATH; install it and try again") from None
        finally:
            for pipe in child_ends:
                os.close(pipe)
        os.set_blocking(self._stdin, False)
        self._poll.register(self._stdin, select.POLLOUT)
        self._poll.register(self._stdout, select.POLLIN)
        self._poll.register(self._stderr, select.POLLIN)

    def output(self, timeout: float | None) -> Iterator[bytes]:
        started = time.monotonic()
        while self._open_pipes:
            milliseconds = None
            if timeout is not None:
                milliseconds = max(0, started + timeout - time.monotonic()) * 1000
            ready = self._poll.poll(milliseconds)
            if not ready:
                raise GitError(f"git {self._subcommand} took more than {timeout:g} s")
            for pipe, _ in ready:
                if pipe == self._stdin:
                    self._send()
                elif pipe == self._stderr:
                    self._errors = self._errors[-_CHUNK:] + self._receive(pipe)
                elif chunk := self._receive(pipe):
                    yield chunk

    def _send(self) -> None:
        try:
            written = os.write(self._stdin, self._unsent[:_CHUNK])
        except BrokenPipeError:
            written = len(self._unsent)  # git wants no more
        self._unsent = self._unsent[written:]
        if not self._unsent:
            self._close_pipe(self._stdin)

    def _receive(self, pipe: int) -> bytes:
        chunk = os.read(pipe, _CHUNK)
        if not chunk:
            self._close_pipe(pipe)
        return chunk

    def _close_pipe(self, pipe: int) -> None:
        self._poll.unregister(pipe)
        self._open_pipes.remove(pipe)
        os.close(pipe)

    def wait(self, ok: Sequence[int]) -> None:
        status = platform.wait(self._pid)
        self._pid = 0
        if status not in ok:
            stderr = encoding.decode(self._errors).strip()
            raise GitError(f"git {self._subcommand} failed: {_cause(stderr)}", status, stderr)

    def close(self) -> None:
        for pipe in self._open_pipes:
            os.close(pipe)
        if self._pid:
            platform.stop(self._pid)  # on which git removes its locks


def _subcommand(args: Sequence[str]) -> str:
    """The first word that is neither an option nor the setting after a `-c`."""
    return next(arg for arg in args if not arg.startswith("-") and "=" not in arg)


def _command_line(folder: str, subcommand: str, args: Sequence[str]) -> list[str]:
    argv = ["git", "-C", folder]
    if subcommand in _PRINTING:
        for setting in _PLAIN_OUTPUT:
            argv += ["-c", setting]
    return [*argv, *args]


def _environment(extra: Mapping[str, str] | None) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name not in _HOOK_VARIABLES}
    return inherited | _FIXED_VARIABLES | dict(extra or {})


def _cause(stderr: str) -> str:
    """The line that says why git failed. Warnings and hints may come before it."""
    lines = stderr.split("\n")
    for line in lines:
        if line.startswith(("fatal:", "error:")):
            return line.removeprefix("fatal: ")
    return lines[0]


def as_lines(items: Iterable[str]) -> bytes:
    """What a command's `--stdin` reads: one item on each line."""
    return "".join(item + "\n" for item in items).encode()


def split(chunks: Iterator[bytes], separator: bytes = b"\n") -> Iterator[bytes]:
    """The records in a stream, without holding all of it."""
    unfinished: list[bytes] = []
    for chunk in chunks:
        *records, rest = chunk.split(separator)
        if records:
            records[0] = b"".join([*unfinished, records[0]])
            unfinished.clear()
            yield from records
        unfinished.append(rest)
    last = b"".join(unfinished)
    if last:
        yield last


def detach(argv: Sequence[str], env: Mapping[str, str] | None = None) -> None:
    """Start a process that outlives this one, without the variables that git gives to its hooks."""
    platform.detach(argv, _environment(env))

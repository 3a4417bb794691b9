"""Starts processes. It avoids `subprocess`, whose import would double the time of a hook.

It also avoids the `setsid` option of `os.posix_spawn`, which Pythons built against an old C library lack.
"""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

_SIGPIPE = 13  # `signal` is a slow import
_SIGTERM = 15


def spawn(argv: Sequence[str], env: Mapping[str, str], streams: Sequence[int], own_group: bool = False) -> int:
    """Start a program from PATH with `streams` as its input, output and errors, and return its process id.

    In a process group of its own, it is spared when this process's group is killed.
    """
    actions = [(os.POSIX_SPAWN_DUP2, stream, number) for number, stream in enumerate(streams)]
    signals = (_SIGPIPE, _SIGTERM)
    if own_group:
        return os.posix_spawnp(argv[0], list(argv), env, file_actions=actions, setsigdef=signals, setpgroup=0)
    return os.posix_spawnp(argv[0], list(argv), env, file_actions=actions, setsigdef=signals)


def wait(pid: int) -> int:
    """The exit status of a process that `spawn` started."""
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def stop(pid: int) -> None:
    """End a process that `spawn` started, letting it tidy up."""
    os.kill(pid, _SIGTERM)
    wait(pid)


def detach(argv: Sequence[str], env: Mapping[str, str]) -> None:
    """Start a program that outlives this process and its group, and holds none of its pipes.

    A shell leads the new group and exits. The program is then nobody's child and leads no group, so it may call
    `os.setsid` to give up the terminal too.
    """
    nowhere = os.open(os.devnull, os.O_RDWR)
    try:
        spawn(["/bin/sh", "-c", '"$@" &', "sh", *argv], env, [nowhere] * 3, own_group=True)
    finally:
        os.close(nowhere)

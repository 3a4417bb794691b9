"""Starts and times programs for the benchmark: a JSON request a line in, [status, seconds, CPU seconds, MB] out.

Linux counts a parent's memory in its child's peak, so this is a small process of its own. It adopts whatever the
programs leave running, and a request without a program waits for that.
"""

import ctypes
import json
import os
import signal
import sys
import time

PR_SET_CHILD_SUBREAPER = 36


def launch(argv, cwd, env, streams, patience):
    os.chdir(cwd)
    os.environ["PATH"] = env["PATH"]
    modes = (os.O_RDONLY, *[os.O_WRONLY | os.O_CREAT | os.O_TRUNC] * 2)
    actions = [(os.POSIX_SPAWN_OPEN, fd, streams[fd], modes[fd], 0o600) for fd in range(3)]
    start = time.perf_counter()
    pid = os.posix_spawnp(argv[0], argv, env, file_actions=actions, setsid=True, setsigdef=[signal.SIGPIPE])
    signal.signal(signal.SIGALRM, lambda *_: os.killpg(pid, signal.SIGKILL))
    signal.alarm(patience)
    _, status, used = os.wait4(pid, 0)
    signal.alarm(0)
    return os.waitstatus_to_exitcode(status), time.perf_counter() - start, [used]


def drain():
    start, used = time.perf_counter(), []
    try:
        while True:
            used.append(os.wait4(-1, 0)[2])
    except ChildProcessError:
        return 0, time.perf_counter() - start, used


if __name__ == "__main__":
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    for line in sys.stdin:
        status, seconds, used = launch(**request) if (request := json.loads(line)) else drain()
        cpu, peak = sum(u.ru_utime + u.ru_stime for u in used), max((u.ru_maxrss for u in used), default=0)
        print(json.dumps([status, seconds, cpu, peak / 1024]), flush=True)

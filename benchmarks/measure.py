"""What a piece of work cost, and the running of programs to find out."""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float = 0
    mb: float = 0  # the peak of the largest process
    cut: bool = False  # it was stopped, so the time is a lower bound

    def __add__(self, other):
        return Cost(self.seconds + other.seconds, max(self.mb, other.mb), self.cut or other.cut)


class Failed(Exception):
    pass


def median(costs):
    return Cost(statistics.median(c.seconds for c in costs), max(c.mb for c in costs), any(c.cut for c in costs))


def rounds(most, seconds):
    """Counts up to `most`, but stops once the rounds have taken `seconds`."""
    end = time.monotonic() + seconds
    for number in range(most):
        yield number
        if time.monotonic() > end:
            return


def repeat(action, most=9, seconds=0.5):
    return median([action() for _ in rounds(most, seconds)])


class Launcher:
    cpu = False  # report CPU time in place of the time that passed

    def __init__(self, folder):
        self.streams = [folder / name for name in ("stdin", "stdout", "stderr")]
        argv = [sys.executable, "-I", "-S", Path(__file__).with_name("launcher.py")]
        self.process = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env={})

    def _ask(self, **request):
        print(json.dumps(request, default=str), file=self.process.stdin, flush=True)
        status, seconds, cpu, mb = json.loads(self.process.stdout.readline())
        return status, Cost(cpu if self.cpu else seconds, mb, status == -9)

    def run(self, argv, cwd, env, patience, stdin=b"", ok=(0,)):
        self.streams[0].write_bytes(stdin)
        self.streams[1].unlink(missing_ok=True)  # emptying a long answer would count against the next program
        status, cost = self._ask(argv=argv, cwd=cwd, env=env, streams=self.streams, patience=patience)
        if status not in ok and not cost.cut:
            raise Failed(f"{' '.join(map(str, argv))} exited {status}: {self.streams[2].read_text()[-300:]}")
        return cost

    def output(self):
        return self.streams[1].read_text(errors="replace")

    def drain(self):
        """Wait for the processes that were left running."""
        return self._ask()[1]

    def close(self):
        self.process.communicate()


def peak(pid):
    """A running process's peak memory in MB."""
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024

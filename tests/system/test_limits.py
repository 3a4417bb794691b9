"""Huge inputs, with no process allowed more than 300 MB. PROV_TEST_FILES sets how many files one command changes."""

import os
import shlex
import sys

import pytest
from faults import UNKNOWN, errors, quiet, rows, said
from world import Agent

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")]
FILES = int(os.environ.get("PROV_TEST_FILES", "5100"))
CAP = "ulimit -d 307200; ulimit -t 120; "


class Capped(Agent):
    def _commands(self, event, tool):
        return [["sh", "-c", CAP + shlex.join(argv)] for argv in super()._commands(event, tool)]


@pytest.fixture
def r(w):
    """The `settle` that a hook starts inherits its cap. Git alone needs more than that to add a huge file."""
    capped = w.root / "prov"
    capped.write_text(f'#!/bin/sh\n{CAP}exec {shlex.quote(str(w.prov))} "$@"\n')
    capped.chmod(0o755)
    r, w.prov = w.repo(), capped
    yield r
    quiet(r)
    assert "MemoryError" not in errors(r)


def commit(r):
    r.git("add", "-A")
    r.run("sh", "-c", CAP + "git commit -qm Change")


def refused(r, place):
    done = r.run(str(r.world.prov), "log", place, check=False)
    return done.returncode == 1 and done.stderr.count("\n") == 1 and "8 MB" in done.stderr


@pytest.mark.parametrize(("line", "count"), [(99, 10**6), (10**7, 1)], ids=["100 MB file", "10 MB line"])
@pytest.mark.parametrize("tool", ["Write", "Bash"])
def test_a_huge_file_is_refused_and_the_others_are_traced(r, tool, line, count):
    agent = Capped(r)
    agent.ask("the data")
    agent.insert("beside")
    if tool == "Write":
        agent.write(r.path / "huge.txt", ("x" * line + "\n") * count)
    else:
        agent.bash(f"{sys.executable} -c \"for _ in range({count}): print('x' * {line})\" > huge.txt")
    assert " MB" in errors(r) and refused(r, "huge.txt:1")
    r.check(notes_alone=False)
    commit(r)
    r.check(notes_alone=False)
    assert refused(r, "huge.txt:1")


def test_what_is_left_of_a_huge_file_is_not_the_agents(r):
    r.write("huge.py", r.world.function("old") + ("# filler" * 10 + "\n") * 110_000)
    commit(r)
    agent = Capped(r)
    agent.ask("the size")
    agent.bash("head -9 huge.py > short; mv short huge.py")
    assert not any(row["origin"] for row in rows(r, "huge.py"))


@pytest.mark.parametrize("lines", [1, 59_000, 240_000, 700_000])
def test_a_file_just_under_the_limit(r, lines):
    agent = Capped(r)
    agent.ask("the table")
    width = 7 * 10**6 // lines - 1
    agent.write(r.path / "table.txt", "".join(f"{n:x}".ljust(width, "z")[:width] + "\n" for n in range(lines)))
    agent.insert("beside")
    commit(r)
    assert said(r, "beside") == {("agent", agent.prompt)}
    done = r.run(str(r.world.prov), "log", "table.txt:1", "--json", check=False)
    if lines > 250_000:
        assert "250,000 lines" in done.stderr
    else:
        assert (agent.prompt if lines < 60_000 else '"unknown"') in done.stdout, done.stderr


def test_a_huge_prompt_is_cut(r):
    agent = Capped(r)
    agent.say(prompt := "Read this log 🙂 " + "and one more line of it\n" * 420_000)
    agent.insert("logged", prompt=prompt)
    agent.stop()
    commit(r)
    line = next(row["line"] for row in rows(r) if row["origin"])
    assert 20_000 < len(r.prov("log", f"app.py:{line}", "--json")) < 30_000
    assert said(r, "logged") == {("agent", prompt[:200])} and not errors(r)


def test_a_command_that_changes_too_many_files(r):
    agent = Capped(r).adds("before")
    asked = agent.prompt
    agent.ask("the generated code")
    body = "def f{0}(a):\\n    b = a * {0} + offset_{0}\\n    return b, {0}\\n"
    make = f"[open(f'gen/{{n:06}}.py', 'w').write('{body}'.format(n)) for n in range({FILES})]"
    agent.bash(f'mkdir gen; {sys.executable} -c "{make}"')
    agent.bash("touch app.py")
    agent.stop()
    assert "too many" in errors(r) or "took more than" in errors(r)
    commit(r)
    assert said(r, "before") == {("agent", asked)}
    assert said(r, "f0", "gen/000000.py") <= {("agent", agent.prompt), *UNKNOWN}
    assert said(r, f"f{FILES - 1}", f"gen/{FILES - 1:06}.py") == UNKNOWN

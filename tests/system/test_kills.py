"""`kill -9` at seeded points. PROV_TEST_KILLS sets how many there are in all."""

import json
import os
import random
import subprocess

import pytest
from faults import PYTHON, UNKNOWN, errors, quiet, rows, said, sound
from world import Agent

pytestmark = pytest.mark.slow

KILLS = int(os.environ.get("PROV_TEST_KILLS", "20"))
EACH = min(KILLS // 5, 25)  # in one repository
SEEDS = range(-(-KILLS // (5 * EACH)))
# It counts the calls that reach outside the process. Up to 2 ms after the chosen one, so also inside SQLite or git,
# it kills its own process group.
DOOMED = """
import os, sys, time
from prov.__main__ import main
left, delay, tally = int(sys.argv.pop(1)), float(sys.argv.pop(1)), os.open(sys.argv.pop(1), os.O_WRONLY | os.O_TRUNC)
STEPS = {"Connection.execute", "Connection.executemany", "BufferedWriter.write", "posix_spawnp", "write", "waitpid",
         "replace", "unlink", "flock"}
def count(frame, event, function):
    global left
    if event == "c_call" and function.__qualname__ in STEPS:
        os.write(tally, b".")
        if (left := left - 1) == 0 and not (delay and os.fork()):
            time.sleep(delay)
            os.killpg(0, 9)
sys.setprofile(count)
main()
"""


class Killer:
    def __init__(self, w, seed):
        self.w, self.random, self.kills, self.steps = w, random.Random(seed), 0, {}
        w.random.seed(seed)

    def run(self, repo, *args, stdin=b"", kind=None):
        """Whether it was killed. The first run of a kind only counts its steps."""
        kind, tally = kind or args[0], self.w.root / "tally"
        tally.touch()
        step = self.random.randint(1, self.steps[kind]) if kind in self.steps else -1
        delay = self.random.choice([0, self.random.uniform(0, 0.002)])
        argv = [*PYTHON, "-c", DOOMED, str(step), str(delay), str(tally), *args]
        done = subprocess.run(
            argv, cwd=repo.path, env=self.w.env, input=stdin, capture_output=True, start_new_session=True, timeout=120
        )
        assert done.returncode in (0, -9), done.stderr.decode()
        self.steps[kind] = max(self.steps.get(kind, 1), tally.stat().st_size)
        self.kills += done.returncode == -9
        return done.returncode == -9

    def finish(self, repo, *args):
        """Kill a command up to three times running, and then let it end."""
        for _ in range(3):
            if self.kills >= EACH or not self.run(repo, *args):
                break
        repo.prov(*args)

    def rounds(self):
        for number in range(10 * EACH):
            if self.kills >= EACH:
                return
            yield f"step{number}"
        pytest.fail(f"only {self.kills} kills landed")


class Mortal(Agent):
    killer, hit = None, False

    def _fire(self, event, **fields):
        if not self.killer or self.killer.kills >= EACH:
            return super()._fire(event, **fields)
        if self._commands(event, fields.get("tool_name")):
            ids = {"session_id": self.id, "prompt_id": self.prompt_id, "transcript_path": str(self.transcript)}
            payload = json.dumps(ids | {"cwd": str(self.cwd), "hook_event_name": event} | fields).encode()
            kind = event + fields.get("tool_name", "")
            self.hit |= self.killer.run(self.repo, "hook", "claude", stdin=payload, kind=kind)


@pytest.fixture(params=SEEDS)
def killer(w, request):
    return Killer(w, request.param)


def test_hooks(w, killer):
    r = w.repo()
    agent = Mortal(r).adds("safe")
    kept = {("safe", "app.py"): {("agent", agent.prompt)}}
    agent.killer = killer
    for name in killer.rounds():
        file, agent.hit = f"{name}.py", False
        agent.ask(name)
        if killer.random.random() < 0.5:
            agent.insert(name, file=file)
        else:
            agent.bash(agent.heredoc(name, file))
        agent.stop()
        r.commit()
        kept[name, file] = answer = said(r, name, file)
        assert answer == {("agent", agent.prompt)} or (agent.hit and answer == UNKNOWN and errors(r))
    quiet(r)
    assert {place: said(r, *place) for place in kept} == kept
    sound(r)


def test_settle(w, killer):
    r = w.repo()
    agent = r.agent()
    for name in killer.rounds():
        agent.adds(name)
        r.person_adds(f"hand_{name}")
        quiet(r)
        r.git("-c", "core.hooksPath=/dev/null", "commit", "-qam", name)
        with (r.path / ".git/prov/journal").open("a") as journal:
            journal.write(f"commit {r.git('rev-parse', 'HEAD')}\n")
        killer.finish(r, "settle")
        assert said(r, f"hand_{name}") == {("human", None)}
    r.check_noted()
    sound(r)
    assert not errors(r)


def test_sync(w, killer):
    r = w.team()
    mate = w.clone("mate", install=False)
    apart = w.root / "receive-pack"  # a server does not die with its client
    apart.write_text(
        f"#!{PYTHON[0]}\nimport os, sys\nos.setsid()\nos.execvp('git', ['git', 'receive-pack', sys.argv[1]])"
    )
    apart.chmod(0o755)
    r.git("config", "remote.origin.receivepack", str(apart))
    agent = r.agent()
    for name in killer.rounds():
        agent.adds(name)
        r.commit()
        r.git("push", "-q")
        mate.git("pull", "-q")
        quiet(r)
        killer.finish(r, "push", "origin")
        killer.finish(mate, "fetch", "origin")
        assert said(mate, name) == {("agent", agent.prompt)}
    for each in (r, mate):
        each.check()
        sound(each)


def test_backfill(w, killer):
    r = w.repo(install=False)
    for name in killer.rounds():
        r.agent().adds(name).changes(name)
        r.person_adds(f"hand_{name}")
        r.commit()
        killer.finish(r, "backfill", "--yes")
        assert not list((r.path / ".git/prov").glob("backfill.*"))
    r.check_noted()
    sound(r)


def test_redaction(w, killer):
    r = w.repo()
    agent = r.agent().adds("bystander")
    untouched = {("agent", agent.prompt)}
    for name in killer.rounds():
        agent.ask(f"{name} with the word {(word := f'hush{killer.random.getrandbits(64):x}')}")
        agent.insert(name)
        agent.stop()
        r.commit()
        quiet(r)
        killer.finish(r, "redact-history", word)
        assert not r.holds(word)
        [line] = [row["line"] for row in rows(r) if row["text"].startswith(f"def {name}(")]
        origin = json.loads(r.prov("log", f"app.py:{line}", "--json"))["lines"][0]["origin"]
        assert origin["prompt"] == agent.prompt.replace(word, "[REDACTED:custom]") or origin["removed"] == "redacted"
    assert said(r, "bystander") == untouched
    sound(r)

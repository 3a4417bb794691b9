"""Whatever breaks, git and the agent go on, and a line whose record is lost is `unknown`, never a person's."""

import os
import random
import shlex
import shutil
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import product
from pathlib import Path

import pytest
from faults import HUMAN, UNKNOWN, errors, quiet, rows, said, sound
from world import Repo

from prov.store import schema, state

pytestmark = pytest.mark.slow


@pytest.fixture
def r(w):
    """One committed function of an agent's, whose session goes on."""
    r = w.repo()
    r.busy = r.agent().adds("noted")
    r.noted = {("agent", r.busy.prompt)}
    r.commit()
    quiet(r)
    return r


def recovers(r):
    """What was committed is still known, and so is what comes next."""
    agent = r.agent().adds("later", file="later.py")
    r.commit()
    assert said(r, "later", "later.py") == {("agent", agent.prompt)} and said(r, "noted") == r.noted
    time.sleep(1)  # commit times are whole seconds
    r.commit("--allow-empty")
    r.person_adds("by_hand")
    r.commit()
    assert said(r, "by_hand") == HUMAN
    quiet(r)
    sound(r)


def refusal(r, *args):
    done = r.run(str(r.world.prov), *args, check=False)
    assert done.returncode == 1 and done.stderr.count("\n") == 1, done.stderr
    return done.stderr


def overwrite(path, start, end=None):
    data = bytearray(path.read_bytes())
    data[start:end] = random.Random(0).randbytes(len(data[start:end]))
    path.write_bytes(data)


def garble_values(path):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(f"UPDATE {'texts' if path.name == 'prov.db' else 'files'} SET data = x'01020304'")


def set_version(path, version):
    with closing(sqlite3.connect(path)) as db:
        db.execute(f"PRAGMA user_version = {version}")


DAMAGE = {
    "deleted": Path.unlink,
    "emptied": lambda path: path.write_bytes(b""),
    "cut short": lambda path: os.truncate(path, path.stat().st_size // 2),
    "header": lambda path: overwrite(path, 0, 100),
    "middle": lambda path: overwrite(path, 3 * 4096, 20 * 4096),
    "values": garble_values,
}


@pytest.mark.parametrize(
    ("damage", "finder"),
    [*((damage, "commit") for damage in DAMAGE), *product(("deleted", "header", "middle"), ("query", "hook"))],
)
def test_a_damaged_staging_database_loses_only_uncommitted_origins(r, damage, finder):
    r.busy.adds("lost")
    quiet(r)
    DAMAGE[damage](r.path / ".git/prov.db")
    if finder == "query":
        assert said(r, "lost") == UNKNOWN
    elif finder == "hook":
        r.agent().adds("other", file="other.py")
    r.commit()
    assert said(r, "lost") == UNKNOWN
    assert ("was deleted" in errors(r)) != ("was damaged" in errors(r)), errors(r)
    recovers(r)


@pytest.mark.parametrize("damage", [*DAMAGE, "newer"])
def test_the_index_heals_by_itself(r, damage):
    r.busy.adds("pending")
    for committing in (False, True):
        quiet(r)
        DAMAGE.get(damage, lambda path: set_version(path, 999))(r.path / ".git/prov/index.db")
        if committing:
            r.commit()
        r.check()
    assert not errors(r)


def test_a_newer_database_is_left_alone(r):
    db = r.path / ".git/prov.db"
    set_version(db, 999)
    before = db.read_bytes()
    r.busy.adds("lost")
    r.commit()
    assert "upgrade" in refusal(r, "blame", "app.py") and "newer prov" in errors(r)
    quiet(r)
    assert db.read_bytes() == before
    set_version(db, schema.version())
    assert said(r, "lost") == UNKNOWN
    recovers(r)


@contextmanager
def held(path):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute("BEGIN EXCLUSIVE")
        yield


def test_a_locked_database_costs_a_hook_a_few_seconds(r):
    r.busy.ask("lost")
    with held(r.path / ".git/prov.db"):
        r.busy.insert("lost")
        r.commit()
    assert said(r, "lost") == UNKNOWN and "locked" in errors(r)
    recovers(r)


def test_a_locked_index_stops_neither_hooks_nor_git(r):
    with held(r.path / ".git/prov/index.db"):
        r.busy.adds("pending")
        r.commit()
    r.check_noted()


def lose(r, name, file="app.py"):
    """An edit whose hook fails, in a session of its own."""
    db = r.path / ".git/prov.db"
    set_version(db, 999)
    r.agent().adds(name, file=file)
    quiet(r)
    set_version(db, schema.version())


@pytest.mark.parametrize("meanwhile", ["dirty", "stashed"])
def test_a_gap_lasts_until_its_file_is_committed(r, meanwhile):
    lose(r, "lost")
    if meanwhile == "stashed":
        r.git("stash", "-q")
    for days, name in enumerate(("first", "second"), 1):
        r.person_adds(name, file=f"{name}.py")
        r.git("add", f"{name}.py")
        when = f"{int(time.time()) + days * 86400} +0000"
        r.git("commit", "-qm", name, GIT_AUTHOR_DATE=when, GIT_COMMITTER_DATE=when)
        quiet(r)
    assert said(r, "second", "second.py") == HUMAN
    if meanwhile == "stashed":
        r.git("stash", "pop", "-q")
    assert said(r, "lost") == UNKNOWN
    r.commit()
    assert said(r, "lost") == UNKNOWN


def test_a_clock_that_is_set_back(w):
    """All that came before lies a year ahead."""
    ahead = int(time.time()) + 365 * 86400
    w.env |= dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"{ahead} +0000")
    r = w.repo()
    r.agent().adds("noted")
    r.commit()
    r.agent().adds("pending")
    quiet(r)
    del w.env["GIT_AUTHOR_DATE"], w.env["GIT_COMMITTER_DATE"]
    (r.path / ".git/prov/since").write_text(str(ahead))
    with closing(sqlite3.connect(r.path / ".git/prov.db")) as db, db:
        for table, columns in {"calls": "started ended", "sessions": "started seen", "turns": "time"}.items():
            db.execute(f"UPDATE {table} SET " + ", ".join(f"{c} = {c} + 365 * 86400" for c in columns.split()))
    agent = r.agent().changes("noted")
    agent.ask("shell")
    agent.think("A here-document will do.")
    agent.bash(agent.heredoc("shell"))
    agent.stop()
    r.person_adds("by_hand")
    r.commit()
    r.git("commit", "-q", "--amend", "-m", "Again")
    r.check_noted()
    assert "here-document" in r.prov("log", f"app.py:{len(rows(r)) - 4}", "--json")
    quiet(r)
    lose(r, "lost")
    r.commit()
    assert said(r, "lost") == UNKNOWN


@pytest.mark.parametrize("fate", ["moved", "reinstalled"])
def test_prov_is_gone_while_its_hooks_remain(w, fate):
    r, copy = w.repo(install=False), w.root / "copy"
    for package in ("prov", "parsers"):
        shutil.copytree(Path(state.BOOT[-1]).parents[1] / package, copy / package)
    code = "import sys; sys.path.insert(0, sys.argv.pop(1)); from prov.__main__ import main; main()"
    r.run(sys.executable, "-c", code, str(copy), "install", "--agent", "claude")
    agent = r.agent().adds("noted")
    r.noted = {("agent", agent.prompt)}
    quiet(r)
    copy.rename(w.root / "away")
    r.agent().adds("lost")
    if fate == "moved":
        r.install()
    done = r.run("git", "commit", "-qam", "Change")
    assert done.stdout + done.stderr == ""
    quiet(r)
    (w.root / "away").rename(copy)
    assert said(r, "lost") == UNKNOWN and "prov was missing" in errors(r)
    recovers(r)


def test_an_edit_whose_hook_never_started_is_seen_in_the_transcript(r):
    settings = r.path / ".claude/settings.local.json"
    settings.rename(away := r.world.root / "away.json")
    r.busy.adds("lost")
    away.rename(settings)
    r.commit()
    assert said(r, "lost") == UNKNOWN and "no hook recorded an edit of app.py" in errors(r)


def test_what_a_killed_git_leaves_is_cleared_and_nothing_else(r):
    git = r.path / ".git"
    subprocess.run(["git", "fast-import"], cwd=r.path, env=r.world.env, input=b"commit refs/notes/prompts\ncomm")
    assert list(git.glob("fast_import_crash_*"))
    theirs = [git / "fast_import_crash_1", git / "refs/heads/other.lock"]
    for path in (*theirs, git / "refs/notes/prompts.lock"):
        path.write_text("refs/heads/other\n")
    r.busy.adds("next")
    r.commit()
    r.check_noted()
    quiet(r)
    for path in theirs:
        path.unlink()
    sound(r)


def test_sixteen_agents_in_four_worktrees(w):
    r = w.repo(install=False)
    trees = [r, *(Repo(w, w.root / f"tree{n}") for n in (1, 2, 3))]
    for tree in (*trees[1:], rebased := Repo(w, w.root / "rebased")):
        r.git("worktree", "add", "-q", str(tree.path))
    r.install()
    turns = int(os.environ.get("PROV_TEST_TURNS", "2"))

    def work(number):
        agent, file = trees[number % 4].agent(), f"agent{number}.py"
        for turn in range(turns):
            agent.ask(name := f"job{number}_{turn}")
            if (number // 4 + turn) % 2:
                agent.bash(agent.heredoc(name, file))
            else:
                agent.insert(name, f"job{number}_0", file)
            agent.stop()

    def commit(tree):
        while not all(job.done() for job in jobs):
            tree.git("add", "-A", check=False)  # it fails if a file is being written
            tree.git("commit", "-qm", "Change", check=False)
            time.sleep(1)

    def rebase():
        for name in ("one", "two", "three"):
            rebased.agent().adds(name)
            rebased.commit()
            rebased.git("rebase", "-qf", "main")

    with ThreadPoolExecutor(21) as pool:
        jobs = [pool.submit(work, number) for number in range(16)]
        for job in [*jobs, pool.submit(rebase), *(pool.submit(commit, tree) for tree in trees)]:
            job.result()
    quiet(r)
    assert not errors(r)
    for tree in (*trees, rebased):
        tree.commit("--allow-empty")
        tree.check(notes_alone=False)
    quiet(r)
    sound(r)


# Mounts. Each of these tests runs itself again in a mount namespace of its own.


@pytest.fixture
def mount(request, tmp_path):
    """Runs `mount`; None in the outer run, once the inner one has passed."""
    if os.environ.get("PROV_TEST_UNSHARED"):
        return lambda *args: subprocess.run(["mount", *map(str, args)], check=True)
    probe = f"unshare -rm mount -t tmpfs none {shlex.quote(str(tmp_path))}"
    if subprocess.run(probe, shell=True, capture_output=True).returncode:
        pytest.skip("mount namespaces are not available")
    test = ["-m", "pytest", "-qx", "-pno:cacheprovider", f"--basetemp={tmp_path}/inner", request.node.nodeid]
    env = os.environ | {"PROV_TEST_UNSHARED": "1"}
    done = subprocess.run(
        ["unshare", "-rm", sys.executable, *test], cwd=request.config.rootpath, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return None


@pytest.mark.parametrize("room", [0, 16384])
def test_a_full_disk(w, mount, room):
    if not mount:
        return
    (disk := w.root / "disk").mkdir()
    mount("-t", "tmpfs", "-o", "size=4m", "none", disk)
    r = w.repo("disk/project")
    r.noted = {("agent", r.agent().adds("noted").prompt)}
    quiet(r)
    r.git("-c", "core.hooksPath=/dev/null", "commit", "-qam", "Change")
    subprocess.run(f"cat /dev/zero >filler; truncate -s -{room} filler", shell=True, cwd=disk, capture_output=True)
    agent = r.agent().adds("lost")
    done = r.run(str(w.prov), "blame", "app.py", check=False)
    assert done.returncode == 0 or (done.stderr.count("\n") == 1 and ("full" in done.stderr or "space" in done.stderr))
    quiet(r)
    (disk / "filler").unlink()
    r.commit()
    assert said(r, "lost") in (UNKNOWN, {("agent", agent.prompt)})
    recovers(r)


def test_a_read_only_git_directory(w, mount):
    if not mount:
        return
    r = w.repo()
    agent = r.agent().adds("noted")
    r.noted = {("agent", agent.prompt)}
    quiet(r)
    r.git("-c", "core.hooksPath=/dev/null", "commit", "-qam", "Change")
    agent.adds("pending")
    quiet(r)
    r.git("-c", "core.hooksPath=/dev/null", "commit", "-qam", "Never settled")
    git = r.path / ".git"
    mount("--bind", git, git)
    mount("-o", "remount,bind,ro", git)
    r.check(notes_alone=False)
    agent.adds("lost")
    assert said(r, "lost") == UNKNOWN
    for command in (["backfill", "--yes"], ["redact-history", "word"]):
        assert "read-only" in refusal(r, *command)
    for command in ("status", "search noted", "show", "stats", "sessions", "reindex", "gc", "repair", "settle"):
        done = r.run(str(w.prov), *command.split(), check=False)
        assert done.returncode == 0 or "read-only" in done.stderr.lower(), (command, done.stderr)
        assert "Traceback" not in done.stderr
    mount("-o", "remount,bind,rw", git)
    r.commit()
    assert said(r, "lost") == UNKNOWN
    recovers(r)

"""Snapshots copy files that are none of a call's business, so they must be small, short-lived and in nobody's way."""

import json
import os
import sqlite3
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from events import from_fields
from faults import HUMAN, UNKNOWN, errors, quiet, rows, said
from hypothesis import given
from hypothesis import strategies as st
from staged import IDLE, begin, copies, own_files, sql
from world import Repo

from parsers.events import Edit
from prov.capture import excerpts, live, transcripts
from prov.git import repo as git_repo
from prov.git import run, working_tree
from prov.privacy.redact import Redactor
from prov.store import db as staging
from prov.store import schema
from prov.store.changes import ChangeTable

pytestmark = pytest.mark.slow

DIARY = "Dear diary, the marmalade was a mistake"


@pytest.fixture
def r(w):
    r = w.repo()
    r.write("diary.txt", DIARY + "\n")
    return r


def working(r):
    agent = r.agent()
    agent.ask("the tests")
    agent.bash(IDLE)
    assert copies(r, DIARY)
    return agent


def age(r):
    quiet(r)
    sql(r, "UPDATE sessions SET seen = seen - 7200")
    sql(r, "UPDATE calls SET started = started - 7200")


ENDINGS = {
    "stop": lambda agent: agent.stop(),
    "next prompt": lambda agent: agent._fire("UserPromptSubmit", prompt="Never mind"),
    "session end": lambda agent: agent._fire("SessionEnd", reason="other"),
    "abandoned, then another session": lambda agent: (age(agent.repo), agent.repo.agent().say("Hello")),
    "abandoned, then gc": lambda agent: (age(agent.repo), agent.repo.prov("gc")),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_no_copy_outlasts_its_turn(r, ending):
    agent = working(r)
    agent.bash(agent.heredoc("retry"))
    agent.denied("Bash", {"command": "make"})
    agent.denied("Edit", {"file_path": str(r.path / "diary.txt"), "old_string": "a", "new_string": "b"})
    agent.prompt_id = "the-next-prompt-has-this-id" if ending == "next prompt" else agent.prompt_id
    ENDINGS[ending](agent)
    assert copies(r, DIARY) == []
    assert said(r, "retry") == {("agent", agent.prompt)} and not errors(r)


@pytest.mark.parametrize("who", ["another session", "a subagent"])
def test_an_open_call_keeps_what_it_needs_and_no_longer(r, who):
    r.person_adds("by_hand")
    agent = working(r)
    other = agent if who == "a subagent" else working(r)
    with other.as_subagent(other.spawn("Add it") if other is agent else None):
        finish = begin(other, other.heredoc("retry"))
    r.write("later.txt", "Written after that call began\n")
    agent.bash(IDLE)
    (r.path / "later.txt").unlink()
    agent.stop()
    assert copies(r, DIARY) and not copies(r, "Written after")
    finish()
    other.stop()
    assert copies(r, DIARY) == []
    assert said(r, "retry") == {("agent", other.prompt)} and said(r, "by_hand") == HUMAN


@pytest.mark.parametrize("home", ["repository", "worktree", "folder"])
def test_no_copy_stays_where_the_turn_only_visited(w, r, home):
    if home == "worktree":
        r.git("worktree", "add", "-q", str(w.root / "home-tree"))
        r.install()
        agent = Repo(w, w.root / "home-tree").agent()
    elif home == "repository":
        agent = w.repo("other").agent()
    else:
        agent = r.agent(w.root)
    agent.ask("the neighbour")
    for _ in range(2):
        agent.bash(f"cd {r.path} && {IDLE}")
    assert bool(copies(r, DIARY)) == (home != "folder")  # no repository hears of that turn's end
    agent.bash(IDLE)
    agent.stop()
    assert copies(r, DIARY) == [] and not errors(r)


def test_a_file_that_a_call_puts_back_is_not_kept(r):
    agent = working(r)
    finish = begin(agent, IDLE)
    r.write("diary.txt", DIARY + "\nFor a moment\n")
    r.prov("status")
    r.write("diary.txt", DIARY + "\n")
    finish()
    agent.stop()
    assert copies(r, DIARY) == []


def test_redaction_reaches_a_running_turns_copies(r):
    working(r)
    r.prov("redact-history", "marmalade")
    assert copies(r, "marmalade") == []


@pytest.mark.parametrize("damage", [b"", b"not a database" * 100])
def test_damaged_snapshots_cost_only_the_open_call(r, damage):
    agent = r.agent().adds("before", file="before.py")
    earlier = {("agent", agent.prompt)}
    agent.ask("more")
    finish = begin(agent, agent.heredoc("lost"))
    [store] = (r.path / ".git/prov/snapshots").iterdir()
    store.write_bytes(damage)
    finish()
    agent.bash(agent.heredoc("after", "after.py"))
    assert said(r, "lost") == UNKNOWN and said(r, "before", "before.py") == earlier
    assert said(r, "after", "after.py") == {("agent", agent.prompt)}


def test_a_dirty_file_whose_name_is_not_utf8(r):
    name = os.fsdecode(b"caf\xe9.py")
    r.person_adds("by_hand", file=name)
    agent = r.agent()
    agent.ask("it")
    agent.bash(agent.heredoc("retry", "caf*.py"))
    for _ in range(2):
        assert said(r, "retry", name) == {("agent", agent.prompt)} and said(r, "by_hand", name) == HUMAN
        r.commit("--allow-empty")


# Large files


def requests(r, count):
    random = r.world.random
    return "".join(f"GET /items/{random.randrange(10**6)} trace {random.getrandbits(96):x}\n" for _ in range(count))


def peak_megabytes(r, *args):
    code = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""
    peak = int(r.run(sys.executable, "-c", code, str(r.world.prov), *args).stdout.split()[-1])
    return peak >> (20 if sys.platform == "darwin" else 10)


@pytest.mark.parametrize("when", ["between", "before", "during", "tracked", "rewritten at its top"])
def test_a_growing_log_is_not_stored_again(r, when):
    def serve():
        with (r.path / "server.log").open("a") as log:
            log.write(requests(r, 3))

    r.write("server.log", requests(r, 80_000))
    if when == "tracked":
        r.commit()
    agent = r.agent()
    agent.ask("the tests")
    for number in range(12):
        if when == "between":
            serve()
        command = {"during": f"echo run {number} >> server.log", "rewritten at its top": "sed -i 1d server.log"}
        agent.bash(command.get(when, IDLE), while_asking=serve if when in ("before", "tracked") else None)
    agent.insert("retry")
    assert sum(file.stat().st_size for file in own_files(r)) < (r.path / "server.log").stat().st_size
    assert peak_megabytes(r, "log", "app.py:20") < 100
    assert said(r, "retry") == {("agent", agent.prompt)} and not errors(r)


def test_a_small_log_is_not_stored_again_either(r):
    r.write("server.log", requests(r, 2000))
    r.write("../serve.sh", "echo GET $$ answered in time >> server.log")
    agent = r.agent()
    agent.ask("the tests")
    for _ in range(4):
        agent.bash("sh ../serve.sh")
    [(stored,)] = sql(r, "SELECT sum(length(data)) FROM texts")
    assert stored < (r.path / "server.log").stat().st_size / 4
    statuses = [line["status"] for line in rows(r, "server.log")]
    assert set(statuses[:2000]) == {"human"} and "human" not in statuses[2000:]


def test_a_build_that_rewrites_its_product_does_not_fill_the_memory(r):
    agent = r.agent()
    agent.ask("the build")
    build = "import os; print(*(os.urandom(100).hex() for _ in range(10_000)), sep=chr(10))"
    for _ in range(16):
        agent.bash(f"python3 -c '{build}' > bundle.js")
    agent.insert("retry")
    [store] = (r.path / ".git/prov/snapshots").iterdir()
    assert store.stat().st_size < 2 * (r.path / "bundle.js").stat().st_size
    assert peak_megabytes(r, "log", "app.py:20") < 150


def test_commands_on_a_large_source_file_are_credited_line_by_line(w):
    r = w.repo()
    r.write("app.py", r.read("app.py") + "".join(w.function(f"old{number}") for number in range(1200)))
    r.commit()
    agent = r.agent().adds("first", before="old300").adds("leaving", before="old700")
    agent.ask("the end")
    agent.bash(agent.heredoc("last"))
    agent.ask("the middle")
    r.write("../middle.txt", w.function("middle", agent.prompt))
    line = r.read("app.py").split("\n").index(r.source("old301").split("\n")[0])
    agent.bash(f"sed -i '{line}r ../middle.txt' app.py")
    agent.ask("a move")
    line = r.read("app.py").split("\n").index(r.source("leaving").split("\n")[0]) + 1
    agent.bash(f"sed -n '{line},+8p' app.py > moved.py; sed -i '{line},+8d' app.py")
    agent.stop()
    r.person_adds("by_hand", before="old900")
    r.person_changes("last")
    agent.adds("whole_again", before="old302")
    assert sql(r, "SELECT sum(excerpt) FROM changes") == [(3,)]
    r.check()
    r.commit()
    r.check()


def test_an_excerpt_outlasts_any_number_of_later_ones(r):
    r.write("server.log", requests(r, 8000))
    agent = r.agent()
    agent.ask("the log")
    for number in range(4):
        r.write("../more.txt", requests(r, 80))
        agent.bash(f"cat ../more.txt >> server.log # {number}")
    few = "from prov import tuning; tuning.MOST_VERSIONS = 2; from prov.__main__ import main; main()"
    lines = json.loads(r.run(sys.executable, "-c", few, "blame", "server.log", "--json").stdout)["lines"]
    assert [line["status"] for line in lines] == ["human"] * 8000 + ["agent"] * 320
    assert rows(r, "server.log") == lines


@given(st.integers(0, 300), st.integers(0, 5), st.integers(1, 5), st.sampled_from([b"\n", b"\r\n"]), st.booleans())
def test_an_excerpt_holds_the_change_and_its_earned_lines(start, removed, added, ending, final_newline):
    old = [b"%d" % number + b"x" * 1000 for number in range(300)]
    written = [b"new %d" % number for number in range(added)]
    new = old[:start] + written + old[start + removed :]
    before, after = (ending.join(lines) + ending * final_newline for lines in (old, new))
    with closing(staging.open_file(":memory:")) as db:
        schema.upgrade(db)
        change = excerpts.pack("file", before, after, range(start + 1, start + 1 + added), named=True)
        ChangeTable(db).save("call", change)
        *names, earned = db.execute("SELECT before, after, earned FROM changes").fetchone()
        was, now = (staging.get_text(db, name) for name in names)
    assert [now.split(b"\n")[int(number) - 1] for number in earned.split()] == written
    assert before.replace(ending, b"\n").replace(was, now) == after.replace(ending, b"\n")
    assert len(now) < len(after) / 2


# Transactions


@pytest.fixture
def slow_work(r, monkeypatch):
    """Every file read, git command, redaction and packing in this process; each fails if `prov.db` is locked."""
    done = []

    def watch(owner, name):
        original = getattr(owner, name)

        def checked(*args, **options):
            with closing(sqlite3.connect(r.path / ".git/prov.db", timeout=0, isolation_level=None)) as db:
                db.execute("BEGIN IMMEDIATE")
            done.append((name, args[-1]))
            return original(*args, **options)

        monkeypatch.setattr(owner, name, checked)

    r.agent()
    for owner, name in ((working_tree, "read"), (run, "stream"), (Redactor, "__call__"), (staging, "pack_text")):
        watch(owner, name)
    return done


def hear(r, kind, **fields):
    def fail(repo, error):
        raise error

    live.record("claude", from_fields(kind, "session", cwd=str(r.path), time=time.time(), **fields), bool, fail)


def test_slow_work_is_done_outside_transactions(r, slow_work):
    hear(r, "prompt", text="Write to ada@example.com")
    hear(r, "begin", call="1", command="make")
    r.person_adds("made")
    hear(r, "end", call="1", command="make")
    hear(r, "end", call="2", edits=[Edit(str(r.path / "diary.txt"), before="")])
    agent = r.agent()
    agent.say("Write to grace@example.com")
    agent.think("I shall")
    repo = git_repo.Repo.holding(str(r.path))
    transcripts.read(repo, staging.connect(repo), "claude", str(agent.transcript))
    assert {name for name, _ in slow_work} == {"read", "stream", "__call__", "pack_text"}
    assert ("__call__", "I shall") in slow_work and len(sql(r, "SELECT id FROM changes")) == 2


def test_a_turns_later_commands_read_only_what_has_changed(r, slow_work):
    hear(r, "prompt", text="Go")
    slow_work.clear()
    for call in "123":
        r.write("changing.txt", call)
        hear(r, "begin", call=call, command="make")
        hear(r, "end", call=call, command="make")
    assert sorted(path for name, path in slow_work if name == "read") == ["changing.txt"] * 3 + ["diary.txt"]


def test_the_files_that_a_command_names_are_copied_first(r, slow_work, monkeypatch):
    r.write("newer.txt", "text")
    monkeypatch.setattr(working_tree, "READ_LIMIT", 1)
    hear(r, "prompt", text="Go")
    slow_work.clear()
    hear(r, "begin", call="1", command="sed -i s/a/b/ diary.txt")
    assert [path for name, path in slow_work if name == "read"] == ["diary.txt"]


def test_many_agents_beside_many_untracked_files(r):
    """PROV_TEST_UNTRACKED=12000 and PROV_TEST_SESSIONS=16 make it hard."""
    for number in range(int(os.environ.get("PROV_TEST_UNTRACKED", "1500"))):
        r.write(f"data/{number % 100}/{number}.txt", requests(r, 20))

    def work(number):
        agent = r.agent()
        agent.ask(f"job {number}")
        for step in range(2):
            agent.bash(agent.heredoc(f"shell{number}_{step}", f"agent{number}.py"))
            agent.insert(f"edit{number}_{step}", f"shell{number}_0", f"agent{number}.py")
        agent.stop()

    sessions = int(os.environ.get("PROV_TEST_SESSIONS", "4"))
    with ThreadPoolExecutor(sessions) as pool:
        list(pool.map(work, range(sessions)))
    quiet(r)
    assert not errors(r)
    r.check(notes_alone=False)

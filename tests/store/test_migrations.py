"""`prov.db` as the released prov left it opens whole, and the next migration will work as the docs say."""

import os
import re
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import release
from faults import UNKNOWN, errors, quiet, said
from staged import IDLE, begin, copies, own_files, sql
from world import World

from prov.store import schema

pytestmark = pytest.mark.slow

DIARY = "Dear diary, the marmalade was a mistake"
LATIN = os.fsdecode(b"caf\xe9.py")
SOURCES = [file for package in release.PACKAGES for file in (release.PROJECT / package).rglob("*.py")]


@pytest.fixture
def old(tmp_path):
    """A repository with the released prov, which `release.upgrade` replaces under its hooks."""
    (tmp_path / "world").mkdir()
    return World(tmp_path.resolve() / "world", release.unpack(tmp_path / "program")).repo()


def run_patched(r, patch, *args):
    """Run the repository's prov after some statements."""
    code = f"import os, sys; sys.path.insert(0, sys.argv.pop(1))\n{patch}\nfrom prov.__main__ import main; main()"
    return r.run(sys.executable, "-c", code, str(r.world.prov.parent.parent), *args, check=False)


def unhooked_edit(r, name):
    """An edit that only a transcript tells of, in parts, since its file is long."""
    settings = r.path / ".claude/settings.local.json"
    settings.rename(r.world.root / "away.json")
    r.agent().adds(name, file="long.py", before="long0")
    (r.world.root / "away.json").rename(settings)


def commit_long_file(r):
    r.write("long.py", "".join(r.world.function(f"long{number}") for number in range(60)))
    r.commit()
    quiet(r)


STOP_BEFORE_REPLAY = "from prov.capture import replay; replay.replay = lambda *_: os._exit(9)"


@pytest.fixture
def busy(old):
    """With a traced edit, an untraced one, one that waits in `told`, a marker, and a call that has only begun."""
    r = old
    commit_long_file(r)
    r.write("diary.txt", DIARY + "\n")
    agent = r.agent()
    agent.say("Think it over # prov:private")
    agent.bash(IDLE)
    agent.adds("traced")
    (r.path / "diary.txt").unlink()
    r.person_adds("by_hand", file=LATIN)
    quiet(r)
    unhooked_edit(r, "told")
    r.git("config", "prov.transcripts", "true")
    assert run_patched(r, STOP_BEFORE_REPLAY, "status").returncode == 9
    agent.ask("the rest")
    agent.insert("untraced")
    r.agent_at_work = agent
    r.finish = begin(agent, agent.heredoc("running", "caf*.py"))
    for rows in ("told", "markers", "changes WHERE traced NOTNULL", "changes WHERE traced ISNULL"):
        assert sql(r, f"SELECT 1 FROM {rows}")
    assert sql(r, "PRAGMA user_version") == [(1,)] and copies(r, DIARY)
    release.upgrade(r.world.prov)
    return r


def assert_whole(r):
    assert said(r, "running", LATIN) == {("agent", r.agent_at_work.prompt)}
    assert said(r, "by_hand", LATIN) == UNKNOWN  # it was uncommitted while a conversation ran without hooks
    for name, file in (("traced", "app.py"), ("untraced", "app.py"), ("told", "long.py")):
        assert said(r, name, file) == {("agent", r.world.functions[name].prompt)}
    assert not errors(r)


def test_the_released_database_opens_whole(busy):
    markers = sql(busy, "SELECT * FROM markers")
    busy.finish()
    assert copies(busy, DIARY) == []
    assert_whole(busy)
    assert sql(busy, "SELECT * FROM markers") == markers
    applied = sql(busy, "SELECT name FROM _sqlite_migrations ORDER BY id")
    assert applied == [(each.__name__,) for each in schema.MIGRATIONS]
    assert [file.name for file in own_files(busy) if file.stat().st_mode & 0o077] == []
    busy.commit()
    assert_whole(busy)


def test_the_released_database_opens_where_git_is_read_only(busy):
    with (busy.path / LATIN).open("a") as file:  # the open call has got this far
        file.write(sql(busy, "SELECT command FROM calls WHERE ended ISNULL")[0][0].partition("\n")[2][:-4])
    before = (busy.path / ".git/prov.db").read_bytes()
    busy.run("chmod", "-R", "a-w", ".git")
    if os.getuid() == 0:
        if busy.run("unshare", "-U", "true", check=False).returncode:
            pytest.skip("root can write anything, and user namespaces are not available")
        busy.prov = lambda *args: busy.run("unshare", "-U", str(busy.world.prov), *args).stdout
    try:
        assert_whole(busy)
    finally:
        busy.run("chmod", "-R", "u+w", ".git")
    assert (busy.path / ".git/prov.db").read_bytes() == before


def test_many_hooks_find_the_old_database_at_once(busy):
    def work(number):
        busy.agent().adds(f"job{number}", file=f"job{number}.py")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
    busy.finish()
    assert_whole(busy)
    for number in range(8):
        assert said(busy, f"job{number}", f"job{number}.py") == {("agent", busy.world.functions[f"job{number}"].prompt)}


def test_a_kill_during_the_migration_loses_nothing(busy):
    spill = "from prov.store import schema; schema.MIGRATIONS.insert(0, lambda db: db.execute('PRAGMA cache_size = 1'))"
    kill = "def kill(db): os.kill(os.getpid(), 9)\nschema.migration(kill)"
    assert run_patched(busy, f"{spill}\n{kill}", "status").returncode == -9
    assert (busy.path / ".git/prov.db-journal").stat().st_mode & 0o077 == 0
    busy.finish()
    assert_whole(busy)


@pytest.mark.parametrize("value", [b"\x01\x02", b"N"], ids=["garbled", "of another shape"])
def test_a_value_that_cannot_be_read_costs_only_itself(busy, value):
    for table, column in (("changes", "traced"), ("calls", "snapshot"), ("told", "rest")):
        sql(busy, f"UPDATE {table} SET {column} = ? WHERE {column} NOTNULL", value)
    busy.finish()
    for name in ("traced", "untraced"):
        assert said(busy, name) == {("agent", busy.world.functions[name].prompt)}
    assert said(busy, "running", LATIN) == UNKNOWN and said(busy, "told", "long.py") == UNKNOWN
    assert not (busy.path / ".git/prov.db.damaged").exists()


def test_the_released_prov_keeps_out_of_a_migrated_database(w, released):
    r = w.repo()
    r.agent().adds("pending")
    quiet(r)
    assert "newer prov" in r.run(str(released), "blame", "app.py", check=False).stderr
    r.check()


def test_an_unfinished_backfill_of_the_released_prov_is_finished(old):
    commit_long_file(old)
    unhooked_edit(old, "told")
    old.commit()
    quiet(old)
    assert run_patched(old, STOP_BEFORE_REPLAY, "backfill", "--yes").returncode == 9
    assert sql(old, "SELECT 1 FROM told", file="prov/backfill.db")
    release.upgrade(old.world.prov)
    old.prov("backfill", "--yes")
    assert said(old, "told", "long.py") == {("agent", old.world.functions["told"].prompt)}
    assert not (old.path / ".git/prov/backfill.db").exists()


def test_a_migration_that_adds_a_column_to_every_table(old):
    r = old
    release.upgrade(r.world.prov)
    commit_long_file(r)
    r.agent().adds("before")
    quiet(r)
    package = r.world.prov.parent.parent / "prov"
    with (package / "store/schema.py").open("a") as file:
        file.write(
            "\n\n@migration\ndef add_colour(db):\n"
            "    for table in db.tables:\n"
            "        if 'sqlite' not in table.name:\n"
            "            table.add_column('colour', str)\n"
        )
    shutil.rmtree(package / "store/__pycache__", ignore_errors=True)
    r.git("config", "prov.transcripts", "true")
    unhooked_edit(r, "told")
    agent = r.agent().adds("after")
    agent.ask("a command")
    agent.bash(agent.heredoc("shell"))
    agent.say("Between us # prov:private")
    agent.stop()
    r.commit()
    r.check(notes_alone=False)
    r.prov("redact-history", "Between us")
    r.prov("backfill", "--yes")
    r.prov("gc")
    assert sql(r, "SELECT DISTINCT colour FROM calls") == [(None,)] and not errors(r)
    assert sql(r, "PRAGMA user_version") == [(schema.version() + 1,)]


def test_a_hook_loads_nothing_slow(w):
    r = w.repo()
    r.write("dirty.txt", "text")
    agent = r.agent()
    log = w.root / "imports"
    commands = agent._commands

    def logged(event, tool):
        return [[*argv[:2], argv[2].replace(" -S ", " -S -X importtime ").replace("2>/dev/null", f"2>>{log}")]
                for argv in commands(event, tool)]  # fmt: skip

    agent._commands = logged
    agent.ask("speed")
    agent.bash(IDLE)
    agent.insert("retry")
    agent.stop()
    loaded = {line.rpartition("|")[2].strip() for line in log.read_text().splitlines()}
    assert "prov.capture.snapshots" in loaded
    assert loaded.isdisjoint({"json", "re", "typing", "sqlite_utils", "site"})


def test_only_the_migration_uses_marshal():
    assert [file.name for file in SOURCES if re.search(r"(?m)^\s*import marshal", file.read_text())] == ["unmarshal.py"]


def test_no_statement_needs_more_than_sqlite_3_34():
    newer = r"ON CONFLICT\s+DO|RETURNING\b|DROP COLUMN|MATERIALIZED|\) STRICT|unixepoch|->>|(RIGHT|FULL)( OUTER)? JOIN"
    assert [file.name for file in SOURCES if re.search(newer, file.read_text())] == []

"""Backfill, and settling from transcripts when no hook ran."""

import json
import os
import pty
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from world import UNKNOWN

from prov.capture.replay import applied

SECRET = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
RESAVED = {
    "CR alone": "\r".join,
    "JSON array": lambda lines: json.dumps(list(map(json.loads, lines)), indent=2),
    "no line of it": lambda lines: "\n".join(json.dumps(json.loads(line), indent=2) for line in lines),
}


@pytest.fixture
def repo(w):
    return w.repo(install=False)


def backfill(repo, *flags):
    return json.loads(repo.prov("backfill", "--yes", "--json", *flags))


def refs(repo):
    return repo.git("for-each-ref", "refs/notes", "refs/prov")


def origins(repo, file="app.py"):
    return [row["origin"] for row in json.loads(repo.prov("blame", file, "--json"))["lines"] if row["origin"]]


def forget_originals(agent):
    """As a subagent's rows are, or those about a large file."""
    rows = [json.loads(line) for line in agent.transcript.read_text().splitlines()]
    agent.transcript.write_text("".join(json.dumps(row | {"toolUseResult": None}) + "\n" for row in rows))


def staged_changes(repo):
    with closing(sqlite3.connect(repo.path / ".git/prov.db")) as db:
        return db.execute("SELECT count(*) FROM changes").fetchone()[0]


def unhook(repo):
    repo.install("--transcripts")
    (repo.path / ".claude/settings.local.json").rename(hooks := repo.world.root / "hooks.json")
    return hooks


@pytest.mark.slow
def test_past_commits_get_exact_notes_once(repo):
    agent = repo.agent().adds("retry")
    repo.person_adds("by_hand")
    first = repo.commit()
    agent.adds("fresh", file="lib/new.py").changes("retry")
    repo.person_changes("fresh", "lib/new.py")
    repo.format("lib/new.py")
    second = repo.commit()
    repo.person_adds("alone")
    repo.commit()
    assert backfill(repo, "--dry-run")["commits"] == [first, second]
    assert not refs(repo) and not origins(repo)
    assert backfill(repo)["commits"] == [first, second]
    assert {origin["evidence"] for origin in origins(repo)} == {"backfilled"}
    before = refs(repo)
    assert "Its conversation" in repo.prov("log", "lib/new.py:1", "--full")
    assert not list((repo.path / ".git/prov").glob("backfill.*"))
    assert backfill(repo)["commits"] == []
    os.utime(agent.transcript)
    assert backfill(repo)["commits"] == []
    assert refs(repo) == before
    assert sum(not row[2].allows(row[3]) for row in repo.compare() if row[0].startswith("app.py")) == 0


def test_it_asks_first(repo):
    repo.agent().adds("retry")
    repo.commit()
    done = repo.run(str(repo.world.prov), "backfill", check=False)
    assert done.returncode == 1 and "--yes" in done.stderr
    for answer, noted in ((b"n\n", False), (b"y\n", True)):
        keyboard, terminal = pty.openpty()
        os.write(keyboard, answer)
        subprocess.run([repo.world.prov, "backfill"], cwd=repo.path, env=repo.world.env, stdin=terminal, timeout=300)
        os.close(keyboard)
        os.close(terminal)
        assert bool(refs(repo)) == noted


def test_other_peoples_commits_need_cross_author(repo):
    repo.agent().adds("retry")
    repo.commit("--author", "Other <other@example.com>")
    report = backfill(repo)
    assert (report["commits"], report["other_authors"]) == ([], 1)
    backfill(repo, "--cross-author")
    repo.check()


def test_edits_and_writes_without_the_original_file(repo):
    agent = repo.agent().adds("retry")
    repo.person_adds("by_hand")
    agent.changes("by_hand")
    agent.ask("a rewrite")
    agent.write(repo.path / "app.py", repo.read("app.py") + repo.world.function("last", agent.prompt))
    repo.commit()
    repo.person_adds("theirs", file="other.py")
    repo.commit()
    agent.ask("another rewrite")
    agent.write(repo.path / "other.py", repo.read("other.py") + repo.world.function("more", agent.prompt))
    repo.commit()
    forget_originals(agent)
    backfill(repo)
    wrong = [row for row in repo.compare() if not row[2].allows(row[3])]
    assert not wrong


def test_a_command_earns_only_what_it_holds(repo):
    agent = repo.agent()
    agent.ask("a heredoc")
    agent.bash(agent.heredoc("appended"))
    agent.bash(agent.heredoc("made", "new.py").replace(">>", ">"))
    repo.person_adds("by_hand")
    line = repo.source("by_hand").split("\n")[0]
    agent.bash(f"grep -F '{line}' app.py > ../found; true")
    agent.ask("a number")
    old, new = repo.renumbered("price", "app.py")
    repo.world.lines[new.strip()] = type(repo.world.functions["price"])("agent", agent.prompt)
    script = f"p = pathlib.Path('app.py'); p.write_text(p.read_text().replace({old!r}, {new!r}))"
    agent.bash(f"python3 - <<'EOF'\nimport pathlib\n{script}\nEOF\ngit add -A && git commit -qm Change")
    backfill(repo)
    repo.check()


def test_subagents_forks_torn_lines_and_renames(repo):
    agent = repo.agent()
    prompt = agent.ask("the helper")
    helper = agent.spawn("Write it")
    agent.adds("retry")
    with agent.as_subagent(helper):
        agent.insert("helped", file="draft.py", prompt=prompt)
    (repo.path / "draft.py").rename(repo.path / "final.py")
    text = agent.transcript.read_text()
    agent.transcript.with_name("fork.jsonl").write_text('{"torn\n' + text.replace(agent.id, "fork"))
    repo.commit()
    assert backfill(repo)["edits"] == 2
    repo.check()


@pytest.mark.parametrize("place", ["../beside", ".claude/worktrees/inside"])
def test_a_deleted_worktree(repo, place):
    repo.git("worktree", "add", "-qb", "topic", place)
    tree = type(repo)(repo.world, (repo.path / place).resolve())
    tree.agent().adds("retry").adds("fresh", file="lib/new.py")
    tree.commit()
    shutil.rmtree(tree.path)
    if place.startswith(".claude"):
        repo.git("worktree", "prune")
    repo.git("merge", "-q", "topic")
    backfill(repo)
    repo.check()


def test_codex_patches(repo):
    def row(kind, **payload):
        return json.dumps({"timestamp": datetime.now(UTC).isoformat(), "type": kind, "payload": payload}) + "\n"

    rollout = row("session_meta", id="thread", cwd=str(repo.path))
    for name in ("retry", "backoff"):
        anchor, text = repo.source("save").split("\n")[0], repo.world.function(name, f"Add {name}")
        added = "".join("+" + line for line in text.splitlines(keepends=True))
        patch = f"*** Begin Patch\n*** Update File: app.py\n@@\n{added} {anchor}\n*** End Patch"
        rollout += row("event_msg", type="user_message", message=f"Add {name}")
        rollout += row("response_item", type="custom_tool_call", name="apply_patch", call_id=name, input=patch)
        output = "Success. Updated the following files"
        rollout += row("response_item", type="custom_tool_call_output", call_id=name, output=output)
        repo.write("app.py", repo.read("app.py").replace(anchor, text + anchor))
        repo.person_adds(name + "_by_hand")
    repo.commit()
    repo.write("../home/.codex/sessions/2026/rollout-thread.jsonl", rollout)
    backfill(repo)
    repo.check()
    assert {origin["agent"] for origin in origins(repo)} == {"codex"}


@pytest.mark.parametrize("store", ["entire", "prompt-story", "path"])
def test_transcripts_from_someone_elses_checkout(repo, store):
    agent = repo.agent().adds("retry")
    short = agent.transcript.read_text()
    if store == "entire":  # a smaller copy that the fullest one does not continue
        agent.adds("rewound")
        rewound = agent.transcript.read_text()[len(short) :].replace(str(repo.path), "/Users/someone/app")
        agent.transcript.write_text(short)
    agent.adds("fresh", file="lib/draft.py")
    (repo.path / "lib/draft.py").rename(repo.path / "lib/new.py")
    repo.commit()
    short, full = (text.replace(str(repo.path), "/Users/someone/app") for text in (short, agent.transcript.read_text()))
    agent.transcript.unlink()
    keeper, about = repo.world.repo("keeper", install=False), json.dumps({"session_id": agent.id})
    files = {f"claude-code/{agent.id}.jsonl": full}
    if store == "entire":
        files = {"aa/1/0/full.jsonl": short, "bb/2/0/full.jsonl": short, "bb/2/0/full.jsonl.001": full[len(short) :]}
        files |= {"cc/3/0/full.jsonl": rewound, "cc/3/0/metadata.json": about}
        files |= {"aa/1/0/metadata.json": about, "bb/2/0/metadata.json": about}
    for name, text in files.items():
        keeper.write(name, text)
    tip = keeper.commit()
    repo.git("fetch", "-q", str(keeper.path), "main")
    if store == "entire":
        repo.git("update-ref", "refs/remotes/origin/entire/checkpoints/v1", tip)
    elif store == "prompt-story":
        repo.git("update-ref", "refs/notes/prompt-story-transcripts", tip + "^{tree}")
    assert backfill(repo, *["--transcript-path", str(keeper.path)] * (store == "path"))["transcripts"] == 1
    repo.check()


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("cause", RESAVED)
def test_an_unreadable_transcript_is_named_with_the_cause(repo, cause, named):
    agent = repo.agent().adds("retry")
    commit = repo.commit()
    lines = agent.transcript.read_text().splitlines()
    flags = ["--transcript-path", str(agent.transcript)] * named
    agent.transcript.write_text(RESAVED[cause](lines))
    for _ in range(2):
        said = repo.run(str(repo.world.prov), "backfill", "--yes", *flags).stderr
        assert agent.transcript.name in said and cause in said
    agent.transcript.write_text("\ufeff\r\n" + "\r\n\r\n".join(lines))
    report = backfill(repo, *flags)
    assert (report["commits"], report["warnings"]) == ([commit], [])


def test_secrets_and_private_prompts(repo):
    agent = repo.agent()
    agent.say(f"Log in with {SECRET} please")
    agent.insert("login")
    agent.say("# prov:private\nThe zebra merger")
    agent.insert("merger")
    repo.commit()
    backfill(repo)
    assert not repo.holds(SECRET)
    assert "zebra" not in repo.git("log", "-p", "--all")
    assert any("zebra" in origin["prompt"] for origin in origins(repo))


def test_redacted_words_stay_gone(repo):
    agent = repo.agent()
    agent.say("Hide the zebra merger from the report")
    agent.insert("merger")
    repo.commit()
    backfill(repo)
    repo.prov("redact-history", "zebra")
    agent.insert("later")
    repo.commit()
    assert len(backfill(repo)["commits"]) == 1
    assert not repo.holds("zebra")


@pytest.mark.parametrize("switch", ["PROV_RECORD", "PROV_RECORD_PROMPTS"])
def test_an_opt_out_binds(repo, switch):
    repo.install()
    agent = repo.agent()
    agent.env = agent.env | {switch: "0"}
    agent.say("Hide the zebra merger from the report")
    agent.insert("merger")
    agent.stop()
    repo.commit()
    backfill(repo)
    assert not repo.holds("zebra")
    assert bool(origins(repo)) == (switch == "PROV_RECORD_PROMPTS")


def test_recorded_origins_stand(repo):
    repo.install()
    agent = repo.agent().adds("retry")
    repo.commit()
    repo.prov("settle")
    before = repo.git("rev-parse", "refs/notes/prompts")
    rival = agent.transcript.read_text().replace("toolu_01", "toolu_02").replace(agent.id, "rival")
    agent.transcript.with_name("rival.jsonl").write_text(rival.replace(agent.prompt_id, "x" * 36))
    assert backfill(repo)["commits"] == []
    assert repo.git("rev-parse", "refs/notes/prompts") == before


@pytest.mark.parametrize("step", ["Reading", "Ordering", "Tracing", "Matching"])
def test_a_killed_run_goes_on(repo, step):
    for name in ("one", "two", "three"):
        repo.agent().adds(name)
        repo.commit()
    script = f"""import os
from prov.backfill.run import Repo, backfill
def progress(step, done, total):
    if step.startswith({step!r}) and (done or step.startswith("Ordering")):
        os.kill(os.getpid(), 9)
backfill(Repo.open(), [], progress, cross_author=False, dry_run=False)"""
    assert repo.run(sys.executable, "-c", script, check=False).returncode == -9
    assert (repo.path / ".git/prov/backfill.db").exists()
    assert backfill(repo)["edits"] == 3
    repo.check()


@pytest.mark.slow
def test_a_commit_is_noted_without_hooks(repo):
    hooks = unhook(repo)
    repo.write(".gitignore", "ignored.py\n")
    agent = repo.agent().adds("retry").adds("hidden", file="ignored.py")
    repo.person_adds("by_hand")
    repo.world.functions["by_hand"] = UNKNOWN  # a transcript may lack an edit
    repo.check()
    repo.commit()
    repo.check_noted()
    hooks.rename(repo.path / ".claude/settings.local.json")
    agent.adds("hooked")
    repo.commit()
    repo.check_noted()
    assert staged_changes(repo) == 2


@pytest.mark.slow
def test_calls_without_ids_are_not_doubled(repo):
    repo.install("--transcripts")
    chat = repo.world.root / "home/.gemini/tmp/project/chats/session-1.jsonl"
    repo.write("../home/.gemini/tmp/project/.project_root", str(repo.path))
    rows = [{"sessionId": "one", "projectHash": "h"}]

    def hook(name, **fields):
        payload = {"session_id": "one", "cwd": str(repo.path), "transcript_path": str(chat), "hook_event_name": name}
        argv, data = [repo.world.prov, "hook", "gemini"], json.dumps(payload | fields).encode()
        subprocess.run(argv, input=data, cwd=repo.path, env=repo.world.env, check=True)

    def row(kind, **fields):
        moment = datetime.fromtimestamp(time.time() - 60 * (len(rows) < 3), UTC)  # the first turn was a minute ago
        rows.append({"id": str(len(rows)), "type": kind, "timestamp": moment.isoformat(), **fields})

    for name, fire in (("missed", lambda *_, **__: None), ("hooked", hook)):
        args = {"file_path": str(repo.path / f"{name}.py"), "content": repo.world.function(name, f"Add {name}")}
        row("user", content=f"Add {name}")
        fire("BeforeAgent", prompt=f"Add {name}")
        fire("BeforeTool", tool_name="write_file", tool_input=args)
        repo.write(f"{name}.py", args["content"])
        fire("AfterTool", tool_name="write_file", tool_input=args)
        row("gemini", toolCalls=[{"id": name, "name": "write_file", "args": args, "status": "success"}])
    repo.write(str(chat), "".join(json.dumps(each) + "\n" for each in rows))
    repo.commit()
    repo.check_noted()
    assert staged_changes(repo) == 2
    assert backfill(repo)["commits"] == []


def test_no_transcript_is_read_without_consent_or_when_old(repo):
    unhook(repo)
    repo.git("config", "prov.transcripts", "false")
    agent = repo.agent().adds("retry")
    repo.commit()
    assert not origins(repo)
    repo.git("config", "prov.transcripts", "true")
    os.utime(agent.transcript, (time.time() - 30 * 86400,) * 2)
    repo.person_adds("by_hand")
    repo.commit()
    repo.prov("settle")
    assert not repo.holds(agent.prompt)


@given(st.lists(st.sampled_from([b"a\n", b"b\n", b"\n"]), min_size=2), st.data())
def test_parts_land_on_their_own_lines_among_look_alikes(lines, data):
    places = sorted(data.draw(st.sets(st.integers(0, len(lines) - 1), min_size=1)))
    parts = [(at + 1, lines[at], b"new\nlines\n") for at in places]
    expected = b"".join(b"new\nlines\n" if at in places else line for at, line in enumerate(lines))
    assert applied(b"".join(lines), parts) == expected

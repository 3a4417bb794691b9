"""The Claude Code plugin: its hook script alone, and all of it in the real program."""

import json
import sqlite3
import subprocess
import tomllib
from pathlib import Path

import live
import pytest

from prov.install.agents import AGENTS
from prov.store import state

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
PLUGIN = ROOT / "plugins/prov"
HOOKS = json.loads((PLUGIN / "hooks/hooks.json").read_text())["hooks"]
PROMPT, LIMITER = "Add a rate limiter for the login form", "ATTEMPTS_PER_MINUTE = 10\nWINDOW_SECONDS = 60\n"
WHY = "mcp__plugin_prov_prov__why"


def fire(repo, event, fields=(), **env):
    data = repo.world.root / "plugin data"
    data.mkdir(exist_ok=True)
    env = repo.world.env | {"CLAUDE_PLUGIN_ROOT": str(PLUGIN), "CLAUDE_PLUGIN_DATA": str(data)} | env
    common = {"hook_event_name": event, "session_id": "one", "cwd": str(repo.path), "prompt": PROMPT}
    payload = json.dumps(common | dict(fields))
    argv = ["/bin/sh", "-c", HOOKS[event][0]["hooks"][0]["command"]]
    done = subprocess.run(argv, input=payload, cwd=repo.path, env=env, text=True, capture_output=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def await_note(repo):
    wait = "until git notes --ref=prompts list HEAD; do sleep 0.1; done"
    assert repo.run("timeout", "60", "sh", "-c", wait, check=False).returncode == 0, "the commit got no note"


def test_the_plugin_keeps_step_with_the_package():
    assert {event: groups[0].get("matcher", "") for event, groups in HOOKS.items()} == AGENTS["claude"].events
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert json.loads((PLUGIN / ".claude-plugin/plugin.json").read_text())["version"] == version


def test_without_prov_it_records_nothing_and_says_so_once(w):
    repo = w.repo(install=False)
    said = [fire(repo, event, PATH="/usr/bin:/bin") for event in ("SessionStart", *HOOKS)]
    assert "records nothing" in json.loads(said[0])["systemMessage"] and set(said[1:]) == {"{}\n"}
    assert not list(repo.path.glob(".git/prov*"))


def test_it_finds_prov_again_after_a_move_and_notes_a_persons_commit(w):
    repo = w.repo(install=False)
    assert fire(repo, "SessionStart") == ""
    fire(repo, "UserPromptSubmit", PATH="/usr/bin:/bin")  # it needs no PATH now
    assert PROMPT in repo.prov("sessions")
    (w.root / "plugin data/boot").write_text("/gone/python\n/gone/boot.py\n")
    repo.person_adds("typed")
    repo.commit()
    fire(repo, "UserPromptSubmit")
    await_note(repo)
    assert [hook.name for hook in repo.path.glob(".git/hooks/*") if hook.suffix != ".sample"] == ["pre-push"]


def edit(repo):
    repo.write("limiter.py", LIMITER)
    call = {"tool_name": "Write", "tool_input": {"file_path": str(repo.path / "limiter.py"), "content": LIMITER}}
    fire(repo, "PostToolUse", call | {"tool_use_id": "call", "tool_response": {"type": "create"}})


def test_it_installs_gits_hooks_at_the_first_edit_and_keeps_them_on_a_prov_that_moves(w):
    repo = w.repo(install=False)
    hook = repo.path / ".git/hooks/post-commit"
    fire(repo, "SessionStart")
    assert not hook.exists()
    edit(repo)
    installed = hook.read_text()
    assert state.BOOT[-1] in installed
    hook.write_text(installed.replace(state.BOOT[-1], "/gone/boot.py"))
    repo.write(".git/prov/boot", "/gone/boot.py")
    fire(repo, "SessionStart")
    assert hook.read_text() == installed


def test_a_repository_that_it_recorded_without_gits_hooks_gets_them(w):
    repo = w.repo(install=False)
    repo.write(".git/prov/since", "1")
    edit(repo)
    assert "refusing" in repo.read(".git/hooks/pre-push") and "settle" in repo.read(".git/hooks/post-commit")


@pytest.fixture
def claude(w):
    claude = live.start("claude", w.repo(install=False))
    for args in (["marketplace", "add", str(ROOT)], ["install", "prov@prov"]):
        outcome = claude.run("plugin", *args)
        assert outcome.code == 0, outcome.output
    return claude


def test_claude_code_accepts_it(claude):
    for folder in (ROOT, PLUGIN):
        outcome = claude.run("plugin", "validate", str(folder))
        assert outcome.code == 0 and "passed" in outcome.output, outcome.output
    assert len(list(claude.home.glob(".claude/plugins/cache/prov/prov/*/skills/*/SKILL.md"))) == 4


def test_the_plugin_alone_records_gives_context_and_answers_why(claude):
    repo = claude.repo
    repo.git("switch", "-qc", "42-limits")
    steps = [claude.write("limiter.py", LIMITER), claude.shell("git add limiter.py && git commit -qm Limit")]
    first = claude.ask(PROMPT, *({"think": "A constant will do.", "calls": [call]} for call in steps))
    await_note(repo)
    assert repo.git("status", "--porcelain", "--ignored") == ""
    for name in ("prov", "work-on-issue", "fix-integration", "coordinate"):
        assert f"prov:{name}" in json.dumps(first.requests[0])

    claude.resume = False
    repo.prov("context")  # so that the next session's start has nothing to wait for
    steps = [live.tool("ToolSearch", query=f"select:{WHY}"), live.tool(WHY, path="limiter.py", line=1)]
    second = claude.ask("Explain the limit", *({"calls": [call]} for call in steps), flags=["--allowedTools", WHY])
    start = json.dumps(second.requests[0]["messages"])
    assert "issue #42" in start and PROMPT in start
    results = [
        block for message in second.requests[-1]["messages"] for block in message["content"] if "tool_use_id" in block
    ]
    assert PROMPT in json.dumps(results[-1]) and "A constant will do." in json.dumps(results[-1])


@pytest.mark.parametrize(
    ("typed", "command", "answer"),
    [
        ("/prov:why app.py:1", "prov log app.py:1", "No provenance"),
        ("/prov:claim 42", "prov claim 42", "is for issue #42"),
        ("/prov:status", "prov sessions --live", "(this one)"),
        ("/prov:handoff", "prov handoff", "# Handoff"),
    ],
)
def test_a_slash_command_may_run_prov_unasked(claude, typed, command, answer):
    steps = [{"calls": [claude.shell(command)]}, {"say": "Done."}]
    outcome = claude.run("-p", typed, "--model", claude.model, scripts={"un `prov": steps})
    assert not outcome.unused and answer in json.dumps(outcome.requests[-1]["messages"]), outcome.output


def test_with_prov_installed_too_nothing_happens_twice(claude):
    repo = claude.repo
    repo.prov("install", "--agent=claude")
    repo.git("switch", "-qc", "42-limits")
    steps = [claude.write("limiter.py", LIMITER), claude.shell("echo 'BURST = 3' > burst.py")]
    outcome = claude.ask(PROMPT, *({"calls": [call]} for call in steps))
    assert json.dumps(outcome.requests[0]["messages"]).count("is for issue") == 1
    with sqlite3.connect(repo.path / ".git/prov.db") as db:
        counts = [db.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in ("turns", "calls", "changes")]
    assert counts == [1, 2, 2]
    repo.commit()
    for file in ("limiter.py", "burst.py"):
        origin = json.loads(repo.prov("log", f"{file}:1", "--json"))["lines"][0]["origin"]
        assert (origin["prompt"], origin["also"]) == (PROMPT, [])


@pytest.mark.parametrize("event", HOOKS)
def test_its_hooks_succeed_when_its_script_is_missing(w, event):
    assert fire(w.repo(install=False), event, CLAUDE_PLUGIN_ROOT=str(w.root / "removed by an update")) == "{}\n"


def test_work_done_while_prov_is_missing_is_not_a_persons(w):
    repo = w.repo(install=False)
    fire(repo, "SessionStart")
    (w.root / "plugin data/boot").write_text("/gone/python\n/gone/boot.py\n")
    fire(repo, "UserPromptSubmit", PATH="/usr/bin:/bin")
    repo.write("limiter.py", LIMITER)
    fire(repo, "Stop", PATH="/usr/bin:/bin")
    assert json.loads(repo.prov("log", "limiter.py:1", "--json"))["lines"][0]["status"] == "unknown"

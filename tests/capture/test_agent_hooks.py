"""Each agent's installed hooks: which tools they watch, who else runs them, and what happens when prov is away."""

import json
import re
import sqlite3
from contextlib import closing

import pytest
import release
from other_agents import AGENTS, ClaudeCode, Codex, Cursor, Gemini, VSCode

from parsers.agents.opencode import hooks as opencode_hooks
from prov.errors import ProvError
from prov.git.repo import Repo
from prov.install import agents, capture_probe, settings
from prov.store import state

pytestmark = pytest.mark.slow

PROMPT = "Retry failed uploads"
MCP_SAVE = {
    "claude": "mcp__fs__save",
    "codex": "mcp__fs__save",
    "gemini": "mcp_fs_save",
    "copilot": "fs-save",
    "cursor": "MCP:save",
}
READER = {"claude": "Read", "codex": "view_image", "gemini": "read_file", "copilot": "view", "cursor": "Read"}
LAUNCHER = {
    "claude": "Agent",
    "codex": "collaborationwait_agent",
    "gemini": "invoke_agent",
    "copilot": "task",
    "cursor": "Task",
}
each_agent = pytest.mark.parametrize("name", AGENTS)


def installed(w, *names):
    repo = w.repo(install=False)
    repo.prov("install", *(f"--agent={name}" for name in names))
    return repo


def answers(repo, file):
    """The status and the prompt of each non-blank line."""
    count = len(repo.read(file).splitlines())
    lines = json.loads(repo.prov("log", f"{file}:1-{count}", "--json"))["lines"]
    return [(line["status"], (line["origin"] or {}).get("prompt")) for line in lines if line["text"].strip()]


def verdict(repo, name):
    """The one answer that all of NAME.py has."""
    [only] = set(answers(repo, f"{name}.py"))
    return only


def types(repo, name):
    repo.write(f"{name}.py", repo.world.function(name))


def recorded_calls(repo):
    """The agent and the tool of each."""
    with closing(sqlite3.connect(repo.path / ".git/prov.db")) as db:
        return db.execute("SELECT agent, tool FROM calls JOIN sessions ON sessions.id = session").fetchall()


@each_agent
def test_any_tool_that_writes_gets_its_prompt(w, name):
    repo = installed(w, name)
    types(repo, "earlier")
    agent = AGENTS[name](repo).say(PROMPT)
    agent.saves("retry", MCP_SAVE[name])
    text = w.function("backoff")
    agent.call("ReadAndConjure", {"spell": text}, lambda: repo.write("backoff.py", text))
    agent.stop()
    types(repo, "later")
    repo.commit()
    assert verdict(repo, "retry") == verdict(repo, "backoff") == ("agent", PROMPT)
    assert verdict(repo, "earlier") == verdict(repo, "later") == ("human", None)


@each_agent
def test_a_reader_is_not_watched_and_a_launcher_overlaps_nothing(w, name):
    repo = installed(w, name)
    agent = AGENTS[name](repo).say(PROMPT)
    agent.call(READER[name], {"path": "app.py"})
    assert len(agent.replies) == (3 if name == "codex" else 1), "a matcher should have spared the process"
    agent.call(LAUNCHER[name], {"prompt": "Do it"}, lambda: agent.saves("retry", MCP_SAVE[name]))
    assert [tool for _, tool in recorded_calls(repo)] == [MCP_SAVE[name]]


def test_a_patch_that_codex_begins_as_a_command_and_ends_as_an_edit(w):
    repo = installed(w, "codex")
    codex = Codex(repo).say(PROMPT)
    text = w.function("retry")
    patch = "*** Begin Patch\n*** Add File: retry.py\n" + re.sub(r"(?m)^(?=.*\n)", "+", text) + "*** End Patch"
    outer = codex.call_fields("Bash", {"command": f"apply_patch <<'END'\n{patch}\nEND"})
    inner = codex.call_fields("apply_patch", {"command": patch}) | {"parent_tool_use_id": outer["tool_use_id"]}
    codex.fire("before", **outer)
    codex.fire("before", **inner)
    repo.write("retry.py", text)
    codex.fire("after", **inner)
    assert verdict(repo, "retry") == ("agent", PROMPT)


def test_an_edit_by_claude_code_takes_one_hook():
    events = agents.AGENTS["claude"].events
    for tool in ("Write", "Edit", "MultiEdit", "NotebookEdit"):
        assert [event for event, matcher in events.items() if matcher and re.search(matcher, tool)] == ["PostToolUse"]


def test_the_opencode_plugin_skips_the_tools_that_its_adapter_does():
    script = (release.PROJECT / "parsers/agents/opencode/plugin.js").read_text()
    assert set(re.search(r'UNWATCHED = new Set\(\s*"(.*?)"', script)[1].split()) == opencode_hooks.UNWATCHED_TOOLS


@pytest.mark.parametrize("hooks", [["cursor"], ["claude"], ["cursor", "claude"]], ids="+".join)
def test_cursor_is_recorded_once_and_nothing_is_approved(w, hooks):
    repo = installed(w, *hooks)
    types(repo, "earlier")
    cursor = Cursor(repo).say(PROMPT)
    command = f"cat > retry.py <<'END'\n{w.function('retry')}END"
    cursor.call("Shell", {"command": command}, lambda: repo.run("sh", "-c", command))
    cursor.saves("backoff", "Write", "file_path")
    cursor.stop()
    assert set(cursor.replies) == {"{}"}
    assert recorded_calls(repo) == [("cursor", "Shell"), *[("cursor", "Write")] * ("cursor" in hooks)]
    types(repo, "later")
    repo.commit()
    assert verdict(repo, "retry") == ("agent", PROMPT)
    assert verdict(repo, "backoff") == (("agent", PROMPT) if "cursor" in hooks else ("unknown", None))
    assert verdict(repo, "earlier") == verdict(repo, "later") == ("human", None)


@pytest.mark.parametrize("hooks", [["claude"], ["copilot"], ["claude", "copilot"]], ids="+".join)
def test_vs_code_is_recorded_once(w, hooks):
    repo = installed(w, *hooks)
    types(repo, "earlier")
    code = VSCode(repo).say(PROMPT)
    code.call("read_file", {"filePath": str(repo.path / "app.py")})
    code.saves("retry", "create_file", "filePath")
    code.saves("backoff", "mcp_fs_save")
    code.stop()
    assert recorded_calls(repo) == [("vscode", "create_file"), ("vscode", "mcp_fs_save")]
    types(repo, "later")
    repo.commit()
    assert verdict(repo, "retry") == verdict(repo, "backoff") == ("agent", PROMPT)
    assert verdict(repo, "earlier") == verdict(repo, "later") == ("human", None)
    assert repo.git("notes", "--ref=prompts", "show", "HEAD").count(PROMPT) == 1


def test_an_edit_that_vs_code_saves_after_its_hook_is_still_the_agents(w):
    repo = installed(w, "claude")
    code = VSCode(repo).say(PROMPT)
    text = w.function("retry")
    code.call("create_file", {"filePath": str(repo.path / "retry.py"), "content": text})
    repo.write("retry.py", text)
    code.stop()
    repo.commit()
    assert verdict(repo, "retry") == ("agent", PROMPT)


def test_a_task_for_a_vs_code_subagent_is_no_prompt(w):
    repo = installed(w, "claude")
    code = VSCode(repo).say(PROMPT)
    launch = {"toolName": "runSubagent", "arguments": {"prompt": "Write retry.py"}}
    transcript = w.root / "chat.jsonl"
    transcript.write_text(json.dumps({"type": "tool.execution_start", "data": launch}) + "\n")
    code.fire("prompt", prompt="Write retry.py", transcript_path=str(transcript))
    code.saves("retry", "create_file", "filePath")
    assert verdict(repo, "retry") == ("agent", PROMPT)


@pytest.mark.parametrize("tool", ["write_file", "replace"])
def test_what_a_person_adds_to_geminis_proposal_is_not_the_agents(w, tool):
    repo = installed(w, "gemini")
    path = str(repo.path / "limits.py")
    before = "import settings_of_the_site\n" if tool == "replace" else ""
    repo.write("limits.py", before)
    repo.commit()
    proposed = "RETRIES_PER_UPLOAD = 3\n"
    accepted = before + proposed + "AUDIT_EVERY_ATTEMPT = True\n"
    texts = {"old_string": before, "new_string": accepted} if tool == "replace" else {"content": accepted}
    arguments = {"file_path": path, "ai_proposed_content": proposed, "modified_by_user": True} | texts
    shown = {"filePath": path, "originalContent": before, "newContent": accepted}
    gemini = Gemini(repo).say(PROMPT)
    gemini.call(tool, arguments, lambda: repo.write("limits.py", accepted), tool_response={"returnDisplay": shown})
    gemini.stop()
    repo.commit()
    assert answers(repo, "limits.py")[-2:] == [("agent", PROMPT), ("unknown", None)]


def put_claude_on_path(w, place, version):
    program = w.root / place.format(version)
    program.parent.mkdir(parents=True)
    program.touch(0o755)
    (program.parent.parent / "package.json").write_text(json.dumps({"version": version}))
    (w.root / "path").mkdir()
    (w.root / "path/claude").symlink_to(program)
    w.env["PATH"] = f"{w.root}/path:{w.env['PATH']}"


@pytest.mark.parametrize(
    ("place", "version", "is_asked"),
    [
        ("share/claude/versions/{}", "2.1.358", True),
        ("share/claude/versions/{}", "2.1.99", False),
        ("Caskroom/claude-code/{}/claude", "2.2.0", True),
        ("node/22.1.0/@anthropic-ai/claude-code/bin/claude.exe", "2.1.400", True),
        ("node/22.1.0/@anthropic-ai/claude-code/bin/claude.exe", "2.1.100", False),
        ("shims/bin/claude", "3.0.0", False),
    ],
)
def test_only_a_claude_code_that_knows_interrupts_is_asked_for_them(w, place, version, is_asked):
    put_claude_on_path(w, place, version)
    repo = installed(w, "claude")
    assert ("Interrupt" in repo.read(ClaudeCode.file)) == is_asked
    assert json.loads(repo.prov("doctor", "--json"))["ok"]
    repo.prov("install", "--agent=claude", "--shared")
    assert "Interrupt" not in repo.read(".claude/settings.json")


@pytest.mark.parametrize(
    ("name", "event"), [("claude", "Interrupt"), ("claude", "PostToolUseFailure"), ("codex", "Interrupt")]
)
def test_an_interrupt_ends_the_turn(w, name, event):
    put_claude_on_path(w, "share/claude/versions/{}", "2.1.358")
    repo = installed(w, name)
    agent = AGENTS[name](repo).say(PROMPT)
    call = agent.call_fields("Bash", {"command": "sh generate.sh"})
    agent.fire("before", **call)
    types(repo, "generated")
    if event == "Interrupt":
        agent.fire(event)
    else:
        agent.fire(event, **call, is_interrupt=True, duration_ms=8000)
    types(repo, "typed")
    repo.commit()
    assert verdict(repo, "generated") == ("unknown", None)
    assert verdict(repo, "typed") == ("human", None)


@each_agent
def test_work_done_while_prov_is_missing_is_not_a_persons(w, name):
    repo = installed(w, name)
    agent = AGENTS[name](repo)
    working = repo.read(agent.file)
    repo.write(agent.file, working.replace(state.BOOT[0], "/moved/python"))
    agent.say(PROMPT).saves("retry", MCP_SAVE[name])
    agent.stop()
    assert set(agent.replies) <= {"", "{}"}
    repo.write(agent.file, working)
    repo.commit()
    assert verdict(repo, "retry") == ("unknown", None)
    assert "prov was missing" in repo.run("prov", "doctor", check=False).stdout


def test_doctor_calls_cursors_hooks_as_cursor_does(w, monkeypatch):
    """Without braces, the here-document goes to the command's last part."""
    repo = installed(w, "cursor")
    cursor = agents.AGENTS["cursor"]
    hooks = settings.hooks(cursor, Cursor.file, repo.read(Cursor.file))
    monkeypatch.setenv("PATH", w.env["PATH"])
    capture_probe.prove(cursor, Repo.open(str(repo.path)), hooks)
    bare = [hook._replace(command=hook.command.removeprefix("{ ").removesuffix("; }") + " || true") for hook in hooks]
    with pytest.raises(ProvError, match="did not record a test edit"):
        capture_probe.prove(cursor, Repo.open(str(repo.path)), bare)


@pytest.fixture
def upgraded(w, tmp_path_factory):
    """A repository with the released prov's hooks, which now run today's code."""
    w.prov = release.unpack(tmp_path_factory.mktemp("released"))
    w.env["PATH"] = f"{w.prov.parent}:{w.env['PATH']}"
    repo = installed(w, "all")
    release.upgrade(w.prov)
    return repo


def test_the_released_hooks_still_record_and_doctor_says_which_to_renew(w, upgraded):
    repo = upgraded
    codex = Codex(repo).say(PROMPT)
    command = f"cat > retry.py <<'END'\n{w.function('retry')}END"
    codex.call("Bash", {"command": command}, lambda: repo.run("sh", "-c", command))
    codex.saves("unseen", MCP_SAVE["codex"])
    codex.stop()
    repo.commit()
    assert (verdict(repo, "retry"), verdict(repo, "unseen")) == (("agent", PROMPT), ("unknown", None))

    def report():
        return json.loads(repo.run("prov", "doctor", "--json", check=False).stdout)["checks"]

    checks = report()
    broken = {check["name"]: check["detail"] for check in checks if check["status"] == "broken"}
    assert broken.keys() == {"Codex", "Cursor"}  # nobody has trusted Codex's
    assert "prov install --agent cursor" in broken["Cursor"]
    older = {check["name"] for check in checks if "older prov" in check["detail"]}
    assert older == {"Claude Code", "Gemini CLI", "OpenCode", "Copilot CLI"}
    repo.prov("install", "--agent=all")
    checks = report()
    assert [check["name"] for check in checks if check["status"] == "broken"] == ["Codex"]
    assert "older prov" not in json.dumps(checks)
    repo.prov("uninstall")
    assert not any((repo.path / agent.file).exists() for agent in AGENTS.values())


def test_renewed_hooks_keep_their_places_among_other_peoples(upgraded):
    """Codex ties its trust in a hook to its position."""
    saved = json.loads(upgraded.read(Codex.file))
    theirs = {"hooks": [{"type": "command", "command": "notify"}]}
    saved["hooks"]["Stop"].append(theirs)
    upgraded.write(Codex.file, json.dumps(saved, indent=4))
    upgraded.prov("install", "--agent=codex")
    ours, other = json.loads(upgraded.read(Codex.file))["hooks"]["Stop"]
    assert "gap.absent" in ours["hooks"][0]["command"] and other == theirs

"""Each agent's closing messages, tasks, plans and thinking become reasons, whether hooks or a backfill bring them."""

import json
from datetime import UTC, datetime

import pytest
from faults import quiet
from other_agents import Codex, Copilot, Cursor, Gemini, VSCode

pytestmark = pytest.mark.slow

CODE = "def fetch(url):\n    for attempt in range(2):\n        time.sleep(SUPPLIER_PAUSE)\n"
PROMPT = "Make fetch try again"
REASON = "Sleep for SUPPLIER_PAUSE between attempts, because the supplier bans fast keys."


def reasons(repo):
    origin = json.loads(repo.prov("log", "client.py:3", "--json"))["lines"][0]["origin"]
    return [(reason["kind"], reason["text"]) for reason in origin["reasons"]]


def installed(w, agent):
    repo = w.repo(install=False)
    repo.prov("install", "--agent", agent)
    return repo


def writes(agent, tool):
    file = agent.repo.path / "client.py"
    agent.call(tool, {"path": str(file), "content": CODE}, lambda: file.write_text(CODE))


def save_rows(path, *rows):
    """In the form that Copilot CLI and VS Code share."""
    now = datetime.now(UTC).isoformat()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps({"type": kind, "data": data, "timestamp": now}) + "\n" for kind, data in rows))


def cursor_closes(agent):
    agent.fire("afterAgentResponse", text=REASON)
    agent.stop()


def vs_code_closes(agent):
    transcript = agent.repo.world.root / "chat.jsonl"
    earlier = ("assistant.message", {"content": "SUPPLIER_PAUSE is from an earlier turn, because it was."})
    save_rows(transcript, earlier, ("user.message", {"content": PROMPT}), ("assistant.message", {"content": REASON}))
    agent.fire("stop", transcript_path=str(transcript))


def copilot_closes(agent):
    transcript = agent.repo.world.root / f"home/.copilot/session-state/{agent.id}/events.jsonl"
    start = ("session.start", {"sessionId": agent.id, "context": {"cwd": str(agent.repo.path)}})
    save_rows(transcript, start, ("user.message", {"content": PROMPT}), ("assistant.message", {"content": REASON}))
    agent.stop()


CLOSINGS = {
    "codex": ("codex", Codex, "write", lambda agent: agent.fire("stop", last_assistant_message=REASON)),
    "gemini": ("gemini", Gemini, "mcp_fs_save", lambda agent: agent.fire("stop", prompt_response=REASON)),
    "copilot": ("copilot", Copilot, "create", copilot_closes),
    "cursor": ("cursor", Cursor, "Write", cursor_closes),
    "vscode": ("claude", VSCode, "create_file", vs_code_closes),
}


@pytest.mark.parametrize("name", CLOSINGS)
def test_a_closing_message_after_the_commit_reaches_its_note(w, name):
    hooks, stand_in, tool, close = CLOSINGS[name]
    repo = installed(w, hooks)
    agent = stand_in(repo).say(PROMPT)
    writes(agent, tool)
    repo.commit()
    assert reasons(repo) == []
    close(agent)
    repo.prov("settle")
    assert reasons(repo.refs_only()) == [("say", REASON)]


@pytest.mark.parametrize("has_hooks", [True, False], ids=["hooks", "backfill"])
@pytest.mark.parametrize("kind", ["task", "think", "plan", "approved plan"])
def test_what_claude_code_says_on_the_way(w, kind, has_hooks):
    repo = w.repo(install=has_hooks)
    agent = repo.agent()
    agent.say(PROMPT)
    plan = "\n\n".join(["# Retry", *(f"Step {number} tidies one more module." for number in range(400)), REASON])
    if kind == "think":
        agent._row("assistant", [{"type": "thinking", "thinking": REASON}])
    if kind == "plan":
        agent._tool("ExitPlanMode", {"plan": plan}, dict)
    if kind == "approved plan":
        agent._tool("ExitPlanMode", {}, lambda: {"plan": plan})
    with agent.as_subagent(agent.spawn(REASON) if kind == "task" else None):
        agent.write(repo.path / "client.py", CODE)
    agent.stop()
    repo.commit()
    if not has_hooks:
        repo.prov("backfill", "--yes")
    assert reasons(repo) == [("say" if "plan" in kind else kind, REASON)]


@pytest.mark.parametrize(("tool", "argument", "kind"), [("Task", "prompt", "task"), ("CreatePlan", "plan", "say")])
def test_cursors_hooks_give_tasks_and_plans(w, tool, argument, kind):
    repo = installed(w, "cursor")
    agent = Cursor(repo).say(PROMPT)
    agent.call(tool, {argument: REASON})
    writes(agent, "Write")
    agent.stop()
    repo.commit()
    assert reasons(repo) == [(kind, REASON)]


@pytest.mark.parametrize("is_private", [False, True])
def test_backfill_finds_a_recorded_turn_that_its_transcript_names_otherwise(w, is_private):
    """Copilot CLI's hooks name no turn, and its transcript turns up only after the commit."""
    repo = installed(w, "copilot")
    agent = Copilot(repo).say(PROMPT)
    writes(agent, "create")
    agent.stop()
    commit = repo.commit()
    quiet(repo)
    turn = json.loads(repo.prov("log", "client.py:3", "--json"))["lines"][0]["origin"]["turn"]
    if is_private:
        repo.prov("mark-private", commit)
    arguments = {"path": str(repo.path / "client.py"), "content": CODE}
    save_rows(
        w.root / "elsewhere/events.jsonl",
        ("session.start", {"sessionId": agent.id, "context": {"cwd": str(repo.path)}}),
        ("user.message", {"content": PROMPT}),
        ("tool.execution_start", {"toolCallId": "c", "toolName": "create", "arguments": arguments}),
        ("tool.execution_complete", {"toolCallId": "c", "success": True}),
        ("assistant.message", {"content": REASON}),
    )
    repo.prov("backfill", "--yes", "--transcript-path", str(w.root / "elsewhere"))
    origin = json.loads(repo.prov("log", "client.py:3", "--json"))["lines"][0]["origin"]
    assert [(reason["text"], reason["turn"]) for reason in origin["reasons"]] == [(REASON, turn)]
    assert repo.git_holds("bans fast keys") != is_private
